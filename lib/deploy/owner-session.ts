import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { callOf, type Database, type DatabaseLogin } from '../store/database.ts';
import type { SqlFile } from '../store/migration-files.ts';

/** Runs some statements on a connection of their own. */
export async function withConnection<Result>(
  connection: DatabaseLogin,
  work: (client: pg.Client) => Promise<Result>,
): Promise<Result> {
  const client = new pg.Client({ connectionTimeoutMillis: 10_000, ...connection });
  // A broken connection also fails the running query, which reports the error.
  client.on('error', () => {});
  await client.connect();
  return work(client).finally(() => client.end());
}

/** Calls the schema's functions inside this session's transaction. */
export function callsOn(client: pg.Client): Database {
  return {
    call: async (name, ...args) => (await client.query(callOf(name, args), args)).rows[0].result,
    close: () => client.end(),
  };
}

export async function hasTable(client: pg.Client, name: string): Promise<boolean> {
  return (await client.query('select to_regclass($1) is not null as found', [`webhooks.${name}`])).rows[0].found;
}

/** An error keeps its code, and says which file failed. */
export async function runFile(client: pg.Client, { name, sql }: SqlFile): Promise<void> {
  await client.query(sql).catch((error: pg.DatabaseError) => {
    const line = error.position ? `:${sql.slice(0, Number(error.position)).split('\n').length}` : '';
    error.message = `${name}.sql${line}: ${error.message}`;
    throw error;
  });
}

/** Waits until the query finds no row, or the time is up. */
export async function untilNone(client: pg.Client, withinMs: number, query: string, values?: unknown[]): Promise<void> {
  const deadline = performance.now() + withinMs;
  while ((await client.query(`${query} limit 1`, values)).rowCount && performance.now() < deadline) await sleep(50);
}
