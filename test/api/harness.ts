import { createHash, randomUUID } from 'node:crypto';
import { afterAll, expect } from 'vitest';
import { createPublishApi } from '../../lib/api/publish-api.ts';
import { createReadApi } from '../../lib/api/read-api.ts';
import { createWriteApi } from '../../lib/api/write-api.ts';
import { API_ROUTES, matchRoute } from '../../lib/contract/api/routes.ts';
import { createLog } from '../../lib/runtime/log.ts';
import { createDriver, KID } from '../support/driver.ts';
import { assertDocumented } from '../support/openapi.ts';
import { now, startProvider } from './provider.ts';

export const ORIGIN = 'https://bo.paygate.co';

/** Every URL path and payload in these tests holds this word, and no answer or log line may. */
export const SECRET = 'hush';

const sha256 = (content) => createHash('sha256').update(content).digest('hex');

const multiple = (map) => {
  const entries = Object.entries(map).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries.map(([name, value]) => [name, [value].flat()])) : null;
};
const single = (map) => map && Object.fromEntries(Object.entries(map).map(([name, values]) => [name, values.at(-1)]));

function gatewayEvent({ method, path, headers = {}, query = {}, body = null }) {
  const isBase64Encoded = Buffer.isBuffer(body);
  return {
    httpMethod: method,
    path,
    headers: single(multiple(headers)),
    multiValueHeaders: multiple(headers),
    queryStringParameters: single(multiple(query)),
    multiValueQueryStringParameters: multiple(query),
    body: isBase64Encoded ? body.toString('base64') : body,
    isBase64Encoded,
    requestContext: { requestId: randomUUID() },
  };
}

/** The three handlers behind one `send`, which holds each answer and log line to the rules that all routes share. */
export function createGateway({ as, identity, remainingMs = 29_000 }) {
  const lines = [];
  const log = createLog('api', { write: (line) => lines.push(line) });
  const lambdas = {
    'read-api': createReadApi({ database: as('read_api'), log, identity }),
    'write-api': createWriteApi({ database: as('write_api'), log, identity, origins: [ORIGIN] }),
    publish: createPublishApi({ database: as('publish_api'), log }),
  };

  return async function send(request) {
    const event = gatewayEvent(request);
    const lambda = lambdas[request.lambda ?? API_ROUTES[matchRoute(request.path)?.name]?.lambda ?? 'read-api'];
    const result = await lambda(event, { getRemainingTimeInMillis: () => remainingMs });
    const answer = { status: result.statusCode, headers: new Headers(result.headers), text: result.body };
    if (!request.lambda) assertDocumented(request.method, request.path, answer);

    const logged = lines.filter((line) => line.includes(event.requestContext.requestId));
    expect(logged).toHaveLength(1);
    expect(JSON.stringify(result) + logged[0]).not.toMatch(new RegExp(`${SECRET}|eyJ|access-control-`, 'i'));
    if (request.path.includes('/v1/bo')) expect(answer.headers.get('cache-control')).toBe('no-store');
    return { ...answer, body: JSON.parse(answer.text), logged: JSON.parse(logged[0]) };
  };
}

/** One database and identity provider for a test file. Each test takes a `merchant()` with a scope of its own. */
export async function startApi() {
  const [driver, provider] = await Promise.all([createDriver(), startProvider()]);
  await driver.sender.call('record_proof', KID, 'c2lnbmVk');
  afterAll(async () => {
    provider.close();
    await driver.database.drop();
  });
  const identity = {
    issuer: provider.issuer,
    audience: 'back-office',
    jwksUrl: provider.jwksUrl,
    stepUp: { audience: 'step-up' },
  };
  const send = createGateway({ as: driver.database.as, identity });

  return {
    driver,
    provider,
    identity,
    send,
    merchant: (options) => merchant({ send, provider, ...options }),
    /** Changes with anything that a back-office write stores. */
    stored: () =>
      driver.sql(
        ['endpoints', 'revisions', 'receipts', 'notices', 'resends', 'events', 'open_bindings']
          .map((table) => `select count(*) from webhooks.${table}`)
          .join(' union all '),
      ),
  };
}

/** A merchant's owner. Each call is a valid request but for what its options change; `undefined` removes. */
function merchant({ send, provider, claims: ownClaims }) {
  const scopeId = randomUUID();
  const id = randomUUID();
  const claims = {
    aud: 'back-office',
    sub: 'owner',
    scope_id: scopeId,
    scope_type: 'merchant',
    roles: ['merchant_owner'],
    permissions: ['settings:read', 'webhooks:read', 'webhooks:manage'],
    contracts: ['settings', 'webhooks'],
    ...ownClaims,
  };
  const form = {
    scope_id: scopeId,
    label: 'Production events',
    api_version: '2026-08-01',
    deposit_url: `https://hooks.merchant.co/${SECRET}/deposits`,
    withdrawal_url: null,
    account_url: null,
    enabled: true,
    reason_code: 'MERCHANT_CONFIG_UPDATE',
  };
  const token = (changes, key) => provider.sign({ ...claims, ...changes }, key);
  const cookie = async (changes) => `__Host-bo_session=${await token(changes)}`;
  const pathTo = (options, suffix = '') => `/v1/bo/webhooks/${options.id ?? id}${suffix}`;

  async function read(path, options) {
    const headers = { Cookie: await cookie(options.session), ...options.headers };
    return send({ method: 'GET', path, headers, query: { scope_id: scopeId, ...options.query } });
  }

  async function write(method, path, action, fields, options) {
    const body = 'body' in options ? options.body : JSON.stringify({ ...fields, ...options.fields });
    const bound = {
      'Idempotency-Key': options.key ?? randomUUID(),
      'X-Correlation-Id': 'cfg_1',
      'If-Match': `"${options.version ?? 0}"`,
    };
    const sent = Object.keys(bound).map((name) => options.headers?.[name] ?? bound[name]);
    // Written out from the contract, so that it checks the service's own digest.
    const nonce = sha256([action, method, path.toLowerCase(), sha256(body ?? ''), ...sent].join('\n'));
    const stepUp = { aud: 'step-up', sub: options.session?.sub ?? 'owner', auth_time: now(), nonce, ...options.stepUp };
    const headers = {
      Cookie: await cookie(options.session),
      Origin: ORIGIN,
      'Content-Type': 'application/json',
      ...(action && { ...bound, 'X-Step-Up-Token': await (options.signStepUp ?? provider.sign)(stepUp) }),
      ...options.headers,
    };
    const request = { method, path, headers, body };
    return { ...(await send({ ...request, ...options.tamper?.(request) })), nonce, request };
  }

  return {
    scopeId,
    id,
    form,
    token,
    cookie,
    integrations: (options = {}) => read('/v1/bo/integrations', options),
    deliveries: (options = {}) => read(pathTo(options, '/deliveries'), options),
    revisions: (options = {}) => read(pathTo(options, '/revisions'), options),
    missed: (options = {}) => read(pathTo(options, '/missed'), options),
    resends: (options = {}) => read(pathTo(options, '/resends'), options),
    put: (options = {}) => write('PUT', pathTo(options), 'webhook.endpoint.upsert', form, options),
    redeliver(options = {}) {
      const path = pathTo(options, '/redeliveries');
      return write('POST', path, 'webhook.delivery.redeliver', { scope_id: scopeId }, { version: 1, ...options });
    },
    sendTest: (options = {}) =>
      write('POST', pathTo(options, '/tests'), undefined, { scope_id: scopeId, route: 'deposit' }, options),
  };
}

/** Such as `403 forbidden`, or `201`. */
export const outcome = ({ status, body }) => [status, body.code].filter(Boolean).join(' ');

export const brokenRules = ({ body }) => body.errors?.map(({ pointer, rule }) => `${pointer} ${rule}`);
