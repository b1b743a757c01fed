import { expect } from 'vitest';
import { counts, test, URL_B } from '../support/driver.ts';

const DAY = 86400;
const LONG_AGO = '2020-01-01T00:00:00Z';
const leasedIds = async (driver) => (await driver.lease()).bindings.map(({ eventId }) => eventId);
const storedIds = async (driver) =>
  (await driver.sql('select id from webhooks.events order by id')).map(({ id }) => id);

test('a range takes what is neither delivered nor pending, from `since` up to but not including `until`', async ({
  driver,
}) => {
  const endpoint = await driver.create();
  await driver.publish('too-early');
  await driver.answer(410);
  await driver.advance(1);
  const since = await driver.now();
  for (const [id, status] of [
    ['delivered', 200],
    ['failed', 410],
    ['cancelled', 500],
  ]) {
    await driver.publish(id);
    await driver.answer(status);
  }
  await driver.sendTest(endpoint, 'deposit');
  await driver.put(endpoint, { enabled: false });
  await driver.publish('never-bound');
  await driver.put(endpoint, { enabled: true });
  await driver.publish('pending');
  await driver.answer(500);
  await driver.advance(1);
  await driver.publish('too-late');
  await driver.answer(410);

  await driver.redeliver(endpoint, { since, until: await driver.now() });
  await driver.chores();
  expect(await leasedIds(driver)).toEqual(['failed', 'cancelled', 'never-bound']);
});

test('a range is worked off in steps, in turn with others, and binds no event twice', async ({ driver }) => {
  await driver.publishMany(2500);
  await driver.bind();
  const [first, second] = [await driver.create(), await driver.create()];
  await driver.publish('still-unbound');
  for (const endpoint of [first, second]) await driver.redeliver(endpoint, { since: LONG_AGO });

  for (const _ of [1, 2]) await driver.chore('step_resend');
  for (const endpoint of [first, second]) expect(await driver.counts(endpoint)).toEqual(counts({ pending: 1000 }));
  await driver.redeliver(first, { since: LONG_AGO });
  await driver.chores();
  await driver.bind();
  for (const endpoint of [first, second]) expect(await driver.counts(endpoint)).toEqual(counts({ pending: 2501 }));
});

test.for(['moves to a new endpoint', 'disables and enables'])(
  'an event that commits after a resend is delivered once, when the merchant %s',
  async (move, { driver }) => {
    let endpoint = await driver.create();
    const ledger = await driver.database.owner.connect();
    await ledger.query(`begin; select webhooks.publish('${driver.scopeId}', 'late', 'deposit.settled', '{}')`);
    await driver.put(endpoint, { enabled: false });
    if (move === 'disables and enables') await driver.put(endpoint, { enabled: true });
    else endpoint = await driver.create();
    await driver.redeliver(endpoint, { since: new Date((await driver.now()) - 60_000) });
    await driver.chores();
    await driver.advance(4);
    await ledger.query('commit');
    ledger.release();

    expect(await driver.answer(200)).toBe(1);
    expect(await driver.deliveries(endpoint)).toMatchObject([{ event_id: 'late', state: 'delivered' }]);
  },
);

test('a resend of missed events works in steps, and leaves alone what fails again meanwhile', async ({ driver }) => {
  const endpoint = await driver.create();
  await driver.publishMany(1200);
  await driver.bind();
  await driver.put(endpoint, { deposit_url: URL_B });
  for (const _ of [1, 2]) await driver.redeliver(endpoint, {});
  // The first step sweeps the cancelled bindings.
  for (const _ of [1, 2]) await driver.chore('step_resend');
  expect((await driver.operator.call('read_status')).resends).toMatchObject({ running: 2, resent: 1000 });
  expect(await driver.answer(410)).toBe(1000);
  await driver.chores();
  expect(await driver.counts(endpoint)).toEqual(counts({ cancelled: 1200, failed: 1000, pending: 200 }));
  expect(await driver.missed(endpoint)).toMatchObject({ count: 1000 });
});

test('a short period is counted exactly beside a long backlog, waiting or cancelled', async ({ driver }) => {
  const endpoint = await driver.create();
  await driver.publishMany(1000);
  await driver.advance(1);
  const since = await driver.now();
  await driver.publishMany(3);
  await driver.answer(500);
  await driver.publish('due');
  await driver.bind();
  expect(await driver.missed(endpoint, { since, includePending: true })).toMatchObject({ count: 3 });
  await driver.put(endpoint, { deposit_url: URL_B });
  expect(await driver.missed(endpoint, { since, includePending: true })).toMatchObject({ count: 4 });
});

test('counting stops at 10,000', async ({ driver }) => {
  await driver.publishMany(10_001);
  const endpoint = await driver.create();
  expect(await driver.missed(endpoint, { since: LONG_AGO })).toMatchObject({ count: 10_000, capped: true });
});

test("an offboarded scope's URLs and receipts go after its events, and no other scope's do", async ({ driver }) => {
  const other = await driver.create({}, crypto.randomUUID());
  const endpoint = await driver.create();
  await driver.publish('last');
  await driver.answer(500);
  await driver.redeliver(endpoint, {});
  await driver.operator.call('offboard_scope', driver.scopeId, { reason: 'Left' });
  const keptAfter = async (seconds) => {
    await driver.advance(seconds);
    await driver.publish();
    await driver.bind();
    await driver.chores();
    const sizes = ['revisions', 'receipts', 'endpoints'].map((table) => `(select count(*) from webhooks.${table})`);
    return (await driver.sql(`select array[${sizes}]::int[] as kept`))[0].kept;
  };
  expect(await keptAfter(30 * DAY)).toEqual([3, 3, 2]);
  expect(await keptAfter(1)).toEqual([1, 1, 1]);
  expect(await driver.counts(other)).toEqual(counts());
  await expect(driver.create()).rejects.toThrow('scope_offboarded');
  await driver.operator.call('reinstate_scope', driver.scopeId, { reason: 'Came back' });
  expect((await driver.create()).version).toBe(1);
});

test('a test has one attempt on the chosen route, and is in no count or notice', async ({ driver }) => {
  const endpoint = await driver.create({ account_url: URL_B });
  await driver.create();
  await driver.sendTest(endpoint, 'account');
  const lease = await driver.lease();
  expect(lease.bindings).toMatchObject([{ webhookId: endpoint.id, route: 'account' }]);
  await lease.finish(await lease.begin(lease.bindings), 500);
  await lease.leave();
  await driver.advance(DAY);

  expect(await driver.answer(200)).toBe(0);
  expect(await driver.deliveries(endpoint)).toMatchObject([{ event_type: 'webhook.test', state: 'failed' }]);
  expect(await driver.counts(endpoint)).toEqual(counts());
  expect(await driver.notices('delivery.failed')).toEqual([]);
});

test('an event is kept for 30 days after it was bound and its last binding ended', async ({ driver }) => {
  await driver.publish('no-endpoint');
  const endpoint = await driver.create();
  await driver.publish('prompt');
  await driver.advance(DAY);
  await driver.answer(200);
  await driver.publish('ended-later');
  await driver.answer(500);
  await driver.advance(DAY);
  await driver.answer(200);
  await driver.publish('open');
  await driver.bind();

  const keptAfter = async (seconds) => {
    await driver.advance(seconds);
    await driver.chores();
    return storedIds(driver);
  };
  expect(await keptAfter(29 * DAY)).toEqual(['ended-later', 'no-endpoint', 'open', 'prompt']);
  expect(await keptAfter(1)).toEqual(['ended-later', 'open']);
  expect(await keptAfter(DAY - 1)).toEqual(['ended-later', 'open']);
  expect(await keptAfter(1)).toEqual(['open']);
  expect(await keptAfter(365 * DAY)).toEqual(['open']);
  expect(await driver.counts(endpoint)).toEqual(counts({ pending: 1 }));
  expect(await driver.sql('select from webhooks.attempts')).toEqual([]);
});

test('retention works in bounded steps', async ({ driver }) => {
  await driver.publishMany(2500);
  await driver.bind();
  await driver.advance(31 * DAY);
  await driver.chore('step_retention');
  expect(await storedIds(driver)).toHaveLength(1500);
});

test('retention cannot be set below 30 days', async ({ driver }) => {
  await expect(driver.sql(`select webhooks.configure('{"retention_days": 29}')`)).rejects.toThrow(
    'retention_is_30_days_at_least',
  );
});
