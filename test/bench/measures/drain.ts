import { setTimeout as sleep } from 'node:timers/promises';
import { CONTENDERS, usedForEach } from '../harness.ts';
import { allRounded, median, progress, rounded, timeMs } from '../stats.ts';
import { merchants } from '../workload.ts';

// Longer than an attempt's timeout with the first retry's delay.
const PATIENCE_MS = 30_000;

/** From the commit of the stored events to the last recorded result. */
export async function drainOnce({ receiver }, { ledger, meters, onCommit, isRecorded }, workload) {
  await receiver.call('reset');
  const beforeStoring = await meters();
  await ledger.call('store', workload);
  const storing = usedForEach(workload.events, beforeStoring, await meters());
  await ledger.call('analyze');

  const start = await meters();
  let arrived = null;
  const ms = await timeMs(async () => {
    await ledger.call('commit');
    await onCommit?.();
    arrived = await receiver.call('arrived', workload.events, PATIENCE_MS);
    if (arrived.events < workload.events) throw new Error(`${workload.events - arrived.events} events never arrived`);
    for (const giveUpAt = performance.now() + PATIENCE_MS; !(await isRecorded()); await sleep(10)) {
      if (performance.now() > giveUpAt) throw new Error('Every event arrived, but not every result was recorded');
    }
  });
  const draining = usedForEach(workload.events, start, await meters());
  return {
    per_second: (workload.events / ms) * 1000,
    ...draining,
    ...Object.fromEntries(
      ['postgres_us', 'ledger_us', 'wal_bytes'].map((meter) => [meter, storing[meter] + draining[meter]]),
    ),
    repeats: arrived.requests - arrived.events,
  };
}

/** The median of each figure over the rounds, and the spread of the rate. */
function run(harness, name, { workload, rounds, ...options }) {
  const all = merchants(workload.endpoints, workload.kind);
  return harness.withContender(name, { merchants: all, ...options }, async (contender) => {
    // This opens the database connections, fills their caches and lets Node compile the hot code.
    await drainOnce(harness, contender, { ...workload, events: Math.ceil(workload.events / 5) });
    const results = [];
    while (results.length < rounds) {
      await contender.client.query('vacuum');
      results.push(await drainOnce(harness, contender, workload));
    }
    const column = (figure) => results.map((result) => result[figure]);
    const { per_second, ...costs } = Object.fromEntries(
      Object.keys(results[0]).map((figure) => [figure, median(column(figure))]),
    );
    const rates = column('per_second');
    return allRounded({ per_second, min: Math.min(...rates), max: Math.max(...rates), ...costs });
  });
}

/** A peer runs with each number of `peerProcesses`, and its best result counts. */
export async function drain(harness, { names = CONTENDERS, peerProcesses = [1], tuning, ...options }) {
  const best = {};
  for (const name of names) {
    for (const processes of name === 'ours' ? [undefined] : peerProcesses) {
      const result = await run(harness, name, { ...options, tuning: { ...tuning, processes } });
      progress(`  ${name}${processes > 1 ? ` in ${processes} processes` : ''}: ${rounded(result.per_second)} a second`);
      if (result.per_second > (best[name]?.per_second ?? 0))
        best[name] = { ...result, ...(processes && { processes }) };
    }
  }
  return best;
}
