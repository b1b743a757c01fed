import type { JWTPayload, JWTVerifyGetKey } from 'jose';
import type { Identity } from '../../contract/settings/identity.ts';
import { Refusal } from '../http/refusal.ts';
import { type ApiRequest, header } from '../http/request.ts';
import { claimAt, describe } from './claims.ts';
import type { Session } from './session.ts';
import { secondsSinceAuthentication, verifyToken } from './token.ts';

const MAX_AGE_SECONDS = 300;

export type RequireStepUp = (request: ApiRequest, session: Session, digest: string) => Promise<void>;

/** Asks for an ID token that shows the session's person authenticating just now, for exactly this request. */
export function stepUpVerifier(identity: Identity, keys: JWTVerifyGetKey): RequireStepUp {
  const { issuer = identity.issuer, audience, subjectClaim, acr } = identity.stepUp;

  function mismatch(claims: JWTPayload, session: Session, digest: string): string | undefined {
    if ([claims.aud].flat().includes(identity.audience)) return "has the session's audience";
    const subject = claimAt(claims, subjectClaim);
    if (subject.value !== session.person) {
      return `is not for the session's person: ${describe(subject, 'does not match')}`;
    }
    if (!(secondsSinceAuthentication(claims) <= MAX_AGE_SECONDS)) {
      return `has no auth_time within the last ${MAX_AGE_SECONDS} seconds`;
    }
    if (acr !== undefined && claims.acr !== acr) return 'has a missing or wrong acr claim';
    if (claims.nonce !== digest) return "does not have this request's digest as its nonce";
    return undefined;
  }

  return async (request, session, digest) => {
    const token = header(request, 'X-Step-Up-Token');
    const verdict = token ? await verifyToken(token, { keys, issuer, audience }) : { fault: 'is missing' };
    const fault = 'fault' in verdict ? verdict.fault : mismatch(verdict.claims, session, digest);
    if (fault) {
      throw new Refusal('step_up_required', `The X-Step-Up-Token ${fault}.`, { members: { request_digest: digest } });
    }
  };
}
