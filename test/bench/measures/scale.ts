import { withClient } from '../../../lib/local/postgres/owner.ts';
import { openDatabase } from '../../../lib/store/database.ts';
import { SCHEMA_FINGERPRINT } from '../../../lib/store/schema-fingerprint.ts';
import { sqlSender } from '../../support/sql-sender.ts';
import { setUpKeys } from '../contenders/parts.ts';
import { createEndpoints, fieldsFor, install, publishBatch, writeRequest } from '../seed.ts';
import { alternate, progress, rounded, timeMs } from '../stats.ts';
import { batches, merchant, merchants } from '../workload.ts';

const { scopeId } = merchant(0);
const SIGNATURE = 'A'.repeat(88);

/** The SQL functions alone, with no Lambda around them. */
export function withBacklog(harness, workload, work) {
  return harness.withDatabase(async (databaseUrl) => {
    await install(databaseUrl);
    const database = openDatabase({ connectionString: databaseUrl, max: 1, query_timeout: 0 });
    const keyset = await setUpKeys(database, harness.world);
    for (const { kid } of keyset) await database.call('record_proof', kid, SIGNATURE);
    await harness.receiver.call('trust', keyset);
    return withClient(databaseUrl, async (client) => {
      await client.query(
        'update webhooks.evidence set confirmed_at = now(); update webhooks.settings set evidence_seconds = 86400',
      );
      await createEndpoints(client, merchants(workload.endpoints, workload.kind));
      const publishMs = await timeMs(async () => {
        for (const batch of batches(workload)) await publishBatch(client, batch);
      });
      const steps = async (name, step = () => database.call(name)) => {
        const times = [];
        for (let more = true; more; ) times.push(await timeMs(async () => (more = await step())));
        const total = times.reduce((sum, ms) => sum + ms);
        return { per_second: rounded((workload.events / total) * 1000), longest_step_ms: rounded(Math.max(...times)) };
      };
      const publishing = { per_second: rounded((workload.events / publishMs) * 1000) };
      const round = async () => (await database.call('run_round', 1, SCHEMA_FINGERPRINT, 0, false)).bound.hasMore;
      const offer = async () =>
        (await client.query('insert into webhooks.senders (is_probe, is_open) values (false, true) returning pointer'))
          .rows[0].pointer;
      return work({ database, databaseUrl, client, steps, offer, publishing, binding: await steps('binding', round) });
    }).finally(database.close);
  });
}

async function jobsOn({ database, client, offer }) {
  const sender = await sqlSender(database, await offer());
  const [route] = (await sender.tick()).wakeUps;
  const wants = [{ ...route, after: { dueAt: 0, id: 0 }, limit: 100, needsDetails: false }];
  const change = [writeRequest(scopeId, scopeId, 1), fieldsFor('https://moved.merchant.co')];
  // A write is undone before its next turn, so that each turn meets the whole backlog.
  const undone = (statement, values) => ({
    async prepare() {
      await client.query('rollback; begin');
      return () => client.query(statement, values);
    },
  });
  return {
    get: () => database.call('read_integrations', scopeId),
    history_page: () => database.call('list_deliveries', scopeId, scopeId, null, null, null, 50),
    history_page_of_a_rare_state: () => database.call('list_deliveries', scopeId, scopeId, 'failed', null, null, 50),
    tick_that_takes_100: () => sender.tick({ wants, mostBytes: 1e9 }),
    cancelling_put: undone('select webhooks.put_endpoint($1, $2)', change),
  };
}

async function compareSizes(small, large) {
  const [onSmall, onLarge] = [await jobsOn(small), await jobsOn(large)];
  const results = {};
  for (const name of Object.keys(onSmall)) {
    const ms = await alternate(100, { thousand_ms: onSmall[name], million_ms: onLarge[name] });
    results[name] = { ...ms, ratio: rounded(ms.million_ms / ms.thousand_ms) };
  }
  for (const { client } of [small, large]) await client.query('rollback');
  return results;
}

async function chores({ database, client, steps, publishing, binding }) {
  const put = (version) =>
    database.call(
      'put_endpoint',
      writeRequest(scopeId, scopeId, version),
      fieldsFor(`https://v${version}.merchant.co`),
    );
  await put(1);
  const sweeping = await steps('sweep_cancelled');
  const request = await timeMs(() =>
    database.call('request_resend', writeRequest(scopeId, scopeId, 2), { since: '2020-01-01' }),
  );
  const redelivery = { ...(await steps('step_resend')), request_ms: rounded(request) };
  await put(2);
  await steps('sweep_cancelled');
  await client.query(`create or replace function webhooks.clock() returns timestamptz language sql
    as $$ select clock_timestamp() + interval '31 days' $$`);
  return { publishing, binding, sweeping, redelivery, retention: await steps('step_retention') };
}

/** A million open bindings on one endpoint against a thousand, and then the chores on that million. */
export function scale(harness) {
  progress('scale: storing a million events');
  return withBacklog(harness, { events: 1_000, endpoints: 1 }, (small) =>
    withBacklog(harness, { events: 1_000_000, endpoints: 1 }, async (large) => {
      const sizes = await compareSizes(small, large);
      progress('scale: chores');
      return { ...sizes, ...(await chores(large)) };
    }),
  );
}
