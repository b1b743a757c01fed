import type { Integrations } from '../contract/api/endpoints.ts';
import type { Attempt, Delivery, Missed, Page, Resend, Revision } from '../contract/api/history.ts';
import type { Outage } from '../contract/delivery.ts';
import type { Database } from './database.ts';
import type { Gauges } from './scheduling.ts';
import type { Stall } from './self-check.ts';
import type { MovedSequence } from './sequences.ts';
import type { KeyState } from './signing-keys.ts';

export interface KeyStatus {
  kid: string;
  arn: string;
  /** The JWK's `x`: the 32 bytes of the Ed25519 public key, in base64url. */
  public_key: string;
  state: KeyState;
  published_at: string;
  /** A sender has signed the test vector with it. */
  proven: boolean;
  /** Its `arn` is then that of the key which wraps it. */
  wrapped: boolean;
  /** Set while an active key waits for receivers' caches, and so does not sign yet. */
  signs_from: string | null;
}

/** As the publisher gave it, so any field may be missing or malformed. */
export interface RejectedEvent {
  number: string;
  scope_id: string | null;
  id: string | null;
  type: string | null;
  code: string;
  /** The field or the size at fault. 0.1.0 kept none. */
  detail: string | null;
  /** Of the part of its data that was kept. */
  data_bytes: number | null;
  /** For a message from the intake queue: the id that its sender was given, and where it came from. */
  message_id: string | null;
  source: string | null;
  rejected_at: string;
}

/** Of one endpoint, of one scope or, with a null scope, of all. */
export interface Pause {
  scope_id: string | null;
  webhook_id: string | null;
  paused_at: string;
  reason: string | null;
}

/** The database did not do as an operator asked, and changed nothing. */
export interface Refused {
  refusal: 'unknown_scope' | 'unknown_endpoint' | 'unknown_event' | 'endpoint_disabled';
  /** If the id that was given as a scope is an endpoint's, the scope of that endpoint. */
  endpoint_of?: string | null;
}

/** Counting stops at some point, which sets `capped`. */
export interface EventCount {
  count: number;
  capped: boolean;
  oldest_created_at: string | null;
}

export interface Status {
  gauges: Gauges;
  /** When each part was last seen to work; null after a failure. */
  evidence: Record<string, string | null>;
  stalls: Stall[];
  /** In the last day. */
  moved_sequences: MovedSequence[];
  pauses: Pause[];
  /** Summed over those that are running. */
  resends: { running: number; count: number; capped: boolean; resent: number };
  keys: KeyStatus[];
  /** How many endpoints have pending deliveries. `backlogs` has the ten with the most. */
  backlog_count: number;
  backlogs: { scope_id: string; webhook_id: string; pending: number; failing_since: string | null }[];
  /** The last day's events that went to no endpoint: how many scopes had some, and ten of those scopes. */
  unaddressed: {
    scopes: number;
    items: { scope_id: string; count: number; has_endpoint: boolean; last_at: string; last_event_id: string }[];
  };
  rejections: RejectedEvent[];
}

export interface Destination {
  webhook_id: string;
  host: string;
}

/** Why a pending delivery is not being sent at this moment. */
export type Wait =
  | { for: 'answer' | 'retry' | 'sender' }
  /** The active wrapped key, if there is one. */
  | { for: 'key'; key: KeyStatus | null }
  | { for: 'pause'; pause: Pause }
  | { for: 'outage'; outage: Outage }
  /** `ahead` stops at 10,000. `window` is how many requests at once the receiver took when its last lease ended. */
  | { for: 'receiver'; ahead: number; window: number | null };

export interface TracedAttempt extends Attempt {
  /** Of the key that signed it. 0.2.0 and earlier kept none. */
  kid: string | null;
  /** The version of the endpoint that its delivery was made on, and whose URL it went to. */
  revision: number;
}

export interface TracedDelivery extends Delivery, Destination {
  attempts: TracedAttempt[];
  /** The merchant answered one of its requests with a success, even if it was cancelled meanwhile. */
  accepted: boolean;
  waiting: Wait | null;
  /** Results that came after their attempt had been recorded as interrupted. */
  late_results: Attempt[];
}

export interface TracedEvent {
  scope_id: string;
  id: string;
  type: string;
  created_at: string;
  body_bytes: number;
  /** In hex. */
  body_sha256: string;
  bound: boolean;
  voided: { voided_at: string; reason: string } | null;
  deliveries: TracedDelivery[];
}

export interface Trace {
  events: TracedEvent[];
  rejections: RejectedEvent[];
  /** Whether each list has more than is given. */
  capped: { events: boolean; rejections: boolean };
}

export interface Evidence extends TracedEvent {
  /** Its UTF-8 is exactly the bytes that were signed and sent. */
  body: string;
  /** Those that its attempts name. */
  keys: KeyStatus[];
}

export interface EndpointReport extends Omit<Integrations['endpoints'][number], 'api_version'> {
  failing_since: string | null;
  last_change: Revision;
  missed: Omit<Missed, 'waiting' | 'waiting_capped'>;
  last_resend: (Resend & { reason: string | null }) | null;
  latest_deliveries: Delivery[];
}

export interface ScopeReport {
  scope_id: string;
  sender: Integrations['sender'];
  pauses: Pause[];
  offboarded: { offboarded_at: string; reason: string; erased_at: string | null } | null;
  /** Its retained events that have gone to no endpoint. */
  unaddressed: EventCount;
  last_event_at: string | null;
  endpoints: EndpointReport[];
  /** The scope's latest five, among the service's latest 10,000. */
  rejections: RejectedEvent[];
}

export interface Period {
  since?: string;
  until?: string;
}

export function readStatus(database: Database): Promise<Status> {
  return database.call('read_status');
}

export function traceEvent(database: Database, eventId: string, scopeId: string | null): Promise<Trace | Refused> {
  return database.call('trace_event', eventId, scopeId);
}

export function listKeys(database: Database): Promise<KeyStatus[]> {
  return database.call('list_keys');
}

export function readScope(database: Database, scopeId: string): Promise<ScopeReport | Refused> {
  return database.call('read_scope', scopeId);
}

export function listRejections(
  database: Database,
  { scope_id, cursor, limit }: { scope_id?: string; cursor?: string; limit: number },
): Promise<Page<RejectedEvent> | Refused> {
  return database.call('list_rejections', scope_id, cursor, limit);
}
