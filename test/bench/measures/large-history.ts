import { setTimeout as sleep } from 'node:timers/promises';
import { startHarness } from '../harness.ts';
import { progress, rounded } from '../stats.ts';
import { bodyOf, event, merchant } from '../workload.ts';
import { busyHour, measureAtRate, withBusyMerchants } from './busy-hour.ts';

const TIMES_THE_BUFFERS = 10;
// A little less than a delivered event takes, so that the history is at least as large as it should be.
const BYTES_AN_EVENT = 950;

/** Delivered events from just over 30 days ago, shared among the endpoints much as the busy hour's are. */
async function seed(client, events) {
  const body = bodyOf(event(merchant(0)));
  await client.query(`
    set search_path = webhooks;
    create temporary table seeded as
      select n, nextval('timeline') as seq, now() - interval '31 days' + n * interval '1 ms' as at,
             floor(1001 ^ random())::integer as key
      from generate_series(1, ${events}) n;
    insert into events (seq, created_at, scope_id, id, type, body)
      select seq, at, (select scope_id from endpoints where key = seeded.key), 'evt_' || gen_random_uuid(),
             'deposit.settled', '${body}'
      from seeded;
    insert into ended_bindings (id, event_seq, bound_at, ended_at, endpoint_key, version, state, is_test)
      select n, seq, at, at, key, 1, 'delivered', false from seeded;
    insert into attempts (binding_id, started_at, endpoint_key, duration_ms, number, http_status)
      select n, at, key, 150, 1, 200 from seeded;
    update endpoints e set last_binding = ${events}, delivered = counted.delivered
      from (select key, count(*) as delivered from seeded group by key) counted where e.key = counted.key`);
  await client.query('vacuum analyze events, ended_bindings, attempts');
}

/** From now on, so many of the oldest events pass the retention period each second. */
const startExpiry = (client, rate) =>
  client.query(
    `select retain(array_agg(seq), now() - interval '720 hours' + min(n) * interval '1 second' / $1)
     from seeded group by n / 50`,
    [rate],
  );

async function measure(harness, ours, { buffersMegabytes, ...options }) {
  const figure = async (query) => Number((await ours.client.query(`select (${query}) as figure`)).rows[0].figure);
  await seed(ours.client, Math.ceil((TIMES_THE_BUFFERS * buffersMegabytes * 2 ** 20) / BYTES_AN_EVENT));
  const megabytes = await figure(
    "select sum(pg_total_relation_size(name)) / 2 ^ 20 from unnest('{events,ended_bindings,attempts}'::regclass[]) name",
  );
  await harness.administer('checkpoint');
  await startExpiry(ours.client, options.rate);

  let expired = 0;
  // A default checkpoint comes only every five minutes, so one is started. Each page's next change is then logged whole.
  async function onMeasuring() {
    const oldest = 'select min(seq) from events';
    const [before] = await Promise.all([
      figure(oldest),
      harness.administer('checkpoint'),
      sleep(options.seconds * 1_000),
    ]);
    expired = (await figure(oldest)) - before;
  }
  return {
    ...(await measureAtRate(harness, ours, { ...options, onMeasuring })),
    times_the_buffers: rounded(megabytes / buffersMegabytes),
    deleted_per_second: rounded(expired / options.seconds),
  };
}

/** The busy hour on a server whose buffers hold a tenth of the history, beside the busy hour on a new database. */
export async function largeHistory(usualHarness, options, measured) {
  const fresh = measured.busy_hour?.ours ?? (await busyHour(usualHarness, { ...options, names: ['ours'] })).ours;
  const harness = await startHarness(options, { shared_buffers: `${options.buffersMegabytes}MB` });
  progress('  storing the history');
  const large = await withBusyMerchants(harness, 'ours', options, (ours) => measure(harness, ours, options)).finally(
    harness.stop,
  );
  return { new_database: fresh, large_history: large };
}
