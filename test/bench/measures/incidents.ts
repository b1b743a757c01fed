import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { createBackOffice } from '../../../lib/client/back-office.ts';
import { LocalMerchant } from '../../../lib/local/merchant.ts';
import { withClient } from '../../../lib/local/postgres/owner.ts';
import { startStack } from '../../../lib/local/stack.ts';
import { SESSION_COOKIE } from '../../../lib/reference-page/server/demo-merchant.ts';
import { buildCli } from '../built-cli.ts';
import { createEndpoints } from '../seed.ts';
import { alternate, rounded, timeMs } from '../stats.ts';

/**
 * The milliseconds of each command and route that an incident calls for, by the number of bindings on one endpoint. On
 * the local stack, a command runs as the built program, and a route is called over HTTP by the back-office client.
 */
export async function incidents() {
  const cli = await buildCli();
  const figures = {};
  for (const size of [1_000, 1_000_000]) {
    const stack = await startStack({ durable: true, logLevel: 'silent' });
    const measured = await measure(cli, stack, size).finally(stack.stop);
    for (const [name, figure] of Object.entries(measured)) figures[name] = { ...figures[name], [size]: figure };
  }
  return figures;
}

async function signIn(stack, scopeId) {
  const merchant = new LocalMerchant(stack.origin, scopeId);
  const headers = {
    Origin: stack.origin,
    Cookie: `${SESSION_COOKIE}=${await merchant.token('session', { scope_id: scopeId })}`,
  };
  return {
    backOffice: createBackOffice({ scopeId, baseUrl: stack.origin, headers }),
    stepUp: (nonce) => merchant.token('step_up', { nonce }),
  };
}

async function untilResent(backOffice, id) {
  while ((await backOffice.resends(id)).items.some(({ state }) => state === 'running')) await sleep(100);
}

async function measure(cli, stack, size) {
  // The endpoint has its scope's id.
  const id = randomUUID();
  await stack.scheduler.stop();
  await withClient(stack.databaseUrl, (client) => seed(client, id, size));
  stack.scheduler.start();

  const { backOffice, stepUp } = await signIn(stack, id);
  const command = (...words) => [cli, ...words, '--origin', stack.origin];
  const run = (...words) => promisify(execFile)(process.execPath, command(...words));
  const [scope, reason] = [
    ['--scope', id],
    ['--reason', 'Benchmark'],
  ];
  const [longAgo, anHourAgo, lately] = [1e9, 3600, 5].map((seconds) =>
    new Date(Date.now() - seconds * 1000).toISOString(),
  );
  let voided = 0;

  const figures = await alternate(5, {
    'GET missed': () => backOffice.missed(id),
    'GET missed, with pending': () => backOffice.missed(id, { include_pending: true }),
    'GET missed, in a range': () => backOffice.missed(id, { since: longAgo }),
    'GET missed, in an empty range': () => backOffice.missed(id, { since: lately, include_pending: true }),
    'GET deliveries': () => backOffice.deliveries(id),
    'GET deliveries, in a period': () => backOffice.deliveries(id, { since: longAgo, until: anHourAgo }),
    'GET resends': () => backOffice.resends(id),
    status: () => run('status'),
    scope: () => run('scope', id),
    trace: () => run('trace', `evt_${size}`),
    rejections: () => run('rejections'),
    'resend, counting': () => run('resend', '--all'),
    'resend --undelivered, counting': () => run('resend', '--all', '--undelivered', '--since', longAgo),
    'pause --endpoint': () => run('pause', ...scope, '--endpoint', id),
    'resume --endpoint': () => run('resume', ...scope, '--endpoint', id),
    void: () => run('void', `evt_${size - 10 * ++voided}`, ...scope, ...reason),
  });
  Object.assign(figures, await exportAll(command('export', ...scope), size));

  // These change what they would find a second time, so each is timed once. The pause keeps the sender out of it.
  await run('pause', '--all');
  const changes = {
    'POST redeliveries, missed': () => backOffice.redeliver({ id, version: 1, missed: true }, stepUp),
    'resend --include-pending': () => run('resend', '--all', '--include-pending', ...reason, '--yes'),
    'both resends, to their end': () => untilResent(backOffice, id),
    offboard: () => run('offboard', ...scope, ...reason, '--yes'),
    'GET missed, just after that': () => backOffice.missed(id, { since: lately }),
    reinstate: () => run('reinstate', ...scope, ...reason),
  };
  for (const [name, change] of Object.entries(changes)) figures[name] = rounded(await timeMs(change));
  return { ...figures, ...(await measurePassedBy(stack, run, size)) };
}

/** Another merchant, whose events were all published while its endpoint was disabled. They are counted, and resent. */
async function measurePassedBy(stack, run, size) {
  const id = randomUUID();
  const { backOffice, stepUp } = await signIn(stack, id);
  const fields = { id, label: 'Events', withdrawal_url: null, account_url: null, reason_code: 'BENCH' };
  const save = (version, enabled) =>
    backOffice.saveEndpoint({ ...fields, version, enabled, deposit_url: 'https://hooks.merchant.co/events' }, stepUp);
  await save(0, true);
  await save(1, false);
  await withClient(stack.databaseUrl, (client) =>
    client.query(`insert into webhooks.events (seq, created_at, scope_id, id, type, body)
      select nextval('webhooks.timeline'), clock_timestamp(), '${id}', 'evt_' || n, 'deposit.settled', '{}'
      from generate_series(1, ${size}) n`),
  );
  await save(2, true);

  const counts = (when) =>
    alternate(5, { [`GET missed, ${when}`]: () => backOffice.missed(id), [`scope, ${when}`]: () => run('scope', id) });
  const before = await counts('all passed by');
  const resendMs = await timeMs(async () => {
    await backOffice.redeliver({ id, version: 3, while_disabled: true }, stepUp);
    await untilResent(backOffice, id);
  });
  return { ...before, 'resending those, to its end': rounded(resendMs), ...(await counts('all resent')) };
}

async function exportAll(words, size) {
  const child = spawn(process.execPath, words, { stdio: ['ignore', 'pipe', 'ignore'] });
  let [lines, peakKiB] = [0, 0];
  child.stdout.on('data', (chunk) => {
    lines += chunk.toString('latin1').split('\n').length - 1;
    // The last chunks can arrive after the process has gone.
    if (child.exitCode !== null) return;
    peakKiB = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1] ?? peakKiB);
  });
  const ms = await timeMs(() => once(child, 'close'));
  if (child.exitCode !== 0 || lines < 2 * size) throw new Error(`The export ended after ${lines} lines`);
  return { 'export, whole': rounded(ms), 'export, peak MB': rounded(peakKiB / 1024) };
}

/** Events spread over most of a day, each with one attempt. Of each ten, one waits for a retry and one has failed. */
async function seed(client, scopeId, size) {
  const setClock = (moment) =>
    client.query(
      `create or replace function webhooks.clock() returns timestamptz language sql as $$ select ${moment} $$`,
    );
  await setClock("clock_timestamp() - interval '2 days'");
  await createEndpoints(client, [{ scopeId, url: 'https://hooks.merchant.co/events' }]);
  await setClock('clock_timestamp()');
  await client.query(`
    set search_path = webhooks;
    create temporary view seeded as
      select n, n + 100 as seq, now() - interval '1 minute' - (${size} - n) * (interval '20 hours' / ${size}) as at
      from generate_series(1, ${size}) n;
    select setval('timeline', ${size} + 100);
    insert into events select seq, at, '${scopeId}', 'evt_' || n, 'deposit.settled', '{}' from seeded;
    insert into open_bindings (id, event_seq, generation, due_at, endpoint_key, version, attempts, route, bound_at)
      select n, seq, (select generation from endpoints), at + interval '1 day', 1, 1, 1, 'deposit', at
      from seeded where n % 10 = 0;
    insert into ended_bindings (id, event_seq, bound_at, ended_at, endpoint_key, version, state, is_test, reason)
      select n, seq, at, at, 1, 1, case when n % 10 = 1 then 'failed' else 'delivered' end::ended_state, false,
             case when n % 10 = 1 then 'gone' end
      from seeded where n % 10 <> 0;
    insert into missed_events select seq, n, at, 1 from seeded where n % 10 = 1;
    insert into attempts (binding_id, started_at, endpoint_key, duration_ms, number, http_status, failure)
      select n, at, 1, 50, 1, case n % 10 when 0 then 500 when 1 then 410 else 200 end, case when n % 10 < 2 then 'status' end
      from seeded;
    insert into rejected_events (code, scope_id, id) select 'invalid_event', '${scopeId}', n from generate_series(1, ${size / 100}) n;
    update endpoints set last_binding = ${size}, pending = ${size / 10}, failed = ${size / 10}, delivered = ${size * 0.8};
    analyze events, open_bindings, ended_bindings, missed_events, attempts`);
}
