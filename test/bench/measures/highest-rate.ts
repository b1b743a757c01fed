import { CONTENDERS } from '../harness.ts';
import { progress } from '../stats.ts';
import { measureAtRate, withBusyMerchants } from './busy-hour.ts';

export const TARGET_MS = 250;
const STRIDE = 1.5;
const FINEST_STEP = 1.15;
const LOWEST_RATE = 100;
const RAMP_SECONDS = 4;

export const holds = ({ p99_ms, missing }) => p99_ms <= TARGET_MS && missing === 0;
const highestOf = (points) => Math.max(0, ...points.filter(holds).map(({ rate }) => rate));

/** Strides until one rate has held and a higher one has failed, and then halves the gap. Null once that is small. */
function nextRate(points) {
  const held = highestOf(points);
  const failed = Math.min(...points.filter((point) => !holds(point)).map(({ rate }) => rate));
  if (failed <= LOWEST_RATE || failed <= held * FINEST_STEP) return null;
  if (held === 0) return Math.max(LOWEST_RATE, Math.round(failed / STRIDE ** 2));
  return Math.round(failed === Number.POSITIVE_INFINITY ? held * STRIDE : Math.sqrt(held * failed));
}

async function search(harness, name, options) {
  const points = [];
  let { rate } = options;
  let highest = null;

  /** Traffic pauses after a step until its events have arrived. If some never do, the contender is started afresh. */
  async function stepOn(contender) {
    for (let ramp = {}; rate > 0; ramp = { fromRate: highestOf(points) || rate / 2, warmUpSeconds: RAMP_SECONDS }) {
      const point = await measureAtRate(harness, contender, { ...options, ...ramp, rate });
      progress(`  ${name} ${JSON.stringify(point)}`);
      points.push(point);
      rate = highest === null ? nextRate(points) : 0;
      if (rate === null) {
        highest = highestOf(points);
        rate = 2 * highest;
      }
      if (point.missing > 0) return;
    }
  }

  while (rate > 0) await withBusyMerchants(harness, name, options, stepOn);
  return { highest, points: points.toSorted((a, b) => a.rate - b.rate) };
}

/**
 * The highest rate at which 99% of events arrive within the target and none is missing, with every point that was
 * tried and one at twice that rate.
 */
export async function highestRate(harness, { names = CONTENDERS, ...options }) {
  const results = {};
  for (const name of names) results[name] = await search(harness, name, options);
  return results;
}
