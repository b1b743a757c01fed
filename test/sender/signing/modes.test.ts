import { createPublicKey, verify } from 'node:crypto';
import { expect } from 'vitest';
import { setUpSigning } from '../../../lib/deploy/register-key.ts';
import { AwsError } from '../../../lib/local/aws/service.ts';
import { activate, addWrapped, retire } from '../../../lib/operator/key-rotation.ts';
import { openDatabase } from '../../../lib/store/database.ts';
import { readPublishedKeys, readSigning } from '../../../lib/store/signing-keys.ts';
import { status } from '../../support/receiver.ts';
import { HOST, test } from '../../support/rig.ts';

/** Sets the mode as a deploy does, and lets a sender prove the keys. Returns the active wrapped key's id. */
async function deploy(rig, signing) {
  rig.wrappingKeyArn ??= rig.kms.createWrappingKey();
  const owner = openDatabase({ connectionString: rig.driver.database.url });
  await setUpSigning(owner, rig.kms.client, { signing, wrappingKeyArn: rig.wrappingKeyArn }).finally(owner.close);
  await probe(rig);
  return (await readSigning(rig.driver.operator)).keys.find((key) => key.isWrapped && key.state === 'active')?.kid;
}

async function probe(rig) {
  await rig.driver.advance(30);
  await rig.probe();
}

/** With an endpoint, and once receivers' caches have run out. */
async function settled(rig, signing) {
  rig.endpoint = await rig.driver.create();
  const kid = await deploy(rig, signing);
  await rig.driver.advance(300);
  return kid;
}

/** The body has exactly this many bytes, most of them in two-byte characters. */
function publish(rig, id, bytes) {
  const envelope = { id, type: 'deposit.settled', api_version: '2026-08-01', scope_id: rig.driver.scopeId };
  const room = bytes - JSON.stringify({ ...envelope, created_at: new Date(), data: { a: '' } }).length;
  return rig.driver.publish(id, { data: `{"a":"${'é'.repeat(room >> 1)}${'x'.repeat(room % 2)}"}` });
}

/** Runs a sender, checks what arrives against the keyset, and returns the key of each event. */
async function deliver(rig) {
  await rig.deliver();
  const keyset = await readPublishedKeys(rig.driver.database.as('read_api'));
  const arrived = rig.receiver.requests.splice(0).map(({ body, headers }) => {
    const { kid, public_key: x } = keyset.find((key) => key.kid === headers['X-Webhook-Key-Id']);
    const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
    expect(verify(null, body, key, Buffer.from(headers['X-Webhook-Signature'], 'base64'))).toBe(true);
    return [headers['X-Webhook-Id'], kid];
  });
  return Object.fromEntries(arrived);
}

const attemptsOf = async (rig) => (await rig.driver.deliveries(rig.endpoint)).map(({ attempts }) => attempts.length);
const refuseDecrypt = (name) => (action) => {
  if (action === 'Decrypt') throw new AwsError(name, 'refused');
};

test('by default KMS signs up to 4,096 bytes, and the wrapped key up to 256 KiB', async ({ rig }) => {
  const wrapped = await settled(rig, 'kms');
  await rig.driver.create();
  for (const bytes of [4_096, 4_097, 262_144]) expect(await publish(rig, `b${bytes}`, bytes)).toBe('accepted');
  expect(await publish(rig, 'over', 262_145)).toBe('event_too_large');
  expect(await deliver(rig)).toEqual({ b4096: rig.kid, b4097: wrapped, b262144: wrapped });
});

test('in wrapped mode no event costs a call to KMS or a stored signature, and no log has the key', async ({ rig }) => {
  const wrapped = await settled(rig, 'wrapped');
  rig.receiver.hosts[HOST] = { respond: status(500) };
  await rig.driver.publishMany(50);
  await publish(rig, 'large', 10_000);
  Object.assign(rig.kms.calls, { Sign: 0, Decrypt: 0 });
  expect(Object.values(await deliver(rig))).toEqual(Array(51).fill(wrapped));
  expect(rig.kms.calls.Sign).toBe(0);
  // One is for signing, and the other for the sender's check of itself.
  expect(rig.kms.calls.Decrypt).toBeLessThanOrEqual(2);
  expect(await rig.driver.sql('select from webhooks.signatures')).toEqual([]);
  // Every Ed25519 key in PKCS#8 starts so.
  expect(JSON.stringify([rig.lines, await rig.driver.sql('table webhooks.signing_keys')])).not.toContain(
    'MC4CAQAwBQYDK2Vw',
  );
});

test('kms-only publishes no wrapped key, and refuses both a new one and a large event', async ({ rig }) => {
  expect(await settled(rig, 'kms-only')).toBeUndefined();
  expect(await publish(rig, 'large', 4_097)).toBe('event_too_large');
  await expect(addWrapped(rig.driver.operator, rig.kms.client)).rejects.toThrow('kms-only');
});

test.for(['kms', 'wrapped'])(
  'in %s mode a new key waits for caches, and small events pass the large',
  async (mode, { rig }) => {
    rig.endpoint = await rig.driver.create();
    const wrapped = await deploy(rig, mode);
    for (let index = 0; index < 40; index++) await publish(rig, `large${index}`, 5_000);
    await publish(rig, 'small', 300);
    // A sender that kept trying the large ones would never run out of work and return.
    expect(await deliver(rig)).toEqual({ small: rig.kid });
    await rig.driver.advance(269);
    expect(await deliver(rig)).toEqual({});
    await rig.driver.advance(30);
    expect(Object.values(await deliver(rig))).toEqual(Array(40).fill(wrapped));
    expect(await attemptsOf(rig)).toEqual(Array(41).fill(1));
  },
);

test.for(['DisabledException', 'KMSInternalException'])(
  'after %s from Decrypt, only large events wait',
  async (name, { rig }) => {
    const wrapped = await settled(rig, 'kms');
    rig.kms.beforeCall = refuseDecrypt(name);
    await publish(rig, 'large', 5_000);
    await publish(rig, 'small', 300);
    expect(await deliver(rig)).toEqual({ small: rig.kid });
    expect(rig.lines).toContainEqual(expect.objectContaining({ message: 'large events postponed', count: 1 }));
    rig.kms.beforeCall = undefined;
    await rig.driver.advance(30);
    expect(await deliver(rig)).toEqual({ large: wrapped });
    expect(await attemptsOf(rig)).toEqual([1, 1]);
  },
);

test('in wrapped mode a key that KMS refuses, or that is not the published one, is an outage', async ({ rig }) => {
  await settled(rig, 'wrapped');
  rig.kms.beforeCall = refuseDecrypt('DisabledException');
  await probe(rig);
  expect((await rig.driver.health()).reason).toBe('signing_key_mismatch');
  rig.kms.beforeCall = undefined;
  await probe(rig);
  expect((await rig.driver.health()).status).toBe('healthy');

  await rig.driver.sql(
    'update webhooks.signing_keys set public_key = (select public_key from webhooks.signing_keys where kid = $1)',
    rig.kid,
  );
  await rig.driver.publish();
  expect(await deliver(rig)).toEqual({});
  expect((await rig.driver.health()).reason).toBe('signing_key_mismatch');
});

test.for([
  ['kms', 'wrapped'],
  ['kms', 'kms-only'],
  ['wrapped', 'kms'],
  ['wrapped', 'kms-only'],
])('a change from %s to %s delivers the retries that were pending', async ([from, to], { rig }) => {
  const wrapped = await settled(rig, from);
  await publish(rig, 'large', 5_000);
  await publish(rig, 'small', 300);
  rig.receiver.hosts[HOST] = { respond: status(500) };
  await deliver(rig);
  rig.receiver.hosts[HOST] = {};
  expect(await deploy(rig, to)).toBe(wrapped);
  expect(await deliver(rig)).toEqual({ large: wrapped, small: to === 'wrapped' ? wrapped : rig.kid });
});

test('after a change to kms-only, the wrapped key can be retired once no large event is pending', async ({ rig }) => {
  const { operator } = rig.driver;
  const wrapped = await settled(rig, 'kms');
  await expect(retire(operator, wrapped, false)).rejects.toThrow('This is the active key');
  await publish(rig, 'large', 5_000);
  await deploy(rig, 'kms-only');
  await expect(retire(operator, wrapped, false)).rejects.toThrow('still pending');
  await rig.driver.bind();
  await expect(retire(operator, wrapped, false)).rejects.toThrow('still pending');
  await deliver(rig);
  await retire(operator, wrapped, false);
  expect(await deploy(rig, 'kms-only')).toBeUndefined();
});

test('a wrapped key is proven and cached before it takes over, and the sender that had the old one leaves', async ({
  rig,
}) => {
  const { operator } = rig.driver;
  const old = await settled(rig, 'kms');
  const { kid, state } = await addWrapped(operator, rig.kms.client);
  expect(state).toBe('next');
  await expect(activate(operator, kid, true)).rejects.toThrow('No sender has signed');
  await probe(rig);
  await expect(activate(operator, kid, false)).rejects.toThrow('receivers may not have it');
  await rig.driver.advance(300);

  await publish(rig, 'before', 5_000);
  const shift = await rig.start();
  await expect.poll(() => rig.receiver.requests.length).toBe(1);
  await activate(operator, kid, false);
  await shift.ended;
  await publish(rig, 'large', 5_000);
  await publish(rig, 'small', 300);
  expect(await deliver(rig)).toEqual({ before: old, large: kid, small: rig.kid });
  await retire(operator, old, false);
  expect(await readPublishedKeys(rig.driver.database.as('read_api'))).toMatchObject([{ kid: rig.kid }, { kid }]);
});

test('while a stolen wrapped key is replaced, KMS signs the small events', async ({ rig }) => {
  const { operator } = rig.driver;
  await retire(operator, await settled(rig, 'wrapped'), true);
  await publish(rig, 'large', 5_000);
  await publish(rig, 'small', 300);
  expect(await deliver(rig)).toEqual({ small: rig.kid });
  const { kid } = await addWrapped(operator, rig.kms.client);
  await probe(rig);
  await activate(operator, kid, true);
  expect(await deliver(rig)).toEqual({ large: kid });
});

test('a database restored under another wrapping key gets a new key, and keeps its large events', async ({ rig }) => {
  const old = await settled(rig, 'wrapped');
  await publish(rig, 'large', 5_000);
  rig.kms.keys.delete(rig.wrappingKeyArn);
  rig.wrappingKeyArn = undefined;
  const kid = await deploy(rig, 'wrapped');
  await expect(activate(rig.driver.operator, old, true)).rejects.toThrow("Another stack's key");
  expect(await deliver(rig)).toEqual({});
  await rig.driver.advance(300);
  expect(await deliver(rig)).toEqual({ large: kid });
});

test('a key that KMS will not decrypt is asked for once a second, and its events are postponed in bulk', async ({
  rig,
}) => {
  await settled(rig, 'kms');
  for (let index = 0; index < 60; index++) await publish(rig, `large${index}`, 5_000);
  rig.kms.beforeCall = refuseDecrypt('DisabledException');
  const startedAt = performance.now();
  expect(await deliver(rig)).toEqual({});
  const count = (kind) => rig.lines.filter(({ message }) => message === kind).length;
  // One more is the sender's check of itself.
  expect(count('key not proven')).toBeLessThanOrEqual((performance.now() - startedAt) / 1_000 + 2);
  expect(count('large events postponed')).toBeLessThan(30);
});
