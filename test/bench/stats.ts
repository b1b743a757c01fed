export function percentile(values, fraction) {
  return Float64Array.from(values).sort()[Math.ceil((values.length - 1) * fraction)];
}

export const median = (values) => percentile(values, 0.5);
export const rounded = (value) => (Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(3)));
export const allRounded = (figures) =>
  Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, rounded(value)]));
export const progress = (text) => process.stderr.write(`${text}\n`);

export async function timeMs(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median milliseconds of each job. They take turns, after a fifth as many untimed turns. */
export async function alternate(turns, jobs) {
  const samples = Object.fromEntries(Object.keys(jobs).map((name) => [name, []]));
  for (let turn = -Math.ceil(turns / 5); turn < turns; turn++) {
    const entries = Object.entries(jobs);
    for (const [name, job] of turn % 2 ? entries.reverse() : entries) {
      const run = job.prepare ? await job.prepare() : job;
      const ms = await timeMs(run);
      if (turn >= 0) samples[name].push(ms);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, rounded(median(values))]));
}

/**
 * The latencies of the timed events, from what `publishEach` or `publishInBatches` returned. An event that has not
 * arrived after `patienceMs` is missing, and counts as infinitely late, as does one that the ledger never got to.
 */
export async function arrivalsOf(receiver, { timed, untimed, unpublished }, patienceMs) {
  const all = await receiver.call('latencies', [...timed, ...untimed], patienceMs);
  const latencies = [...all.slice(0, timed.length), ...Array(unpublished).fill(Number.POSITIVE_INFINITY)];
  return {
    p50_ms: rounded(percentile(latencies, 0.5)),
    p99_ms: rounded(percentile(latencies, 0.99)),
    missing: all.filter((ms) => ms === Number.POSITIVE_INFINITY).length,
    unpublished,
  };
}
