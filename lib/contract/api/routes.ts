export type ApiLambda = 'read-api' | 'write-api' | 'publish';

export interface ApiRoute {
  method: 'GET' | 'PUT' | 'POST';
  /** An API Gateway resource path. */
  path: string;
  lambda: ApiLambda;
  /** API Gateway enforces `iam`; the handler checks `session`. */
  access: 'session' | 'iam' | 'public';
}

export const API_ROUTES = {
  readIntegrations: { method: 'GET', path: '/v1/bo/integrations', lambda: 'read-api', access: 'session' },
  readWebhookStatus: { method: 'GET', path: '/v1/bo/webhook-status', lambda: 'read-api', access: 'session' },
  putEndpoint: { method: 'PUT', path: '/v1/bo/webhooks/{id}', lambda: 'write-api', access: 'session' },
  listDeliveries: { method: 'GET', path: '/v1/bo/webhooks/{id}/deliveries', lambda: 'read-api', access: 'session' },
  listRevisions: { method: 'GET', path: '/v1/bo/webhooks/{id}/revisions', lambda: 'read-api', access: 'session' },
  readMissed: { method: 'GET', path: '/v1/bo/webhooks/{id}/missed', lambda: 'read-api', access: 'session' },
  listResends: { method: 'GET', path: '/v1/bo/webhooks/{id}/resends', lambda: 'read-api', access: 'session' },
  redeliver: { method: 'POST', path: '/v1/bo/webhooks/{id}/redeliveries', lambda: 'write-api', access: 'session' },
  sendTest: { method: 'POST', path: '/v1/bo/webhooks/{id}/tests', lambda: 'write-api', access: 'session' },
  publishEvents: { method: 'POST', path: '/v1/events', lambda: 'publish', access: 'iam' },
  readKeyset: { method: 'GET', path: '/v1/webhook-keys', lambda: 'read-api', access: 'public' },
} as const satisfies Record<string, ApiRoute>;
export type RouteName = keyof typeof API_ROUTES;

export const MAX_BACK_OFFICE_BODY_BYTES = 16 * 1024;
export const MAX_BATCH_BYTES = 1024 * 1024;
export const MAX_BATCH_EVENTS = 500;

/** The canonical path: lower case, with no stage or base path. */
export function pathOf(route: RouteName, webhookId = ''): string {
  return API_ROUTES[route].path.replace('{id}', () => webhookId.toLowerCase());
}

const PATTERNS = Object.entries(API_ROUTES).map(([name, { path }]) => ({
  name: name as RouteName,
  pattern: new RegExp(`^${path.replace('{id}', '([^/]+)')}/?$`),
}));

/** A stage or base path may come first. No two routes share a path. */
export function matchRoute(path: string): { name: RouteName; id: string | undefined } | undefined {
  const ownPart = /\/v1\/(bo|events|webhook-keys)(\/.*)?$/s.exec(path)?.[0] ?? '';
  for (const { name, pattern } of PATTERNS) {
    const match = pattern.exec(ownPart);
    if (match) return { name, id: match[1] };
  }
  return undefined;
}
