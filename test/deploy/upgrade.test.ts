import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { LocalMerchant } from '../../lib/local/merchant.ts';
import { startStack } from '../../lib/local/stack.ts';
import { SESSION_COOKIE } from '../../lib/reference-page/server/demo-merchant.ts';
import { DESCRIBE_SCHEMA, databaseAt, FORMATS, readFixture } from './support.ts';

const PAUSED_SCOPE = 'a0000000-0000-4000-8000-000000000006';
const PAUSED_ENDPOINT = 'b0000000-0000-4000-8000-000000000026';
const LEDGER_SCOPE = 'a0000000-0000-4000-8000-000000000004';

/** What the release answered and delivered when it was started on its own fixture. */
const recordedOn = (format) =>
  JSON.parse(readFixture('answers.json', format), (_, value) =>
    value === '<after the restore>' ? expect.stringMatching(/^\d{4}-.*Z$/) : value,
  );

async function startOn(database, signing?) {
  const arrivals = [];
  const stack = await startStack({
    databaseUrl: database.url,
    sharesRoles: true,
    signing,
    logLevel: 'silent',
    // The fixture's events get older every day.
    settings: { retention_days: 36_500 },
    onArrival: (arrival) => void arrivals.push(arrival),
  });
  onTestFinished(() => stack.stop());
  return { stack, arrivals };
}

async function send({ origin }, { scope, method, path, body, headers }) {
  const merchant = new LocalMerchant(origin, scope);
  const session = await merchant.token('session', { scope_id: scope });
  const signedIn = { ...headers, Origin: origin, Cookie: `${SESSION_COOKIE}=${session}` };
  let answer = await merchant.send(method, path, body, signedIn);
  if (answer.body.code === 'step_up_required') {
    const token = await merchant.token('step_up', { nonce: answer.body.request_digest });
    answer = await merchant.send(method, path, body, { ...signedIn, 'X-Step-Up-Token': token });
  }
  const [etag, replayed] = ['etag', 'idempotent-replayed'].map((name) => answer.headers.get(name));
  return { status: answer.status, etag, replayed, body: answer.body };
}

test.for(FORMATS)(
  'from %s, every read and replay answers as before, and the waiting work is delivered',
  { timeout: 60_000 },
  async (format) => {
    const recorded = recordedOn(format);
    const database = await databaseAt(format);
    // The other modes would add a key to the keyset of 0.1.0.
    const { stack, arrivals } = await startOn(database, format === 'format 1' ? 'kms-only' : 'kms');

    // Delivery is paused, so the answers stop changing once the scheduler has caught up with its chores.
    for (const { request, answer } of recorded.exchanges) {
      await expect.poll(() => send(stack, request), { message: request.path }).toMatchObject(answer);
    }
    for (const { command, answer } of recorded.commands) {
      await expect.poll(() => stack.operator(command), { message: JSON.stringify(command) }).toMatchObject(answer);
    }
    const notices = () => stack.eventBus.events.map(({ type, detail }) => ({ id: detail.notice_id, type }));
    await expect.poll(notices).toEqual(expect.arrayContaining(recorded.notices));
    expect(arrivals).toEqual([]);

    // The attempt that was interrupted is retried after 10 seconds.
    await database.advanceClock(11);
    await stack.operator({ command: 'resume', scope_id: null });
    const isPaused = ({ body }) => body.includes(PAUSED_SCOPE);
    await expect.poll(() => arrivals.length).toBe(recorded.deliveries.filter((delivery) => !isPaused(delivery)).length);
    expect(arrivals.filter(isPaused)).toEqual([]);
    await stack.operator({ command: 'resume', scope_id: PAUSED_SCOPE });
    if (format === 'format 2')
      await stack.operator({ command: 'resume', scope_id: PAUSED_SCOPE, webhook_id: PAUSED_ENDPOINT });
    await expect.poll(async () => (await stack.operator({ command: 'status' })).gauges.pending).toBe(0);

    const byEvent = (left, right) => `${left.eventId} ${left.url}`.localeCompare(`${right.eventId} ${right.url}`);
    expect(
      arrivals
        .map(({ eventId, host, path, attempt, kid, body }) => ({
          eventId,
          url: host + path,
          attempt,
          kid,
          body: `${body}`,
        }))
        .sort(byEvent),
    ).toEqual(recorded.deliveries.toSorted(byEvent));
    expect(arrivals.filter(({ isVerified }) => !isVerified)).toEqual([]);
  },
);

test('after an upgrade a large event is accepted at once, and sent when receivers have had time to get its key', async () => {
  const database = await databaseAt('format 1');
  const { stack, arrivals } = await startOn(database);
  await stack.operator({ command: 'resume', scope_id: null });
  const event = (id, bytes) => ({ id, type: 'deposit.settled', data: { note: 'x'.repeat(bytes) } });
  await new LocalMerchant(stack.origin, LEDGER_SCOPE).publish(event('new_large', 10_000), event('new_small', 10));
  const arrived = () =>
    arrivals
      .filter(({ eventId }) => eventId.startsWith('new_'))
      .map(({ eventId, attempt, isVerified }) => [eventId, attempt, isVerified]);
  await expect.poll(arrived).toEqual([['new_small', 1, true]]);
  await database.advanceClock(300);
  await expect.poll(() => arrived()[1], { timeout: 45_000 }).toEqual(['new_large', 1, true]);
}, 60_000);

test('the windows that 0.2.0 stored are forgotten', async () => {
  const database = await databaseAt('format 2');
  expect(await database.rows('table webhooks.windows')).not.toEqual([]);
  await database.deploy();
  expect(await database.rows('table webhooks.windows')).toEqual([]);
});

test.for(FORMATS)('an upgrade from %s and a fresh install end in the same schema', async (format) => {
  const [upgraded, fresh] = [await databaseAt(format), await databaseAt('today')];
  await upgraded.deploy();
  expect(await upgraded.rows(DESCRIBE_SCHEMA)).toEqual(await fresh.rows(DESCRIBE_SCHEMA));
});

test('a ledger publishes all through an upgrade, by its own trigger and view, and each event arrives once', async () => {
  const database = await databaseAt('format 1');
  const publish = (id, data) => `webhooks.publish('${LEDGER_SCOPE}'::uuid, ${id}, 'deposit.settled', ${data})`;
  await database.rows(`
    create schema ledger authorization webhooks_publisher;
    set local role webhooks_publisher;
    create table ledger.deposits (id text, outcome text);
    create function ledger.announce() returns trigger language plpgsql as $$
      begin new.outcome := ${publish('new.id', "'{}'")}; return new; end $$;
    create trigger announce before insert on ledger.deposits for each row execute function ledger.announce();
    create view ledger.again as select ${publish("'deposit_0'", "'{}'")} as outcome;
    create view ledger.changed as select ${publish("'deposit_0'", `'{"a":1}'`)} as outcome;
    insert into ledger.deposits values ('deposit_0')`);

  // Calls that a table change holds up resume in the old functions after the commit, so each path is kept busy.
  let isUpgraded = false;
  let deposits = 1;
  async function keepRunning(statement, outcome) {
    const ledger = await database.connect();
    await ledger.query('set role webhooks_publisher');
    for (let callsAfter = 0; callsAfter < 3; callsAfter += Number(isUpgraded)) {
      expect((await ledger.query(statement())).rows).toEqual([{ outcome }]);
      await sleep(10);
    }
  }
  async function upgrade() {
    await expect.poll(() => deposits).toBeGreaterThan(3);
    await database.deploy().finally(() => {
      isUpgraded = true;
    });
  }
  await Promise.all([
    keepRunning(() => `insert into ledger.deposits values ('deposit_${deposits++}') returning outcome`, 'accepted'),
    keepRunning(() => 'table ledger.again', 'duplicate'),
    keepRunning(() => 'table ledger.changed', 'event_id_conflict'),
    upgrade(),
  ]);

  const { stack, arrivals } = await startOn(database);
  await stack.operator({ command: 'resume', scope_id: null });
  const counts = async () =>
    (await new LocalMerchant(stack.origin, LEDGER_SCOPE).integrations()).endpoints[0].deliveries;
  // The fixture holds two events of this scope.
  await expect.poll(counts).toMatchObject({ pending: 0, delivered: deposits + 2 });
  const arrived = arrivals.map(({ eventId, attempt }) => `${eventId} ${attempt}`).filter((id) => /^deposit_/.test(id));
  expect(arrived.sort()).toEqual(Array.from({ length: deposits }, (_, index) => `deposit_${index} 1`).sort());
}, 60_000);
