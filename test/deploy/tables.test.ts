import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fingerprintOf, readMigrations } from '../../lib/store/migration-files.ts';
import { SCHEMA_FINGERPRINT } from '../../lib/store/schema-fingerprint.ts';
import { DESCRIBE_SCHEMA, databaseAt, treeWith } from './support.ts';

const CHECKSUMS = 'test/deploy/tables.sha256';

test('no table change has been edited or removed, and each has a number of its own', () => {
  const { tables } = readMigrations('migrations');
  const lines = tables.map(
    ({ name, sql }) => `${createHash('sha256').update(sql).digest('hex')}  migrations/tables/${name}.sql`,
  );
  const advice = `Databases have run these files. For a new one: sha256sum migrations/tables/<file> >> ${CHECKSUMS}`;
  expect(lines.sort(), advice).toEqual(readFileSync(CHECKSUMS, 'utf8').trim().split('\n').sort());
  expect(new Set(tables.flatMap(({ name }) => /^\d{3}(?=_)/.exec(name) ?? [])).size).toBe(tables.length);
});

test('a rollback across a table change is refused, and the newer build goes on working', async () => {
  const database = await databaseAt('today');
  const newer = { 'tables/901_note.sql': 'alter table webhooks.pauses add note text;' };
  await database.deploy(newer);
  const before = await database.rows(DESCRIBE_SCHEMA);
  await expect(database.deploy()).rejects.toThrow('does not know: 901_note. Nothing was changed.');
  expect(await database.rows(DESCRIBE_SCHEMA)).toEqual(before);
  expect(await database.value('webhooks.schema_fits($1)', SCHEMA_FINGERPRINT)).toBe(false);
  expect(await database.value('webhooks.schema_fits($1)', fingerprintOf(readMigrations(treeWith(newer))))).toBe(true);
});

test.for(['today', 'format 1'])("0.1.0's runner is turned away once a database from %s is deployed", async (format) => {
  const database = await databaseAt(format);
  await database.deploy();
  // It reads the names in this order, and fails with the first that is not the name of its own file in that place.
  const oldest = await database.value('name from webhooks.migrations order by run_on, id limit 1');
  expect(oldest).toContain('too new for 0.1.0');
});
