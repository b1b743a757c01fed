import { createPublicKey, randomUUID, verify } from 'node:crypto';
import { expect } from 'vitest';
import { kmsSigner } from '../../../lib/sender/signing/signer.ts';
import { status } from '../../support/receiver.ts';
import { HOST, test } from '../../support/rig.ts';

const WRONG = Buffer.alloc(64, 1).toString('base64');
const isRight = (rig, { body, headers }) =>
  verify(
    null,
    body,
    createPublicKey(rig.kms.keys.get(rig.keyArn)),
    Buffer.from(headers['X-Webhook-Signature'], 'base64'),
  );

/** The events that KMS is asked to sign from now on. */
function signedEvents(rig) {
  const signed = [];
  rig.kms.beforeCall = (_action, { Message }) => atob(Message).startsWith('{') && signed.push(atob(Message));
  return signed;
}

/** A sender for which KMS signs the first event wrongly. */
function senderWithOneBadSignature(rig) {
  const wrong = [WRONG];
  const sign = kmsSigner(rig.kms.client);
  return rig.newSender({ sign: async (arn, text) => (text.startsWith('{') && wrong.shift()) || sign(arn, text) });
}

test.for([1, 3])('KMS is asked once for an event, across senders, retries and %s endpoints', async (count, { rig }) => {
  for (let made = 0; made < count; made++) await rig.driver.create();
  await rig.driver.publishMany(20);
  const signed = signedEvents(rig);
  rig.receiver.hosts[HOST] = { respond: status(500) };
  await rig.deliver();
  await rig.driver.advance(10);
  await rig.deliver(rig.newSender());
  expect(rig.receiver.requests).toHaveLength(40 * count);
  expect(signed).toHaveLength(20);
});

test.for([1, 2])('a wrong signature from KMS is sent to none of %s endpoints', async (count, { rig }) => {
  for (let made = 0; made < count; made++) await rig.driver.create();
  await rig.driver.publish();
  await rig.deliver(senderWithOneBadSignature(rig));
  expect(rig.receiver.requests.map((request) => isRight(rig, request))).toEqual(Array(count).fill(true));
  expect(await rig.driver.sql('select from webhooks.signatures where signature = $1', WRONG)).toEqual([]);
});

test('a wrong signature that is stored already is replaced and not sent', async ({ rig }) => {
  const merchant = await rig.merchant({ respond: status(500) });
  await rig.driver.sql(
    'insert into webhooks.signatures select seq, key, $1 from webhooks.events, webhooks.signing_keys',
    WRONG,
  );
  await rig.deliver();
  const [request] = merchant.requests();
  expect(isRight(rig, request)).toBe(true);
  expect(await rig.driver.sql('select signature from webhooks.signatures')).toEqual([
    { signature: request.headers['X-Webhook-Signature'] },
  ]);
});

test("other merchants' backlogs do not hold up a neighbour's signature", async ({ rig }) => {
  for (const scopeId of [randomUUID(), randomUUID(), randomUUID()]) {
    for (const _ of [1, 2]) await rig.driver.create({}, scopeId);
    await rig.driver.publishMany(100, scopeId);
  }
  const neighbour = await rig.merchant({});
  const signed = signedEvents(rig);
  await rig.deliver();
  expect(signed).toHaveLength(301);
  expect(signed.findIndex((body) => body.includes(neighbour.endpoint.scopeId))).toBeLessThan(30);
});

test('a key that KMS begins to refuse under a working sender is proved again, which is an outage', async ({ rig }) => {
  const merchant = await rig.merchant({});
  await rig.start();
  await expect.poll(merchant.outcome).toMatchObject({ state: 'delivered' });
  rig.kms.fail('deny');
  await rig.more(merchant);
  await expect.poll(() => rig.driver.health()).toMatchObject({ reason: 'signing_key_mismatch' });
});
