import { setImmediate as nextTurn } from 'node:timers/promises';
import { CALL_WORTH_MS } from './limits.ts';

/**
 * When a sender calls the database: once all that wait for a call have together waited for as long as one is worth.
 * New events, of which it cannot know, count as one that has waited since it last looked for them.
 */
export class Pace {
  #lookedAt = Number.NEGATIVE_INFINITY;
  #waiting = { count: 0, sumOfStarts: 0 };
  #onChange: (() => void) | undefined;

  wait(): void {
    this.#waiting.count++;
    this.#waiting.sumOfStarts += performance.now();
    this.#onChange?.();
  }

  /** Resolves when it is time for the next call, with whether that call should look for new events. */
  async due(): Promise<boolean> {
    for (;;) {
      await nextTurn();
      const { count, sumOfStarts } = this.#waiting;
      const ms = (CALL_WORTH_MS + sumOfStarts + this.#lookedAt) / (count + 1) - performance.now();
      if (ms < 1) break;
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        timer = setTimeout(resolve, ms);
        this.#onChange = resolve;
      });
      clearTimeout(timer);
    }
    this.#waiting = { count: 0, sumOfStarts: 0 };
    const isLooking = performance.now() - this.#lookedAt >= CALL_WORTH_MS / 2;
    if (isLooking) this.#lookedAt = performance.now();
    return isLooking;
  }
}
