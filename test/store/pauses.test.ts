import { expect } from 'vitest';
import { test } from '../support/driver.ts';
import { sqlSender } from '../support/sql-sender.ts';

const targetOf = (kind, { scopeId, id }) =>
  ({ all: [null, null], scope: [scopeId, null], endpoint: [scopeId, id] })[kind];
const pause = (database, [scopeId, id]) => database.call('pause_delivery', scopeId, 'test', id);
const resume = (database, [scopeId, id]) => database.call('resume_delivery', scopeId, id);

/** A database whose calls after `begin` stay uncommitted until `commit`. */
async function heldOpen(driver) {
  const client = await driver.database.owner.connect();
  return {
    begin: () => client.query('begin'),
    call: async (name, ...values) =>
      (await client.query(`select webhooks.${name}(${values.map((_, i) => `$${i + 1}`)}) as it`, values)).rows[0].it,
    commit: () => client.query('commit').finally(() => client.release()),
  };
}

/** Resolves once the call has ended or waits for a lock, and says whether it had ended. */
async function endsAtOnce(driver, call) {
  let hasEnded = false;
  call.then(() => (hasEnded = true));
  await expect.poll(async () => hasEnded || (await driver.waitingForLocks()) > 0).toBe(true);
  return hasEnded;
}

test.for(['scope', 'endpoint'])('a paused %s with a pending event starts no sender', async (kind, { driver }) => {
  const target = targetOf(kind, await driver.create());
  await pause(driver.operator, target);
  await driver.publish();
  expect((await driver.round()).pointers).toEqual([]);

  // A sender that runs anyway is woken for it once, and not again each time that it gives the scope up.
  const sender = await driver.lease();
  await sender.tick({ releasedScopes: [driver.scopeId] });
  expect((await sender.leave()).wakeUps).toEqual([]);
  expect(await driver.sql('select from webhooks.wake_ups')).toEqual([]);

  await resume(driver.operator, target);
  expect((await driver.round()).pointers).toHaveLength(1);
});

test.for(['all', 'scope', 'endpoint'])(
  'no fence commits after a pause of %s has returned',
  async (kind, { driver }) => {
    const target = targetOf(kind, await driver.create());
    await driver.publishMany(2);
    const sender = await driver.lease();
    const held = await heldOpen(driver);
    await held.begin();
    await sender.tick({ fences: [sender.bindings[0]] }, held);
    const pausing = pause(driver.operator, target);
    const hadReturned = await endsAtOnce(driver, pausing);
    await held.commit();
    await pausing;
    expect(hadReturned).toBe(false);
    expect(await sender.begin([sender.bindings[1]])).toEqual([]);
  },
);

test.for(['scope', 'endpoint'])(
  'a retry that falls due during the resume of its %s is sent',
  async (kind, { driver }) => {
    const target = targetOf(kind, await driver.create());
    await driver.publish();
    await driver.answer(500);
    await pause(driver.operator, target);
    const held = await heldOpen(driver);
    const sender = await sqlSender(driver.sender, await driver.offer());
    await held.begin();
    await resume(held, target);
    await driver.advance(10);
    const during = sender.tick({ mostBytes: 1e9 });
    await endsAtOnce(driver, during);
    await held.commit();
    const wakeUps = [...(await during).wakeUps, ...(await sender.tick({ mostBytes: 1e9 })).wakeUps];
    expect(wakeUps.flatMap(({ taken }) => taken.bindings)).toMatchObject([{ attempt: 2 }]);
  },
);
