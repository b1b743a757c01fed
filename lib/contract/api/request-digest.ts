import { API_ROUTES, pathOf } from './routes.ts';

/** The writes that need step-up, by route, each with the action that its digest names. */
export const STEP_UP_ACTIONS = {
  putEndpoint: 'webhook.endpoint.upsert',
  redeliver: 'webhook.delivery.redeliver',
} as const;

export interface DigestedRequest {
  route: keyof typeof STEP_UP_ACTIONS;
  webhookId: string;
  /** Exactly what is sent. A string stands for its UTF-8 bytes. */
  body: string | Uint8Array;
  idempotencyKey: string;
  correlationId: string;
  /** With its quotes. */
  ifMatch: string;
}

export async function sha256Hex(content: string | Uint8Array): Promise<string> {
  const bytes = typeof content === 'string' ? new TextEncoder().encode(content) : new Uint8Array(content);
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/**
 * The `nonce` that a step-up token must carry for this request.
 *
 * @example
 * await requestDigest({ route: 'putEndpoint', webhookId, body, idempotencyKey, correlationId, ifMatch: '"0"' });
 */
export async function requestDigest(request: DigestedRequest): Promise<string> {
  const lines = [
    STEP_UP_ACTIONS[request.route],
    API_ROUTES[request.route].method,
    pathOf(request.route, request.webhookId),
    await sha256Hex(request.body),
    request.idempotencyKey,
    request.correlationId,
    request.ifMatch,
  ];
  return sha256Hex(lines.join('\n'));
}
