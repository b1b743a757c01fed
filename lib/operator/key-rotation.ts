import type { KMSClient } from '@aws-sdk/client-kms';
import { KEYSET_CACHE_SECONDS } from '../contract/delivery.ts';
import { generateWrappedKey } from '../deploy/register-key.ts';
import { recordAct } from '../store/acts.ts';
import type { Database } from '../store/database.ts';
import { lastRevocation } from '../store/fleet.ts';
import { type KeyStatus, listKeys } from '../store/on-call.ts';
import { activateKey, type KeyChange, readSigning, retireKey } from '../store/signing-keys.ts';
import type { Means } from './command.ts';
import { CommandRefused } from './command-refused.ts';

const UNKNOWN_KEY = 'No key has this id. `keys list` shows them.';

const NOT_ACTIVATED = {
  unknown_key: UNKNOWN_KEY,
  retired: 'This key is retired, which is final. Add a new one.',
  other_wrapping_key: "Another stack's key wraps this one, so the sender cannot decrypt it. Use `keys add --wrapped`.",
  not_proven:
    'No sender has signed the test vector with this key yet. ' +
    'If that lasts, check that it may call kms:Sign, or kms:Decrypt for a wrapped key.',
  too_early:
    `This key has been published for less than ${KEYSET_CACHE_SECONDS} seconds, so receivers may not have it. ` +
    'Wait, or use --force if the active key must go now.',
};

const NOT_RETIRED = {
  unknown_key: UNKNOWN_KEY,
  active: 'This is the active key. Activate another first, or use --force to hold up what it signs until you do.',
  large_events_pending:
    'Events of more than 4,096 bytes are still pending, and only this key can sign them. ' +
    'Wait until they have ended, or use --force to leave them waiting.',
};

export async function addWrapped(database: Database, kms: KMSClient): Promise<KeyChange> {
  const { mode, wrappingKeyArn } = await readSigning(database);
  if (mode === 'kms-only' || wrappingKeyArn === null) {
    throw new CommandRefused('`signing` is "kms-only", which allows no new wrapped key. Deploy another mode first.');
  }
  return generateWrappedKey(database, kms, wrappingKeyArn);
}

export async function activate(database: Database, kid: string, force: boolean): Promise<KeyChange> {
  const state = await activateKey(database, kid, force);
  if (state !== 'active') throw new CommandRefused(NOT_ACTIVATED[state]);
  return { kid, state };
}

export async function retire(database: Database, kid: string, force: boolean): Promise<KeyChange> {
  const state = await retireKey(database, kid, force);
  if (state !== 'retired') throw new CommandRefused(NOT_RETIRED[state]);
  return { kid, state };
}

/** How far `keys recover` has come. It waits for a KMS key from a deploy, and then for a sender's proof of each key. */
export interface Recovery {
  waits_for: 'kms_key' | 'proof' | null;
  revoked_at: string;
  /** Those in the keyset, which were all published after `revoked_at`. */
  keys: KeyStatus[];
}

/**
 * Takes the next step back to signing after `keys revoke`, and can be repeated. It does not wait for receivers' caches,
 * since until it is done nothing is delivered at all.
 */
export async function recover(means: Means): Promise<Recovery> {
  const { database, kms, act } = means;
  const revoked_at = await lastRevocation(database);
  if (revoked_at === null) throw new CommandRefused('The old keys are still trusted. Run `keys revoke` first.');
  const published = async (): Promise<KeyStatus[]> =>
    (await listKeys(database)).filter((key) => key.state !== 'retired');
  await retireEarlyKeys(means, revoked_at);
  let keys = await published();
  if (keys.every((key) => key.wrapped)) return { waits_for: 'kms_key', revoked_at, keys };
  if (!keys.some((key) => key.wrapped) && (await readSigning(database)).mode !== 'kms-only') {
    await recordAct(database, 'keys.add-wrapped', act, await addWrapped(database, kms));
    keys = await published();
  }

  const chosen = [true, false].flatMap((isWrapped) => {
    const ofKind = keys.filter((key) => key.wrapped === isWrapped);
    return ofKind.find((key) => key.state === 'active') ?? ofKind.slice(-1);
  });
  if (chosen.some((key) => !key.proven)) return { waits_for: 'proof', revoked_at, keys };
  for (const { kid } of chosen.filter((key) => key.state !== 'active' || key.signs_from !== null)) {
    await recordAct(database, 'keys.activate', act, await activate(database, kid, true));
  }
  return { waits_for: null, revoked_at, keys: await published() };
}

/**
 * The first new KMS key shows that the deploy which ends the theft has run. A wrapped key from before it could be stolen
 * too, and any deploy since the revocation has made one.
 */
async function retireEarlyKeys({ database, act }: Means, revokedAt: string): Promise<void> {
  for (const key of await listKeys(database)) {
    if (!key.wrapped && key.published_at > revokedAt) return;
    if (key.wrapped && key.state !== 'retired') {
      await recordAct(database, 'keys.retire', act, await retire(database, key.kid, true));
    }
  }
}
