import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { SCHEMA_FINGERPRINT } from '../../lib/store/schema-fingerprint.ts';
import { test } from '../support/driver.ts';
import { countingReads } from '../support/reads.ts';
import { resultOf, sqlSender } from '../support/sql-sender.ts';

/** It is no part of a pool, which would wait for it after a test has failed. */
async function connect(driver) {
  const client = new pg.Client(driver.database.url).on('error', () => {});
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

/** Takes 100 bindings from publishing to their results, and counts the rows and pages that each step reads. */
async function readsOfEachStep(driver, client, endpoint) {
  const reads = {};
  let step = '';
  const measured = countingReads(client, (name, count) => (reads[`${name} ${step}`] = count));
  const named = (name, work) => {
    step = name;
    return work();
  };

  await driver.publishMany(100);
  await measured.call('run_round', 1, SCHEMA_FINGERPRINT, 1, false);
  const sender = await sqlSender(measured, await driver.offer());
  const [route] = (await named('waking', sender.tick)).wakeUps;
  const wants = [{ ...route, after: { dueAt: 0, id: 0 }, limit: 100, needsDetails: true }];
  const [{ bindings }] = (await named('taking', () => sender.tick({ wants, mostBytes: 1e9 }))).taken;
  expect(await named('fencing', () => sender.begin(bindings))).toHaveLength(100);
  await named('delivering', () => sender.finish(bindings.slice(0, 50), 200));
  await named('failing', () => sender.finish(bindings.slice(50), 500));
  await named('leaving', sender.leave);
  await measured.call('read_integrations', endpoint.scopeId);
  await measured.call('list_deliveries', endpoint.scopeId, endpoint.id, null, null, null, 50);
  return reads;
}

test.for(['while it was idle', 'while most endpoints are small'])(
  "no step's reads grow with a backlog or with the number of endpoints, with statistics taken %s",
  async (moment, { driver }) => {
    const endpoint = await driver.create();
    await driver.publishMany(1);
    await driver.answer(200);
    await driver.sql('analyze');
    // One connection, so that it keeps the plans that it made first.
    const client = await connect(driver);
    const small = await readsOfEachStep(driver, client, endpoint);

    // In batches, which leave few rows behind in `unbound_events`. Another test's transaction can keep those readable.
    await driver.sql(
      `select webhooks.publish_batch(array_agg($1::text), array_agg('evt_' || n), array_agg('deposit.settled'::text), array_agg('{}'::text))
       from generate_series(1, 10000) n group by n / 500`,
      driver.scopeId,
    );
    await driver.bind();
    await driver.sql(
      'insert into webhooks.endpoints (scope_id, id) select gen_random_uuid(), $1 from generate_series(1, 5000)',
      randomUUID(),
    );
    if (moment === 'while most endpoints are small') {
      await driver.sql(`insert into webhooks.open_bindings (id, event_seq, generation, due_at, endpoint_key, version, route)
        select 1, -n, -n, now(), -n, 1, 'deposit' from generate_series(1, 5000) n`);
      await driver.sql('analyze');
    }
    // Rows that were deleted are read once more, by whoever comes first.
    await readsOfEachStep(driver, client, endpoint);
    const large = await readsOfEachStep(driver, client, endpoint);
    // Each index has grown by a level.
    for (const step in small) expect(large[step], step).toBeLessThan(2 * small[step] + 100);
  },
);

test('beside an open snapshot, each delivery adds only a few reads to every later one', async ({ driver }) => {
  const endpoint = await driver.create();
  const client = await connect(driver);
  let reads = 0;
  const measured = countingReads(client, (_name, count) => (reads += count));
  const sender = await sqlSender(measured, await driver.offer());
  const tick = (call = {}) => sender.tick({ ...call, recentOnly: true, mostBytes: 1e9 });

  const costs = [];
  await driver.asSuperuser(async (other) => {
    await other.query('begin isolation level repeatable read; select 1');
    for (let delivery = 0; delivery <= 60; delivery++) {
      if (delivery % 5 === 0) await driver.advance(1);
      await driver.publish();
      reads = 0;
      await measured.call('run_round', 1, SCHEMA_FINGERPRINT, 1, false);
      const { bindings } = (await tick()).wakeUps[0].taken;
      await tick({ fences: bindings });
      await tick({ results: bindings.map((binding) => resultOf(binding, 200)) });
      costs.push(reads);
    }
  });

  expect(await driver.counts(endpoint)).toMatchObject({ delivered: 61 });
  // It is about two. Stepping over every row that a delivery leaves behind would make it fifty.
  expect((costs[60] - costs[10]) / 50).toBeLessThan(10);
});

test("with 50,000 scopes due, a tick's cost follows what it takes, and its own scopes are not held up", async ({
  driver,
}) => {
  await driver.create();
  await driver.publish();
  const client = await connect(driver);
  let reads = 0;
  const sender = await sqlSender(
    countingReads(client, (_name, count) => (reads = count)),
    await driver.offer(),
  );
  await driver.bind();
  await sender.tick();
  await driver.sql(`insert into webhooks.wake_ups (due_at, generation, scope_id, endpoint_key, route, is_repeat)
    select webhooks.clock(), -n, gen_random_uuid(), -n, 'deposit', false from generate_series(1, 50000) n`);
  await driver.advance(1);

  for (const [isOpen, leased] of [
    [true, 20],
    [false, 0],
  ]) {
    await driver.publish();
    await driver.bind();
    const { wakeUps } = await sender.tick({ isOpen });
    expect(wakeUps.map(({ scopeId }) => scopeId)).toContain(driver.scopeId);
    expect(wakeUps).toHaveLength(leased + 1);
    expect(reads).toBeLessThan(3000);
  }
});

test.for([false, true])('a backlog in one lane costs the other nothing (repeats: %s)', async (isRepeat, { driver }) => {
  await driver.create();
  await driver.publish('waiting');
  await driver.bind();
  const client = await connect(driver);
  let reads = 0;
  const sender = await sqlSender(
    countingReads(client, (_name, count) => (reads = count)),
    await driver.offer(),
  );
  const [lane] = (await sender.tick()).wakeUps;
  // The backlog is inserted into its lane. Rows that were moved there would stay readable in this one for as long as
  // another test has a transaction open.
  await driver.sql('update webhooks.open_bindings set is_resend = $1', isRepeat);
  await driver.sql(`
    insert into webhooks.open_bindings (id, event_seq, generation, due_at, endpoint_key, version, route, is_resend)
    select -n, event_seq, generation, due_at - interval '1 hour', endpoint_key, version, route, not is_resend
    from webhooks.open_bindings, generate_series(1, 20000) n`);

  const wants = [{ ...lane, isRepeat, after: { dueAt: 0, id: 0 }, limit: 9, needsDetails: false }];
  const { taken } = await sender.tick({ wants, mostBytes: 1e9 });
  expect(taken).toMatchObject([{ bindings: [{ id: 1 }], isExhausted: true }]);
  expect(reads).toBeLessThan(100);
});
