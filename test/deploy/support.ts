import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import pg from 'pg';
import { onTestFinished } from 'vitest';
import { migrate } from '../../lib/deploy/migrate.ts';
import { withClient } from '../../lib/local/postgres/owner.ts';
import { createTestDatabase } from '../support/database.ts';

/** A copy of `migrations/` with these files added or replaced, such as `{ 'functions/a.sql': '…' }`. */
export function treeWith(files: Record<string, string>): string {
  const folder = mkdtempSync(join(tmpdir(), 'paygate-migrations-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync('migrations', folder, { recursive: true });
  for (const [path, sql] of Object.entries(files)) writeFileSync(join(folder, path), sql);
  return folder;
}

/** What 0.1.0 and 0.2.0 stored. Each has a folder here, with a README. */
export const FORMATS = ['format 1', 'format 2'] as const;
type Format = (typeof FORMATS)[number];

export const readFixture = (name: string, format: Format = 'format 1') =>
  gunzipSync(readFileSync(`test/deploy/${format.replace(' ', '-')}/${name}.gz`)).toString();

/** A database for one test: as today's tree installs it, or as an earlier release left it. */
export async function databaseAt(format: 'today' | Format) {
  const database = await createTestDatabase({ empty: format !== 'today' });
  onTestFinished(() => database.drop());
  if (format !== 'today') await withClient(database.url, (client) => client.query(readFixture('database.sql', format)));

  return {
    ...database,
    rows: async (sql: string, ...values: unknown[]) => (await database.owner.query(sql, values)).rows,
    value: async (sql: string, ...values: unknown[]) =>
      (await database.owner.query({ text: `select ${sql}`, values, rowMode: 'array' })).rows[0][0],
    deploy: (files?: Record<string, string>) =>
      migrate({ connectionString: database.url, application_name: 'deploy' }, files ? treeWith(files) : 'migrations'),
    async connect() {
      const client = new pg.Client(database.url).on('error', () => {});
      await client.connect();
      onTestFinished(() => client.end());
      return client;
    },
  };
}

/** Ends the connection of the deploy in this database, as the death of its Lambda would. */
export const KILL_DEPLOY = `select pg_terminate_backend(pid) from pg_stat_activity
  where application_name = 'deploy' and datname = current_database()`;

/** One sorted line for each thing in the schema, with its grants. */
export const DESCRIBE_SCHEMA = `
  with relations as (select * from pg_class where relnamespace = 'webhooks'::regnamespace)
  select concat_ws(' ', 'relation', relname, relkind, relpersistence, reloptions, relacl) as line from relations
  union all
  select concat_ws(' ', 'column', relname, rank() over (partition by attrelid order by attnum), attname,
    format_type(atttypid, atttypmod), attnotnull, attidentity, attstorage, attcollation::regcollation,
    (select pg_get_expr(adbin, adrelid) from pg_attrdef where (adrelid, adnum) = (attrelid, attnum)))
  from pg_attribute join relations on oid = attrelid where attnum > 0 and not attisdropped and relkind <> 'i'
  union all
  select concat_ws(' ', pg_get_indexdef(indexrelid), indisvalid) from pg_index join relations on oid = indrelid
  union all
  select concat_ws(' ', 'constraint', conrelid::regclass, conname, pg_get_constraintdef(oid))
  -- PostgreSQL 18 lists not-null constraints here too, under names that a dump from an earlier version lacks.
  from pg_constraint where connamespace = 'webhooks'::regnamespace and contype <> 'n'
  union all
  select pg_get_triggerdef(t.oid) from pg_trigger t join relations r on r.oid = tgrelid where not tgisinternal
  union all
  select concat_ws(' ', 'type', typname, typtype,
    array(select enumlabel from pg_enum where enumtypid = t.oid order by enumsortorder))
  from pg_type t where typnamespace = 'webhooks'::regnamespace
  union all
  select concat_ws(' ', pg_get_functiondef(oid), array(select unnest(proacl)::text order by 1))
  from pg_proc where pronamespace = 'webhooks'::regnamespace
  union all
  select 'schema ' || unnest(nspacl) from pg_namespace where nspname = 'webhooks'
  union all
  select concat_ws(' ', 'entry point', role_name, function_name) from webhooks.entry_points
  order by 1`;
