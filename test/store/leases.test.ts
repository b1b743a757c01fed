import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { postponeBindings } from '../../lib/store/postponing.ts';
import { runRound, startScheduler } from '../../lib/store/scheduling.ts';
import { counts, KID, test, URL_B } from '../support/driver.ts';
import { resultOf, sqlSender } from '../support/sql-sender.ts';

const losingTheAnswer = (database) => ({
  call: (...args) => database.call(...args).then(() => Promise.reject(new Error('lost'))),
});

test('a pointer admits one sender once, and an invented one admits none', async ({ driver }) => {
  await driver.create();
  await driver.publish();
  const [pointer] = (await driver.round()).pointers;
  const invented = await sqlSender(driver.sender, randomUUID());
  expect(invented.admission).toBeNull();
  expect(await invented.tick()).toMatchObject({ standing: 'dismissed', wakeUps: [] });

  const twins = await Promise.all([1, 2].map(() => sqlSender(driver.sender, pointer)));
  expect(twins.filter(({ admission }) => admission)).toHaveLength(1);
});

test('a pointer is made when due work has no sender, and again three seconds after it was lost', async ({ driver }) => {
  await driver.create();
  expect((await driver.round()).pointers).toEqual([]);
  await driver.publish();
  expect((await driver.round()).pointers).toHaveLength(1);
  await driver.watch(6);
  expect((await driver.round()).pointers).toEqual([]);
  await driver.watch(1);
  expect((await driver.round()).pointers).toHaveLength(1);
});

test('a sender that is full gets a successor, which takes the new scopes, up to a limit that spares a probe', async ({
  driver,
}) => {
  await driver.create();
  await driver.publish('first');
  const full = await driver.lease();
  expect((await driver.round()).pointers).toEqual([]);
  full.isOpen = false;
  await full.tick();

  const other = await driver.create({}, randomUUID());
  await driver.publish('second', { scopeId: other.scopeId });
  const successor = await sqlSender(driver.sender, (await driver.round()).pointers[0]);
  expect((await full.take()).map(({ eventId }) => eventId)).toEqual(['first']);
  expect((await successor.take()).map(({ eventId }) => eventId)).toEqual(['second']);

  await successor.tick({ isOpen: false });
  let senders = 2;
  for (let { pointers } = await driver.round(); pointers.length > 0; { pointers } = await driver.round()) {
    await (await sqlSender(driver.sender, pointers[0])).tick({ isOpen: false });
    senders++;
  }
  expect(senders).toBe(48);
  expect((await driver.round(true)).pointers).toHaveLength(1);
});

test("a scope's endpoints go to one sender, and no other can pass the fence for them", async ({ driver }) => {
  for (const _ of [1, 2]) await driver.create();
  await driver.publish();
  const holder = await driver.lease();
  await driver.publish();
  const other = await driver.lease();
  expect(other.bindings).toEqual([]);
  expect(await other.begin(holder.bindings)).toEqual([]);
  expect(await holder.take()).toHaveLength(4);
});

test('what a sender gives up unattempted goes to the next, with the window that it had learned', async ({ driver }) => {
  await driver.create();
  await driver.publish('evt_1');
  const first = await driver.lease();
  const [{ generation }] = await driver.sql('select generation::int from webhooks.endpoints');
  const window = { endpointKey: first.bindings[0].endpointKey, generation, route: 'deposit', state: { size: 3 } };
  await first.tick({ releasedScopes: [driver.scopeId], windows: [window], isOpen: false });
  expect((await driver.lease()).bindings).toMatchObject([{ eventId: 'evt_1', attempt: 1, window: { size: 3 } }]);
});

test('a tick whose answer is lost loses no work, and one that its retry has overtaken does nothing', async ({
  driver,
}) => {
  await driver.create();
  await driver.publish('evt_1');
  await driver.bind();
  const sender = await driver.admit();
  await expect(sender.tick({}, losingTheAnswer(driver.sender))).rejects.toThrow('lost');
  await sender.tick();
  const bindings = await sender.take();
  expect(bindings).toHaveLength(1);

  await driver.sender.call('tick', sender.pointer, JSON.stringify({ number: 2, last_answered: 0, is_last: true }));
  expect(await sender.begin(bindings)).toHaveLength(1);
});

test('a sender that has seen a newer copy of the database changes nothing in an older one', async ({ driver }) => {
  const endpoint = await driver.create();
  const sender = await driver.admit();
  await driver.publish('earlier');
  await driver.bind();
  await sender.finish(await sender.begin(await sender.take()), 200);
  const copied = ['events', 'open_bindings', 'endpoints', 'senders', 'leases', 'begun_attempts', 'wake_ups'];
  for (const table of copied) await driver.sql(`create table public.${table} as table webhooks.${table}`);
  const [{ last_value }] = await driver.sql('select last_value from webhooks.timeline');

  await driver.publish('A');
  await driver.bind();
  const [a] = await sender.begin(await sender.take());

  await driver.asSuperuser(async (root) => {
    await root.query(`set session_replication_role = replica; select setval('webhooks.timeline', ${last_value})`);
    for (const table of copied) {
      await root.query(`delete from webhooks.${table};
        insert into webhooks.${table} overriding system value table public.${table}`);
    }
  });
  await driver.publish('B');
  await driver.bind();
  // The old sender's lease is in the older copy too, so only its ticks tell that it has seen a newer one.
  await postponeBindings(driver.sender, sender.pointer, sender.answered(), [a]);
  await driver.sql('delete from webhooks.leases');
  const { bindings } = await driver.lease();
  expect(bindings).toMatchObject([{ eventId: 'B', id: a.id, seq: a.seq }]);

  const report = { results: [resultOf(a, 200)], signatures: new Map([[a.seq, 'of A']]) };
  for (const _ of [1, 2]) expect(await sender.tick(report)).toMatchObject({ standing: 'dismissed' });
  expect(await driver.deliveries(endpoint)).toMatchObject([
    { event_id: 'earlier', state: 'delivered' },
    { event_id: 'B', state: 'pending', attempts: [] },
  ]);
  expect(await driver.sql('select from webhooks.signatures')).toEqual([]);
});

test('a binding that is postponed again and again is overdue from when it was first due', async ({ driver }) => {
  await driver.create();
  await driver.publish();
  const sender = await driver.lease();
  for (let seconds = 0; seconds < 300; seconds += 30) {
    expect((await driver.health()).status).toBe(seconds < 45 ? 'healthy' : 'degraded');
    await driver.advance(30);
    await postponeBindings(driver.sender, sender.pointer, sender.answered(), sender.bindings);
  }
  expect(await driver.health()).toEqual({ status: 'degraded', reason: 'delivery_backlog' });
  expect(await driver.scheduler.call('read_gauges')).toMatchObject({ oldest_due_seconds: 300 });

  await driver.advance(30);
  await sender.finish(await sender.begin(sender.bindings), 500);
  expect((await driver.health()).status).toBe('healthy');
});

test('no attempt begins while a function is unusable, and the upkeep halts the sender', async ({ driver }) => {
  await driver.create();
  await driver.publish();
  const lease = await driver.lease();
  await driver.sql('revoke execute on function webhooks.step_retention from webhooks_scheduler');
  expect(await lease.begin(lease.bindings)).toEqual([]);
  expect(await lease.tick({ oldestUnsettled: 1 })).toMatchObject({ standing: 'halted' });
});

test('no attempt begins under a key that is no longer the active one', async ({ driver }) => {
  await driver.create();
  await driver.publish();
  const lease = await driver.lease();
  await driver.operator.call('register_key', 'next', 'next-arn', 'public');
  await driver.sender.call('record_proof', 'next', 'signature');
  await driver.operator.call('activate_key', 'next', true);
  await driver.operator.call('retire_key', KID, false);
  expect(await driver.health()).toMatchObject({ status: 'healthy' });
  expect(await lease.tick({ fences: lease.bindings })).toMatchObject({ standing: 'halted', begun: new Set() });
});

test('code that was built with other SQL takes no more work, and still records what it has out', async ({ driver }) => {
  const endpoint = await driver.create();
  await driver.publishMany(2);
  const lease = await driver.lease();
  const [out, waiting] = lease.bindings;
  await lease.begin([out]);
  const run = await startScheduler(driver.scheduler);
  await driver.sql("update webhooks.installation set fingerprint = 'newer'");

  expect(await lease.begin([waiting])).toEqual([]);
  expect(await lease.finish([out], 200)).toMatchObject({ standing: 'halted' });
  expect(await driver.counts(endpoint)).toEqual(counts({ pending: 1, delivered: 1 }));
  expect((await driver.admit()).admission).toBeNull();
  expect(await startScheduler(driver.scheduler)).toBeNull();
  expect(await runRound(driver.scheduler, run, true)).toEqual({ standing: 'unfit' });
});

test('a URL change clears the lease of a backlog, and the same sender goes on with the new URL', async ({ driver }) => {
  const endpoint = await driver.create();
  await driver.publishMany(10);
  const lease = await driver.lease();
  await driver.put(endpoint, { deposit_url: URL_B });
  await driver.publish('evt_2');
  await driver.bind();
  expect(await lease.begin(lease.bindings)).toEqual([]);
  expect(await lease.take()).toMatchObject([{ eventId: 'evt_2', url: URL_B }]);
});

test('a fence that races a cancellation waits for it, and is refused', async ({ driver }) => {
  const endpoint = await driver.create();
  await driver.publish();
  const lease = await driver.lease();
  const writer = await driver.database.owner.connect();
  await writer.query('begin');
  const fields = JSON.stringify({ ...endpoint.fields, enabled: false });
  await writer.query('select webhooks.put_endpoint($1, $2)', [driver.writeRequest(endpoint), fields]);
  const fence = lease.begin(lease.bindings);
  await expect.poll(driver.waitingForLocks).toBe(1);
  await writer.query('commit');
  writer.release();
  expect(await fence).toEqual([]);
});

test('the wake-ups that pile up during a pause are merged, and none of the work is lost', async ({ driver }) => {
  await driver.create();
  for (let round = 0; round < 20; round++) {
    await driver.publishMany(1);
    await driver.bind();
    await driver.advance(10);
  }
  await driver.chores();
  expect(await driver.sql('select from webhooks.wake_ups')).toHaveLength(1);
  expect(await driver.answer(200)).toBe(20);
});

test('scopes are shed only to a sender that has room and is not silent', async ({ driver }) => {
  const [full, other] = [await driver.admit(), await driver.admit()];
  const hasRelief = async () => (await full.tick({ oldestUnsettled: 1 })).upkeep.hasRelief;
  await driver.offer();
  await driver.watch(2);
  expect(await hasRelief()).toBe(true);
  await driver.watch(1);
  expect(await hasRelief()).toBe(false);
  await other.tick({ isOpen: false });
  expect(await hasRelief()).toBe(false);
});

test.for(['keeps', 'gives up'])(
  'bindings whose wake-ups were taken before the clock was set back are woken again, if the sender %s the scope',
  async (choice, { driver }) => {
    await driver.create();
    for (const id of ['first', 'second', 'third']) {
      await driver.advance(1);
      await driver.publish(id);
      await driver.bind();
    }
    const sender = await driver.admit();
    const [lane] = (await sender.tick()).wakeUps;
    await driver.advance(-3);
    const wants = [{ ...lane, after: { dueAt: 0, id: 0 }, limit: 9, needsDetails: false }];
    await sender.tick(choice === 'keeps' ? { wants } : { releasedScopes: [driver.scopeId] });

    for (const eventId of ['first', 'second', 'third']) {
      await driver.advance(1);
      const { wakeUps } = await sender.tick({ mostBytes: 1e9 });
      expect(wakeUps).toMatchObject([{ taken: { bindings: [{ eventId }] } }]);
    }
  },
);
