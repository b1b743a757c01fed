import type { APIGatewayProxyResult } from 'aws-lambda';
import type { z } from 'zod';
import { integrationsQuerySchema } from '../contract/api/endpoints.ts';
import { deliveriesQuerySchema, missedQuerySchema, pageQuerySchema } from '../contract/api/history.ts';
import type { Keyset } from '../contract/api/keyset.ts';
import { KEYSET_CACHE_SECONDS, TEST_VECTOR_BODY } from '../contract/delivery.ts';
import { type IdentitySettings, identitySchema } from '../contract/settings/identity.ts';
import type { Log } from '../runtime/log.ts';
import type { Database } from '../store/database.ts';
import { readIntegrations, readWebhookStatus } from '../store/endpoints.ts';
import { listDeliveries, listResends, listRevisions, readMissed } from '../store/history.ts';
import { type PublishedKey, readPublishedKeys } from '../store/signing-keys.ts';
import { requireOwnScope, requireReader } from './auth/access.ts';
import { providerKeys } from './auth/provider-keys.ts';
import { sessionVerifier } from './auth/session.ts';
import { unknownEndpoint } from './declined.ts';
import { type ApiRequest, readQuery, readWebhookId } from './http/request.ts';
import { respond } from './http/response.ts';
import { type Api, serve } from './http/serve.ts';

export interface ReadApiDependencies {
  database: Database;
  log: Log;
  identity: IdentitySettings;
}

export function createReadApi({ database, log, ...settings }: ReadApiDependencies): Api {
  const identity = identitySchema.parse(settings.identity);
  const authenticate = sessionVerifier(identity, providerKeys(identity.jwksUrl));

  async function authorisedQuery<Query extends z.ZodObject & z.ZodType<{ scope_id: string }>>(
    request: ApiRequest,
    schema: Query,
  ): Promise<z.output<Query>> {
    const session = await authenticate(request);
    requireReader(session);
    const query = readQuery(request, schema);
    requireOwnScope(session, query.scope_id);
    return query;
  }

  return serve(log, {
    async readIntegrations(request) {
      const query = await authorisedQuery(request, integrationsQuerySchema);
      return respond(200, await readIntegrations(database, query.scope_id));
    },
    async readWebhookStatus(request) {
      const query = await authorisedQuery(request, integrationsQuerySchema);
      return respond(200, await readWebhookStatus(database, query.scope_id));
    },
    async listDeliveries(request) {
      const query = await authorisedQuery(request, deliveriesQuerySchema);
      return respondForEndpoint(await listDeliveries(database, readWebhookId(request), query));
    },
    async listRevisions(request) {
      const query = await authorisedQuery(request, pageQuerySchema);
      return respondForEndpoint(await listRevisions(database, readWebhookId(request), query));
    },
    async readMissed(request) {
      const query = await authorisedQuery(request, missedQuerySchema);
      return respondForEndpoint(await readMissed(database, readWebhookId(request), query));
    },
    async listResends(request) {
      const query = await authorisedQuery(request, pageQuerySchema);
      return respondForEndpoint(await listResends(database, readWebhookId(request), query));
    },
    async readKeyset() {
      const keyset = keysetOf(await readPublishedKeys(database));
      // With no test vector yet, a sender is about to prove a key, so this answer must not be cached.
      return respond(
        200,
        keyset,
        keyset.test_vector ? { 'Cache-Control': `public, max-age=${KEYSET_CACHE_SECONDS}` } : {},
      );
    },
  });
}

function respondForEndpoint(answer: object | null): APIGatewayProxyResult {
  if (!answer) throw unknownEndpoint();
  return respond(200, answer);
}

function keysetOf(keys: PublishedKey[]): Keyset {
  const vectors = keys.flatMap(({ kid, test_signature: signature }) =>
    signature ? { kid, body: TEST_VECTOR_BODY, signature } : [],
  );
  return {
    keys: keys.map(({ kid, public_key }) => ({ kty: 'OKP', crv: 'Ed25519', x: public_key, kid, use: 'sig' })),
    test_vector: vectors[0] ?? null,
  };
}
