import { randomInt, randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { expect } from 'vitest';
import { counts, createDriver, test, URL_A, URL_B } from '../support/driver.ts';
import { createModel } from './model.ts';

const WEIGHTS = {
  publish: 4,
  bind: 1,
  put: 3,
  admit: 1,
  leave: 1,
  lapse: 2,
  forget: 1,
  take: 1,
  lease: 4,
  begin: 6,
  finish: 4,
  publishUncommitted: 2,
  commit: 1,
  commitAfterResend: 1,
  resendOne: 1,
  resendRange: 2,
  resendMissed: 2,
  resendPassedBy: 1,
  passBy: 2,
  acceptAfterMove: 2,
  pause: 2,
  resumeAll: 1,
  void: 1,
  advance: 2,
  chores: 2,
};
const step = fc.tuple(
  fc.oneof(...Object.entries(WEIGHTS).map(([name, weight]) => ({ weight, arbitrary: fc.constant(name) }))),
  fc.nat(2),
  fc.nat(119),
);

// CI tries a fresh seed too. MODEL_SEED repeats one.
const freshSeed = process.env.MODEL_SEED ?? (process.env.CI && randomInt(2 ** 31));
const SEEDS = freshSeed ? [20270102, Number(freshSeed)] : [20270102];

test.for(SEEDS)(
  'any interleaving of the state changes keeps the promises, with seed %s',
  { timeout: 300_000 },
  async (seed, { driver }) => {
    console.log(`The model's seed is ${seed}.`);
    const property = fc.asyncProperty(fc.array(step, { minLength: 20, maxLength: 60, size: 'max' }), async (steps) => {
      const model = await createModel(driver, randomUUID());
      try {
        for (const [name, index, choice] of steps) {
          await model.steps[name](index, choice);
          await model.compare();
        }
        await model.drain();
      } finally {
        await model.steps.commit();
      }
    });
    // A failed run leaves work behind that would spoil the next, so there is no shrinking.
    await fc.assert(property, { seed, numRuns: Number(process.env.MODEL_RUNS ?? 20), endOnFailure: true });
  },
);

test('concurrent writers, schedulers and senders neither deadlock nor strand a binding', {
  timeout: 60_000,
}, async () => {
  const driver = await createDriver({ frozen: false });
  const scopes = [randomUUID(), randomUUID(), randomUUID()];
  const endpoints = [];
  for (const scopeId of [...scopes, ...scopes]) endpoints.push(await driver.create({}, scopeId));
  const batches = driver.database.as('publish_api');
  const repeat = async (times, work) => {
    for (let turn = 0; turn < times; turn++) await work(turn);
  };

  const publisher = (order) =>
    repeat(60, (turn) => {
      const events = order(
        scopes.flatMap((scope) => [1, 2].map((n) => [scope, `evt_${turn}_${n}`, 'deposit.settled', '{}'])),
      );
      return batches.call('publish_batch', ...[0, 1, 2, 3].map((field) => events.map((event) => event[field])));
    });
  const writer = (endpoint) =>
    repeat(25, (turn) =>
      turn % 3 === 0
        ? driver.redeliver(endpoint, { since: turn % 2 ? null : '2020-01-01T00:00:00Z', includePending: true })
        : driver.put(endpoint, { deposit_url: turn % 2 ? URL_A : URL_B }),
    );
  const sender = () =>
    repeat(30, async (turn) => {
      const lease = await driver.lease();
      const begun = await lease.begin(lease.bindings.toReversed());
      // Every fifth sender dies with its requests out.
      if (turn % 5 === 0) return;
      await lease.finish(begun, 200);
      await lease.leave();
    });
  const chores = () =>
    repeat(20, async () => {
      await driver.advance(20);
      await Promise.all([driver.watch(5), driver.chores()]);
    });

  try {
    await Promise.all([
      publisher((events) => events),
      publisher((events) => events.toReversed()),
      ...endpoints.slice(1).map(writer),
      ...[1, 2, 3].map(sender),
      chores(),
      repeat(5, () =>
        driver.operator.call('resend_for_operator', null, null, 'missed', null, null, false, { reason: 'Racing' }),
      ),
    ]);
    await driver.watch();
    await driver.forgetLapsed();
    for (const seconds of [1, 86400]) await driver.advance(seconds).then(driver.chores);
    await driver.answer(200);

    for (const endpoint of endpoints) {
      const deliveries = await driver.deliveries(endpoint);
      const recount = counts();
      for (const { state } of deliveries) recount[state]++;
      expect(await driver.counts(endpoint)).toEqual({ ...recount, pending: 0 });
      expect(new Set(deliveries.map((delivery) => delivery.event_id)).size).toBe(120);
    }
    expect(await driver.counts(endpoints[0])).toEqual(counts({ delivered: 120 }));
  } finally {
    await driver.database.drop();
  }
});
