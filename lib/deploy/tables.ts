import type pg from 'pg';
import type { SqlFile } from '../store/migration-files.ts';
import { hasTable, runFile } from './owner-session.ts';
import { dropRoutines } from './routines.ts';

const STILL_DEPENDED_ON = '2BP01';

/** One row has no number. It is no table change: it is there to make 0.1.0's migration refuse this database. */
export async function appliedTableChanges(client: pg.Client): Promise<string[]> {
  if (!(await hasTable(client, 'migrations'))) return [];
  return (await client.query("select name from migrations where name ~ '^[0-9]' order by name")).rows.map(
    (row) => row.name,
  );
}

/**
 * Runs inside the deploy's transaction. A table or type cannot be dropped while an old routine takes or returns it,
 * so the routines that PostgreSQL names as being in the way are dropped, and the file is run again.
 */
export async function applyTableChange(client: pg.Client, file: SqlFile): Promise<void> {
  await client.query('savepoint table_change');
  for (;;) {
    try {
      await runFile(client, file);
      break;
    } catch (error) {
      const { code, detail = '' } = error as pg.DatabaseError;
      if (code !== STILL_DEPENDED_ON) throw error;
      await client.query('rollback to table_change');
      if ((await dropRoutines(client, ({ description }) => detail.includes(description))) === 0) throw error;
      await client.query('release table_change; savepoint table_change');
    }
  }
  await client.query('release table_change');
  await client.query('insert into migrations (name, run_on) values ($1, now())', [file.name]);
}
