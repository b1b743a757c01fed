// Tells a server's habit of refusing from our load on it. A server at its limit stops refusing once the window has fallen
// by the share that it refused. If it goes on well below that, holding back does not help, and refusals at up to twice
// that rate are forgiven. Any more are our load after all, and the habit is forgotten.
import { HABIT } from './limits.ts';

export interface Habit {
  /** Refusals for each good answer. */
  odds: number;
  forgiven: number;
  /** The latest series of refusals in which the window only fell. A run is refusals with no good answer between them. */
  fall: { from: number; last: number; runs: number; refusals: number; answers: number };
}

const fallFrom = (size: number): Habit['fall'] => ({ from: size, last: size, runs: 0, refusals: 0, answers: 0 });

export function noHabit(): Habit {
  return { odds: 0, forgiven: 0, fall: fallFrom(0) };
}

/** For a good answer. Refusals are quicker than answers, so a whole window's share of them may come together. */
export function earn(habit: Habit, size: number): void {
  habit.fall.answers++;
  habit.forgiven = Math.min(habit.forgiven + 2 * habit.odds, HABIT.mostForgiven + 2 * habit.odds * size);
}

/** For a refusal. `isLeast` says that the window can fall no further. */
export function forgives(habit: Habit, size: number, startsRun: boolean, isLeast: boolean): boolean {
  if (habit.forgiven < 1) {
    habit.odds = 0;
    if (startsRun && size > habit.fall.last && !isLeast) habit.fall = fallFrom(size);
    const { fall } = habit;
    fall.refusals++;
    if (!startsRun) return false;
    fall.last = size;
    const likelyLimit = (fall.from * fall.answers) / (fall.answers + fall.refusals);
    if (++fall.runs < HABIT.runs || !(isLeast || size < likelyLimit * HABIT.margin)) return false;
    Object.assign(habit, { odds: fall.refusals / fall.answers, forgiven: HABIT.firstForgiven, fall: fallFrom(0) });
  }
  habit.forgiven--;
  return true;
}
