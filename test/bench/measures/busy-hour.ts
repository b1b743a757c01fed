import { setTimeout as sleep } from 'node:timers/promises';
import { CONTENDERS, usedForEach } from '../harness.ts';
import { allRounded, arrivalsOf, progress, rounded } from '../stats.ts';
import { busyMerchants } from '../traffic.ts';
import { merchant } from '../workload.ts';

const STARTING_RATE = 50;
// The hand-over begins this far into the measured time, which leaves the rest of it for what follows.
const HAND_OVER_AT_MS = 2_000;
// It outlasts an attempt's timeout, which an event may have to wait for.
const PATIENCE_MS = 17_000;

export const withBusyMerchants = (harness, name, { seed, burst, signer }, work) => {
  const merchants = [...busyMerchants(seed), merchant(0, 'burst')];
  return harness.withContender(name, { merchants, isSteady: true, seed, burst, signer }, work);
};

/**
 * Raises the rate through a warm-up, and then holds it. Returns what was `sent`, and the `figures` of the time for
 * which it was held. `onMeasuring` is called as that time begins.
 */
async function holdRate({ receiver }, contender, { handOver, onMeasuring, ...plan }) {
  const { fromRate = STARTING_RATE, rate, warmUpSeconds, seconds, inBatches } = plan;
  async function read() {
    const { events } = await receiver.call('arrived', 0);
    return { events, at: performance.now(), meters: await contender.meters() };
  }
  async function measure() {
    // A sender is told of its end as early as can be, but one must be running by then.
    const noticeMs = warmUpSeconds * 750;
    await sleep(warmUpSeconds * 1_000 - noticeMs);
    const [handsOver] = await Promise.all([
      handOver && contender.handOverIn?.(noticeMs + HAND_OVER_AT_MS),
      sleep(noticeMs),
    ]);
    contender.takeMostRunning?.();
    const [start] = await Promise.all([read(), sleep(seconds * 1_000), onMeasuring?.()]);
    return { start, end: await read(), handsOver };
  }

  const publishing = contender.ledger.call('publish', { fromRate, rate, warmUpSeconds, seconds, inBatches });
  const [sent, { start, end, handsOver }] = await Promise.all([publishing, measure()]);
  const measuredSeconds = (end.at - start.at) / 1_000;
  const figures = allRounded({
    arrived_per_second: (end.events - start.events) / measuredSeconds,
    ...usedForEach(Math.max(1, rate * measuredSeconds - sent.unpublished), start.meters, end.meters),
    ...(contender.handOverIn && { hand_overs: Number(handsOver), invocations: contender.takeMostRunning() }),
  });
  return { sent, figures };
}

/** The rows of each of our tables, and its bytes with those of its indexes. */
async function tableSizes(client) {
  const { rows: tables } = await client.query(`
    select relname as name, pg_total_relation_size(oid)::float8 as bytes
    from pg_class where relkind = 'r' and relnamespace = 'webhooks'::regnamespace order by name`);
  for (const table of tables) {
    table.rows = (await client.query(`select count(*)::int as rows from webhooks.${table.name}`)).rows[0].rows;
  }
  return tables;
}

/**
 * What a delivered event adds to the tables that gained a row for most events. The others hold work in progress, whose
 * space is used again. An event for a server that hangs has no history yet, so a table's growth is shared by its rows.
 */
function storedBytes(before, after) {
  const growth = after.map(({ name, rows, bytes }, index) => ({
    name,
    rows: rows - before[index].rows,
    bytes: bytes - before[index].bytes,
  }));
  const events = growth.find(({ name }) => name === 'events').rows;
  const history = growth.filter(({ rows }) => rows > events / 2);
  return rounded(history.reduce((sum, { rows, bytes }) => sum + bytes / Math.min(rows, events), 0));
}

/** One contender at one rate. A burst is stored beforehand, and commits as the measured time begins. */
export async function measureAtRate(harness, contender, { burst, patienceMs = PATIENCE_MS, ...plan }) {
  if (burst) {
    await contender.ledger.call('store', { events: burst, endpoints: 1, kind: 'burst' });
    plan.onMeasuring = () => contender.ledger.call('commit').then(contender.onCommit);
  }
  const { sent, figures } = await holdRate(harness, contender, plan);
  return { rate: plan.rate, ...(await arrivalsOf(harness.receiver, sent, patienceMs)), ...figures };
}

export async function busyHour(harness, { names = CONTENDERS, ...options }) {
  const results = {};
  for (const name of names) {
    results[name] = await withBusyMerchants(harness, name, options, async (contender) => {
      const before = name === 'ours' && options.countsStorage && (await tableSizes(contender.client));
      const result = await measureAtRate(harness, contender, options);
      return before ? { ...result, stored_bytes: storedBytes(before, await tableSizes(contender.client)) } : result;
    });
    progress(`  ${name} ${JSON.stringify(results[name])}`);
  }
  return results;
}
