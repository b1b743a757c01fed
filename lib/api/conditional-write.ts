import type { APIGatewayProxyResult } from 'aws-lambda';
import { type DigestedRequest, sha256Hex } from '../contract/api/request-digest.ts';
import { MAX_BACK_OFFICE_BODY_BYTES, pathOf } from '../contract/api/routes.ts';
import { headerKey, ifMatch } from '../contract/fields.ts';
import type { StoredReceipt, WriteRequest } from '../store/endpoints.ts';
import type { Session } from './auth/session.ts';
import { readBody } from './http/body.ts';
import { Refusal } from './http/refusal.ts';
import { type ApiRequest, header, readWebhookId, requireHeader } from './http/request.ts';
import { respondWithText } from './http/response.ts';

/** Everything that a step-up token is bound to. */
export interface ConditionalWrite extends DigestedRequest {
  body: Buffer;
}

/** Checks size, media type, path and headers, in that order. */
export function readConditionalWrite(request: ApiRequest, route: DigestedRequest['route']): ConditionalWrite {
  return {
    route,
    body: readBody(request, MAX_BACK_OFFICE_BODY_BYTES),
    webhookId: readWebhookId(request),
    idempotencyKey: requireHeader(request, 'Idempotency-Key', headerKey),
    correlationId: requireHeader(request, 'X-Correlation-Id', headerKey),
    ifMatch: requireIfMatch(request),
  };
}

function requireIfMatch(request: ApiRequest): string {
  if (header(request, 'If-Match') === undefined) {
    throw new Refusal('precondition_required', 'Send If-Match: the endpoint\'s current version, or "0" to create it.');
  }
  return requireHeader(request, 'If-Match', ifMatch);
}

export async function toWriteRequest(write: ConditionalWrite, session: Session): Promise<WriteRequest> {
  // A retry may have a new correlation id, so that is left out.
  const sameness = [session.person, pathOf(write.route, write.webhookId), await sha256Hex(write.body), write.ifMatch];
  return {
    scope_id: session.scopeId,
    webhook_id: write.webhookId,
    actor: session.person,
    idempotency_key: write.idempotencyKey,
    correlation_id: write.correlationId,
    fingerprint: await sha256Hex(sameness.join('\n')),
    // The cap is far beyond any real version, and small enough to stay exact as a JSON number.
    expected_version: Math.min(Number(write.ifMatch.slice(1, -1)), Number.MAX_SAFE_INTEGER),
  };
}

export function respondWithReceipt({ status, version, body, replayed }: StoredReceipt): APIGatewayProxyResult {
  return respondWithText(status, body, { ETag: `"${version}"`, ...(replayed && { 'Idempotent-Replayed': 'true' }) });
}
