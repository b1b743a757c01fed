import { createPublicKey, generateKeyPairSync, generateKeySync, type KeyObject, randomUUID, sign } from 'node:crypto';
import { KMSClient } from '@aws-sdk/client-kms';
import { z } from 'zod';
import { KMS_MESSAGE_BYTES } from '../../contract/settings/signing.ts';
import { seal, sealerOf, unseal } from './kms-ciphertext.ts';
import {
  AwsError,
  type AwsService,
  LOCAL_ACCOUNT,
  LOCAL_REGION,
  localClientConfig,
  startAwsService,
} from './service.ts';

const KEY = { KeySpec: 'ECC_NIST_EDWARDS25519', KeyUsage: 'SIGN_VERIFY' } as const;
const ALGORITHM = 'ED25519_SHA_512';
const CIPHERTEXT_BYTES = 6_144;

const keyRequest = z.object({ KeyId: z.string() });
const blob = (mostBytes: number): z.ZodType<Buffer, string> =>
  z
    .base64()
    .transform((text) => Buffer.from(text, 'base64'))
    .refine(({ length }) => length >= 1 && length <= mostBytes, `must be 1 to ${mostBytes} bytes`);
const context = z.record(z.string(), z.string()).default({});

const signRequest = keyRequest.extend({
  Message: blob(KMS_MESSAGE_BYTES),
  MessageType: z.literal('RAW').optional(),
  SigningAlgorithm: z.string(),
});
const pairRequest = keyRequest.extend({ KeyPairSpec: z.literal(KEY.KeySpec), EncryptionContext: context });
const decryptRequest = keyRequest.partial().extend({
  CiphertextBlob: blob(CIPHERTEXT_BYTES),
  EncryptionContext: context,
  EncryptionAlgorithm: z.string().default('SYMMETRIC_DEFAULT'),
});

export interface LocalKms extends AwsService {
  client: KMSClient;
  /** Private and symmetric keys by ARN. Replacing one makes KMS disagree with the keyset. */
  keys: Map<string, KeyObject>;
  /** Makes an Ed25519 key and returns its ARN. */
  createKey(): string;
  /** Makes a symmetric key and returns its ARN. */
  createWrappingKey(): string;
}

/** The four calls that the service makes, for keys named by ARN, with KMS's own limits and errors. */
export async function startKms(): Promise<LocalKms> {
  const keys = new Map<string, KeyObject>();

  function keyOf(arn: string, type: KeyObject['type']): KeyObject {
    const key = keys.get(arn);
    if (key === undefined) throw new AwsError('NotFoundException', `Key '${arn}' does not exist`);
    if (key.type !== type) throw new AwsError('InvalidKeyUsageException', `Key '${arn}' has another key usage`);
    return key;
  }

  function add(key: KeyObject): string {
    const arn = `arn:aws:kms:${LOCAL_REGION}:${LOCAL_ACCOUNT}:key/${randomUUID()}`;
    keys.set(arn, key);
    return arn;
  }

  const service = await startAwsService({
    GetPublicKey(input) {
      const { KeyId } = keyRequest.parse(input);
      return { KeyId, PublicKey: publicHalf(keyOf(KeyId, 'private')), ...KEY, SigningAlgorithms: [ALGORITHM] };
    },
    Sign(input) {
      const { KeyId, Message, SigningAlgorithm } = signRequest.parse(input);
      if (SigningAlgorithm !== ALGORITHM) throw new AwsError('InvalidKeyUsageException', `Sign with ${ALGORITHM}`);
      return { KeyId, SigningAlgorithm, Signature: sign(null, Message, keyOf(KeyId, 'private')).toString('base64') };
    },
    GenerateDataKeyPairWithoutPlaintext(input) {
      const { KeyId, KeyPairSpec, EncryptionContext } = pairRequest.parse(input);
      const { privateKey } = generateKeyPairSync('ed25519');
      const plaintext = privateKey.export({ type: 'pkcs8', format: 'der' });
      const ciphertext = seal(KeyId, keyOf(KeyId, 'secret'), plaintext, EncryptionContext);
      return {
        KeyId,
        KeyPairSpec,
        PublicKey: publicHalf(privateKey),
        PrivateKeyCiphertextBlob: ciphertext.toString('base64'),
      };
    },
    Decrypt(input) {
      const { CiphertextBlob, EncryptionContext, EncryptionAlgorithm, ...named } = decryptRequest.parse(input);
      const { KeyId = sealerOf(CiphertextBlob) } = named;
      const key = keyOf(KeyId, 'secret');
      if (EncryptionAlgorithm !== 'SYMMETRIC_DEFAULT') {
        throw new AwsError('InvalidKeyUsageException', 'Decrypt with SYMMETRIC_DEFAULT');
      }
      if (KeyId !== sealerOf(CiphertextBlob)) throw new AwsError('IncorrectKeyException', 'Another key encrypted this');
      return {
        KeyId,
        EncryptionAlgorithm,
        Plaintext: unseal(key, CiphertextBlob, EncryptionContext).toString('base64'),
      };
    },
  });

  return Object.assign(service, {
    client: new KMSClient(localClientConfig(service.endpoint)),
    keys,
    createKey: () => add(generateKeyPairSync('ed25519').privateKey),
    createWrappingKey: () => add(generateKeySync('aes', { length: 256 })),
  });
}

function publicHalf(privateKey: KeyObject): string {
  return createPublicKey(privateKey).export({ type: 'spki', format: 'der' }).toString('base64');
}
