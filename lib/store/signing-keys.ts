import type { SigningMode } from '../contract/settings/signing.ts';
import type { Database } from './database.ts';

export interface SigningKey {
  kid: string;
  /** Of the KMS key that signs, or that wraps the private half. */
  arn: string;
  /** The JWK's `x`. */
  publicKey: string;
  /** KMS's ciphertext in base64, or null for a key that never leaves KMS. */
  wrappedPrivateKey: string | null;
}

export type KeyState = 'next' | 'active' | 'previous' | 'retired';

export interface KeyChange {
  kid: string;
  state: KeyState;
}

/** Returns the key's state, also if it was known. `conflict`: its ARN or public key is registered with another. */
export function registerKey(database: Database, { kid, arn, publicKey }: SigningKey): Promise<KeyState | 'conflict'> {
  return database.call('register_key', kid, arn, publicKey);
}

export function registerWrappedKey(database: Database, key: SigningKey): Promise<'active' | 'next'> {
  return database.call('register_wrapped_key', key.kid, key.arn, key.publicKey, key.wrappedPrivateKey);
}

export interface Signing {
  mode: SigningMode;
  /** Null until a deploy has set it. */
  wrappingKeyArn: string | null;
  keys: (KeyChange & { arn: string; isWrapped: boolean })[];
}

export function readSigning(database: Database): Promise<Signing> {
  return database.call('read_signing');
}

export function activateKey(
  database: Database,
  kid: string,
  force: boolean,
): Promise<'active' | 'retired' | 'unknown_key' | 'other_wrapping_key' | 'not_proven' | 'too_early'> {
  return database.call('activate_key', kid, force);
}

export function retireKey(
  database: Database,
  kid: string,
  force: boolean,
): Promise<'retired' | 'active' | 'large_events_pending' | 'unknown_key'> {
  return database.call('retire_key', kid, force);
}

export interface PublishedKey {
  kid: string;
  public_key: string;
  test_signature: string | null;
}

/** Every key that is not retired, the active ones first. */
export function readPublishedKeys(database: Database): Promise<PublishedKey[]> {
  return database.call('read_keyset');
}
