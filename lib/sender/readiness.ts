import type { Log } from '../runtime/log.ts';
import type { Database } from '../store/database.ts';
import { keysToProve, recordCheck, recordProof, witnessHosts } from '../store/evidence.ts';
import type { SigningKey } from '../store/signing-keys.ts';
import { kindOf, type Proof, proveKey, type Sign, type Unwrap } from './signing/signer.ts';
import type { SigningQueue } from './signing/signing-queue.ts';
import type { Network } from './transport/network.ts';
import { WayOut } from './transport/way-out.ts';

// A merchant's handshake that is this recent spares the control hosts one.
const RECENT_MS = 5_000;

interface Dependencies {
  database: Database;
  unwrap: Unwrap;
  network: Network;
  controlHosts: string[];
  log: Log;
}

/** The sender's checks of itself, under its own role and network. Each records its verdict, and none rejects. */
export class Readiness {
  readonly wayOut: WayOut;
  readonly #database: Database;
  readonly #kms: { sign: Sign; unwrap: Unwrap };
  readonly #log: Log;
  readonly #running = new Set<Promise<unknown>>();

  constructor({ database, unwrap, network, controlHosts, log }: Dependencies, queue: SigningQueue) {
    this.#database = database;
    this.#kms = { sign: (keyArn, text) => queue.sign('test vector', keyArn, text), unwrap };
    this.#log = log;
    this.wayOut = new WayOut({
      network,
      controlHosts,
      log,
      witnesses: () => witnessHosts(database),
      onClosed: () => this.#record('dns', false, performance.now()),
    });
  }

  checkAll(): Promise<unknown> {
    return this.#track(Promise.all([this.#checkKeys(), this.#checkWayOut()]));
  }

  /**
   * Only a definite refusal or a wrong signature is an outage, since other faults may pass. It must be the main key's,
   * too: small events go on while the key for large ones cannot be used.
   */
  async prove(key: SigningKey, isMain: boolean): Promise<Proof | null> {
    const startedAt = performance.now();
    let proof: Proof | null = null;
    try {
      proof = await proveKey(key, this.#kms);
    } catch (error) {
      this.#log.warn({ kid: key.kid, error }, 'signing failed');
      if (kindOf(error as Error) !== 'denied') return null;
    }
    if (proof) await this.#track(recordProof(this.#database, key.kid, proof.testSignature));
    else this.#log.error({ kid: key.kid }, 'key not proven');
    if (isMain) await this.#record('signing', proof !== null, startedAt);
    return proof;
  }

  /** Waits for the checks that are under way. */
  async close(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running);
    this.wayOut.close();
  }

  async #checkKeys(): Promise<void> {
    const keys = await keysToProve(this.#database);
    await Promise.all(keys.map(({ key, isMain }) => this.prove(key, isMain)));
  }

  async #checkWayOut(): Promise<void> {
    const isOpen = await this.wayOut.isOpenSince(performance.now() - RECENT_MS);
    if (isOpen) await this.#record('dns', true, this.wayOut.provenAt);
  }

  #record(subject: 'signing' | 'dns', holds: boolean, startedAt: number): Promise<unknown> {
    return this.#track(recordCheck(this.#database, subject, holds, startedAt));
  }

  #track(work: Promise<unknown>): Promise<unknown> {
    const tracked = work
      .catch((error) => this.#log.error({ error }, 'check not recorded'))
      .finally(() => this.#running.delete(tracked));
    this.#running.add(tracked);
    return tracked;
  }
}
