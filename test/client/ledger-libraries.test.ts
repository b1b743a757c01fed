import { randomUUID } from 'node:crypto';
import { sql as drizzleSql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';
import { drizzle as drizzleOnPostgresJs } from 'drizzle-orm/postgres-js';
import knexFor from 'knex';
import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import postgres from 'postgres';
import { Sequelize } from 'sequelize';
import { DataSource } from 'typeorm';
import { afterAll, describe, expect, test, vi } from 'vitest';
import {
  withDrizzle,
  withKnex,
  withKysely,
  withPostgresJs,
  withSequelize,
  withTypeOrm,
} from '../../docs/examples/publish-libraries.ts';
import { createSqlPublisher, rawJson } from '../../lib/client/publish.ts';
import { createTestDatabase } from '../support/database.ts';

const database = await createTestDatabase();
const asPublisher = { options: '-c role=webhooks_publisher' };
const pool = new pg.Pool({ connectionString: database.url, ...asPublisher });
const [sql, sqlForDrizzle] = [1, 2].map(() => postgres(database.url, { connection: asPublisher }));
const [onPg, onPostgresJs] = [drizzle(pool), drizzleOnPostgresJs(sqlForDrizzle)];
const kysely = new Kysely({ dialect: new PostgresDialect({ pool }) });
const typeOrm = await new DataSource({ type: 'postgres', url: database.url, extra: asPublisher }).initialize();
const knex = knexFor({ client: 'pg', connection: { connectionString: database.url, ...asPublisher } });
const sequelize = new Sequelize(database.url, { dialectOptions: asPublisher, logging: false });
const inSequelize = (publish, transaction, event) => withSequelize(publish, sequelize, transaction, event);
afterAll(async () => {
  await Promise.all([pool.end(), sql.end(), sqlForDrizzle.end(), typeOrm.destroy(), knex.destroy(), sequelize.close()]);
  await database.drop();
});

const TEXT = '{ "z": 1.10, "a": 9007199254740993123, "q": "\'$1 ? :a $$\\\\ \\u0000 💸" }';
const newEvent = (fields = {}) => ({
  scope_id: randomUUID(),
  id: 'dep_1',
  type: 'deposit.settled',
  data: rawJson(TEXT),
  ...fields,
});

async function storedData({ scope_id }) {
  const { rows } = await database.owner.query('select body from webhooks.events where scope_id = $1', [scope_id]);
  return rows[0]?.body.toString().match(/"data":(.*)\}$/s)[1];
}

describe.each([
  ['postgres.js', (work) => sql.begin(work), withPostgresJs],
  ['Drizzle on pg', (work) => onPg.transaction(work), withDrizzle],
  ['Drizzle on postgres.js', (work) => onPostgresJs.transaction(work), withDrizzle],
  ['Kysely', (work) => kysely.transaction().execute(work), withKysely],
  ['TypeORM', (work) => typeOrm.transaction(work), withTypeOrm],
  ['Knex', (work) => knex.transaction(work), withKnex],
  ['Sequelize', (work) => sequelize.transaction(work), inSequelize],
])('in a transaction of %s', (_library, transact, publishIn) => {
  const onRejected = vi.fn();
  const publishWith = (transaction, event) => publishIn(createSqlPublisher({ onRejected }), transaction, event);

  test('an event rolls back and commits with the payment, and keeps its text', async () => {
    const event = newEvent();
    const declined = transact(async (transaction) => {
      throw new Error((await publishWith(transaction, event)).status);
    });
    await expect(declined).rejects.toThrow('accepted');
    expect(await storedData(event)).toBeUndefined();
    expect(await transact((transaction) => publishWith(transaction, event))).toMatchObject({ status: 'accepted' });
    expect(await storedData(event)).toBe(TEXT);
  });

  test('a rejection is explained, and the payment goes on', async () => {
    const event = newEvent();
    await transact(async (transaction) => {
      await publishWith(transaction, newEvent({ scope_id: 'shop' }));
      await publishWith(transaction, event);
    });
    expect(onRejected.mock.calls).toMatchObject([[{ code: 'invalid_event', detail: 'scope_id must be a UUID' }, {}]]);
    expect(await storedData(event)).toBe(TEXT);
  });
});

test.each([
  ['::json', ({ scope_id, id, type }) => sql`select webhooks.publish(${scope_id}, ${id}, ${type}, ${TEXT}::json)`],
  ['no cast', ({ scope_id, id, type }) => sql`select webhooks.publish(${scope_id}, ${id}, ${type}, ${TEXT})`],
  [
    '::text::json',
    ({ scope_id, id, type }) => sql`select webhooks.publish(${scope_id}, ${id}, ${type}, ${TEXT}::text::json)`,
  ],
])('plain SQL through postgres.js with %s keeps the text', async (_cast, call) => {
  const event = newEvent();
  expect((await call(event))[0].publish).toBe('accepted');
  expect(await storedData(event)).toBe(TEXT);
});

const publish = createSqlPublisher({ onRejected: () => {} });

test('postgres.js also works behind a query function', async () => {
  const event = newEvent();
  await sql.begin((tx) => publish({ query: async (text, values) => ({ rows: await tx.unsafe(text, values) }) }, event));
  expect(await storedData(event)).toBe(TEXT);
});

const inItsOwnTransaction = (text, values) => typeOrm.transaction((manager) => manager.query(text, values));

test.each([
  ["postgres.js's pool", (event) => publish(sql, event)],
  ["postgres.js's pool in a tag", (event) => publish((...query) => sql(...query), event)],
  ["pg's pool in a wrapper", (event) => publish({ query: (text, values) => pool.query(text, values) }, event)],
  ['a wrapper that gives each query a transaction', (event) => publish({ query: inItsOwnTransaction }, event)],
  ["TypeORM's DataSource", (event) => publish(typeOrm, event)],
  ["TypeORM's shared manager", (event) => withTypeOrm(publish, typeOrm.manager, event)],
  ["Drizzle's database", (event) => withDrizzle(publish, onPg, event)],
  ["Kysely's database", (event) => withKysely(publish, kysely, event)],
  ["Knex's pool", (event) => withKnex(publish, knex, event)],
  ['Sequelize without the transaction', (event) => inSequelize(publish, undefined, event)],
])('%s is refused while a payment is open, and stores nothing', async (_name, publishOutside) => {
  const event = newEvent();
  await expect(typeOrm.transaction(() => publishOutside(event))).rejects.toThrow(/not a pool/);
  expect(await storedData(event)).toBeUndefined();
});

test('a transaction that needs wrapping, or is wrapped wrongly, is told how', async () => {
  const howTo = /publish-libraries\.ts/;
  await expect(onPg.transaction((tx) => publish(tx, newEvent()))).rejects.toThrow(howTo);
  await expect(kysely.transaction().execute((tx) => publish(tx, newEvent()))).rejects.toThrow(howTo);
  await expect(knex.transaction((tx) => publish(tx, newEvent()))).rejects.toThrow(howTo);
  await expect(sequelize.transaction((tx) => publish(tx, newEvent()))).rejects.toThrow(howTo);
  await expect(publish(async (...query) => drizzleSql(...query), newEvent())).rejects.toThrow(howTo);
});
