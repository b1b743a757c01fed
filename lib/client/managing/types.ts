import type * as endpoints from '../../contract/api/endpoints.ts';
import type * as history from '../../contract/api/history.ts';

// The answers' types come from the schemas, whose declarations need zod. The compiler writes an inferred type out in
// full, so by going through this value the package's declarations need neither. This module is never run.
declare function inferred<Type>(): { [Key in keyof Type]: Type[Key] };
const answers = {
  integrations: inferred<endpoints.Integrations>(),
  endpointReceipt: inferred<endpoints.Receipt>(),
  delivery: inferred<history.Delivery>(),
  revision: inferred<history.Revision>(),
  missed: inferred<history.Missed>(),
  resend: inferred<history.Resend>(),
  resendReceipt: inferred<history.ResendReceipt>(),
};

/**
 * All that is ever shown of a URL. `fallback` means that the route has none of its own and uses the deposit URL.
 *
 * @example
 * const shown = ({ host, has_path }: RouteSummary) => (has_path ? `${host}/…` : host);
 */
export type RouteSummary = Endpoint['routes']['deposit'];

/**
 * An endpoint's current revision, and its deliveries counted by state.
 *
 * @example
 * const isBehind = (endpoint: Endpoint) => endpoint.deliveries.pending > 0;
 */
export type Endpoint = Integrations['endpoints'][number];

/**
 * The `integrations_v1` projection.
 *
 * @example
 * const { sender, endpoints }: Integrations = await backOffice.integrations();
 */
export type Integrations = typeof answers.integrations;

/**
 * One request to an endpoint. `failure` is null for a success.
 *
 * @example
 * const outcome = (attempt: Attempt) => attempt.failure ?? attempt.http_status;
 */
export type Attempt = Delivery['attempts'][number];

/**
 * One event on its way to one endpoint.
 *
 * @example
 * const lastFailure = (delivery: Delivery) => delivery.attempts.at(-1)?.failure;
 */
export type Delivery = typeof answers.delivery;

/**
 * Who changed an endpoint, when, why and to what.
 *
 * @example
 * const line = (revision: Revision) => `${revision.actor}: ${revision.reason_code}`;
 */
export type Revision = typeof answers.revision;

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
export type Missed = typeof answers.missed;

/**
 * A redelivery, and how far it has come. `count` and `resent` are null for one that 0.1.0 made.
 *
 * @example
 * const progress = (resend: Resend) => `${resend.resent} of ${resend.count}`;
 */
export type Resend = typeof answers.resend;

/**
 * Proof of a committed write.
 *
 * @example
 * const { correlation_id }: Receipt = await backOffice.redeliver(redelivery, stepUp);
 */
export type Receipt = Pick<EndpointReceipt, 'webhook_id' | 'version' | 'correlation_id' | 'created_at'>;

/**
 * Proof of an accepted redelivery, with the number of events that it covers. `resend_id` finds it among `resends`.
 * For one event, a `count` of 0 means that it is on its way already, or has been resent since `delivery_id`.
 *
 * @example
 * const { count }: RedeliveryReceipt = await backOffice.redeliver({ id, version, missed: true }, stepUp);
 */
export type RedeliveryReceipt = Required<typeof answers.resendReceipt>;

/**
 * Proof of a saved revision.
 *
 * @example
 * const offerResend = (receipt: EndpointReceipt) => receipt.cancelled_deliveries > 0;
 */
export type EndpointReceipt = typeof answers.endpointReceipt;

/**
 * Has the person authenticate again, with `max_age=0` and this `nonce`, and gives the ID token. If it throws, so
 * does the write. The write's revision or resend will have this `correlationId`, even if its answer is lost.
 *
 * @example
 * const stepUp: StepUp = (nonce) => idTokenFromPopup({ max_age: 0, nonce });
 */
export type StepUp = (nonce: string, correlationId: string) => Promise<string>;
