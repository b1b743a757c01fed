import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import type { DatabaseLogin } from '../store/database.ts';
import { withConnection } from './owner-session.ts';

// Well under the 250 ms that a table change waits for a lock, so that each such wait is seen.
const LOOK_EVERY_MS = 100;

const WAITS_FOR = `
  select concat('a lock', ' on ' || relation::regclass, ', held by ', (
    select string_agg(coalesce('process ' || concat_ws(' ', a.pid, a.usename, nullif(a.application_name, '')),
      'a prepared transaction'), ', ')
    from unnest(pg_blocking_pids($1)) blocker left join pg_stat_activity a on a.pid = blocker)) as wait
  from pg_locks where pid = $1 and not granted and pg_blocking_pids($1) <> '{}'`;

/**
 * Runs work that has not yet been committed, and ends its session when no time is left. A Lambda that merely timed out
 * would leave its statement running and holding locks, with no word of why. A second connection looks on, so that a
 * failure can say what the work waited for.
 */
export async function withWatchdog<Result>(
  owner: DatabaseLogin,
  client: pg.Client,
  timeLeftMs: () => number,
  work: () => Promise<Result>,
): Promise<Result> {
  // Should this process die without closing its connection, the server ends the work by itself.
  const seconds = Math.max(0, Math.ceil(timeLeftMs() / 1_000)) + 5;
  await client.query(`set statement_timeout = '${seconds}s'; set idle_in_transaction_session_timeout = '30s'`);
  const [{ pid }] = (await client.query('select pg_backend_pid() as pid')).rows;

  return withConnection(owner, async (watcher) => {
    const ended = new AbortController();
    let lastWait: string | undefined;

    /** Answers whether the time ran out. */
    async function watch(): Promise<boolean> {
      for (let isLate = false; !isLate; ) {
        await sleep(LOOK_EVERY_MS, undefined, { signal: ended.signal });
        isLate = timeLeftMs() <= 0;
        lastWait = (await watcher.query(WAITS_FOR, [pid])).rows[0]?.wait ?? lastWait;
      }
      await watcher.query('select pg_terminate_backend($1, 5000)', [pid]);
      return true;
    }

    const watching = watch().catch(() => false);
    const outcome = await work().then(
      (result) => ({ result }),
      (error: pg.DatabaseError) => ({ error }),
    );
    ended.abort();
    const isLate = await watching;
    if ('result' in outcome && !isLate) return outcome.result;

    const error = 'error' in outcome ? outcome.error : new Error('the last step had just ended');
    if (isLate) error.message = `The migration ran out of time, and nothing was changed (${error.message})`;
    if (lastWait && (isLate || isLockFailure(error))) error.message += `. It last waited for ${lastWait}`;
    throw error;
  });
}

/** A lock timeout or a deadlock. */
export function isLockFailure(error: Error & { code?: string }): boolean {
  return error.code === '55P03' || error.code === '40P01';
}
