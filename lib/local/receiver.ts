import { createPublicKey, type KeyObject, verify } from 'node:crypto';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import { buffer } from 'node:stream/consumers';
import type { Keyset } from '../contract/api/keyset.ts';
import { pathOf } from '../contract/api/routes.ts';
import { DELIVERY_HEADERS } from '../contract/delivery.ts';
import { type Listening, listenOnLoopback } from './network/loopback.ts';

export interface Arrival {
  host: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  eventId: string;
  attempt: number;
  kid: string;
  /** Against the stack's public keyset. */
  isVerified: boolean;
}

/** Answers with the status that it returns; with none, 204 if the signature verifies and otherwise 400. */
export type OnArrival = (arrival: Arrival) => unknown;

/** A merchant's server, in plain HTTP behind the local TLS server, that takes any scope's events. */
export function startReceiver(stackOrigin: string, onArrival: OnArrival): Promise<Listening> {
  const keys = new Map<string, KeyObject>();

  async function keyOf(kid: string): Promise<KeyObject | undefined> {
    if (!keys.has(kid)) {
      const keyset: Partial<Keyset> = await (await fetch(stackOrigin + pathOf('readKeyset'))).json();
      for (const key of keyset.keys ?? []) keys.set(key.kid, createPublicKey({ key, format: 'jwk' }));
    }
    return keys.get(kid);
  }

  const server = createServer(async (request, response) => {
    const header = (name: string): string => String(request.headers[name.toLowerCase()]);
    try {
      const body = await buffer(request);
      const kid = header(DELIVERY_HEADERS.keyId);
      const key = await keyOf(kid);
      const signature = Buffer.from(header(DELIVERY_HEADERS.signature), 'base64');
      const isVerified = key !== undefined && verify(null, body, key, signature);
      const status = await onArrival({
        host: header('Host'),
        path: request.url ?? '/',
        headers: request.headers,
        body,
        eventId: header(DELIVERY_HEADERS.id),
        attempt: Number(header(DELIVERY_HEADERS.attempt)),
        kid,
        isVerified,
      });
      response.statusCode = typeof status === 'number' ? status : isVerified ? 204 : 400;
    } catch {
      response.statusCode = 500;
    }
    response.end();
  });
  return listenOnLoopback(server);
}

/** One line, with neither the path nor the payload. */
export function describeArrival({ host, body, eventId, attempt, isVerified }: Arrival): string {
  const what = isVerified ? `${JSON.parse(body.toString()).type} ${eventId}` : eventId;
  return `${host} received ${what}, attempt ${attempt}, signature ${isVerified ? 'verified' : 'NOT VERIFIED'}`;
}
