import { createSqlPublisher, type LedgerEvent } from 'paygate-webhooks/publish';
import type pg from 'pg';

const publish = createSqlPublisher({ onRejected: (rejection) => console.error('webhook rejected', rejection) });

/** Call it once for each event, in the payment's transaction. Either system gets the event, and never both. */
export async function announce(transaction: pg.PoolClient, event: LedgerEvent): Promise<void> {
  const { rows } = await transaction.query('select has_moved from merchants where id = $1', [event.scope_id]);
  if (rows[0].has_moved) await publish(transaction, event);
  else await transaction.query('insert into old_outbox (event) values ($1)', [event]);
}
