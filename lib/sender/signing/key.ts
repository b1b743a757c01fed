import type { Log } from '../../runtime/log.ts';
import type { SigningKey } from '../../store/signing-keys.ts';
import type { Binding } from '../../store/tick.ts';
import type { Readiness } from '../readiness.ts';
import { kindOf, type Proof, verifies } from './signer.ts';
import type { SigningQueue } from './signing-queue.ts';

// After a failed proof, bindings are turned away at once for this long, so that they do not each wait for KMS.
const PROVE_AGAIN_MS = 1_000;

export interface KeyParts {
  queue: SigningQueue;
  readiness: Readiness;
  log: Log;
}

export interface Key {
  kid: string;
  /** Null when the event could not be signed. */
  sign(binding: Binding, scopeId: string): Promise<string | null>;
}

/** Signs nothing until this sender has proved the key. A wrapped key is in memory from then until the sender leaves. */
export function useKey(key: SigningKey, isMain: boolean, { queue, readiness, log }: KeyParts): Key {
  let proving: Promise<Proof | null> | undefined;
  let failedAt = Number.NEGATIVE_INFINITY;

  async function prove(): Promise<Proof | null> {
    const proof = await readiness.prove(key, isMain);
    if (proof === null) [proving, failedAt] = [undefined, performance.now()];
    return proof;
  }

  function isRight({ body, eventId }: Binding, signature: string): boolean {
    if (verifies(key, body, signature)) return true;
    log.error({ event_id: eventId, kid: key.kid }, 'wrong signature');
    return false;
  }

  async function sign(binding: Binding, scopeId: string): Promise<string | null> {
    if (binding.signature !== null && isRight(binding, binding.signature)) return binding.signature;
    if (proving === undefined && performance.now() - failedAt >= PROVE_AGAIN_MS) proving = prove();
    const reliedOn = proving;
    const proof = await reliedOn;
    if (!proof) return null;
    // Only signatures that come from outside the process are verified, since verifying costs more than signing.
    if (proof.signInMemory) return proof.signInMemory(binding.body);
    const signed = await queue.sign(scopeId, key.arn, binding.body).catch((error: Error) => error);
    if (signed instanceof Error && kindOf(signed) !== 'denied') return null;
    if (!(signed instanceof Error) && isRight(binding, signed)) return signed;
    // A refusal or a wrong signature calls for a new proof.
    if (proving === reliedOn) proving = undefined;
    return null;
  }

  return { kid: key.kid, sign };
}
