import type {
  DeliveriesQuery,
  Delivery,
  Missed,
  MissedQuery,
  Page,
  PageQuery,
  Resend,
  ResendRequest,
  Revision,
  TestReceipt,
  TestRequest,
} from '../contract/api/history.ts';
import type { Database } from './database.ts';
import type { Declined, StoredReceipt, WriteRequest } from './endpoints.ts';

/** Null for an unknown endpoint. */
export function listDeliveries(
  database: Database,
  webhookId: string,
  { scope_id, state, event_id, cursor, limit, since, until }: DeliveriesQuery,
): Promise<Page<Delivery> | null> {
  return database.call('list_deliveries', scope_id, webhookId, state, event_id, cursor, limit, since, until);
}

/** Null for an unknown endpoint. */
export function listRevisions(
  database: Database,
  webhookId: string,
  { scope_id, cursor, limit, since, until }: PageQuery,
): Promise<Page<Revision> | null> {
  return database.call('list_revisions', scope_id, webhookId, cursor, limit, since, until);
}

/** Null for an unknown endpoint. */
export function listResends(
  database: Database,
  webhookId: string,
  { scope_id, cursor, limit, since, until }: PageQuery,
): Promise<Page<Resend> | null> {
  return database.call('list_resends', scope_id, webhookId, cursor, limit, since, until);
}

/** Null for an unknown endpoint. */
export function readMissed(
  database: Database,
  webhookId: string,
  { scope_id, since, until, include_pending }: MissedQuery,
): Promise<Missed | null> {
  return database.call('read_missed', scope_id, webhookId, since, until, include_pending);
}

export function requestResend(
  database: Database,
  write: WriteRequest,
  asked: ResendRequest,
): Promise<StoredReceipt | Declined> {
  return database.call('request_resend', write, asked);
}

export function sendTest(
  database: Database,
  webhookId: string,
  { scope_id, route }: TestRequest,
): Promise<TestReceipt | Declined> {
  return database.call('send_test', scope_id, webhookId, route);
}
