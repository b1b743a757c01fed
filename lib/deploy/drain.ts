import type pg from 'pg';
import { hasTable, untilNone } from './owner-session.ts';
import { installedPrefix } from './role-prefix.ts';

// An attempt takes 15 seconds at most. A sender that has not recorded its own after twice that is dead.
const DRAIN_MS = 30_000;

/**
 * Begins the deploy's transaction. If the SQL or the roles are about to change, it first stops new attempts and waits
 * for running ones to be recorded. Only this session's locks keep delivery stopped, so it goes on if the deploy fails
 * or dies.
 */
export async function beginWithDeliveryStopped(
  client: pg.Client,
  fingerprint: string,
  rolePrefix?: string,
): Promise<void> {
  if (!(await hasTable(client, 'installation'))) return beginOnFormat1(client);

  await client.query('begin isolation level read committed');
  const { rowCount } = await client.query('select from installation where fingerprint = $1', [fingerprint]);
  if (rowCount && (await installedPrefix(client))?.prefix === rolePrefix) return;
  await client.query(`set local lock_timeout = ${DRAIN_MS}; select pg_advisory_lock(webhooks.deploy_lock())`);
  await untilNone(client, DRAIN_MS, "select from senders where state = 'running'");
}

/**
 * 0.1.0 begins no attempt while the scheduler's heartbeat is missing, and its scheduler skips that row while it is
 * locked. So we clear the heartbeat and hold the row. Unlike a pause, this needs no undoing: once the lock is gone, the
 * next heartbeat lets delivery go on.
 */
async function beginOnFormat1(client: pg.Client): Promise<void> {
  for (;;) {
    await client.query("update evidence set confirmed_at = null where subject = 'heartbeat'");
    await client.query('begin isolation level read committed');
    const held = await client.query("select confirmed_at from evidence where subject = 'heartbeat' for no key update");
    if (held.rows[0].confirmed_at === null) break;
    // A heartbeat came between the two statements.
    await client.query('rollback');
  }
  await untilNone(client, DRAIN_MS, 'select from leases where taken_at is not null and expires_at > clock()');
}
