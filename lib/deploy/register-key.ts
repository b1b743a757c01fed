import { createPublicKey } from 'node:crypto';
import { GenerateDataKeyPairWithoutPlaintextCommand, GetPublicKeyCommand, type KMSClient } from '@aws-sdk/client-kms';
import { calculateJwkThumbprint } from 'jose';
import type { Deployment } from '../contract/settings/deployment.ts';
import { WRAPPING_CONTEXT } from '../contract/settings/signing.ts';
import type { Database } from '../store/database.ts';
import {
  type KeyChange,
  readSigning,
  registerKey,
  registerWrappedKey,
  type Signing,
  type SigningKey,
} from '../store/signing-keys.ts';

/** Reads the public half from KMS. The ARN is the one that KMS answers with, since an alias can be moved. */
export async function describeKmsKey(kms: KMSClient, keyId: string): Promise<SigningKey> {
  const { KeyId, KeySpec, PublicKey } = await kms.send(new GetPublicKeyCommand({ KeyId: keyId }));
  if (KeySpec !== 'ECC_NIST_EDWARDS25519' || PublicKey === undefined) {
    throw new Error(`${keyId} has the key spec ${KeySpec}, and signing needs ECC_NIST_EDWARDS25519.`);
  }
  return { ...(await publicHalf(PublicKey)), arn: KeyId ?? keyId, wrappedPrivateKey: null };
}

async function publicHalf(der: Uint8Array): Promise<Pick<SigningKey, 'kid' | 'publicKey'>> {
  const { x = '' } = createPublicKey({ key: Buffer.from(der), format: 'der', type: 'spki' }).export({ format: 'jwk' });
  return { kid: await calculateJwkThumbprint({ kty: 'OKP', crv: 'Ed25519', x }), publicKey: x };
}

/** Publishes a KMS key. The first one signs at once, and doing it again changes nothing. */
export async function registerKmsKey(database: Database, kms: KMSClient, arn: string): Promise<KeyChange> {
  return publishKmsKey(database, await describeKmsKey(kms, arn));
}

export async function publishKmsKey(database: Database, key: SigningKey): Promise<KeyChange> {
  const state = await registerKey(database, key);
  if (state === 'conflict') {
    throw new Error(`${key.arn} is registered with another public key, or its public key under another ARN.`);
  }
  return { kid: key.kid, state };
}

/** Has KMS generate a pair, and publishes it. The caller never sees the private half in the clear. */
export async function generateWrappedKey(
  database: Database,
  kms: KMSClient,
  wrappingKeyArn: string,
): Promise<KeyChange> {
  const key = await generatePair(kms, wrappingKeyArn);
  return { kid: key.kid, state: await registerWrappedKey(database, key) };
}

/** KMS keeps nothing of the pair, so one that is never published leaves no trace. */
async function generatePair(kms: KMSClient, wrappingKeyArn: string): Promise<SigningKey> {
  const { KeyPairSpec, PublicKey, PrivateKeyCiphertextBlob } = await kms.send(
    new GenerateDataKeyPairWithoutPlaintextCommand({
      KeyId: wrappingKeyArn,
      KeyPairSpec: 'ECC_NIST_EDWARDS25519',
      EncryptionContext: WRAPPING_CONTEXT,
    }),
  );
  if (KeyPairSpec !== 'ECC_NIST_EDWARDS25519' || !PublicKey || !PrivateKeyCiphertextBlob) {
    throw new Error(`KMS did not generate an Ed25519 pair under ${wrappingKeyArn}.`);
  }
  const wrappedPrivateKey = Buffer.from(PrivateKeyCiphertextBlob).toString('base64');
  return { ...(await publicHalf(PublicKey)), arn: wrappingKeyArn, wrappedPrivateKey };
}

type Mode = Pick<Deployment, 'signing' | 'wrappingKeyArn'>;

/**
 * Generates a wrapped key if there is none that the senders can decrypt, and returns the step that publishes it and sets
 * the mode, as the owner. `kms-only` needs one only to replace one that is still active, since large events may be
 * waiting for it.
 */
export async function prepareSigning(
  known: Signing['keys'],
  kms: KMSClient,
  { signing, wrappingKeyArn }: Mode,
): Promise<(owner: Database) => Promise<void>> {
  const active = known.find((key) => key.isWrapped && key.state === 'active');
  const needsKey = active ? active.arn !== wrappingKeyArn : signing !== 'kms-only';
  const key = needsKey && (await generatePair(kms, wrappingKeyArn));
  return async (owner) => {
    if (key) await registerWrappedKey(owner, key);
    await owner.call('configure_signing', signing, wrappingKeyArn);
  };
}

export async function setUpSigning(owner: Database, kms: KMSClient, mode: Mode): Promise<void> {
  const finish = await prepareSigning((await readSigning(owner)).keys, kms, mode);
  await finish(owner);
}
