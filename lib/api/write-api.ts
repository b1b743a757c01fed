import type { z } from 'zod';
import { endpointRequestSchema } from '../contract/api/endpoints.ts';
import { resendRequestSchema, testRequestSchema } from '../contract/api/history.ts';
import { type DigestedRequest, requestDigest } from '../contract/api/request-digest.ts';
import { MAX_BACK_OFFICE_BODY_BYTES } from '../contract/api/routes.ts';
import { type IdentitySettings, identitySchema, originsSchema } from '../contract/settings/identity.ts';
import type { Log } from '../runtime/log.ts';
import type { Database } from '../store/database.ts';
import { type Declined, putEndpoint, type StoredReceipt, type WriteRequest } from '../store/endpoints.ts';
import { requestResend, sendTest } from '../store/history.ts';
import { requireOwnScope, requireSameOrigin, requireWriter } from './auth/access.ts';
import { providerKeys } from './auth/provider-keys.ts';
import { sessionVerifier } from './auth/session.ts';
import { stepUpVerifier } from './auth/step-up.ts';
import { readConditionalWrite, respondWithReceipt, toWriteRequest } from './conditional-write.ts';
import { explain } from './declined.ts';
import { parseForm, readBody } from './http/body.ts';
import { readWebhookId } from './http/request.ts';
import { respond } from './http/response.ts';
import { type Api, type RouteHandler, serve } from './http/serve.ts';
import { validate } from './http/validation.ts';

export interface WriteApiDependencies {
  database: Database;
  log: Log;
  identity: IdentitySettings;
  /** The back-office's origins, such as `https://backoffice.merchant.co`. */
  origins: string[];
}

/** One transaction, which checks the idempotency key, then If-Match, then the limits, and commits. */
type Commit<Fields> = (database: Database, write: WriteRequest, fields: Fields) => Promise<StoredReceipt | Declined>;

export function createWriteApi({ database, log, ...settings }: WriteApiDependencies): Api {
  const identity = identitySchema.parse(settings.identity);
  const origins = originsSchema.parse(settings.origins);
  const keys = providerKeys(identity.jwksUrl);
  const authenticate = sessionVerifier(identity, keys);
  const requireStepUp = stepUpVerifier(
    identity,
    identity.stepUp.jwksUrl ? providerKeys(identity.stepUp.jwksUrl) : keys,
  );

  /** PUT, and a resend too. The order of the checks is part of the contract. */
  function steppedUp<Fields extends { scope_id: string }>(
    route: DigestedRequest['route'],
    schema: z.ZodType<Fields>,
    commit: Commit<Fields>,
  ): RouteHandler {
    return async (request) => {
      const session = await authenticate(request); // 1
      requireSameOrigin(request, origins); // 2
      requireWriter(session);
      const write = readConditionalWrite(request, route); // 3
      const form = parseForm(write.body);
      const fields = validate(schema, form); // 4
      requireOwnScope(session, fields.scope_id); // 5
      await requireStepUp(request, session, await requestDigest(write)); // 6
      const answer = await commit(database, await toWriteRequest(write, session), fields); // 7 to 10
      if ('refusal' in answer) throw explain(answer, fields);
      return respondWithReceipt(answer);
    };
  }

  return serve(log, {
    putEndpoint: steppedUp('putEndpoint', endpointRequestSchema, putEndpoint),
    redeliver: steppedUp('redeliver', resendRequestSchema, requestResend),

    async sendTest(request) {
      const session = await authenticate(request);
      requireSameOrigin(request, origins);
      requireWriter(session);
      const body = readBody(request, MAX_BACK_OFFICE_BODY_BYTES);
      const webhookId = readWebhookId(request);
      const fields = validate(testRequestSchema, parseForm(body));
      requireOwnScope(session, fields.scope_id);
      const answer = await sendTest(database, webhookId, fields);
      if ('refusal' in answer) throw explain(answer, fields);
      return respond(202, answer);
    },
  });
}
