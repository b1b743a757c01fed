import { createRemoteJWKSet, errors } from 'jose';
import type { Finding, Link, SelfCheck } from '../contract/operator/doctor.ts';
import type { Identity } from '../contract/settings/identity.ts';
import { BrokenLink, checkDatabase, tryLink } from '../runtime/self-check.ts';
import type { Database } from '../store/database.ts';
import { FETCH_TIMEOUT_MS } from './auth/provider-keys.ts';

const PUBLIC_KEY_TYPES = ['RSA', 'EC', 'OKP'];

export function readApiSelfCheck(database: Database, { jwksUrl }: Identity): SelfCheck {
  return () => Promise.all([checkDatabase(database, 'read_api'), checkKeys('session keys', jwksUrl)]);
}

export function writeApiSelfCheck(database: Database, { jwksUrl, stepUp }: Identity): SelfCheck {
  return () =>
    Promise.all([
      checkDatabase(database, 'write_api'),
      checkKeys('session keys', jwksUrl),
      ...(stepUp.jwksUrl ? [checkKeys('step-up keys', stepUp.jwksUrl)] : []),
    ]);
}

/** For the publish and intake functions. */
export function publishingSelfCheck(database: Database): SelfCheck {
  return async () => [await checkDatabase(database, 'publish_api')];
}

/** Fetches as a request does, but past its cache. Only the host is shown, since the rest of a URL can hold a secret. */
function checkKeys(link: Link, jwksUrl: string): Promise<Finding> {
  return tryLink(link, async () => {
    const url = new URL(jwksUrl);
    if (url.hostname.endsWith('.invalid')) throw new BrokenLink('missing', `${url.host} is a placeholder`);
    const keyset = createRemoteJWKSet(url, { timeoutDuration: FETCH_TIMEOUT_MS });
    await keyset.reload().catch((error) => {
      const wasAnswered = error instanceof errors.JOSEError && !(error instanceof errors.JWKSTimeout);
      if (wasAnswered) throw new BrokenLink('mismatch', `${url.host}: ${error.message}`);
      throw new BrokenLink('unreachable', `${url.host}: ${error.cause?.code ?? error.code ?? error.name}`);
    });
    const hasKey = keyset.jwks()?.keys.some(({ kty }) => PUBLIC_KEY_TYPES.includes(String(kty)));
    if (!hasKey) throw new BrokenLink('mismatch', `${url.host} lists no public key`);
    return `fetched from ${url.host}`;
  });
}
