import { expect } from 'vitest';
import { test } from '../support/driver.ts';
import { countingReads } from '../support/reads.ts';
import { sqlSender } from '../support/sql-sender.ts';

/** Lets a sender lapse with 20 requests out, ends their doubts in each way, and counts the rows and pages read. */
async function readsOfLapse(driver, client) {
  const reads = {};
  let step = '';
  const measured = countingReads(client, (_name, count) => (reads[step] = (reads[step] ?? 0) + count));
  const named = (name, work) => {
    step = name;
    return work();
  };
  const admit = async () => named('starting', async () => sqlSender(measured, await driver.offer()));

  await driver.publishMany(20);
  await driver.bind();
  const silent = await admit();
  const bindings = await silent.begin(await silent.take());
  expect(bindings).toHaveLength(20);
  for (let look = 0; look < 10; look++) await named('lapsing', () => measured.call('watch_senders'));
  await named('a result in time', () => silent.finish(bindings.slice(0, 5), 200));

  await driver.advance(11);
  const next = await admit();
  const retries = await next.take();
  expect(retries).toHaveLength(15);
  const begun = await named('the next attempts', () => next.begin(retries.slice(0, 10)));
  const unsigned = retries.slice(10);
  const ids = [unsigned.map(({ endpointKey }) => endpointKey), unsigned.map(({ id }) => id)];
  await named('postponing', () => measured.call('postpone_bindings', next.pointer, next.answered(), ...ids));
  await named('a result too late', () => silent.finish(bindings.slice(5, 15), 200));
  await named('handing over', () => next.tick({ releasedScopes: [driver.scopeId], inFlight: begun }));
  await named('a result after a hand-over', () => next.finish(begun.slice(0, 5), 200));
  await named('giving attempts back', next.leave);

  await driver.forgetLapsed();
  expect(await named('settling', () => measured.call('settle_doubts'))).toBe(true);
  await driver.advance(61);
  expect(await driver.answer(200)).toBe(10);
  return reads;
}

test('no step of a lapse, a hand-over or a postponement reads more as history and the waiting retries grow', async ({
  driver,
}) => {
  await driver.create();
  await driver.publish();
  await driver.answer(200);
  await driver.sql('analyze');
  // One connection, so that it keeps the plans that it made first.
  const client = await driver.database.owner.connect();
  try {
    const small = await readsOfLapse(driver, client);
    await driver.sql(`
      insert into webhooks.open_bindings (id, event_seq, generation, due_at, endpoint_key, version, route, attempts)
      select -n, -n, generation, now() + interval '1 year', key, version, 'deposit', 1
      from webhooks.endpoints, generate_series(1, 10000) n`);
    await driver.sql(`
      insert into webhooks.attempts (endpoint_key, binding_id, number, started_at, failure)
      select endpoint_key, id, 1, now(), 'timeout' from webhooks.open_bindings`);
    const large = await readsOfLapse(driver, client);
    // Each index has grown by a level.
    for (const step in small) expect.soft(large[step], step).toBeLessThan(2 * small[step] + 100);
  } finally {
    client.release();
  }
});
