// Writes the schema out from the catalogue. pg_dump's text differs between versions, and parts a column from its comment.

const IN_SCHEMA = "'webhooks'::regnamespace";

const COLUMNS = `array(
  select json_build_object('name', attname, 'meaning', col_description(attrelid, attnum), 'text', concat_ws(' ',
    attname, replace(format_type(atttypid, atttypmod), 'timestamp with time zone', 'timestamptz'),
    case when attcollation <> typcollation then 'collate ' || attcollation::regcollation end,
    case when attnotnull then 'not null' end,
    case when attidentity = 'a' then 'generated always as identity' end,
    (select 'default ' || pg_get_expr(adbin, adrelid, true) from pg_attrdef where (adrelid, adnum) = (attrelid, attnum))))
  from pg_attribute join pg_type on pg_type.oid = atttypid
  where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum)`;

// PostgreSQL 18 lists not-null constraints too, which the columns already show.
const constraintsWhere = (condition) => `array(
  select format('constraint %s %s', conname, pg_get_constraintdef(oid, true)) from pg_constraint
  where ${condition} and contype <> 'n' order by contype <> 'p', conname)`;

const TABLES = `
  select relname as name, obj_description(oid, 'pg_class') as meaning, reloptions as options, ${COLUMNS} as columns,
    ${constraintsWhere('conrelid = c.oid')} as constraints,
    array(
      select pg_get_indexdef(indexrelid, 0, true) collate "C" from pg_index
      where indrelid = c.oid and not exists (select from pg_constraint where conindid = indexrelid and conrelid = c.oid)
      union all
      select pg_get_triggerdef(oid, true) from pg_trigger where tgrelid = c.oid and not tgisinternal
      order by 1) as statements
  from pg_class c where relnamespace = ${IN_SCHEMA} and relkind = 'r' order by relname`;

const TYPES = `
  select typname as name, obj_description(t.oid, 'pg_type') as meaning, typtype as kind, ${COLUMNS} as columns,
    array(select quote_literal(enumlabel) from pg_enum where enumtypid = t.oid order by enumsortorder) as labels,
    format_type(typbasetype, null) as base, ${constraintsWhere('contypid = t.oid')} as constraints
  from pg_type t left join pg_class c on c.oid = typrelid
  where typnamespace = ${IN_SCHEMA} and (typtype in ('d', 'e') or relkind = 'c') order by typtype desc, typname`;

const SEQUENCES = `
  select relname as name, obj_description(oid, 'pg_class') as meaning from pg_class c
  where relnamespace = ${IN_SCHEMA} and relkind = 'S'
    and not exists (select from pg_depend where classid = c.tableoid and objid = c.oid and deptype in ('a', 'i'))
  order by relname`;

const HEADING = `-- Today's tables, to be read and never run. It is generated from a database that has had every file of tables/, and the
-- meanings are their \`comment on\` statements. \`npm run schema\` writes it anew.`;

export async function readSchema(client) {
  await client.query('set search_path = webhooks');
  const rows = async (sql) => (await client.query(sql)).rows;
  return { sequences: await rows(SEQUENCES), types: await rows(TYPES), tables: await rows(TABLES) };
}

export function schemaText({ sequences, types, tables }) {
  const parts = [
    ...sequences.map(({ name, meaning }) => `-- ${meaning}\ncreate sequence ${name};`),
    ...types.map((type) => `-- ${type.meaning}\n${typeText(type)};`),
    ...tables.map((table) => `-- ${table.meaning}\n${tableText(table)}`),
  ];
  return `${[HEADING, ...parts].join('\n\n')}\n`;
}

function typeText({ name, kind, labels, base, constraints, columns }) {
  if (kind === 'e') return `create type ${name} as enum (${labels.join(', ')})`;
  if (kind === 'd') return [`create domain ${name} as ${base}`, ...constraints].join('\n  ');
  return `create type ${name} as (\n  ${columns.map(({ text }) => text).join(',\n  ')}\n)`;
}

function tableText({ name, columns, constraints, options, statements }) {
  const lines = [...columns.map(({ text, meaning }) => `-- ${meaning}\n  ${text}`), ...constraints];
  const table = `create table ${name} (\n  ${lines.join(',\n  ')}\n)${options ? ` with (${options.join(', ')})` : ''}`;
  return `${[table, ...statements].join(';\n')};`;
}
