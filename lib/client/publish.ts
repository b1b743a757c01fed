export type { EventType, StandardEventType } from '../contract/delivery.ts';
export type { LedgerEvent, PublishResult, Rejection } from './publishing/events.ts';
export { createHttpPublisher, type HttpPublisher, type HttpPublisherOptions, PublishError } from './publishing/http.ts';
export { type RawJson, rawJson } from './publishing/json.ts';
export { createSqlPublisher, type SqlPublisher, type Transaction, type TransactionTag } from './publishing/sql.ts';
