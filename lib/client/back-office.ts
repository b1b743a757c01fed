import { API_VERSION, type BindingState, type Route } from '../contract/delivery.ts';
import { guardedWriter, request, type WriteOptions } from './managing/requests.ts';
import type {
  Delivery,
  EndpointChange,
  EndpointReceipt,
  Integrations,
  Missed,
  Page,
  Redelivery,
  RedeliveryReceipt,
  Resend,
  Revision,
  StepUp,
} from './managing/types.ts';

export { checkUrl } from '../contract/api/url-policy.ts';
export { BackOfficeError, type FieldError } from './managing/error.ts';
export type { WriteOptions } from './managing/requests.ts';
export type * from './managing/types.ts';

/**
 * Whose webhooks to manage. In a browser `scopeId` is enough, as the session is its cookie.
 *
 * @example
 * const options: BackOfficeOptions = { scopeId: session.scope_id };
 */
export interface BackOfficeOptions {
  scopeId: string;
  /** What comes before `/v1/bo`. The default is the page's own origin. */
  baseUrl?: string;
  /** Sent with every request. Outside a browser these are `Cookie` and `Origin`. */
  headers?: Record<string, string>;
}

interface Period {
  since?: string;
  /** Exclusive. */
  until?: string;
}

/**
 * Which part of a list to read.
 *
 * @example
 * const samePageLater: Paging = { startAt: page.items[0].id, limit: 10 };
 */
export interface Paging extends Period {
  cursor?: string | null;
  /** In place of `cursor`: the `id` of the page's first item, or a revision's `version`. Newer items are left out. */
  startAt?: string;
  /** 1 to 100. The default is 50. */
  limit?: number;
}

/**
 * What the platform has decided about the account. During a pause, events wait and spend no attempt.
 *
 * @example
 * const isHeld = ({ paused, paused_endpoints }: WebhookStatus) => paused || paused_endpoints.includes(endpoint.id);
 */
export interface WebhookStatus {
  scope_id: string;
  /** Nothing is sent, and saves are refused. */
  closed: boolean;
  paused: boolean;
  paused_endpoints: string[];
  limits: { endpoints: number; enabled_endpoints: number };
}

/**
 * The back-office's routes. A refusal throws a `BackOfficeError`.
 *
 * @example
 * const { items } = await backOffice.deliveries(endpoint.id, { state: 'failed' });
 */
export interface BackOffice {
  integrations(): Promise<Integrations>;
  status(): Promise<WebhookStatus>;
  deliveries(id: string, query?: Paging & { state?: BindingState; event_id?: string }): Promise<Page<Delivery>>;
  revisions(id: string, query?: Paging): Promise<Page<Revision>>;
  /** Counts the missed events or, given `since`, what a redelivery of that period would send. */
  missed(id: string, query?: Period & { include_pending?: boolean }): Promise<Missed>;
  resends(id: string, query?: Paging): Promise<Page<Resend>>;
  /** Asks `stepUp` only once the service has found the fields in order. */
  saveEndpoint(change: EndpointChange, stepUp: StepUp, options?: WriteOptions): Promise<EndpointReceipt>;
  redeliver(redelivery: Redelivery, stepUp: StepUp, options?: WriteOptions): Promise<RedeliveryReceipt>;
  /** One attempt with a `webhook.test` event. Its result appears in `deliveries`. */
  sendTest(id: string, route: Route): Promise<{ event_id: string }>;
}

/**
 * Makes a client for the signed-in merchant.
 *
 * @example
 * const backOffice = createBackOffice({ scopeId });
 * const { sender, endpoints } = await backOffice.integrations();
 * const receipt = await backOffice.saveEndpoint(change, (nonce) => idTokenFromPopup({ max_age: 0, nonce }));
 */
export function createBackOffice({ scopeId, baseUrl = '', headers = {} }: BackOfficeOptions): BackOffice {
  const root = `${baseUrl.replace(/\/$/, '')}/v1/bo`;
  const endpointUrl = (id: string): string => `${root}/webhooks/${encodeURIComponent(id)}`;
  const bodyOf = (fields: object): string => JSON.stringify({ scope_id: scopeId, ...fields });
  const jsonHeaders = { ...headers, 'Content-Type': 'application/json' };
  const write = guardedWriter(jsonHeaders);

  function read<Result>(url: string, { startAt, ...query }: Paging = {}): Promise<Result> {
    // The service's cursor is the number of the item before the page.
    const start = startAt && { cursor: String(BigInt(startAt) + 1n) };
    const given = Object.entries({ ...query, ...start, scope_id: scopeId }).filter(([, value]) => value != null);
    return request(`${url}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`, { headers });
  }

  const deliveries: BackOffice['deliveries'] = (id, query) => read(`${endpointUrl(id)}/deliveries`, query);

  /**
   * Whether a resend that repeats an unanswered one could send something twice. A resend of several events cannot,
   * because it takes only what is owed by then. Nor can that of one event whose latest delivery has failed.
   */
  async function couldSendTwice(redelivery: Redelivery): Promise<boolean> {
    if (!('event_id' in redelivery)) return false;
    const { items } = await deliveries(redelivery.id, { event_id: redelivery.event_id, limit: 1 });
    return items.some(({ state }) => state === 'pending' || state === 'delivered');
  }

  return {
    integrations: () => read(`${root}/integrations`),
    status: () => read(`${root}/webhook-status`),
    deliveries,
    revisions: (id, query) => read(`${endpointUrl(id)}/revisions`, query),
    missed: (id, query) => read(`${endpointUrl(id)}/missed`, query),
    resends: (id, query) => read(`${endpointUrl(id)}/resends`, query),
    saveEndpoint({ id, version, ...fields }, stepUp, options) {
      const body = bodyOf({ api_version: API_VERSION, ...fields });
      // A version can be saved over only once, so the same save again is always a retry.
      return write({ method: 'PUT', url: endpointUrl(id), version, body, isRetry: async () => true }, stepUp, options);
    },
    redeliver(redelivery, stepUp, options) {
      const { id, version, ...events } = redelivery;
      const url = `${endpointUrl(id)}/redeliveries`;
      const isRetry = (): Promise<boolean> => couldSendTwice(redelivery);
      return write({ method: 'POST', url, version, body: bodyOf(events), isRetry }, stepUp, options);
    },
    sendTest: (id, route) =>
      request(`${endpointUrl(id)}/tests`, { method: 'POST', headers: jsonHeaders, body: bodyOf({ route }) }),
  };
}
