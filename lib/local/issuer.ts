import { calculateJwkThumbprint, exportJWK, generateKeyPair, type JWK, SignJWT } from 'jose';
import { type Identity, identitySchema } from '../contract/settings/identity.ts';
import { DEMO_OWNER } from '../reference-page/server/demo-merchant.ts';

export const JWKS_PATH = '/_local/jwks';

const ALGORITHM = 'ES256';
const LIFETIME_SECONDS = { session: 12 * 3_600, step_up: 600 };

export type TokenKind = keyof typeof LIFETIME_SECONDS;

export interface Issuer {
  /** What the handlers trust. */
  identity: Identity;
  /** An OpenID provider that signs with this key, as `identity.issuer`, is trusted too. */
  privateJwk: JWK;
  jwks: { keys: JWK[] };
  /** The claims overlay those of a valid token for the demo merchant's owner, and null removes one. */
  token(kind: TokenKind, claims?: Record<string, unknown>): Promise<string>;
}

export async function createIssuer(origin: string): Promise<Issuer> {
  const { privateKey, publicKey } = await generateKeyPair(ALGORITHM, { extractable: true });
  const publicJwk = await exportJWK(publicKey);
  const header = { kid: await calculateJwkThumbprint(publicJwk), alg: ALGORITHM };
  const identity = identitySchema.parse({
    issuer: `${origin}/_local/oidc`,
    audience: 'back-office',
    jwksUrl: origin + JWKS_PATH,
    stepUp: { audience: 'back-office-step-up' },
  });

  return {
    identity,
    privateJwk: { ...(await exportJWK(privateKey)), ...header, use: 'sig' },
    jwks: { keys: [{ ...publicJwk, ...header, use: 'sig' }] },
    token(kind, claims) {
      const now = Math.floor(Date.now() / 1_000);
      const valid = {
        ...(kind === 'session'
          ? { ...DEMO_OWNER, aud: identity.audience }
          : { sub: DEMO_OWNER.sub, aud: identity.stepUp.audience }),
        iss: identity.issuer,
        iat: now,
        auth_time: now,
        exp: now + LIFETIME_SECONDS[kind],
      };
      const payload = Object.entries({ ...valid, ...claims }).filter(([, value]) => value !== null);
      return new SignJWT(Object.fromEntries(payload)).setProtectedHeader(header).sign(privateKey);
    },
  };
}
