import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { SCHEMA_FINGERPRINT } from '../../lib/store/schema-fingerprint.ts';
import { DESCRIBE_SCHEMA, databaseAt } from './support.ts';

const define = (head, body, language = 'sql') =>
  `create or replace function webhooks.${head} language ${language} as $$ ${body} $$;`;
const expose = (name, role) => `call webhooks.expose('${name}', '${role}');`;
const source = (name) => readFileSync(`migrations/functions/${name}.sql`, 'utf8');

test('a function can change its result, parameters and roles, and deploying the earlier build removes it', async () => {
  const database = await databaseAt('today');
  const before = await database.rows(DESCRIBE_SCHEMA);
  const edits = [
    ['sample(a integer) returns integer', 'select a', 'sender', 7],
    ['sample(a integer) returns text', 'select a::text', 'sender', '7'],
    ['sample(b integer) returns text', "select 'b' || b", 'operator', 'b7'],
    ['sample(b integer, c integer default 1) returns integer', 'select b + c', 'operator', 8],
    ['sample(b integer, c integer default 1) returns integer', 'select b - c', 'sender', 6],
  ];
  for (const [head, body, role, answer] of edits) {
    await database.deploy({ 'functions/sample.sql': define(head, body) + expose('sample', role) });
    expect(await database.as(role).call('sample', 7)).toBe(answer);
    const other = database.as(role === 'sender' ? 'operator' : 'sender');
    await expect(other.call('sample', 7)).rejects.toMatchObject({ code: '42501' });
    expect(await database.value('webhooks.functions_are_ready()')).toBe(true);
  }
  await database.deploy();
  expect(await database.rows(DESCRIBE_SCHEMA)).toEqual(before);
  expect(await database.value('webhooks.schema_fits($1)', SCHEMA_FINGERPRINT)).toBe(true);
});

test('files may call and expose what later files define, and an overload keeps the sender ready', async () => {
  const database = await databaseAt('today');
  await database.deploy({
    'functions/a.sql': expose('later', 'sender') + define('earlier() returns text', 'select webhooks.later(1)'),
    'functions/z.sql':
      define('later(a integer) returns text', "select 'one'") +
      define('later(a integer, b integer) returns text', 'select webhooks.earlier()'),
  });
  expect(await database.as('sender').call('later', 1, 2)).toBe('one');
  expect(await database.value('webhooks.functions_are_ready()')).toBe(true);
  await database.rows('drop function webhooks.later(integer, integer)');
  expect(await database.value('webhooks.functions_are_ready()')).toBe(false);
});

test('a table can be dropped while old functions take its rows, and a foundation function can change', async () => {
  const database = await databaseAt('today');
  const created = { 'tables/901_old.sql': 'create table webhooks.old (id integer);' };
  await database.deploy({
    ...created,
    'functions/foundation.sql': source('foundation') + define('base() returns integer', 'select 1'),
    'functions/sample.sql': define('sample(a webhooks.old) returns integer', 'select a.id'),
  });
  await database.deploy({
    ...created,
    'tables/902_new.sql': 'drop table webhooks.old; create table webhooks.new as select webhooks.base() as id;',
    'functions/foundation.sql': source('foundation') + define('base() returns text', "select 'new'"),
    'functions/sample.sql': define('sample(a webhooks.new) returns text', 'select a.id'),
  });
  expect(await database.value('webhooks.sample(new) from webhooks.new')).toBe('new');
});

test('a mistake fails the deploy, names its place and changes nothing', async () => {
  const database = await databaseAt('today');
  const good = define('helper() returns integer', 'select 1');
  await database.deploy({ 'functions/sample.sql': good });
  const before = await database.rows(DESCRIBE_SCHEMA);
  const mistakes = [
    [define('sample() returns integer', 'select webhooks.helper()'), /^sample.sql:1: function .*helper\(\) does not/],
    [`\n${define('sample() returns text', 'select absent from webhooks.events')}`, /^sample.sql:2: column "absent"/],
    [define('sample() returns text', 'begin retrun 1; end', 'plpgsql'), /^sample.sql:1: syntax error/],
    [expose('absent', 'sender'), /webhooks.absent is exposed, but no file defines it/],
    [good + expose('helper(text)', 'sender'), /webhooks.helper\(text\) is exposed, but no file defines it/],
  ];
  for (const [sql, message] of mistakes) {
    await expect(database.deploy({ 'functions/sample.sql': sql })).rejects.toThrow(message);
  }
  expect(await database.rows(DESCRIBE_SCHEMA)).toEqual(before);
});

test('readiness notices each kind of damage to a function, and the same build deployed again mends it', async () => {
  const database = await databaseAt('today');
  const before = await database.rows(DESCRIBE_SCHEMA);
  const name = await database.value(
    `min(function_name) from webhooks.entry_points where role_name = 'webhooks_sender'`,
  );
  for (const damage of [
    `drop function ${name}`,
    `alter function ${name} rename to moved`,
    `alter function ${name} security invoker`,
    `revoke execute on function ${name} from webhooks_sender`,
    'revoke usage on schema webhooks from webhooks_scheduler',
  ]) {
    await database.rows(damage);
    expect(await database.value('webhooks.functions_are_ready()'), damage).toBe(false);
    await database.deploy();
    expect(await database.rows(DESCRIBE_SCHEMA), damage).toEqual(before);
  }
});

test('no build can take publish, or a grant on it, from a ledger', async () => {
  const database = await databaseAt('today');
  const publish = 'webhooks.publish(uuid, text, text, json)';
  await database.rows(`grant execute on function ${publish} to pg_monitor`);
  const renamed = source('2_publishing/publishing').replaceAll(/\bevent_type\b/g, 'kind');
  await expect(database.deploy({ 'functions/2_publishing/publishing.sql': renamed })).rejects.toThrow(
    'cannot change name of input',
  );

  const added = define('publish(a integer) returns integer', 'select a') + expose('publish(integer)', 'publisher');
  await database.deploy({ 'functions/sample.sql': added });
  await database.deploy();
  expect(await database.as('publisher').call('publish', 1)).toBe(1);
  expect(await database.value(`has_function_privilege('pg_monitor', '${publish}', 'execute')`)).toBe(true);
});

test("a ledger's call that began before a deploy can finish with a function that the deploy removes", async () => {
  const database = await databaseAt('today');
  const publish = (body) => define('publish(a integer) returns integer', `begin ${body}; end`, 'plpgsql');
  await database.deploy({
    'functions/sample.sql':
      publish('perform from webhooks.events; perform pg_advisory_xact_lock(1); return webhooks.helper(a)') +
      define('helper(a integer) returns integer', 'select a'),
  });
  const [blocker, ledger] = [await database.connect(), await database.connect()];
  await blocker.query('select pg_advisory_lock(1)');
  const call = ledger.query('select webhooks.publish(7) as answer');
  const isBlocked = `exists (select from pg_locks where pid = ${ledger.processID} and not granted)`;
  await expect.poll(() => database.value(isBlocked)).toBe(true);

  const deployed = database.deploy({
    'functions/sample.sql':
      publish('return webhooks.helper(a, 1)') + define('helper(a integer, b integer) returns integer', 'select a + b'),
  });
  await expect.poll(() => database.value("to_regprocedure('webhooks.helper(integer, integer)')")).not.toBeNull();
  await blocker.query('select pg_advisory_unlock(1)');
  expect((await call).rows).toEqual([{ answer: 7 }]);
  await deployed;
  expect(await database.value("to_regprocedure('webhooks.helper(integer)')")).toBeNull();
});
