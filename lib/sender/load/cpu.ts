import { performance } from 'node:perf_hooks';
import { CPU, HANDSHAKES } from './limits.ts';

/** How busy the process is. There is one for all invocations, since the local stack runs several in one process. */
class Cpu {
  invocations = 0;
  #last = { at: 0, usedMs: 0, idleMs: 0 };
  #usedShare = 0;
  #savedMs = 0;

  /**
   * Each sender's share of one core. It counts the time that the process ran, and not the time that it waited for a
   * core, since another sender on a crowded machine would bring no more CPU.
   */
  get share(): number {
    this.#sample();
    return this.#usedShare / this.invocations;
  }

  /** A handshake costs as much as dozens of requests, so they get the idle time, or a fixed share when there is none. */
  affordHandshake(): boolean {
    this.#sample();
    if (this.#savedMs < HANDSHAKES.costMs) return false;
    this.#savedMs -= HANDSHAKES.costMs;
    return true;
  }

  #sample(): void {
    const at = performance.now();
    const ms = at - this.#last.at;
    if (ms < CPU.sampleMs) return;
    const { user, system } = process.cpuUsage();
    const [usedMs, idleMs] = [(user + system) / 1_000, performance.eventLoopUtilization().idle];
    this.#usedShare += ((usedMs - this.#last.usedMs) / ms - this.#usedShare) * Math.min(1, ms / CPU.memoryMs);
    const earnedMs = Math.max(idleMs - this.#last.idleMs, ms * HANDSHAKES.leastShare);
    this.#savedMs = Math.min(this.#savedMs + earnedMs, HANDSHAKES.mostSavedMs);
    this.#last = { at, usedMs, idleMs };
  }
}

export const cpu: Cpu = new Cpu();
