import { expect } from 'vitest';
import { counts, test, URL_B } from '../support/driver.ts';

/** One event, whose request has passed the fence of a sender that then lapses. */
async function lapseInFlight(driver, earlierFailures = 0) {
  const endpoint = await driver.create();
  await driver.publish('evt_1');
  for (let failure = 0; failure < earlierFailures; failure++) {
    await driver.answer(500);
    await driver.advance(86400);
  }
  const silent = await driver.lease();
  await silent.begin(silent.bindings);
  await driver.watch();
  const delivery = async () => (await driver.deliveries(endpoint))[0];
  return { endpoint, silent, delivery };
}

test('a sender lapses after ten checks without a tick, however much time passes with none', async ({ driver }) => {
  await driver.create();
  await driver.publish();
  const sender = await driver.lease();
  await driver.advance(120);
  await driver.watch(9);
  expect(await sender.begin(sender.bindings)).toHaveLength(1);
  await driver.watch();
  expect(await sender.tick()).toMatchObject({ standing: 'halted' });
});

test('a crash spends an attempt only on a request that may have left', async ({ driver }) => {
  const endpoint = await driver.create();
  await driver.publish('begun');
  await driver.publish('not-begun');
  const dead = await driver.lease();
  await dead.begin([dead.bindings[0]]);
  await driver.watch();

  const next = await driver.lease();
  expect(next.bindings).toMatchObject([{ eventId: 'not-begun', attempt: 1 }]);
  await driver.advance(10);
  expect(await next.begin(await next.take())).toMatchObject([{ attempt: 1 }, { eventId: 'begun', attempt: 2 }]);
  expect((await driver.deliveries(endpoint))[0].attempts).toMatchObject([{ number: 1, failure: 'interrupted' }]);
});

test.for([
  [0, 200, 'delivered'],
  [0, 410, 'failed'],
  [0, 500, 'pending'],
  [10, 200, 'delivered'],
  [10, 500, 'failed'],
])('after %s failures, a %s that comes late but before any new attempt counts', async (row, { driver }) => {
  const [earlierFailures, status, state] = row;
  const { silent, delivery } = await lapseInFlight(driver, earlierFailures);
  await driver.advance(600);
  await driver.chores();
  await silent.finish(silent.bindings, status);
  await driver.forgetLapsed();
  await driver.chores();

  const { attempts, ...rest } = await delivery();
  expect(rest).toMatchObject({ state });
  expect(attempts.slice(earlierFailures)).toMatchObject([{ http_status: status }]);
});

test('a late failure gets its full delay, even from a sender that already holds the next attempt', async ({
  driver,
}) => {
  const { silent } = await lapseInFlight(driver);
  await driver.advance(10);
  const next = await driver.lease();
  await silent.finish(silent.bindings, 500);
  expect(await next.begin(next.bindings)).toEqual([]);
  await driver.advance(10);
  expect(await next.begin(next.bindings)).toHaveLength(1);
});

test('a result that comes after the next attempt has begun changes no state, and is kept', async ({ driver }) => {
  const { endpoint, silent } = await lapseInFlight(driver);
  await driver.advance(10);
  const next = await driver.lease();
  await next.begin(next.bindings);
  await silent.finish(silent.bindings, 200);

  expect(await driver.counts(endpoint)).toEqual(counts({ pending: 1 }));
  expect((await driver.trace('evt_1')).deliveries).toMatchObject([
    { state: 'pending', attempts: [{ failure: 'interrupted' }], late_results: [{ http_status: 200 }] },
  ]);
});

test('an 11th attempt that is never reported fails its binding once no result can come', async ({ driver }) => {
  const { delivery } = await lapseInFlight(driver, 10);
  await driver.advance(86400);
  await driver.chores();
  expect(await driver.answer(200)).toBe(0);
  expect(await delivery()).toMatchObject({ state: 'pending', next_attempt_at: null });
  await driver.forgetLapsed();
  await driver.chores();
  expect(await delivery()).toMatchObject({ state: 'failed', attempts: { length: 11, 10: { failure: 'interrupted' } } });
  expect(await driver.notices('delivery.failed')).toHaveLength(1);
});

test('a request in flight at a cancellation reaches the history even if its sender dies', async ({ driver }) => {
  const { endpoint, delivery } = await lapseInFlight(driver);
  await driver.put(endpoint, { deposit_url: URL_B });
  await driver.chores();
  await driver.forgetLapsed();
  await driver.chores();
  expect(await delivery()).toMatchObject({ state: 'cancelled', attempts: [{ failure: 'interrupted' }] });
});

test('a fence that was passed and not used is forgotten once its scope is given up', async ({ driver }) => {
  await driver.create();
  await driver.publish();
  const first = await driver.lease();
  await first.begin(first.bindings);
  await first.tick({ releasedScopes: [driver.scopeId], isOpen: false });
  await driver.watch();
  expect((await driver.lease()).bindings).toMatchObject([{ attempt: 1 }]);
});

test('a resend of what is pending leaves an attempt in doubt alone, and its late success counts', async ({
  driver,
}) => {
  const { endpoint, silent } = await lapseInFlight(driver);
  await driver.redeliver(endpoint, { includePending: true });
  await driver.chores();
  await silent.finish(silent.bindings, 200);
  expect(await driver.counts(endpoint)).toEqual(counts({ delivered: 1 }));
});

test('a doubt that is settled long after does not make a healthy endpoint look failing', async ({ driver }) => {
  await lapseInFlight(driver, 10);
  await driver.advance(900);
  await driver.publish();
  await driver.answer(200);
  await driver.forgetLapsed();
  await driver.chores();
  expect(await driver.sql('select failing_since from webhooks.endpoints')).toEqual([{ failing_since: null }]);
});

/** Two events, whose scope is given up while the request for the first is in flight. */
async function handOverInFlight(driver, beforeRelease = async () => {}) {
  const endpoint = await driver.create();
  for (const id of ['out', 'waiting']) await driver.publish(id);
  const old = await driver.lease();
  const inFlight = await old.begin([old.bindings[0]]);
  await beforeRelease();
  old.isOpen = false;
  const release = () => old.tick({ releasedScopes: [driver.scopeId], inFlight });
  const { standing } = await release();
  const delivery = async () => (await driver.deliveries(endpoint))[0];
  return { old, inFlight, release, standing, delivery };
}

test('the next sender gets a scope at once, but not a request that is in flight, whose result counts', async ({
  driver,
}) => {
  const { old, inFlight, release, delivery } = await handOverInFlight(driver);
  await driver.advance(60);
  const next = await driver.lease();
  expect(next.bindings).toMatchObject([{ eventId: 'waiting' }]);
  expect(await next.begin(inFlight)).toEqual([]);
  expect(await delivery()).toMatchObject({ state: 'pending', next_attempt_at: null, attempts: [] });

  await old.finish(inFlight, 500);
  await release();
  await old.leave();
  expect(await next.take()).toHaveLength(1);
  await driver.advance(10);
  await next.finish(await next.begin(await next.take()), 200);
  expect((await delivery()).attempts).toMatchObject([{ http_status: 500 }, { http_status: 200 }]);
  expect(await driver.sql('select from webhooks.doubtful_attempts')).toEqual([]);
});

test('a halted sender hands over its requests in flight too', async ({ driver }) => {
  const { old, inFlight, standing, delivery } = await handOverInFlight(driver, () =>
    driver.operator.call('pause_delivery', null, 'test'),
  );
  expect(standing).toBe('halted');
  await driver.operator.call('resume_delivery', null);
  expect((await driver.lease()).bindings).toMatchObject([{ eventId: 'waiting' }]);
  await old.finish(inFlight, 200);
  expect(await delivery()).toMatchObject({ state: 'delivered', attempts: { length: 1 } });
});

test('a request that was handed over is in doubt as usual if its sender lapses', async ({ driver }) => {
  const { delivery } = await handOverInFlight(driver);
  await driver.watch();
  expect(await driver.answer(200)).toBe(1);
  await driver.advance(10);
  expect(await driver.answer(200)).toBe(1);
  expect((await delivery()).attempts).toMatchObject([{ failure: 'interrupted' }, { http_status: 200 }]);
});

test('a lapse does not put off the retry of a request that was handed over and reported', async ({ driver }) => {
  const { old, inFlight } = await handOverInFlight(driver);
  await old.finish(inFlight, 500);
  await driver.advance(10);
  await driver.watch();
  expect(await driver.answer(200)).toBe(2);
});

test('a request that was handed over and has no result to come is due again, with no attempt spent', async ({
  driver,
}) => {
  const { old } = await handOverInFlight(driver);
  const next = await driver.lease();
  await old.tick({ oldestUnsettled: old.answered() - 1 });
  expect(await next.take()).toHaveLength(1);
  await old.tick({ oldestUnsettled: old.answered() });
  expect(await next.take()).toMatchObject([{ eventId: 'out', attempt: 1 }, { eventId: 'waiting' }]);
});
