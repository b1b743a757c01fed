import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { migrate } from '../../lib/deploy/migrate.ts';
import { startCluster } from '../../lib/local/postgres/cluster.ts';
import { withClient } from '../../lib/local/postgres/owner.ts';

const runbook = readFileSync('docs/runbook.md', 'utf8');
const blockWith = (text) => runbook.split(/```\w*/).find((block, index) => index % 2 && block.includes(text));

describe('OldSnapshot', async () => {
  const cluster = await startCluster({ settings: { max_prepared_transactions: '1' } });
  afterAll(() => cluster.stop());
  await migrate({ connectionString: cluster.url }, 'migrations');
  const superuserUrl = new URL(new URL(cluster.url).pathname, cluster.superuserUrl).href;
  const run = (sql, url = cluster.url) => withClient(url, async (client) => (await client.query(sql)).rows);
  const culprit = async () => (await run(blockWith('snapshot_holders')))[0];

  /** What the gauge says ten minutes after it first looked, with other transactions coming and going. */
  async function gauge() {
    await run('select webhooks.read_gauges()');
    await run("update webhooks.oldest_snapshot set since = since - interval '600 seconds'");
    return (await run('select webhooks.read_gauges() as gauges'))[0].gauges.oldest_snapshot_seconds;
  }

  test('stays quiet while nothing holds vacuum back', async () => {
    expect(await gauge()).toBe(0);
  });

  test('sees a session that wrote and then went idle, and names it', async () => {
    await withClient(cluster.url, async (session) => {
      await session.query('begin; select pg_current_xact_id()');
      expect(await gauge()).toBeGreaterThanOrEqual(600);
      expect(await culprit()).toMatchObject({ kind: 'session', name: expect.stringMatching(`^${session.processID} `) });
    });
  });

  test('sees a prepared transaction, and names it', async () => {
    await run("begin; select pg_current_xact_id(); prepare transaction 'forgotten'");
    onTestFinished(() => run("rollback prepared 'forgotten'"));
    expect(await gauge()).toBeGreaterThanOrEqual(600);
    expect(await culprit()).toMatchObject({ kind: 'prepared transaction', name: 'forgotten' });
  });

  test("sees the reader that a stand-in for Aurora's function reports, and names it", async () => {
    const [{ id }] = await run('select pg_current_xact_id()::text as id');
    await run(
      `create function pg_catalog.aurora_replica_status() returns table (server_id text, feedback_xmin bigint)
       language sql as $$ values ('writer', null), ('starting', 0), ('reports', ${id}) $$`,
      superuserUrl,
    );
    expect(await gauge()).toBeGreaterThanOrEqual(600);
    expect(await culprit()).toMatchObject({ kind: 'Aurora reader', name: 'reports' });

    await run('revoke all on function aurora_replica_status from public', superuserUrl);
    expect(await gauge()).toBe(0);
  });
});

const GAVE_UP = 'Waiter DBInstanceAvailable failed: Max attempts exceeded';
test.each([
  ['waits again when a waiter gives up', ['', GAVE_UP, GAVE_UP, '', '', GAVE_UP, ''], true],
  ['stops when the restore is refused', ['InvalidRestoreFault'], false],
  ['stops when the instance fails', ['', 'Waiter encountered a terminal failure state'], false],
  ['stops when the snapshot fails', ['', '', '', 'Waiter encountered a terminal failure state'], false],
])("the restore's block %s", (_, errors, goesOn) => {
  const folder = mkdtempSync(join(tmpdir(), 'paygate-restore-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'errors'), `${errors.join('\n')}\n`);
  // In place of the AWS CLI: each call fails with the next line of the file, unless that is empty.
  const aws = 'aws() { echo "$2" >> calls; read -r error <&3; [ -z "$error" ] || { echo "$error" >&2; return 255; }; }';
  const script = `exec 3< errors\n${aws}\n${blockWith('restore-db-instance-to-point-in-time')}`;
  const { stdout } = spawnSync('/bin/sh', ['-c', script], { cwd: folder, env: { PATH: folder }, encoding: 'utf8' });
  expect(readFileSync(join(folder, 'calls'), 'utf8').trim().split('\n')).toHaveLength(errors.length);
  expect(stdout.includes('Go on to step 3')).toBe(goesOn);
});
