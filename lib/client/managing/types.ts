import type { BindingState, EventType, Failure, Outage, Route } from '../../contract/delivery.ts';

/**
 * All that is ever shown of a URL. `fallback` means that the route has none of its own and uses the deposit URL.
 *
 * @example
 * const shown = ({ host, has_path }: RouteSummary) => (has_path ? `${host}/…` : host);
 */
export interface RouteSummary {
  host: string;
  has_path: boolean;
  fallback: boolean;
}

interface Settings {
  version: number;
  label: string;
  api_version: string;
  enabled: boolean;
  routes: Record<Route, RouteSummary>;
}

/**
 * An endpoint's current revision, and its deliveries counted by state.
 *
 * @example
 * const isBehind = (endpoint: Endpoint) => endpoint.deliveries.pending > 0;
 */
export interface Endpoint extends Settings {
  id: string;
  deliveries: Record<BindingState, number>;
}

/**
 * The `integrations_v1` projection.
 *
 * @example
 * const { sender, endpoints }: Integrations = await backOffice.integrations();
 */
export interface Integrations {
  projection: 'integrations_v1';
  scope_id: string;
  sender: { status: 'healthy' | 'degraded' | 'unavailable'; reason: Outage | 'delivery_backlog' | null };
  endpoints: Endpoint[];
}

/**
 * One request to an endpoint. `failure` is null for a success.
 *
 * @example
 * const outcome = (attempt: Attempt) => attempt.failure ?? attempt.http_status;
 */
export interface Attempt {
  number: number;
  started_at: string;
  duration_ms: number | null;
  http_status: number | null;
  failure: Failure | null;
}

/**
 * One event on its way to one endpoint.
 *
 * @example
 * const lastFailure = (delivery: Delivery) => delivery.attempts.at(-1)?.failure;
 */
export interface Delivery {
  id: string;
  event_id: string;
  event_type: EventType | 'webhook.test';
  /** When the event was published. */
  created_at: string;
  state: BindingState;
  /** Why it failed or was cancelled. `resent` means that a resend took over from its waiting retry. */
  reason: 'gone' | 'attempts_exhausted' | 'url_changed' | 'endpoint_disabled' | 'voided' | 'resent' | null;
  /** When this delivery was made. */
  bound_at: string;
  ended_at: string | null;
  next_attempt_at: string | null;
  is_resend: boolean;
  /** The id of the event's next delivery to this endpoint. */
  replaced_by: string | null;
  /** An operator has withdrawn the event, so it cannot be resent. */
  voided: boolean;
  /** The endpoint has accepted the event, in this delivery or another, so it is not missed. */
  event_accepted: boolean;
  attempts: Attempt[];
}

/**
 * Who changed an endpoint, when, why and to what.
 *
 * @example
 * const line = (revision: Revision) => `${revision.actor}: ${revision.reason_code}`;
 */
export interface Revision extends Settings {
  /** The fields that differ from the revision before, if only in the path of a URL. Empty in the first. */
  changed: ('label' | 'api_version' | 'deposit_url' | 'withdrawal_url' | 'account_url' | 'enabled')[];
  cancellation: 'url_changed' | 'endpoint_disabled' | null;
  cancelled_deliveries: number;
  actor: string;
  reason_code: string;
  correlation_id: string;
  created_at: string;
}

/**
 * Part of a list, newest first.
 *
 * @example
 * const older: Page<Revision> = await backOffice.revisions(id, { cursor: page.next_cursor });
 */
export interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

/**
 * What to save. `version` is the one that the person saw, or 0 to create the endpoint under a new UUID.
 *
 * @example
 * const change: EndpointChange = {
 *   id, version: 3, label: 'Production', enabled: true, reason_code: 'MERCHANT_CONFIG_UPDATE',
 *   deposit_url: { keep: true }, withdrawal_url: 'https://hooks.merchant.co/out', account_url: null,
 * };
 */
export interface EndpointChange {
  id: string;
  version: number;
  label: string;
  deposit_url: string | { keep: true };
  withdrawal_url: string | { keep: true } | null;
  account_url: string | { keep: true } | null;
  enabled: boolean;
  reason_code: string;
}

/**
 * What to send again: one event, the missed events, those from while the endpoint was disabled, or each event of a
 * period that is neither accepted nor pending. `until` is exclusive. `include_pending` also takes the events that wait
 * for a retry, and sends them at once. `delivery_id` is the event's newest delivery that the person saw: if someone has
 * resent it since, nothing is sent.
 *
 * @example
 * const redelivery: Redelivery = { id, version, missed: true, include_pending: true };
 */
export type Redelivery = { id: string; version: number } & (
  | { event_id: string; delivery_id?: string }
  | { while_disabled: true }
  | { missed: true; include_pending?: boolean }
  | { since: string; until?: string; include_pending?: boolean }
);

/**
 * How many events a redelivery would send. Counting stops at 10,000 and sets `capped`.
 *
 * @example
 * const offer = ({ count, capped }: Missed) => `Resend ${capped ? 'over ' : ''}${count} events`;
 */
export interface Missed {
  count: number;
  capped: boolean;
  oldest_created_at: string | null;
  /** The events that passed the endpoint by while it was disabled, and are still unsent. */
  while_disabled: number;
  while_disabled_capped: boolean;
  /** The events that wait for a retry, which `include_pending` adds to `count`. */
  waiting: number;
  waiting_capped: boolean;
}

/**
 * A redelivery, and how far it has come. `count` and `resent` are null for one that 0.1.0 made.
 *
 * @example
 * const progress = (resend: Resend) => `${resend.resent} of ${resend.count}`;
 */
export interface Resend {
  id: string;
  kind: 'event' | 'range' | 'missed' | 'while_disabled';
  event_id: string | null;
  since: string | null;
  until: string | null;
  include_pending: boolean;
  /** A change that cancels the endpoint's deliveries also cancels a running resend. */
  state: 'running' | 'done' | 'cancelled';
  /** The events that it covered when it was asked for. */
  count: number | null;
  capped: boolean;
  /** The new deliveries that it has made so far. */
  resent: number | null;
  by_operator: boolean;
  actor: string | null;
  correlation_id: string | null;
  created_at: string;
}

/**
 * Proof of a committed write.
 *
 * @example
 * const { correlation_id }: Receipt = await backOffice.redeliver(redelivery, stepUp);
 */
export interface Receipt {
  webhook_id: string;
  version: number;
  correlation_id: string;
  created_at: string;
}

/**
 * Proof of an accepted redelivery, with the number of events that it covers. `resend_id` finds it among `resends`.
 *
 * @example
 * const { count }: RedeliveryReceipt = await backOffice.redeliver({ id, version, missed: true }, stepUp);
 */
export interface RedeliveryReceipt extends Receipt {
  resend_id: string;
  /** For one event, 0 means that no copy was made: it is on its way already, or has been resent since `delivery_id`. */
  count: number;
  capped: boolean;
  /** For one event, its newest delivery to the endpoint as the request found it. */
  previous_delivery: Pick<Delivery, 'id' | 'state' | 'is_resend'> | null;
}

/**
 * Proof of a saved revision.
 *
 * @example
 * const offerResend = (receipt: EndpointReceipt) => receipt.cancelled_deliveries > 0;
 */
export interface EndpointReceipt extends Receipt {
  enabled: boolean;
  cancelled_deliveries: number;
}

/**
 * Has the person authenticate again, with `max_age=0` and this `nonce`, and gives the ID token. If it throws, so
 * does the write. The write's revision or resend will have this `correlationId`, even if its answer is lost.
 *
 * @example
 * const stepUp: StepUp = (nonce) => idTokenFromPopup({ max_age: 0, nonce });
 */
export type StepUp = (nonce: string, correlationId: string) => Promise<string>;
