import { randomUUID } from 'node:crypto';
import type { EndpointRequest, Integrations, Receipt } from '../contract/api/endpoints.ts';
import type { PublishResult, PublishResults } from '../contract/api/events.ts';
import type { Delivery, Page } from '../contract/api/history.ts';
import type { Problem } from '../contract/api/problems.ts';
import { pathOf } from '../contract/api/routes.ts';
import { API_VERSION } from '../contract/delivery.ts';
import { DEMO_SCOPE_ID, SESSION_COOKIE } from '../reference-page/server/demo-merchant.ts';

export interface Answer<Body> {
  status: number;
  headers: Headers;
  body: Body & Partial<Problem>;
}

/** A merchant's owner, and the ledger that publishes for it, as clients of a local stack's routes. */
export class LocalMerchant {
  readonly origin: string;
  readonly scopeId: string;
  readonly #fetch: typeof fetch;

  constructor(origin: string, scopeId = DEMO_SCOPE_ID, fetcher = fetch) {
    this.origin = origin;
    this.scopeId = scopeId;
    this.#fetch = fetcher;
  }

  async integrations(): Promise<Integrations> {
    return this.#read(pathOf('readIntegrations'));
  }

  async deliveries(webhookId: string): Promise<Delivery[]> {
    return (await this.#read<Page<Delivery>>(pathOf('listDeliveries', webhookId))).items;
  }

  /** Asks first without a step-up token, which is the `challenge`, and then with one if that was all it lacked. */
  async saveEndpoint(
    webhookId: string,
    fields: Partial<EndpointRequest>,
    version = 0,
  ): Promise<Answer<Receipt> & { challenge?: Answer<unknown> }> {
    const endpoint = {
      scope_id: this.scopeId,
      label: 'Production events',
      api_version: API_VERSION,
      withdrawal_url: null,
      account_url: null,
      enabled: true,
      reason_code: 'MERCHANT_CONFIG_UPDATE',
      ...fields,
    };
    const headers = {
      ...(await this.#session()),
      Origin: this.origin,
      'Idempotency-Key': randomUUID(),
      'X-Correlation-Id': randomUUID(),
      'If-Match': `"${version}"`,
    };
    const path = pathOf('putEndpoint', webhookId);
    const challenge = await this.send<Receipt>('PUT', path, endpoint, headers);
    if (challenge.body.code !== 'step_up_required') return challenge;
    const token = await this.token('step_up', { nonce: challenge.body.request_digest });
    return {
      ...(await this.send<Receipt>('PUT', path, endpoint, { ...headers, 'X-Step-Up-Token': token })),
      challenge,
    };
  }

  async publish(...events: { id: string; type: string; data: unknown }[]): Promise<PublishResult[]> {
    const batch = { events: events.map((event) => ({ scope_id: this.scopeId, ...event })) };
    return bodyOf(await this.send<PublishResults>('POST', pathOf('publishEvents'), batch)).results;
  }

  async token(kind: 'session' | 'step_up', claims?: Record<string, unknown>): Promise<string> {
    return bodyOf(await this.send<{ token: string }>('POST', '/_local/tokens', { kind, claims })).token;
  }

  async send<Body>(
    method: string,
    path: string,
    body?: unknown,
    headers?: Record<string, string>,
  ): Promise<Answer<Body>> {
    const response = await this.#fetch(this.origin + path, {
      method,
      headers: { 'Content-Type': 'application/json', ...headers },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(30_000),
    });
    return { status: response.status, headers: response.headers, body: await response.json() };
  }

  async #session(): Promise<{ Cookie: string }> {
    return { Cookie: `${SESSION_COOKIE}=${await this.token('session', { scope_id: this.scopeId })}` };
  }

  async #read<Body>(path: string): Promise<Body> {
    const query = new URLSearchParams({ scope_id: this.scopeId });
    return bodyOf(await this.send<Body>('GET', `${path}?${query}`, undefined, await this.#session()));
  }
}

/** Throws unless the answer is a success. */
export function bodyOf<Body>({ status, body }: Answer<Body>): Body {
  if (status < 300) return body;
  throw new Error(`${status} ${body.code}: ${body.errors?.[0]?.detail ?? body.detail}`);
}
