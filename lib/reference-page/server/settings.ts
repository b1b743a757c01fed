import type { IncomingMessage, ServerResponse } from 'node:http';
import type { JWK } from 'jose';

/** What the API was told to trust. Each audience is also the id of the provider's client that gets such tokens. */
export interface BackOfficeSettings {
  origin: string;
  /** On `origin`, with a path of its own. */
  issuer: string;
  privateKey: JWK;
  audiences: { session: string; stepUp: string };
  clientSecret: string;
}

/** What the back-office tells its page about the session. */
export interface Session {
  person: string;
  scopeId: string;
  preview: boolean;
  mayWrite: boolean;
}

export const CALLBACK_PATH = '/back-office/callback';

export type Handler = (request: IncomingMessage, response: ServerResponse, url: URL) => Promise<void> | void;
