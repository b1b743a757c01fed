import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import type { DatabaseLogin } from '../store/database.ts';
import { fingerprintOf, type Migrations, readMigrations, type SqlFile } from '../store/migration-files.ts';
import { beginWithDeliveryStopped } from './drain.ts';
import { withConnection } from './owner-session.ts';
import { applyPrefix, withPrefix } from './role-prefix.ts';
import { applyFoundation, applyFunctions, dropRetired, type Routine } from './routines.ts';
import { appliedTableChanges, applyTableChange } from './tables.ts';
import { isLockFailure, withWatchdog } from './watchdog.ts';

// 0.1.0 takes the same lock.
const MIGRATION_LOCK = 7_241_865_325_823_965;
const LOCK_TRIES = 20;
const HOUR_MS = 3_600_000;

export interface MigrateOptions {
  /** The migration gives up, and changes nothing, when this reaches zero. */
  timeLeftMs?(): number;
  /**
   * Runs on the old schema before delivery is stopped, and throws to refuse the deploy. What it returns runs on the new
   * schema before the commit, and may be run more than once.
   */
  prepare?(client: pg.Client): Promise<() => Promise<void>>;
}

/**
 * Brings the schema to what the directory holds, as its owner, and returns the names of the table changes it applied.
 * All of it is one transaction, and nothing can fail after the commit: the old version cannot run on the new tables.
 */
export function migrate(
  owner: DatabaseLogin,
  directory: string,
  rolePrefix?: string,
  { timeLeftMs = () => HOUR_MS, prepare }: MigrateOptions = {},
): Promise<string[]> {
  const migrations = readMigrations(directory);
  return withConnection(owner, async (client) => {
    await client.query('set search_path = webhooks; set lock_timeout = 0');
    const { pending, retired } = await withWatchdog(owner, client, timeLeftMs, async () => {
      await client.query('select pg_advisory_lock($1)', [MIGRATION_LOCK]);
      const applied = await appliedTableChanges(client);
      refuseNewerTables(applied, migrations.tables);
      const pending = migrations.tables
        .filter(({ name }) => !applied.includes(name))
        .map((file) => withPrefix(file, rolePrefix));
      const finish = await prepare?.(client);

      if (applied.length === 0) await client.query('begin');
      else await beginWithDeliveryStopped(client, fingerprintOf(migrations), rolePrefix);
      if (applied.length > 0 && pending.length > 0) await holdOffVacuum(client);
      return givingWay(client, async () => {
        const retired = await applySchema(client, migrations, pending, rolePrefix);
        await finish?.();
        return { pending, retired };
      });
    });
    await client.query('commit');
    // These have lost their grants, and the next deploy drops any that are left.
    await dropRetired(client, retired).catch(() => {});
    return pending.map(({ name }) => name);
  });
}

/** An older build's functions were not written for these tables, and could lose or repeat deliveries on them. */
function refuseNewerTables(applied: string[], known: SqlFile[]): void {
  const newer = applied.filter((name) => known.every((file) => file.name < name));
  if (newer.length === 0) return;
  throw new Error(
    `The database has table changes that this version does not know: ${newer.join(', ')}. ` +
      'Nothing was changed. Deploy the version that made them, or a later one.',
  );
}

async function applySchema(
  client: pg.Client,
  migrations: Migrations,
  pending: SqlFile[],
  rolePrefix?: string,
): Promise<Routine[]> {
  await client.query(`
    create schema if not exists webhooks;
    create table if not exists migrations (
      id serial primary key, name varchar(255) not null, run_on timestamp not null)`);
  await applyFoundation(client, migrations.functions);
  for (const file of pending) await applyTableChange(client, file);
  await client.query('update installation set fingerprint = $1', [fingerprintOf(migrations)]);
  await applyPrefix(client, rolePrefix);
  return applyFunctions(client, migrations.functions);
}

/**
 * While we wait for a table, a ledger's publishing queues behind us. So after a moment we undo the work, which frees
 * every lock that it took, and try again.
 */
async function givingWay<Result>(client: pg.Client, work: () => Promise<Result>): Promise<Result> {
  await client.query("set local lock_timeout = '250ms'; savepoint unlocked");
  for (let tries = 1; ; tries++) {
    try {
      return await work();
    } catch (error) {
      if (!isLockFailure(error as Error) || tries === LOCK_TRIES) throw error;
      await client.query('rollback to unlocked');
      await sleep(1_000);
    }
  }
}

/**
 * PostgreSQL cancels an autovacuum only for someone who has waited a second, which the table changes never do. This
 * lock waits that long and holds up no read or write.
 */
async function holdOffVacuum(client: pg.Client): Promise<void> {
  const { rows } = await client.query(
    "select format('%I', tablename) as name from pg_tables where schemaname = 'webhooks'",
  );
  const tables = rows.map(({ name }) => name).join(', ');
  await client.query(`set local lock_timeout = '30s'; lock table ${tables} in share update exclusive mode`);
}
