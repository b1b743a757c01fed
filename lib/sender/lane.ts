import type { Binding, Place, Taken } from '../store/tick.ts';
import type { Request } from './attempt.ts';
import { BACKLOG_TURN, OVERTAKE_MS } from './load/limits.ts';
import { Window } from './load/window.ts';

/**
 * The due bindings of one kind that a sender has read for a route. First attempts have one lane, and retries and
 * resends have another, since that is where bad events gather.
 */
export class Lane {
  readonly isRepeat: boolean;
  readonly window: Window;
  /** Attempts that have started and not ended, oldest first. */
  readonly running = new Set<Request>();
  /** Nothing starts before this time. */
  gapUntil = 0;
  /** The size of the bodies in hand. */
  bytes = 0;
  /** In the order in which they fell due. */
  #waiting: Binding[] = [];
  /** New events, which go ahead of a backlog. */
  #ahead: Binding[] = [];
  #starts = 0;
  /** A binding stays in hand until its result is recorded, so reading it again in that time does no harm. */
  readonly #inHand = new Set<number>();
  #readTo: Place = { dueAt: 0, id: 0 };
  #hasMore = false;

  constructor(isRepeat: boolean, most: number) {
    this.isRepeat = isRepeat;
    this.window = new Window(most);
  }

  get waiting(): number {
    return this.#waiting.length + this.#ahead.length;
  }

  /** How many of its requests the server has. The others are waiting for a signature, a connection or the fence. */
  get written(): number {
    let count = 0;
    for (const { stage } of this.running) if (stage === 'written') count++;
    return count;
  }

  get hasNewEvent(): boolean {
    return this.#ahead.length > 0;
  }

  get hasWork(): boolean {
    return this.#hasMore || this.#inHand.size > 0;
  }

  /** Asks for two windows' worth once less than one is waiting. */
  get want(): { after: Place; limit: number } | undefined {
    const { atOnce } = this.window;
    return this.#hasMore && this.#waiting.length < atOnce ? { after: this.#readTo, limit: 2 * atOnce + 8 } : undefined;
  }

  /** A binding may be due at this time. `first` has the first few from then on, unless the sender has no room for them. */
  wake(dueAt: number, first: Taken | undefined): void {
    const isNext = !this.#hasMore && this.#waiting.length < this.window.atOnce;
    const [running] = this.running;
    const oldest = Math.min(running?.binding.dueAt ?? dueAt, this.#waiting[0]?.dueAt ?? dueAt);
    const oldBefore = dueAt - OVERTAKE_MS * 1_000;
    const overtakes = !this.isRepeat && oldest < oldBefore;
    if (dueAt <= this.#readTo.dueAt) this.#readTo = { dueAt, id: 0 };
    this.#hasMore = true;

    if (first && overtakes) this.#keep(first.bindings, this.#ahead);
    // The bindings that came with the wake-up are next in line only if all before them have been read.
    if (first && isNext) this.receive(this.#readTo, first);
    // What has waited ahead for too long is no longer new, and is read again in its turn.
    while (this.#ahead[0] && this.#ahead[0].dueAt < oldBefore) this.giveBack(this.#ahead.shift() as Binding);
  }

  receive(after: Place, { bindings, isExhausted }: Taken): void {
    this.#keep(bindings, this.#waiting);
    // If a binding was given back while the call was out, the lane must be read from there.
    if (this.#readTo !== after) return;
    const { dueAt, id } = bindings.at(-1) ?? after;
    this.#readTo = { dueAt, id };
    this.#hasMore = !isExhausted;
  }

  next(): Binding {
    const isBacklogsTurn = ++this.#starts % BACKLOG_TURN === 0 && this.running.size < this.window.atOnce;
    return ((isBacklogsTurn && this.#waiting.shift()) || this.#ahead.shift() || this.#waiting.shift()) as Binding;
  }

  /** The database has the binding's result. */
  forget(binding: Binding): void {
    this.#inHand.delete(binding.id);
    this.bytes -= binding.body.length;
  }

  giveBack(binding: Binding): void {
    this.forget(binding);
    this.#readTo = { dueAt: Math.min(binding.dueAt, this.#readTo.dueAt), id: 0 };
    this.#hasMore = true;
  }

  giveBackWaiting(): void {
    for (const binding of [...this.#waiting.splice(0), ...this.#ahead.splice(0)]) this.giveBack(binding);
  }

  #keep(bindings: Binding[], line: Binding[]): void {
    for (const binding of bindings) {
      if (this.#inHand.has(binding.id)) continue;
      this.#inHand.add(binding.id);
      line.push(binding);
      this.bytes += binding.body.length;
    }
  }
}
