import { ATTEMPT_DEADLINE_MS } from '../../contract/delivery.ts';
import { earn, forgives, type Habit, noHabit } from './habit.ts';
import {
  FIRST_WINDOW,
  GAP_UNIT_MS,
  GROWTH,
  HABIT,
  LONGEST_GAP_MS,
  OWN_TROUBLE,
  overdueAfter,
  ROUND,
} from './limits.ts';

const LEAST = GAP_UNIT_MS / (LONGEST_GAP_MS + GAP_UNIT_MS);

/** How things stood when a request started. Its answer is judged by that, since the window may have moved since. */
export interface Start {
  size: number;
  isAlone: boolean;
}

/** Plain data, which is stored for the next sender. */
export interface WindowState {
  size: number;
  /** How much a good answer adds. At 1 the size doubles with each round of answers. */
  growth: number;
  /** The most requests that the server has had at once since the window last shrank. */
  mostUsed: number;
  /** How long the server takes when it is not queueing, which is the least mean of a round of answers. */
  usualMs: number | null;
  round: { answers: number; ms: number };
  /** The refusals since the last good answer, and the sum of the gaps that followed them. */
  run: { refusals: number; gapsMs: number };
  habit: Habit;
}

/**
 * How many requests a server may have at once. Below one, that becomes a gap between requests. It is TCP's congestion
 * control applied to requests, and depends on nothing but the answers that it is told of.
 */
export class Window {
  readonly state: WindowState = {
    size: FIRST_WINDOW,
    growth: 1,
    mostUsed: 0,
    usualMs: null,
    round: { answers: 0, ms: 0 },
    run: { refusals: 0, gapsMs: 0 },
    habit: noHabit(),
  };
  readonly #most: number;

  constructor(most: number) {
    this.#most = most;
  }

  get atOnce(): number {
    return Math.max(1, Math.floor(this.state.size));
  }

  /** From the end of one request to the start of the next. */
  get gapMs(): number {
    return Math.max(0, GAP_UNIT_MS * (1 / this.state.size - 1));
  }

  get isRefusingAll(): boolean {
    return this.state.run.refusals >= OWN_TROUBLE;
  }

  /** A server that takes even one request a second would have answered by now. */
  get isDown(): boolean {
    return this.state.run.gapsMs > LONGEST_GAP_MS;
  }

  start(running: number): Start {
    return { size: this.state.size, isAlone: running === 0 || this.state.size === LEAST };
  }

  /** For a server that is back from an outage. */
  restart(): void {
    Object.assign(this.state, { size: Math.max(this.state.size, 1), growth: 1 });
    this.state.habit.forgiven = HABIT.firstForgiven;
  }

  /** A good answer came `ms` after the write, to one of `atOnce` requests that the server had. */
  answered({ size, isAlone }: Start, ms: number, atOnce: number): void {
    const { state } = this;
    if (this.isDown) this.restart();
    if (this.#crawls(state.size))
      [state.size, state.growth] = [Math.max(state.size, 1), Math.max(state.growth, GROWTH.inCrawl)];
    state.run = { refusals: 0, gapsMs: 0 };
    state.mostUsed = Math.max(state.mostUsed, atOnce);
    earn(state.habit, state.size);
    this.#time(ms, isAlone);

    // A whole window of answers has waited in the same queue, and together they only halve it.
    if (ms > overdueAfter(state.usualMs ?? ms)) this.#step(state.size > size / 2 ? -state.growth : 0);
    // Light traffic does not test a large window, so it grows only to a little over twice the requests in use. A larger
    // window means a longer queue, which we see a round or two later, so a round may use a quarter of the time to spare.
    else if (state.size < 2 * state.mostUsed + FIRST_WINDOW)
      this.#step(Math.min(state.growth, (ATTEMPT_DEADLINE_MS - ms) / (4 * ms)));
    state.growth = Math.min(1, state.growth * 2 ** (1 / Math.max(state.size, GROWTH.doublesAfter)));
  }

  /** The server refused a request, reset it or let it time out. That shrinks the window, for as long as shrinking helps. */
  refused({ size }: Start): void {
    const { state } = this;
    const isForgiven = forgives(
      state.habit,
      size,
      state.run.refusals++ === 0,
      size < LEAST * 1.1 || this.#crawls(size),
    );
    state.growth = isForgiven ? 1 : GROWTH.afterRefusal;
    if (!isForgiven) this.#step(-1);
    state.run.gapsMs += this.gapMs;
  }

  /** A slow server that gets one request at a time is already held to less than any gap would hold it. */
  #crawls(size: number): boolean {
    return size < 2 && (this.state.usualMs ?? 0) >= LONGEST_GAP_MS;
  }

  #time(ms: number, isAlone: boolean): void {
    const { state } = this;
    const { round } = state;
    // A request that ran alone cannot have queued behind ours, so the server itself has become slower.
    if (isAlone) state.usualMs = Math.max(state.usualMs ?? ms, ms);
    round.ms += ms;
    if (++round.answers < (state.usualMs === null ? FIRST_WINDOW : ROUND)) return;
    state.usualMs = Math.min(state.usualMs ?? ATTEMPT_DEADLINE_MS, round.ms / round.answers);
    state.round = { answers: 0, ms: 0 };
  }

  /** A step changes the size by one, or by 30% when the size is so small that one would be too much. */
  #step(steps: number): void {
    const { state } = this;
    state.size = Math.max(LEAST, Math.min(state.size + steps * Math.min(1, 0.3 * state.size), this.#most));
    if (steps < 0) state.mostUsed = 0;
  }
}
