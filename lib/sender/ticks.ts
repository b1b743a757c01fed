import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Database } from '../store/database.ts';
import { postponeBindings } from '../store/postponing.ts';
import { type Binding, type TickAnswer, type TickCall, tick } from '../store/tick.ts';
import type { AttemptParts } from './attempt.ts';
import { Pace } from './load/pace.ts';
import type { Ended } from './workload.ts';

// A sender lapses after 4.5 silent seconds at the least, and another may then be given the bindings that it fenced.
const FENCE_PATIENCE_MS = 4_000;

type Permission = Awaited<ReturnType<AttemptParts['fence']>>;

/** Gathers what the next tick will carry, and makes the call. What a failed call carried goes with the next one. */
export class Ticks {
  readonly pace: Pace = new Pace();
  /** The results that the database does not have yet. */
  ended: Ended[] = [];
  readonly #database: Database;
  readonly #pointer: string;
  #number = 0;
  #answered = 0;
  #isBehind = false;
  readonly #fences: { binding: Binding; answer(permission: Permission): void }[] = [];
  /** The tick in which each request that is still out was begun, oldest first. */
  readonly #begunIn = new Map<Binding, number>();

  constructor(database: Database, pointer: string) {
    this.#database = database;
    this.#pointer = pointer;
  }

  get oldestUnsettled(): number {
    return this.#begunIn.values().next().value ?? this.#number + 1;
  }

  fence(binding: Binding): Promise<Permission> {
    this.pace.wait();
    return new Promise((answer) => this.#fences.push({ binding, answer }));
  }

  /** The binding's request is not out, and has no result to report. */
  settle(binding: Binding): void {
    this.#begunIn.delete(binding);
  }

  /** This is a call of its own, because the binding's route must not be read again before it has committed. */
  postpone(bindings: Binding[]): Promise<void> {
    return postponeBindings(this.#database, this.#pointer, this.#answered, bindings);
  }

  /** If this rejects, no request may be written. */
  async call(rest: Omit<TickCall, 'number' | 'answered'>, isReporting: boolean): Promise<TickAnswer> {
    const calledAt = performance.now();
    const [fences, results, number] = [this.#fences.splice(0), isReporting ? this.ended.splice(0) : [], ++this.#number];
    try {
      const answer = await tick(this.#database, this.#pointer, {
        ...rest,
        results,
        fences: fences.map(({ binding }) => binding),
        recentOnly: rest.oldestUnsettled === undefined && !this.#isBehind,
        number,
        answered: this.#answered,
      });
      this.#answered = number;
      if (!rest.skipsWakeUps) this.#isBehind = answer.isBehind;
      for (const { binding, lane } of results) {
        this.settle(binding);
        lane.forget(binding);
      }
      // A connection's close may have arrived together with this answer, and must be seen before the write.
      if (fences.length > 0) await nextTurn();
      const permission = performance.now() - calledAt > FENCE_PATIENCE_MS ? 'slow_database' : 'begun';
      for (const { binding, answer: give } of fences) {
        const isBegun = answer.begun.has(binding);
        if (isBegun && !this.#begunIn.has(binding)) this.#begunIn.set(binding, number);
        give(isBegun ? permission : 'withheld');
      }
      return answer;
    } catch (error) {
      this.ended = [...results, ...this.ended];
      for (const fence of fences) fence.answer('database');
      throw error;
    }
  }
}
