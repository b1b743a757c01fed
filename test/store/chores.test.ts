import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { test, URL_B } from '../support/driver.ts';

const DAYS_31 = 31 * 86_400;

/** Each gives an endpoint work for one chore, and says which rows are left while that work is undone. */
const CASES = {
  sweep_cancelled: {
    async prepare(driver, endpoint) {
      await driver.publishMany(2, endpoint.scopeId);
      await driver.bind();
      await driver.put(endpoint, { deposit_url: URL_B });
    },
    breaks: 'insert on webhooks.ended_bindings',
    left: 'select distinct endpoint_key from webhooks.open_bindings',
  },
  step_resend: {
    async prepare(driver, endpoint) {
      await driver.publishMany(2, endpoint.scopeId);
      await driver.answer(410);
      await driver.redeliver(endpoint, { since: '2000-01-01T00:00:00Z' });
      await driver.advance(1);
    },
    breaks: 'insert on webhooks.open_bindings',
    left: "select endpoint_key from webhooks.resends where state = 'running'",
  },
  settle_doubts: {
    async prepare(driver, endpoint) {
      await driver.publishMany(1, endpoint.scopeId);
      const lease = await driver.lease();
      await lease.begin(lease.bindings);
      await driver.watch();
      await driver.forgetLapsed();
    },
    breaks: 'insert on webhooks.attempts',
    left: 'select endpoint_key from webhooks.doubtful_attempts',
  },
  step_retention: {
    async prepare(driver, endpoint) {
      await driver.publishMany(1000, endpoint.scopeId);
      await driver.answer(200);
      await driver.advance(DAYS_31);
    },
    breaks: 'delete on webhooks.attempts',
    left: 'select distinct endpoint_key from webhooks.attempts',
  },
};

async function breakFirstEndpoint(driver, when, error) {
  await driver.sql(`
    create or replace function public.broken() returns trigger language plpgsql as 'begin raise ${error}; end';
    create or replace trigger broken after ${when} for each row
      when (${when.startsWith('delete') ? 'old' : 'new'}.endpoint_key = 1) execute function public.broken()`);
}

test.for(Object.keys(CASES))(
  '%s passes over a row that keeps failing, names it, and comes back',
  async (chore, { driver }) => {
    const { prepare, breaks, left } = CASES[chore];
    for (const _ of [1, 2]) await prepare(driver, await driver.create({}, randomUUID()));

    // A statement that times out is cancelled, and `when others` does not catch that.
    for (const error of ['query_canceled', 'check_violation', 'division_by_zero']) {
      await breakFirstEndpoint(driver, breaks, error);
      while (await driver.chore(chore));
      expect(await driver.sql(left)).toEqual([{ endpoint_key: 1 }]);
      await driver.advance(11);
    }
    expect((await driver.scheduler.call('read_gauges')).failing_calls).toMatchObject([
      { call: chore, error: expect.stringContaining('22012') },
    ]);

    await driver.sql('drop function public.broken cascade');
    while (await driver.chore(chore));
    expect(await driver.sql(left)).toEqual([]);
  },
);

test('an offboarded scope that cannot be erased holds up no other', async ({ driver }) => {
  for (const _ of [1, 2]) {
    const { scopeId } = await driver.create({}, randomUUID());
    await driver.operator.call('offboard_scope', scopeId, JSON.stringify({ reason: 'test' }));
    await driver.advance(1);
  }
  await driver.advance(DAYS_31);
  await breakFirstEndpoint(driver, 'delete on webhooks.revisions', 'division_by_zero');
  await driver.chores();
  expect(await driver.sql('select key from webhooks.endpoints')).toEqual([{ key: 1 }]);
});

test.for([1, 300])(
  "a round that fails on one merchant's %i events binds the others', and names it",
  async (count, { driver }) => {
    const [broken, other] = [await driver.create({}, randomUUID()), await driver.create({}, randomUUID())];
    await breakFirstEndpoint(driver, 'insert on webhooks.open_bindings', 'division_by_zero');
    await driver.publishMany(count, broken.scopeId);
    const round = async () => (await driver.round()).bound;

    for (const _ of [1, 2, 3]) {
      await driver.publishMany(2, other.scopeId);
      expect(await round()).toMatchObject({ count: 2 });
      // The scheduler must not spin on what it cannot bind.
      expect(await round()).toEqual({ count: 0, hasMore: false });
      expect(await driver.answer(200)).toBe(2);
      await driver.advance(20);
    }
    expect(await driver.health(broken.scopeId)).toMatchObject({ status: 'degraded' });
    expect(await driver.health(other.scopeId)).toMatchObject({ status: 'healthy' });
    expect((await driver.scheduler.call('read_gauges')).failing_calls).toMatchObject([
      { call: 'bind_events', error: `22012 on the row with key ${broken.scopeId}` },
    ]);

    await round();
    await driver.sql('drop function public.broken cascade');
    expect(await round()).toMatchObject({ count: 0 });
    await driver.advance(10);
    expect(await driver.answer(200)).toBe(count);
  },
);

test.for(['sweep_cancelled', 'step_retention'])(
  "the error that %s catches goes to PostgreSQL's log, where doctor sends the reader",
  async (chore, { driver }) => {
    await CASES[chore].prepare(driver, await driver.create());
    await breakFirstEndpoint(driver, CASES[chore].breaks, "''the audit table is full''");
    const client = await driver.database.owner.connect();
    const logged = [];
    client.on('notice', ({ severity, message }) => logged.push(`${severity} ${message}`));
    await client.query(`set client_min_messages = log; select webhooks.${chore}()`);
    client.release(true);
    expect(logged).toContainEqual(expect.stringMatching(`^LOG webhooks.${chore} .*the audit table is full`));
  },
);
