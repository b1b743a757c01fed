import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { withClient } from '../../../lib/local/postgres/owner.ts';
import { startStack } from '../../../lib/local/stack.ts';
import { buildCli } from '../built-cli.ts';
import { alternate, rounded, timeMs } from '../stats.ts';

const IMPORTED_ROWS = 10_000;
const EVENTS_OF_A_SCOPE = 10;

/** The milliseconds of each command that runs a fleet, as the built program on the local stack, by the number of scopes. */
export async function fleet() {
  const cli = await buildCli();
  const folder = mkdtempSync(join(tmpdir(), 'paygate-bench-'));
  const figures = {};
  try {
    for (const size of [400, 50_000]) {
      const stack = await startStack({ durable: true, logLevel: 'silent' });
      const measured = await measure(cli, stack, size, join(folder, 'merchants.csv')).finally(stack.stop);
      for (const [name, figure] of Object.entries(measured)) figures[name] = { ...figures[name], [size]: figure };
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
  return figures;
}

const newMerchants = (count) =>
  Array.from({ length: count }, (_, n) => ({ scopeId: randomUUID(), url: `https://shop-${n}.merchant.co/events` }));

async function measure(cli, stack, size, file) {
  const merchants = newMerchants(size);
  await stack.scheduler.stop();
  await withClient(stack.databaseUrl, (client) => seed(client, merchants));
  stack.scheduler.start();

  /** Runs a command, whose output must say that it did all its work. */
  async function run(expected, ...words) {
    const { stdout } = await promisify(execFile)(process.execPath, [cli, ...words, '--origin', stack.origin], {
      maxBuffer: 2 ** 28,
    });
    if (!stdout.includes(expected)) throw new Error(`${words[0]} did not say "${expected}": ${stdout.slice(-300)}`);
  }
  const [all, failing, imported] = [size, size / 10, IMPORTED_ROWS].map((count) => count.toLocaleString('en'));
  // An endpoint has its scope's id.
  const { scopeId } = merchants[2];
  const yes = ['--reason', 'Benchmark', '--yes'];

  const figures = await alternate(3, {
    scopes: () => run(`${all} scopes: ${failing} failing`, 'scopes'),
    'scopes --failing': () => run(`${failing} scopes failing`, 'scopes', '--failing'),
    test: () => run(': delivered', 'test', '--scope', scopeId, '--endpoint', scopeId),
    trace: () => run('SHA-256', 'trace', 'evt_3_1'),
    evidence: () => run('The body', 'evidence', 'evt_3_1', '--scope', scopeId),
    'keys list': () => run('PUBLIC KEY', 'keys', 'list'),
  });

  // These change what they would find a second time, so each is timed once.
  writeFileSync(
    file,
    `scope_id,deposit_url\n${newMerchants(IMPORTED_ROWS)
      .map((one) => `${one.scopeId},${one.url}\n`)
      .join('')}`,
  );
  const once = async (name, ...command) =>
    Object.assign(figures, { [name]: rounded(await timeMs(() => run(...command))) });
  await once('import, checking', `would create ${imported} endpoints`, 'import', file);
  await once('import', `Created ${imported} endpoints`, 'import', file, ...yes);
  await once('import, again', `Imported before: ${imported} rows`, 'import', file, ...yes);
  await once('keys revoke', 'Retired 2 keys', 'keys', 'revoke', ...yes);
  await run('is published', 'keys', 'add');
  await once('keys recover', 'deliveries go on', 'keys', 'recover');
  return figures;
}

/** Each scope has had ten events. In one of twenty the last got a 410, and in another it waits for a retry. */
async function seed(client, merchants) {
  await client.query(
    `with made as (
       insert into webhooks.endpoints (scope_id, id, version, enabled, enabled_since)
       select id, id, 1, true, 0 from unnest($1::uuid[]) id returning key)
     insert into webhooks.revisions (endpoint_key, version, label, api_version, deposit_url, enabled,
                                     cancelled_deliveries, actor, reason_code, correlation_id)
     select key, 1, 'Events', '2026-08-01', 'https://shop-' || key || '.merchant.co/events', true, 0, 'owner', 'BENCH', 'bench'
     from made`,
    [merchants.map(({ scopeId }) => scopeId)],
  );
  await client.query(`
    set search_path = webhooks;
    create temporary table seeded as
      select key, scope_id, generation, n, nextval('timeline') as seq, now() - (20 - n) * interval '1 minute' as at,
             case when n < ${EVENTS_OF_A_SCOPE} or key % 20 > 1 then 200 when key % 20 = 0 then 410 else 500 end as status
      from endpoints, generate_series(1, ${EVENTS_OF_A_SCOPE}) n;
    insert into events (seq, created_at, scope_id, id, type, body)
      select seq, at, scope_id, 'evt_' || key || '_' || n, 'deposit.settled', '{}' from seeded;
    insert into open_bindings (id, event_seq, generation, due_at, endpoint_key, version, attempts, route, bound_at)
      select n, seq, generation, at + interval '1 day', key, 1, 1, 'deposit', at from seeded where status = 500;
    insert into ended_bindings (id, event_seq, bound_at, ended_at, endpoint_key, version, state, is_test, reason)
      select n, seq, at, at, key, 1, case status when 200 then 'delivered' else 'failed' end::ended_state, false,
             case when status = 410 then 'gone' end
      from seeded where status <> 500;
    insert into attempts (binding_id, started_at, endpoint_key, duration_ms, number, http_status, failure)
      select n, at, key, 50, 1, status, case when status <> 200 then 'status' end from seeded;
    update endpoints
    set last_binding = n, last_attempt_at = at, failing_since = case when status <> 200 then at end,
        failing_routes = case when status <> 200 then
          jsonb_build_object('deposit', jsonb_build_object('since', at, 'binding_id', n, 'number', 1)) end,
        pending = (status = 500)::integer, failed = (status = 410)::integer, delivered = n - (status <> 200)::integer
    from seeded where seeded.key = endpoints.key and n = ${EVENTS_OF_A_SCOPE};
    analyze endpoints, revisions, events, open_bindings, ended_bindings, attempts`);
}
