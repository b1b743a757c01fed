import type { JWTPayload, JWTVerifyGetKey } from 'jose';
import type { ZodType } from 'zod';
import { plainText, uuid } from '../../contract/fields.ts';
import type { Identity } from '../../contract/settings/identity.ts';
import { Refusal } from '../http/refusal.ts';
import { type ApiRequest, headerValues } from '../http/request.ts';
import { type Claim, claimAt, describe } from './claims.ts';
import { verifyToken } from './token.ts';

export interface Session {
  person: string;
  scopeId: string;
  scopeType: Claim;
  preview: Claim;
  roles: Claim;
  permissions: Claim;
  contracts: Claim;
}

export type Authenticate = (request: ApiRequest) => Promise<Session>;

// OpenID Connect allows a subject 255 characters.
const person = plainText(255);

export function sessionVerifier(identity: Identity, keys: JWTVerifyGetKey): Authenticate {
  const trust = { keys, issuer: identity.issuer, audience: identity.audience };
  return async (request) => {
    const verdict = await verifyToken(sessionCookie(request, identity.cookieName), trust);
    if ('fault' in verdict) throw unauthenticated(`The session token ${verdict.fault}.`);
    return readSession(verdict.claims, identity.claims);
  };
}

function sessionCookie(request: ApiRequest, name: string): string {
  const [cookie, ...others] = new Set(
    headerValues(request, 'Cookie')
      .flatMap((line) => line.split(';'))
      .map((pair) => pair.replace(/^[ \t]+/, '').trimEnd())
      .filter((pair) => pair.startsWith(`${name}=`)),
  );
  if (cookie === undefined) throw unauthenticated(`The ${name} cookie is missing.`);
  if (others.length > 0) throw unauthenticated(`There is more than one ${name} cookie.`);
  return cookie.slice(name.length + 1);
}

function readSession(claims: JWTPayload, names: Identity['claims']): Session {
  return {
    person: required(claimAt(claims, names.sub), person, 'an id of 1 to 255 characters'),
    scopeId: required(claimAt(claims, names.scope_id), uuid, 'a UUID'),
    scopeType: claimAt(claims, names.scope_type),
    preview: claimAt(claims, names.preview),
    roles: claimAt(claims, names.roles),
    permissions: claimAt(claims, names.permissions),
    contracts: claimAt(claims, names.contracts),
  };
}

function required(claim: Claim, schema: ZodType<string>, wanted: string): string {
  const parsed = schema.safeParse(claim.value);
  if (parsed.success) return parsed.data;
  throw unauthenticated(`The session token cannot be used: ${describe(claim, `is not ${wanted}`)}.`);
}

function unauthenticated(detail: string): Refusal {
  return new Refusal('unauthenticated', detail);
}
