import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';

export interface SqlFile {
  /** Its path within `tables/` or `functions/`, without `.sql`. */
  name: string;
  sql: string;
}

export interface Migrations {
  tables: SqlFile[];
  functions: SqlFile[];
}

export function readMigrations(directory: string): Migrations {
  const read = (folder: string): SqlFile[] =>
    readdirSync(join(directory, folder), { recursive: true, encoding: 'utf8' })
      .filter((file) => file.endsWith('.sql'))
      // A bundle that is built on Windows must get the fingerprint that its Lambda computes.
      .map((file) => file.replaceAll(sep, '/'))
      .sort()
      .map((file) => ({
        name: file.slice(0, -'.sql'.length),
        sql: readFileSync(join(directory, folder, file), 'utf8'),
      }));
  return { tables: read('tables'), functions: read('functions') };
}

export function fingerprintOf(migrations: Migrations): string {
  return createHash('sha256').update(JSON.stringify(migrations)).digest('hex').slice(0, 16);
}
