import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from 'node:crypto';
import { DecryptCommand, type KMSClient, SignCommand } from '@aws-sdk/client-kms';
import { TEST_VECTOR_BODY } from '../../contract/delivery.ts';
import { WRAPPING_CONTEXT } from '../../contract/settings/signing.ts';
import type { SigningKey } from '../../store/signing-keys.ts';

/** Returns the pure Ed25519 signature of the text's UTF-8 bytes, in base64. */
export type Sign = (keyArn: string, text: string) => Promise<string>;

/** Decrypts a wrapped key's private half, which is given in base64. */
export type Unwrap = (wrappingKeyArn: string, ciphertext: string) => Promise<KeyObject>;

/** Signs at once, with a private key that is in memory. */
type SignInMemory = (text: string) => string;

export interface Proof {
  testSignature: string;
  /** Only a wrapped key has this. */
  signInMemory?: SignInMemory;
}

/** The errors with which KMS says that this key will not sign for us until someone acts. */
const REFUSALS = new Set([
  'AccessDeniedException',
  'DisabledException',
  'IncorrectKeyException',
  'InvalidCiphertextException',
  'InvalidKeyUsageException',
  'KMSInvalidStateException',
  'NotFoundException',
]);

const publicKeys = new WeakMap<SigningKey, KeyObject>();

export function kmsSigner(kms: KMSClient): Sign {
  return async (KeyId, text) => {
    const { Signature } = await kms.send(
      new SignCommand({ KeyId, Message: Buffer.from(text), MessageType: 'RAW', SigningAlgorithm: 'ED25519_SHA_512' }),
    );
    if (Signature?.length !== 64) throw new Error('KMS did not return an Ed25519 signature');
    return Buffer.from(Signature).toString('base64');
  };
}

export function kmsUnwrapper(kms: KMSClient): Unwrap {
  return async (KeyId, ciphertext) => {
    const CiphertextBlob = Buffer.from(ciphertext, 'base64');
    const { Plaintext } = await kms.send(
      new DecryptCommand({ KeyId, CiphertextBlob, EncryptionContext: WRAPPING_CONTEXT }),
    );
    return createPrivateKey({ key: Buffer.from(Plaintext ?? []), format: 'der', type: 'pkcs8' });
  };
}

export function inMemorySigner(privateKey: KeyObject): SignInMemory {
  return (text) => sign(null, Buffer.from(text), privateKey).toString('base64');
}

/** Signs the test vector. Null if the signature disagrees with the keyset, and rejects as KMS does. */
export async function proveKey(key: SigningKey, kms: { sign: Sign; unwrap: Unwrap }): Promise<Proof | null> {
  const { arn, wrappedPrivateKey } = key;
  const signInMemory =
    wrappedPrivateKey === null ? undefined : inMemorySigner(await kms.unwrap(arn, wrappedPrivateKey));
  const testSignature = signInMemory?.(TEST_VECTOR_BODY) ?? (await kms.sign(arn, TEST_VECTOR_BODY));
  return verifies(key, TEST_VECTOR_BODY, testSignature) ? { testSignature, signInMemory } : null;
}

/** The SDK has no class for some of these errors, so they go by name. */
export function kindOf({ name }: Error): 'denied' | 'throttled' | 'failed' {
  if (name === 'ThrottlingException') return 'throttled';
  return REFUSALS.has(name) ? 'denied' : 'failed';
}

export function verifies(key: SigningKey, text: string, signature: string): boolean {
  const publicKey =
    publicKeys.get(key) ?? createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: key.publicKey } });
  publicKeys.set(key, publicKey);
  return verify(null, Buffer.from(text), publicKey, Buffer.from(signature, 'base64'));
}
