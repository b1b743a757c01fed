import type { EventType } from '../../contract/delivery.ts';
import {
  type EncodedEvent,
  encode,
  type LedgerEvent,
  type PublishResult,
  type RejectionHandling,
  requireRejectionHandling,
  settle,
  type Verdict,
} from './events.ts';

/**
 * The connection that holds your transaction, such as a pg `PoolClient` or TypeORM's transactional `EntityManager`.
 * `query` gives the rows or `{ rows }`.
 *
 * @example
 * const transaction: Transaction = await pool.connect();
 */
export interface Transaction {
  query(text: string, values: string[]): PromiseLike<unknown>;
}

/**
 * A template tag that runs its query in your transaction, and gives the rows or `{ rows }`. A postgres.js transaction
 * is one, and other libraries make one in a line.
 *
 * @example
 * const drizzle: TransactionTag = (...query) => tx.execute(sql(...query));
 * const kysely: TransactionTag = (...query) => sql(...query).execute(tx);
 * const prisma: TransactionTag = (...query) => tx.$queryRaw(...query);
 */
export type TransactionTag = (strings: TemplateStringsArray, ...values: string[]) => PromiseLike<unknown>;

const HOW_TO_PASS =
  'Pass your transaction in pg, postgres.js or TypeORM, or a function that runs the query in it. ' +
  'paygate-webhooks/docs/examples/publish-libraries.ts has one for Drizzle, Kysely, Knex and Sequelize';
const NO_TRANSACTION =
  'Pass the connection that holds your open transaction, not a pool. Nothing was published, because outside your ' +
  'transaction an event would outlive a payment that rolls back';

/**
 * Stores an event in your transaction.
 *
 * @example
 * await publish(client, { scope_id, id, type: 'deposit.settled', data });
 */
export type SqlPublisher<Type extends EventType = EventType> = (
  transaction: Transaction | TransactionTag,
  event: LedgerEvent<Type>,
) => Promise<PublishResult>;

/**
 * For a ledger in the same database: the event commits or rolls back with the payment. A bad event goes to
 * `onRejected` and leaves the transaction usable. Outside a transaction it throws, and stores nothing.
 *
 * @example
 * const publish = createSqlPublisher({ onRejected: (rejection) => log.error(rejection) });
 * await client.query('begin');
 * await publish(client, { scope_id, id: 'dep_81:settled', type: 'deposit.settled', data: { amount: 1250n } });
 * await client.query('commit');
 */
export function createSqlPublisher<Type extends EventType = EventType>(options: RejectionHandling): SqlPublisher<Type> {
  requireRejectionHandling(options);

  return async (transaction, source) => {
    const run = tagOf(transaction);
    const event = encode(source);
    const verdict = (await publishIfInTransaction(run, event)) ?? (await publishIfInTransaction(run, event));
    if (verdict === undefined) throw new TypeError(NO_TRANSACTION);
    return settle(event, verdict, options);
  };
}

/**
 * PostgreSQL gives a transaction an id at its first write, so a statement that starts with one is not on its own. If
 * there is none yet, this takes one and stores nothing. A second call then finds it only in a real transaction.
 */
async function publishIfInTransaction(run: TransactionTag, event: EncodedEvent): Promise<Verdict | undefined> {
  const { scope_id, id, type } = event.names;
  // Every parameter is text, because drivers disagree on whether to encode one whose type is json.
  const result = await run`select outcome, current_setting('webhooks.rejection_detail', true) as detail from (
    select case
      when pg_current_xact_id_if_assigned() is not null
        then webhooks.publish(${scope_id}::text, ${id}::text, ${type}::text, ${event.data}::text::json)
      when pg_current_xact_id() is not null then 'unconfirmed'
    end as outcome offset 0) as published`;
  const rows = Array.isArray(result) ? result : (result as { rows?: unknown[] } | undefined)?.rows;
  const verdict = rows?.[0] as Verdict | undefined;
  if (typeof verdict?.outcome !== 'string') throw new TypeError(`The query gave no row. ${HOW_TO_PASS}`);
  return verdict.outcome === 'unconfirmed' ? undefined : verdict;
}

function tagOf(transaction: Transaction | TransactionTag): TransactionTag {
  // After `pool.query('begin')`, pg's pool may by chance pick a connection that is in somebody's transaction.
  if ('idleCount' in transaction) throw new TypeError(NO_TRANSACTION);
  // A Knex transaction is a function too, but no tag. It is known by `raw`.
  if (typeof transaction === 'function' && !('raw' in transaction)) return transaction;
  if (!('query' in transaction) || typeof transaction.query !== 'function') throw new TypeError(HOW_TO_PASS);
  return (strings, ...values) =>
    transaction.query(
      strings.reduce((text, next, index) => `${text}$${index}${next}`),
      values,
    );
}
