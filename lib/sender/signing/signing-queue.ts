import type { Log } from '../../runtime/log.ts';
import { noHabit } from '../load/habit.ts';
import { KMS } from '../load/limits.ts';
import { Window } from '../load/window.ts';
import { kindOf, type Sign } from './signer.ts';

/** KMS has a quota, so it gets a window like any other server. Scopes take turns, so a backlog holds up no neighbour. */
export class SigningQueue {
  readonly #sign: Sign;
  readonly #log: Log;
  readonly #window = new Window(KMS.mostAtOnce);
  /** For each scope that is waiting, the functions that start its calls. */
  readonly #waiting = new Map<string, (() => void)[]>();
  /** Those scopes, in the order of their turns. */
  readonly #turns: string[] = [];
  #running = 0;
  #startedInPass = 0;
  #rest: NodeJS.Timeout | undefined;

  constructor(sign: Sign, log: Log) {
    this.#sign = sign;
    this.#log = log;
  }

  /** Rejects with KMS's error if that is a refusal, or once the tries are spent. */
  async sign(scopeId: string, keyArn: string, text: string): Promise<string> {
    for (let tries = 1; ; tries++) {
      await this.#turnOf(scopeId);
      const startedAt = performance.now();
      const start = this.#window.start(this.#running - 1);
      try {
        const signature = await this.#sign(keyArn, text);
        this.#window.answered(start, performance.now() - startedAt, this.#running);
        return signature;
      } catch (error) {
        const kind = kindOf(error as Error);
        this.#log.warn({ error }, kind === 'throttled' ? 'signing throttled' : 'signing failed');
        // To each of several senders, a quota that they share looks like a habit. But a throttled call is always load.
        if (kind === 'throttled') this.#window.habit = noHabit();
        if (kind !== 'denied') this.#window.refused(start);
        if (kind === 'denied' || tries === KMS.tries) throw error;
      } finally {
        this.#endCall();
      }
    }
  }

  /** What has not been asked yet never will be. */
  close(): void {
    clearTimeout(this.#rest);
    this.#turns.length = 0;
  }

  /** A scope that had nothing waiting joins at the front, ahead of the backlogs. */
  #turnOf(scopeId: string): Promise<void> {
    return new Promise((begin) => {
      const calls = this.#waiting.get(scopeId) ?? [];
      if (calls.push(begin) === 1) this.#turns.unshift(scopeId);
      this.#waiting.set(scopeId, calls);
      this.#startWhatFits();
    });
  }

  #startWhatFits(): void {
    while (this.#turns.length > 0 && this.#rest === undefined && this.#running < this.#window.atOnce) {
      if (this.#startedInPass === KMS.mostInAPass) return;
      if (this.#startedInPass++ === 0) setImmediate(() => this.#nextPass());
      const scopeId = this.#turns.shift() as string;
      const calls = this.#waiting.get(scopeId) ?? [];
      this.#running++;
      calls.shift()?.();
      if (calls.length > 0) this.#turns.push(scopeId);
      else this.#waiting.delete(scopeId);
    }
  }

  #nextPass(): void {
    this.#startedInPass = 0;
    this.#startWhatFits();
  }

  #endCall(): void {
    this.#running--;
    if (this.#window.gapMs > 0) {
      this.#rest ??= setTimeout(() => {
        this.#rest = undefined;
        this.#startWhatFits();
      }, this.#window.gapMs * KMS.gapScale);
    }
    this.#startWhatFits();
  }
}
