import { cpu } from '../load/cpu.ts';
import { MOST_SOCKETS, overdueAfter, POOL } from '../load/limits.ts';
import type { CheckedAddresses } from './address-policy.ts';
import { Connection } from './connection.ts';
import { dialTls } from './dial.ts';
import { AttemptFailure } from './failure.ts';
import type { Network } from './network.ts';
import { Sockets } from './sockets.ts';

interface Waiter {
  checked: CheckedAddresses;
  since: number;
  deadline: number;
  resolve(connection: Connection): void;
  reject(error: unknown): void;
}

class Host {
  readonly name: string;
  /** Idle or in use. */
  readonly connections = new Set<Connection>();
  /** The one that was used last is at the end. */
  readonly idle: Connection[] = [];
  readonly waiters: Waiter[] = [];
  /** Connections that have not been answered yet, each with when a worker was last freed for it. */
  readonly unanswered = new Map<Connection, number>();
  dialling = 0;
  /** From an earlier handshake, which makes the next one cheaper. */
  session?: Buffer;
  quickestMs?: number;
  /** When a connection last came back in working order. */
  lastTurnAt = 0;
  noDialUntil = 0;
  /** Some servers close after each answer without saying so. The first reuse of a connection shows which kind it is. */
  allowsReuse?: boolean;

  constructor(name: string) {
    this.name = name;
  }

  get hasSocket(): boolean {
    return this.connections.size + this.dialling > 0;
  }
}

/**
 * Keeps connections for reuse. A request that finds none waits for whichever comes first, a new connection or one that
 * another request gives back. A small server gives each connection a worker, and would never answer the new one.
 */
export class ConnectionPool {
  readonly #sockets: Sockets;
  readonly #onHandshake: (lookedUpAt: number) => void;
  readonly #hosts = new Map<string, Host>();
  /** The one that has been idle longest comes first. */
  readonly #idle = new Set<Connection>();
  readonly #sweep = setInterval(() => this.#closeStale(), POOL.sweepMs);
  #nextReview: NodeJS.Timeout | undefined;

  constructor(network: Network, onHandshake: (lookedUpAt: number) => void) {
    this.#sockets = new Sockets(network, MOST_SOCKETS);
    this.#onHandshake = onHandshake;
  }

  get sockets(): number {
    return MOST_SOCKETS - this.#sockets.room;
  }

  /** An idle connection is used only while its address is still among the checked ones. */
  takeIdle(name: string, { addresses }: CheckedAddresses): Connection | undefined {
    const idle = this.#hosts.get(name)?.idle ?? [];
    for (let connection = idle.pop(); connection; connection = idle.pop()) {
      this.#idle.delete(connection);
      if (connection.isFresh && addresses.includes(connection.address)) return connection;
      connection.close();
    }
    return undefined;
  }

  open(name: string, checked: CheckedAddresses, deadline: number): Connection | Promise<Connection> {
    return (
      this.takeIdle(name, checked) ??
      new Promise((resolve, reject) => {
        const host = this.#hostNamed(name);
        host.waiters.push({ checked, since: performance.now(), deadline, resolve, reject });
        this.#serve(host);
      })
    );
  }

  release(connection: Connection): void {
    const host = this.#hostNamed(connection.host);
    const now = performance.now();
    if (connection.answers > 0 && !connection.isClosed) host.lastTurnAt = now;
    if (connection.sentAt !== undefined) host.unanswered.delete(connection);
    const { answerMs } = connection;
    if (answerMs !== undefined) host.quickestMs = Math.min(host.quickestMs ?? answerMs, answerMs);
    if (connection.answers > 1) host.allowsReuse = true;
    if (connection.wasDroppedInReuse) host.allowsReuse ??= false;
    if (host.allowsReuse === false) for (const each of [connection, ...host.idle]) each.close();
    else if (!connection.isClosed && this.#takeStarving(host)) connection.close();
    else connection.whenReady(() => this.#offer(host, connection));
  }

  close(): void {
    clearInterval(this.#sweep);
    clearTimeout(this.#nextReview);
    for (const host of this.#hosts.values()) {
      for (const waiter of host.waiters.splice(0)) waiter.reject(new Error('The sender has ended'));
      for (const connection of host.connections) connection.close();
    }
    this.#sockets.close();
  }

  #hostNamed(name: string): Host {
    const host = this.#hosts.get(name) ?? new Host(name);
    this.#hosts.set(name, host);
    return host;
  }

  #offer(host: Host, connection: Connection): void {
    const [waiter] = host.waiters;
    if (waiter === undefined) {
      connection.rest();
      host.idle.push(connection);
      this.#idle.add(connection);
    } else if (waiter.checked.addresses.includes(connection.address)) {
      host.waiters.shift();
      waiter.resolve(connection);
    } else {
      connection.close();
    }
  }

  /**
   * Behind a proxy, a small server's handshake succeeds and the request then waits for a worker that another of our
   * connections holds. True once for each first request that is overdue: the caller then closes a connection for it.
   */
  #takeStarving(host: Host): boolean {
    const now = performance.now();
    for (const [connection, freedAt] of host.unanswered) {
      if (now - Math.max(connection.sentAt ?? now, freedAt) <= overdueAfter(host.quickestMs ?? null)) continue;
      host.unanswered.set(connection, now);
      return true;
    }
    return false;
  }

  /** A host that has no connection gets one at once. More are opened only by the review, as the CPU allows. */
  #serve(host: Host): void {
    if (host.waiters.length === 0) return;
    if (!host.hasSocket && this.#makeRoom(host)) this.#dial(host);
    this.#nextReview ??= setTimeout(() => this.#review(), POOL.reviewMs);
  }

  /**
   * Fails the waiters whose time is up, and dials for the others, longest wait first. A sender that is short of CPU must
   * not answer with a storm of handshakes, which would only make it shorter.
   */
  #review(): void {
    const now = performance.now();
    const hosts = [...this.#hosts.values()].filter((host) => host.waiters.length > 0);
    this.#nextReview = undefined;
    for (const host of hosts) {
      while (host.waiters[0] && host.waiters[0].deadline <= now) {
        const { since, reject } = host.waiters.shift() as Waiter;
        // If the server took our other requests meanwhile, this one only waited its turn, which is not its failure.
        reject(host.lastTurnAt > since ? new Error('No connection came free in time') : new AttemptFailure('timeout'));
      }
      this.#serve(host);
    }
    const undialled = hosts
      .filter((host) => now >= host.noDialUntil)
      .flatMap((host) => host.waiters.slice(host.dialling).map(({ since }) => ({ host, since })));
    for (const { host } of undialled.sort((one, other) => one.since - other.since)) {
      if (!this.#makeRoom(host) || !cpu.affordHandshake()) break;
      this.#dial(host);
    }
  }

  #makeRoom(host: Host): boolean {
    if (this.#sockets.room > 0) return true;
    const [oldest] = this.#idle;
    if (oldest === undefined || (oldest.idleMs < POOL.recentMs && host.hasSocket)) return false;
    oldest.close();
    return this.#sockets.room > 0;
  }

  async #dial(host: Host): Promise<void> {
    const { checked, deadline } = host.waiters[host.dialling++] as Waiter;
    const dialledAt = performance.now();
    try {
      const { socket, address } = await dialTls(this.#sockets, host.name, checked.addresses, deadline, host.session);
      socket.on('session', (session) => Object.assign(host, { session }));
      const connection = new Connection(socket, host.name, address, () => this.#forget(host, connection));
      connection.dialMs = performance.now() - dialledAt;
      host.connections.add(connection);
      host.unanswered.set(connection, 0);
      this.#onHandshake(checked.lookedUpAt);
      this.#offer(host, connection);
    } catch (error) {
      // A server that has connections of ours and takes no more is only at its limit, so the requests wait for those.
      if (host.connections.size > 0) host.noDialUntil = performance.now() + POOL.redialMs;
      // A dial can outlive the request that it was made for, and its timeout is not the next one's.
      else if (performance.now() < deadline || host.waiters[0]?.deadline === deadline)
        host.waiters.shift()?.reject(error);
    }
    host.dialling--;
    this.#serve(host);
  }

  #forget(host: Host, connection: Connection): void {
    host.connections.delete(connection);
    host.unanswered.delete(connection);
    if (this.#idle.delete(connection)) host.idle.splice(host.idle.indexOf(connection), 1);
    if (host.waiters.length > 0) setImmediate(() => this.#serve(host));
  }

  #closeStale(): void {
    for (const connection of this.#idle) if (!connection.isFresh) connection.close();
    for (const host of this.#hosts.values()) {
      while (host.idle[0] && this.#takeStarving(host)) host.idle[0].close();
      if (!host.hasSocket && host.waiters.length === 0 && host.allowsReuse !== false) this.#hosts.delete(host.name);
    }
  }
}
