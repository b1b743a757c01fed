import { KMS_MESSAGE_BYTES } from '../../contract/settings/signing.ts';
import type { SigningKey } from '../../store/signing-keys.ts';
import type { Admission, Binding } from '../../store/tick.ts';
import { type Key, type KeyParts, useKey } from './key.ts';

// An event's other endpoints find its signature here. If they are further behind, KMS's is in the database.
const MOST_REMEMBERED = 20_000;

export interface Signature {
  kid: string;
  /** In base64. */
  value: string;
}

interface Parts extends KeyParts {
  postpone(bindings: Binding[]): Promise<void>;
}

/** How a sender names its keys in each tick, so that the database can halt it once others are to sign. */
export function kidsOf({ key, largeKey }: Pick<Admission, 'key' | 'largeKey'>): string {
  return [key?.kid, largeKey?.kid].filter(Boolean).join(' ');
}

/** Chooses the key by the body's size, and gets each event signed once for all its endpoints. */
export class Signatures {
  readonly kids: string;
  readonly #mainKey: Key;
  readonly #largeKey: Key | null;
  readonly #parts: Parts;
  readonly #shared = new Map<number, Promise<string | null>>();
  #unstored = new Map<number, string>();
  readonly #toPostpone: Binding[] = [];
  #postponing = Promise.resolve(true);

  constructor(key: SigningKey, largeKey: SigningKey | null, parts: Parts) {
    this.kids = kidsOf({ key, largeKey });
    this.#parts = parts;
    this.#mainKey = useKey(key, true, parts);
    this.#largeKey = key.wrappedPrivateKey === null ? largeKey && useKey(largeKey, false, parts) : this.#mainKey;
  }

  /**
   * When the main key cannot sign, the binding is deferred and its route rests. When only the key for large bodies
   * cannot, the binding is postponed in the database and `withheld`, and its route goes on with the others.
   */
  async of(
    binding: Binding,
    { scopeId, isShared }: { scopeId: string; isShared: boolean },
  ): Promise<Signature | 'signing' | 'withheld'> {
    const needsOtherKey = this.#largeKey !== this.#mainKey && Buffer.byteLength(binding.body) > KMS_MESSAGE_BYTES;
    const key = needsOtherKey ? this.#largeKey : this.#mainKey;
    if (key !== null) {
      const value = await (isShared ? this.#signOnce(key, binding, scopeId) : key.sign(binding, scopeId));
      if (value !== null) return { kid: key.kid, value };
    }
    return needsOtherKey && (await this.#postpone(binding)) ? 'withheld' : 'signing';
  }

  /** The signature will be needed again. A wrapped key's is cheaper to make again than to store. */
  keep(binding: Binding, { kid, value }: Signature): void {
    if (kid !== this.#largeKey?.kid && value !== binding.signature) this.#unstored.set(binding.seq, value);
  }

  /** A signature that is lost on its way to the database is only made again. */
  takeUnstored(): Map<number, string> {
    const unstored = this.#unstored;
    this.#unstored = new Map();
    return unstored;
  }

  /** Makes one call at a time, for all the bindings that have gathered, which leaves a connection free for the ticks. */
  #postpone(binding: Binding): Promise<boolean> {
    if (this.#toPostpone.push(binding) > 1) return this.#postponing;
    const { postpone, log } = this.#parts;
    this.#postponing = this.#postponing.then(async () => {
      const bindings = this.#toPostpone.splice(0);
      try {
        await postpone(bindings);
        log.warn({ count: bindings.length }, 'large events postponed');
        return true;
      } catch (error) {
        log.error({ error }, 'postponing failed');
        return false;
      }
    });
    return this.#postponing;
  }

  #signOnce(key: Key, binding: Binding, scopeId: string): Promise<string | null> {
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
