import { ATTEMPT_DEADLINE_MS } from '../../contract/delivery.ts';
import { earn, forgives, type Habit, noHabit } from './habit.ts';
import { GAP_MS, GROWTH, HABIT, OWN_TROUBLE, overdueAfter, ROUND, WINDOW } from './limits.ts';

const LEAST = GAP_MS.atHalf / (GAP_MS.longest + GAP_MS.atHalf);

/** How things stood when a request started. Its answer is judged by that, since the window may have moved since. */
export type Start = { size: number; isAlone: boolean };

/**
 * How many requests a server may have at once. Below one, that becomes a gap between requests. It is TCP's congestion
 * control applied to requests, and depends on nothing but the answers that it is told of. Its public fields are stored.
 */
export class Window {
  size: number = WINDOW.first;
  /** How much a good answer adds. At 1 the size doubles with each round of answers. */
  growth = 1;
  /** The most requests that the server has had at once. */
  mostUsed = 0;
  /** How long the server takes when it is not queueing, which is the least mean of a round of answers. */
  usualMs: number | null = null;
  round = { answers: 0, ms: 0 };
  /** The refusals since the last good answer, and the sum of the gaps that followed them. */
  run = { refusals: 0, gapsMs: 0 };
  habit: Habit = noHabit();
  readonly #most: number;

  constructor(most: number) {
    this.#most = most;
  }

  get atOnce(): number {
    return Math.max(1, Math.floor(this.size));
  }

  /** From the end of one request to the start of the next. */
  get gapMs(): number {
    return Math.max(0, GAP_MS.atHalf * (1 / this.size - 1));
  }

  get isRefusingAll(): boolean {
    return this.run.refusals >= OWN_TROUBLE;
  }

  /** A server that takes even one request a second would have answered by now. */
  get isDown(): boolean {
    return this.run.gapsMs > GAP_MS.longest;
  }

  start(running: number): Start {
    return { size: this.size, isAlone: running === 0 };
  }

  /** For a server that is back from an outage, which also wiped out what was known of its habit. */
  restart(): void {
    [this.size, this.growth] = [Math.max(this.size, 1), 1];
    Object.assign(this.habit, { odds: HABIT.afterOutage, forgiven: HABIT.firstForgiven });
  }

  /** A good answer came `ms` after the write, to one of `atOnce` requests that the server had. */
  answered(start: Start, ms: number, atOnce: number): void {
    if (this.#crawls(this.size))
      [this.size, this.growth] = [Math.max(this.size, 1), Math.max(this.growth, GROWTH.inCrawl)];
    this.run = { refusals: 0, gapsMs: 0 };
    this.mostUsed = Math.max(this.mostUsed, atOnce);
    earn(this.habit, this.size);
    this.#time(ms, start.isAlone);

    // A whole window of answers has waited in the same queue, and together they only halve it.
    if (ms > overdueAfter(this.usualMs ?? ms)) this.#step(this.size > start.size / 2 ? -this.growth : 0);
    // Light traffic does not test a large window, so it grows only to a little over twice the requests in use. A larger
    // window means a longer queue, which we see a round or two later, so a round may use a quarter of the time to spare.
    else if (this.size < 2 * this.mostUsed + WINDOW.first)
      this.#step(Math.min(this.growth, (ATTEMPT_DEADLINE_MS - ms) / (4 * ms)));
    this.growth = Math.min(1, this.growth * 2 ** (1 / Math.max(this.size, GROWTH.doublesAfter)));
  }

  /** The server refused a request, reset it or let it time out. That shrinks the window, for as long as shrinking helps. */
  refused({ size }: Start): void {
    const isLeast = size < LEAST * 1.1 || this.#crawls(size);
    const isForgiven = forgives(this.habit, size, this.run.refusals++ === 0, isLeast);
    this.growth = isForgiven ? 1 : GROWTH.afterRefusal;
    if (!isForgiven) this.#step(-1);
    this.run.gapsMs += this.gapMs;
  }

  /** A slow server that gets one request at a time is already held to less than any gap would hold it. */
  #crawls(size: number): boolean {
    return size < 2 && (this.usualMs ?? 0) >= GAP_MS.longest;
  }

  #time(ms: number, isAlone: boolean): void {
    // A request that ran alone cannot have queued behind ours, so the server itself has become slower.
    if (isAlone) this.usualMs = Math.max(this.usualMs ?? ms, ms);
    this.round.ms += ms;
    if (++this.round.answers < ROUND) return;
    this.usualMs = Math.min(this.usualMs ?? ATTEMPT_DEADLINE_MS, this.round.ms / this.round.answers);
    this.round = { answers: 0, ms: 0 };
  }

  /** A step changes the size by one, or by 30% when the size is so small that one would be too much. */
  #step(steps: number): void {
    this.size = Math.max(LEAST, Math.min(this.size + steps * Math.min(1, 0.3 * this.size), this.#most));
  }
}
