import { expect, test } from 'vitest';
import { readSchema, schemaText } from './schema-text.ts';
import { databaseAt } from './support.ts';

test('schema.sql shows the tables as they are, and says what each table and column means', async () => {
  const schema = await readSchema(await (await databaseAt('today')).connect());
  const columns = schema.tables.flatMap((table) =>
    table.columns.map(({ name, meaning }) => ({ name: `${table.name}.${name}`, meaning })),
  );
  const unexplained = [...Object.values(schema).flat(), ...columns].filter(({ meaning }) => !meaning);
  expect(
    unexplained.map(({ name }) => name),
    'Give each a `comment on` in its table file',
  ).toEqual([]);
  await expect(schemaText(schema)).toMatchFileSnapshot('../../migrations/schema.sql', 'Run `npm run schema`');
});
