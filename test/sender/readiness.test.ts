import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { PUBLIC_A } from '../support/receiver.ts';
import { test } from '../support/rig.ts';

const HEALTHY = { status: 'healthy', reason: null };
const UNTOUCHED = { state: 'pending', attempts: 0, requests: 0 };
const unavailable = (reason) => ({ status: 'unavailable', reason });

/** Lets a probe fall due, with no evidence renewed by the test. */
async function nextProbe(rig, sender) {
  await rig.driver.advance(15, { renew: false });
  await rig.probe(sender);
}

async function expectRecovery(rig, merchant) {
  expect(await merchant.outcome()).toMatchObject(UNTOUCHED);
  await nextProbe(rig);
  expect(await rig.driver.health()).toEqual(HEALTHY);
  await rig.driver.chores();
  await rig.deliver();
  expect(await merchant.outcome()).toMatchObject({ state: 'delivered', attempts: 1, requests: 1 });
}

test.for([
  [
    'revoke execute on function webhooks.tick from webhooks_sender',
    'grant execute on function webhooks.tick to webhooks_sender',
  ],
  ['alter function webhooks.step_retention rename to moved', 'alter function webhooks.moved rename to step_retention'],
])('database_function_unavailable: %s', async ([harm, mend], { rig }) => {
  const merchant = await rig.merchant({});
  await rig.driver.bind();
  await rig.driver.sql(harm);
  await rig.deliver();
  expect(await rig.driver.health()).toEqual(unavailable('database_function_unavailable'));

  await rig.driver.sql(mend);
  await expectRecovery(rig, merchant);
});

test('each piece of evidence expires after 180 seconds, and the first reason that holds is named', async ({ rig }) => {
  const { driver } = rig;
  await driver.advance(180, { renew: false });
  expect(await driver.health()).toEqual(HEALTHY);
  await driver.advance(1, { renew: false });

  const steps = [
    ['scheduler_composition_unavailable', () => driver.round(true)],
    ['queue_binding_unavailable', () => driver.scheduler.call('record_enqueue', [])],
    [
      'queue_binding_unavailable',
      () => driver.admit().then((probe) => probe.tick({ oldestUnsettled: 0, isLast: true })),
    ],
    ['signing_key_mismatch', () => driver.sender.call('record_check', 'signing', true)],
    ['dns_policy_unavailable', () => driver.sender.call('record_check', 'dns', true)],
  ];
  await driver.create();
  await driver.publish();
  await driver.bind();
  for (const [reason, renew] of steps) {
    expect(await driver.health()).toEqual(unavailable(reason));
    expect((await driver.round()).pointers).toEqual([]);
    expect(await driver.answer(200)).toBe(0);
    await renew();
  }
  expect(await driver.answer(200)).toBe(1);
});

test('a pause stops even a leased request, in its own scope only, while events still bind', async ({ rig }) => {
  const { driver } = rig;
  const paused = await rig.merchant({
    beforeHandshake: () => driver.operator.call('pause_delivery', paused.endpoint.scopeId, null),
  });
  const other = await rig.merchant({});
  await rig.deliver();
  await driver.publishMany(1, paused.endpoint.scopeId);
  await rig.deliver();

  expect(await other.outcome()).toMatchObject({ state: 'delivered' });
  expect(await paused.outcome()).toMatchObject(UNTOUCHED);
  expect(await driver.counts(paused.endpoint)).toMatchObject({ pending: 2 });
  expect(await driver.health(paused.endpoint.scopeId)).toEqual(unavailable('scheduler_composition_unavailable'));
  expect(await driver.health(other.endpoint.scopeId)).toEqual(HEALTHY);
});

test('an outage that starts during the handshake stops the request', async ({ rig }) => {
  const merchant = await rig.merchant({
    beforeHandshake: () => rig.driver.sender.call('record_check', 'signing', false),
  });
  await rig.deliver();
  rig.receiver.hosts[merchant.host] = {};
  await expectRecovery(rig, merchant);
});

test('signing_key_mismatch: a new sender whose key disagrees with the keyset signs no event', async ({ rig }) => {
  const merchant = await rig.merchant({});
  const right = rig.kms.keys.get(rig.keyArn);
  rig.kms.keys.set(rig.keyArn, generateKeyPairSync('ed25519').privateKey);
  await rig.deliver(rig.newSender());

  expect(await rig.driver.health()).toEqual(unavailable('signing_key_mismatch'));
  expect(await rig.driver.sql('select from webhooks.signatures')).toEqual([]);
  rig.kms.keys.set(rig.keyArn, right);
  await expectRecovery(rig, merchant);
});

test('signing_key_mismatch: KMS refuses to sign', async ({ rig }) => {
  const merchant = await rig.merchant({});
  rig.kms.fail('deny');
  await rig.deliver();
  expect(await rig.driver.health()).toEqual(unavailable('signing_key_mismatch'));
  rig.kms.recover();
  await expectRecovery(rig, merchant);
});

test("delivery_backlog: more than 1,000 pending, or one five minutes overdue, in the caller's scope alone", async ({
  rig,
}) => {
  const { driver } = rig;
  const degraded = { status: 'degraded', reason: 'delivery_backlog' };
  const endpoint = await driver.create();
  await driver.publishMany(1000);
  await driver.bind();
  expect(await driver.health()).toEqual(HEALTHY);
  await driver.publish();
  await driver.bind();
  expect(await driver.health()).toEqual(degraded);
  expect(await driver.health(randomUUID())).toEqual(HEALTHY);

  await driver.put(endpoint, { account_url: 'https://other.merchant.co' });
  await driver.publish();
  await driver.bind();
  await driver.advance(299);
  // It waits for its own server. If the wait were our doing, it would count much sooner.
  await driver.sql('update webhooks.endpoints set limited_at = webhooks.clock()');
  expect(await driver.health()).toEqual(HEALTHY);
  await driver.advance(1);
  expect(await driver.health()).toEqual(degraded);
  await rig.deliver();
  expect(await driver.health()).toEqual(HEALTHY);
});

test('throttling is no outage: a moment of it is ridden out, and more defers the binding', async ({ rig }) => {
  const brief = await rig.merchant({});
  rig.kms.fail('throttle', 2);
  await rig.deliver();
  expect(await brief.outcome()).toMatchObject({ state: 'delivered' });

  const merchant = await rig.merchant({});
  rig.kms.fail('throttle');
  const shift = await rig.start();
  await expect.poll(() => rig.lines.filter(({ message }) => message === 'signing throttled').length).toBeGreaterThan(6);
  await shift.stop();
  await nextProbe(rig);
  expect(await rig.driver.health()).toEqual(HEALTHY);
  rig.kms.recover();
  await expectRecovery(rig, merchant);
});

test.for([1, 2, 5])('KMS failing %s calls with a 500 is tried again, and is no outage', async (failures, { rig }) => {
  const merchant = await rig.merchant({});
  let left = failures;
  rig.kms.beforeCall = () => left-- > 0 && Promise.reject(new Error('internal'));
  await rig.deliver();
  expect(await merchant.outcome()).toMatchObject({ state: 'delivered', attempts: 1 });
  expect(await rig.driver.sql("select from webhooks.evidence where failed_at > '-infinity'")).toEqual([]);
});

test('one 500 from KMS during a check of readiness is no outage', async ({ rig }) => {
  let calls = 0;
  rig.kms.beforeCall = () => calls++ === 0 && Promise.reject(new Error('internal'));
  await nextProbe(rig);
  expect(calls).toBeGreaterThan(0);
  expect(await rig.driver.health()).toEqual(HEALTHY);
});

test('signing_key_mismatch: KMS has failed every call until the evidence expired', async ({ rig }) => {
  rig.kms.beforeCall = () => Promise.reject(new Error('internal'));
  await rig.driver.advance(181, { renew: false });
  await rig.driver.sql("update webhooks.evidence set confirmed_at = webhooks.clock() where subject <> 'signing'");
  await rig.probe();
  expect(await rig.driver.health()).toEqual(unavailable('signing_key_mismatch'));
});

test('a pause spends no attempt on a connection that fails, and the scope goes on when it is lifted', async ({
  rig,
}) => {
  const { driver, receiver } = rig;
  receiver.addresses['9.9.9.9'] = 'refused';
  let pausing = null;
  const merchant = await rig.merchant({
    async a() {
      pausing ??= driver.operator.call('pause_delivery', merchant.endpoint.scopeId, null);
      await pausing;
      return ['9.9.9.9'];
    },
  });
  await rig.deliver();
  expect(await merchant.outcome()).toMatchObject(UNTOUCHED);

  receiver.hosts[merchant.host] = { a: [PUBLIC_A] };
  await rig.start();
  await driver.operator.call('resume_delivery', merchant.endpoint.scopeId);
  await expect.poll(merchant.outcome).toMatchObject({ state: 'delivered', attempts: 1 });
});

test("an outage clears although the database's clock has stepped back an hour", async ({ rig }) => {
  await rig.driver.round(true);
  rig.kms.fail('deny');
  await nextProbe(rig);
  expect(await rig.driver.health()).toEqual(unavailable('signing_key_mismatch'));
  rig.kms.recover();

  await rig.driver.advance(-3600, { renew: false });
  expect((await rig.driver.round(true)).pointers).toHaveLength(1);
  await rig.driver.scheduler.call('record_enqueue', []);
  await rig.probe();
  expect(await rig.driver.health()).toEqual(HEALTHY);
  const merchant = await rig.merchant({});
  await rig.deliver();
  expect(await merchant.outcome()).toMatchObject({ state: 'delivered' });
});

test.for(['wake_ups', 'open_bindings'])(
  'queue_binding_unavailable: a tick that cannot use %s renews no evidence',
  async (table, { rig }) => {
    await rig.driver.sql(`alter table webhooks.${table} rename to broken`);
    await rig.driver.advance(100, { renew: false });
    await rig.probe();
    await rig.driver.advance(100, { renew: false });
    await rig.driver.sql("update webhooks.evidence set confirmed_at = webhooks.clock() where subject <> 'consumer'");
    expect(await rig.driver.health()).toEqual(unavailable('queue_binding_unavailable'));
  },
);
