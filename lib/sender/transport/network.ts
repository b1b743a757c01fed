import { Resolver } from 'node:dns/promises';
import { connect, type Socket } from 'node:net';
import { createSecureContext, type SecureContext } from 'node:tls';

// Lambda allows 1,024 DNS packets a second, which a look-up for each request would pass.
export const KEEP_ANSWERS_MS = 5_000;

/** The sender's way out. The address policy and TLS sit above it, so no implementation can weaken them. */
export interface Network {
  /** Rejects as `node:dns` does: `ENODATA` and `ENOTFOUND` are empty answers, and any other code is a failure. */
  resolve(host: string, family: 4 | 6): Promise<string[]>;
  /** How long a name's checked answers are used before it is looked up again. */
  keepAnswersMs: number;
  /** Starts a TCP connection to port 443 of a checked address. */
  dial(address: string): Socket;
  /** The trusted roots, loaded once: building a context costs more than a handshake. */
  trust: SecureContext;
}

export function internet(): Network {
  const resolver = new Resolver({ timeout: 2_000, tries: 3 });
  return {
    resolve: (host, family) => (family === 4 ? resolver.resolve4(host) : resolver.resolve6(host)),
    keepAnswersMs: KEEP_ANSWERS_MS,
    dial: (address) => connect({ host: address, port: 443 }),
    trust: createSecureContext({ minVersion: 'TLSv1.2' }),
  };
}
