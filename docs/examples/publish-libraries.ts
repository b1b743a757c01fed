import { sql as drizzleSql } from 'drizzle-orm';
import type { NodePgDatabase } from 'drizzle-orm/node-postgres';
import type { Knex } from 'knex';
import { sql as kyselySql, type Transaction } from 'kysely';
import type { LedgerEvent, SqlPublisher } from 'paygate-webhooks/publish';
import type { TransactionSql } from 'postgres';
import { QueryTypes, type Sequelize, type Transaction as SequelizeTransaction } from 'sequelize';
import type { EntityManager } from 'typeorm';

export const withPostgresJs = (publish: SqlPublisher, tx: TransactionSql, event: LedgerEvent) => publish(tx, event);

export const withDrizzle = (publish: SqlPublisher, tx: NodePgDatabase, event: LedgerEvent) =>
  publish((...query) => tx.execute(drizzleSql(...query)), event);

export const withKysely = <Tables>(publish: SqlPublisher, tx: Transaction<Tables>, event: LedgerEvent) =>
  publish((...query) => kyselySql(...query).execute(tx), event);

// `tx` is the manager that `dataSource.transaction()` gives you.
export const withTypeOrm = (publish: SqlPublisher, tx: EntityManager, event: LedgerEvent) => publish(tx, event);

export const withKnex = (publish: SqlPublisher, tx: Knex.Transaction, event: LedgerEvent) =>
  publish((strings, ...values) => tx.raw(strings.join('?'), values), event);

export const withSequelize = (publish: SqlPublisher, db: Sequelize, tx: SequelizeTransaction, event: LedgerEvent) =>
  publish({ query: (text, bind) => db.query(text, { bind, transaction: tx, type: QueryTypes.SELECT }) }, event);
