import type { EndpointRequest, Integrations, WebhookStatus } from '../contract/api/endpoints.ts';
import type { Database } from './database.ts';

/** What makes a write conditional and safe to repeat. */
export interface WriteRequest {
  scope_id: string;
  webhook_id: string;
  actor: string;
  idempotency_key: string;
  correlation_id: string;
  fingerprint: string;
  expected_version: number;
}

export interface StoredReceipt {
  status: number;
  version: number;
  /** The answer's exact text, the same on every replay. */
  body: string;
  replayed: boolean;
}

/** The database declined a write and stored nothing. */
export type Declined =
  | {
      refusal:
        | 'idempotency_key_reused'
        | 'version_mismatch'
        | 'keep_on_create'
        | 'unknown_endpoint'
        | 'unknown_event'
        | 'event_voided'
        | 'scope_offboarded'
        | 'endpoint_disabled';
    }
  | { refusal: 'too_many_endpoints' | 'too_many_enabled'; limit: number }
  | { refusal: 'rate_limited'; retry_after: number };

export function readIntegrations(database: Database, scopeId: string): Promise<Integrations> {
  return database.call('read_integrations', scopeId);
}

export function readWebhookStatus(database: Database, scopeId: string): Promise<WebhookStatus> {
  return database.call('read_webhook_status', scopeId);
}

export function putEndpoint(
  database: Database,
  write: WriteRequest,
  fields: EndpointRequest,
): Promise<StoredReceipt | Declined> {
  return database.call('put_endpoint', write, fields);
}
