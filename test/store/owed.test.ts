import { expect } from 'vitest';
import { counts, test, URL_B } from '../support/driver.ts';

const LONG_AGO = '2020-01-01T00:00:00Z';

/** What each kind of bulk resend would take. */
const owed = async (driver, endpoint) => ({
  missed: (await driver.missed(endpoint, { includePending: true })).count,
  range: (await driver.missed(endpoint, { since: LONG_AGO, includePending: true })).count,
});

async function resendAll(driver, endpoint) {
  for (const since of [null, LONG_AGO]) await driver.redeliver(endpoint, { since, includePending: true });
  await driver.chores();
}

test.for(['before', 'after'])(
  'requests that the old server accepts %s their cancelled bindings are swept are not missed',
  async (when, { driver }) => {
    const endpoint = await driver.create();
    await driver.publishMany(4);
    const lease = await driver.lease();
    const inFlight = await lease.begin(lease.bindings.slice(1));
    await driver.put(endpoint, { deposit_url: URL_B });
    if (when === 'after') await driver.chores();
    await lease.finish(inFlight, 200);

    expect(await owed(driver, endpoint)).toEqual({ missed: 1, range: 1 });
    await resendAll(driver, endpoint);
    expect(await driver.counts(endpoint)).toEqual(counts({ cancelled: 4, pending: 1 }));
    const accepted = (await driver.deliveries(endpoint)).map((delivery) => delivery.event_accepted);
    expect(accepted).toEqual([false, true, true, true, false]);
  },
);

test('a success that is reported after its attempt was written off, and the next has failed, still counts', async ({
  driver,
}) => {
  const endpoint = await driver.create();
  await driver.publish();
  const silent = await driver.lease();
  await silent.begin(silent.bindings);
  await driver.watch();
  await driver.advance(10);
  await driver.answer(410);
  expect(await owed(driver, endpoint)).toEqual({ missed: 1, range: 1 });
  await silent.finish(silent.bindings, 200);
  expect(await owed(driver, endpoint)).toEqual({ missed: 0, range: 0 });
});

test.for([410, 500])('a delivered event whose copy gets a %i is not owed', async (status, { driver }) => {
  const endpoint = await driver.create();
  await driver.publish('paid');
  await driver.answer(200);
  await driver.redeliver(endpoint, { eventId: 'paid' });
  await driver.answer(status);
  expect(await owed(driver, endpoint)).toEqual({ missed: 0, range: 0 });
  await resendAll(driver, endpoint);
  expect(await driver.deliveries(endpoint)).toHaveLength(2);
});

test('resending an event that waits for a retry replaces that retry', async ({ driver }) => {
  const endpoint = await driver.create();
  await driver.publish('waiting');
  await driver.answer(500);
  await driver.redeliver(endpoint, { eventId: 'waiting' });
  await driver.advance(10);
  expect(await driver.answer(200)).toBe(1);
  expect(await driver.deliveries(endpoint)).toMatchObject([{ reason: 'resent' }, { state: 'delivered' }]);
});

test('an event that is due is not copied, and one whose first request is out is copied once', async ({ driver }) => {
  const endpoint = await driver.create();
  await driver.publish('paid');
  const resent = async () => JSON.parse((await driver.redeliver(endpoint, { eventId: 'paid' })).body).count;
  const lease = await driver.lease();
  expect(await resent()).toBe(0);
  await lease.begin(lease.bindings);
  expect(await resent()).toBe(1);
  const copies = await lease.begin((await lease.take()).filter(({ id }) => id === 2));
  expect(await resent()).toBe(0);

  // Both fail, and it is still one event.
  await lease.finish([...lease.bindings, ...copies], 500);
  expect(await owed(driver, endpoint)).toEqual({ missed: 1, range: 1 });
  await resendAll(driver, endpoint);
  expect(await driver.counts(endpoint)).toEqual(counts({ cancelled: 2, pending: 1 }));
});

test('what passed a disabled endpoint by is remembered through many cycles, and sent once in steps', async ({
  driver,
}) => {
  const endpoint = await driver.create({ enabled: false });
  await driver.publish('before-it-was-first-enabled');
  for (const passing of [1100, 1, 1, 1, 1, 1, 1]) {
    await driver.put(endpoint, { enabled: true });
    // It is owed as a missed event, and in no second count.
    await driver.publish();
    await driver.put(endpoint, { enabled: false });
    await driver.publishMany(passing);
    await driver.bind();
    await driver.advance(passing === 1 ? 0.5 : 60);
  }
  await driver.put(endpoint, { enabled: true });
  expect(await driver.missed(endpoint)).toMatchObject({ count: 7, while_disabled: 1106, while_disabled_capped: false });

  for (const _ of [1, 2]) await driver.redeliver(endpoint, { whileDisabled: true });
  await driver.chores();
  expect(await driver.counts(endpoint)).toEqual(counts({ cancelled: 7, pending: 1106 }));
  expect(await driver.missed(endpoint)).toMatchObject({ count: 7, while_disabled: 0 });
  expect(await owed(driver, endpoint)).toEqual({ missed: 7, range: 8 });
});

test.for(['the scheduler', 'a second resend'])(
  'of the events that commit after a resend of what passed an endpoint by, %s sends only those',
  async (taker, { driver }) => {
    const ledger = await driver.database.owner.connect();
    const publish = (id) =>
      ledger.query(`select webhooks.publish('${driver.scopeId}', '${id}', 'deposit.settled', '{}')`);
    await ledger.query('begin');
    await publish('before-it-existed');
    const endpoint = await driver.create();
    await driver.put(endpoint, { enabled: false });
    await publish('passed-by');
    await driver.put(endpoint, { enabled: true });
    await driver.advance(5);
    await driver.redeliver(endpoint, { whileDisabled: true });
    await driver.chores();
    await ledger.query('commit');
    ledger.release();

    expect(await driver.missed(endpoint)).toMatchObject({ while_disabled: 1 });
    if (taker === 'a second resend') {
      await driver.redeliver(endpoint, { whileDisabled: true });
      await driver.chores();
      expect((await driver.resends(endpoint))[0]).toMatchObject({ count: 1, resent: 1 });
    }
    await driver.bind();
    expect(await driver.deliveries(endpoint)).toMatchObject([{ event_id: 'passed-by', state: 'pending' }]);
  },
);

test.for(['keeps its lease', 'hands the scope over', 'falls silent'])(
  'a resend waits for the requests that were out when the URL changed, if their sender %s',
  async (what, { driver }) => {
    const [endpoint, other] = [await driver.create(), await driver.create({}, crypto.randomUUID())];
    await driver.publish('unrelated', { scopeId: other.scopeId });
    await driver.answer(410);
    for (const id of ['accepted', 'refused']) await driver.publish(id);
    const lease = await driver.lease();
    const [accepted, refused] = await lease.begin(lease.bindings);
    await driver.put(endpoint, { deposit_url: URL_B });
    if (what === 'falls silent') await driver.watch();
    if (what === 'hands the scope over')
      await lease.tick({ releasedScopes: [driver.scopeId], inFlight: [accepted, refused] });

    await driver.advance(29);
    for (const each of [endpoint, other]) await resendAll(driver, each);
    expect(await driver.counts(endpoint)).toEqual(counts({ cancelled: 2 }));
    expect(await driver.counts(other)).toEqual(counts({ failed: 1, pending: 1 }));

    await lease.finish([accepted], 200);
    await lease.finish([refused], 500);
    await driver.chores();
    expect((await driver.deliveries(endpoint)).slice(2)).toMatchObject([{ event_id: 'refused', state: 'pending' }]);
  },
);

test('a resend waits neither for an answer that is long overdue nor for one from the present URL', async ({
  driver,
}) => {
  const endpoint = await driver.create();
  await driver.publish();
  const lease = await driver.lease();
  await lease.begin(lease.bindings);
  await driver.put(endpoint, { deposit_url: URL_B });
  await driver.advance(30);
  await driver.publish();
  await driver.bind();
  expect(await lease.begin(await lease.take())).toHaveLength(1);
  await resendAll(driver, endpoint);
  expect(await driver.counts(endpoint)).toEqual(counts({ cancelled: 1, pending: 2 }));
});
