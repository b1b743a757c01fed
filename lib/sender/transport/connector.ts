import { ATTEMPT_DEADLINE_MS, type Failure } from '../../contract/delivery.ts';
import { type CheckedAddresses, checkedAddresses } from './address-policy.ts';
import type { Connection } from './connection.ts';
import { AttemptFailure, before } from './failure.ts';
import type { Network } from './network.ts';
import { ConnectionPool } from './pool.ts';
import type { WayOut } from './way-out.ts';

// A fault of ours may be over by the time that a slow try fails, so the way out is also checked while it waits.
const SUSPECT_AFTER_MS = 3_000;
// A timeout that is noticed this late shows that the sender itself stood still.
const STALLED_AFTER_MS = 1_000;

/** How much of the attempt's 15 seconds it took, and either a connection or the reason why the merchant's side gave none. */
export type Opened = { spentMs: number } & ({ connection: Connection } | { connection?: undefined; failure: Failure });
type Unopened = 'way_out' | 'no_connection';

/** Gives verified connections to checked addresses, and tells the merchant's faults from ours. */
export class Connector {
  readonly #network: Network;
  readonly #wayOut: WayOut;
  readonly #pool: ConnectionPool;
  /** It ends with the invocation, so it needs no bound. */
  readonly #checked = new Map<string, CheckedAddresses>();
  readonly #lookUps = new Map<string, Promise<CheckedAddresses>>();

  constructor(network: Network, wayOut: WayOut) {
    this.#network = network;
    this.#wayOut = wayOut;
    this.#pool = new ConnectionPool(network, (lookedUpAt) => wayOut.prove(lookedUpAt));
  }

  get sockets(): number {
    return this.#pool.sockets;
  }

  async open(host: string): Promise<Opened | Unopened> {
    const opened = await this.#tryOnce(host);
    if (typeof opened === 'string' || opened.connection) return opened;
    // A quick failure may have been the last moment of a fault of ours, so it counts only if it happens again.
    const mayPass = opened.failure === 'dns' || opened.failure === 'connection' || opened.failure === 'no_ipv4';
    return mayPass && opened.spentMs < SUSPECT_AFTER_MS ? this.#tryOnce(host) : opened;
  }

  release(connection: Connection): void {
    this.#pool.release(connection);
  }

  /** For a try that has just failed without an answer: was the way out open throughout, as far as we can tell? */
  async isMerchantsFault(startedAt: number): Promise<boolean> {
    return (await this.#wayOut.isOpenSince(performance.now())) && this.#wayOut.closedAt < startedAt;
  }

  close(): void {
    this.#pool.close();
  }

  async #tryOnce(host: string): Promise<Opened | Unopened> {
    const startedAt = performance.now();
    const deadline = startedAt + ATTEMPT_DEADLINE_MS;
    const known = this.#checked.get(host);
    const fresh = known && startedAt - known.lookedUpAt < this.#network.keepAnswersMs ? known : undefined;
    const idle = fresh && this.#pool.takeIdle(host, fresh);
    if (idle) return { connection: idle, spentMs: 0 };

    const suspicion = setTimeout(() => this.#wayOut.isOpenSince(performance.now()), SUSPECT_AFTER_MS);
    try {
      const checked = fresh ?? (await before(deadline, this.#lookUp(host)));
      this.#checked.set(host, checked);
      const askedAt = performance.now();
      const connection = await this.#pool.open(host, checked, deadline);
      // The merchant answers for the look-up and for making a connection, but not for a wait behind our other requests.
      const dialMs = connection.wasIdle ? 0 : Math.min(connection.dialMs, performance.now() - askedAt);
      return { connection, spentMs: askedAt - startedAt + dialMs };
    } catch (error) {
      const failedAt = performance.now();
      this.#checked.delete(host);
      if (!(error instanceof AttemptFailure)) return 'no_connection';
      // Only a server that was reached can have a wrong certificate, and only a resolver that works gives a bad address.
      const isCertain = error.failure === 'refused_address' || error.failure === 'certificate';
      const wasStalled = failedAt - deadline > STALLED_AFTER_MS;
      if (!isCertain && (wasStalled || !(await this.isMerchantsFault(startedAt)))) return 'way_out';
      return { failure: error.failure, spentMs: failedAt - startedAt };
    } finally {
      clearTimeout(suspicion);
    }
  }

  /** Requests that start together share one look-up. */
  #lookUp(host: string): Promise<CheckedAddresses> {
    const pending =
      this.#lookUps.get(host) ?? checkedAddresses(this.#network, host).finally(() => this.#lookUps.delete(host));
    this.#lookUps.set(host, pending);
    return pending;
  }
}
