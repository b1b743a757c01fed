import { KMS_MESSAGE_BYTES } from '../../contract/signing.ts';
import type { Log } from '../../runtime/log.ts';
import type { SigningKey } from '../../store/signing-keys.ts';
import type { Admission, Binding } from '../../store/tick.ts';
import type { Readiness } from '../readiness.ts';
import { KmsKey } from './kms-key.ts';
import type { Postpone } from './postponer.ts';
import type { SigningQueue } from './signing-queue.ts';
import { WrappedKey } from './wrapped-key.ts';

// An event's other endpoints find its signature here. If they are further behind, KMS's is in the database.
const MOST_REMEMBERED = 20_000;

export interface Signature {
  kid: string;
  /** In base64. */
  value: string;
}

interface Parts {
  queue: SigningQueue;
  readiness: Readiness;
  postpone: Postpone;
  log: Log;
}

/** How a sender names its keys in each tick, so that the database can halt it once others are to sign. */
export function kidsOf({ key, largeKey }: Pick<Admission, 'key' | 'largeKey'>): string {
  return [key?.kid, largeKey?.kid].filter(Boolean).join(' ');
}

/** Chooses the key by the body's size, and gets each event signed once for all its endpoints. */
export class Signatures {
  readonly kids: string;
  readonly #mainKey: KmsKey | WrappedKey;
  readonly #largeKey: KmsKey | WrappedKey | null;
  readonly #postpone: Postpone;
  readonly #shared = new Map<number, Promise<string | null>>();

  constructor(key: SigningKey, largeKey: SigningKey | null, { queue, readiness, postpone, log }: Parts) {
    this.kids = kidsOf({ key, largeKey });
    this.#postpone = postpone;
    if (key.wrappedPrivateKey === null) {
      this.#mainKey = new KmsKey(key, queue, readiness, log);
      this.#largeKey = largeKey && new WrappedKey(largeKey, false, readiness);
    } else {
      this.#mainKey = new WrappedKey(key, true, readiness);
      this.#largeKey = this.#mainKey;
    }
  }

  /**
   * When the main key cannot sign, the binding is deferred and its route rests. When only the key for large bodies
   * cannot, the binding is postponed in the database and `refused`, and its route goes on with the others.
   */
  async of(
    binding: Binding,
    { scopeId, isShared }: { scopeId: string; isShared: boolean },
  ): Promise<Signature | 'signing' | 'refused'> {
    const needsOtherKey = this.#largeKey !== this.#mainKey && Buffer.byteLength(binding.body) > KMS_MESSAGE_BYTES;
    const key = needsOtherKey ? this.#largeKey : this.#mainKey;
    if (key !== null) {
      const value = await (isShared ? this.#signOnce(key, binding, scopeId) : key.sign(binding, scopeId));
      if (value !== null) return { kid: key.kid, value };
    }
    return needsOtherKey && (await this.#postpone(binding)) ? 'refused' : 'signing';
  }

  /** The signature will be needed again. Only KMS's are worth storing. */
  keep(binding: Binding, { kid, value }: Signature): void {
    if (this.#mainKey instanceof KmsKey && kid === this.#mainKey.kid) this.#mainKey.keep(binding, value);
  }

  takeUnstored(): Map<number, string> | undefined {
    return this.#mainKey instanceof KmsKey ? this.#mainKey.takeUnstored() : undefined;
  }

  #signOnce(key: KmsKey | WrappedKey, binding: Binding, scopeId: string): Promise<string | null> {
    const known = this.#shared.get(binding.seq);
    if (known) return known;

    const signing = key.sign(binding, scopeId).then((value) => {
      if (value === null) this.#shared.delete(binding.seq);
      else this.keep(binding, { kid: key.kid, value });
      return value;
    });
    this.#shared.set(binding.seq, signing);
    if (this.#shared.size > MOST_REMEMBERED)
      for (const seq of [...this.#shared.keys()].slice(0, MOST_REMEMBERED / 2)) this.#shared.delete(seq);
    return signing;
  }
}
