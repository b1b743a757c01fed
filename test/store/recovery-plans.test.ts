import { expect } from 'vitest';
import { test, URL_B } from '../support/driver.ts';
import { countingReads } from '../support/reads.ts';

const LONG_AGO = '2020-01-01T00:00:00Z';

/** Batches leave few rows behind in `unbound_events`, where another test's transaction can keep them readable. */
const publishBatches = (driver, count) =>
  driver.sql(
    `select webhooks.publish_batch(array_agg($1::text), array_agg(gen_random_uuid()::text),
       array_agg('deposit.settled'::text), array_agg('{}'::text))
     from generate_series(1, $2) n group by n / 500`,
    driver.scopeId,
    count,
  );

/** Events that pass the endpoint by and are resent, and as many that it gets in the ordinary way. All are delivered. */
async function addHistory(driver, endpoint, size) {
  await driver.put(endpoint, { enabled: false });
  await publishBatches(driver, size / 2);
  await driver.bind();
  await driver.put(endpoint, { enabled: true });
  await driver.advance(5);
  await driver.redeliver(endpoint, { whileDisabled: true });
  await driver.chores();
  await publishBatches(driver, size / 2);
  await driver.answer(200);
  await driver.advance(5);
}

/** Makes the endpoint owed 20 events in each way, and counts the rows and pages that each step of recovery reads. */
async function readsOfRecovery(driver, client, endpoint) {
  const reads = {};
  const measured = countingReads(client, (name, count) => (reads[name] = (reads[name] ?? 0) + count));
  const { scopeId, id } = endpoint;
  const [{ key, last_binding }] = await driver.sql('select key, last_binding from webhooks.endpoints');

  await driver.publishMany(20);
  await driver.bind();
  await driver.put(endpoint, { enabled: false, deposit_url: URL_B });
  await driver.publishMany(20);
  await driver.put(endpoint, { enabled: true });
  await driver.publishMany(20);
  await driver.answer(500);
  await driver.advance(5);

  expect(await measured.call('read_missed', scopeId, id, LONG_AGO, null, true)).toMatchObject({ count: 60 });
  await measured.call('read_scope', scopeId);
  await measured.call('resend_for_operator', null, null, 'missed', null, null, true, null);
  for (const asked of [{ while_disabled: true }, { include_pending: true }]) {
    await measured.call('request_resend', driver.writeRequest(endpoint), asked);
  }
  while (await measured.call('step_resend'));
  expect(await driver.answer(200)).toBe(60);
  await measured.call('export_page', scopeId, null, null, false, [key, 2, last_binding]);
  await driver.advance(5);
  return reads;
}

test('no count, resend, export page or step of retention reads more as other history grows', async ({ driver }) => {
  const endpoint = await driver.create();
  await driver.advance(5);
  await addHistory(driver, endpoint, 2);
  await driver.sql('analyze');
  // One connection, so that it keeps the plans that it made first.
  const client = await driver.database.owner.connect();
  const small = await readsOfRecovery(driver, client, endpoint);
  await driver.advance(20 * 86400);
  await addHistory(driver, endpoint, 4000);
  // Rows that were deleted are read once more, by whoever comes first.
  await readsOfRecovery(driver, client, endpoint);
  const large = await readsOfRecovery(driver, client, endpoint);

  // Only the 62 events from before the long history have expired.
  await driver.advance(11 * 86400);
  let retention = 0;
  const retaining = countingReads(client, (_name, count) => (retention += count));
  while (await retaining.call('step_retention'));
  client.release();
  expect(await driver.counts(endpoint)).toMatchObject({ delivered: 4120 });
  expect(retention).toBeLessThan(62 * 60);
  // Each index has grown by a level.
  for (const step in small) expect(large[step], step).toBeLessThan(2 * small[step] + 100);
});
