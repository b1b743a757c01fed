import { DELIVERY_HEADERS, type EventType } from '../contract/delivery.ts';
import { protectedUrl } from './protected-url.ts';
import { VerificationError } from './verifying/error.ts';
import { parseExactly } from './verifying/exact-json.ts';
import { cachedKeys } from './verifying/keyset.ts';

export { type VerificationCode, VerificationError } from './verifying/error.ts';
export { LongNumber } from './verifying/long-number.ts';
export { createTestSigner, type TestEvent, type TestSigner } from './verifying/test-signer.ts';

interface Envelope<Type, Data> {
  /** The same on every attempt and redelivery, and unique in your account. Use it to recognise a copy. */
  id: string;
  type: Type;
  api_version: string;
  scope_id: string;
  /** When the event was published, in RFC 3339. */
  created_at: string;
  /** A number that JavaScript would round, such as a 19-digit integer, is a `LongNumber` with its exact digits. */
  data: Data;
}

/**
 * A verified event. `webhook.test` comes from "Send a test" in the back-office and stands for no payment. The platform
 * may add types at any time, so accept one that you do not know.
 *
 * @example
 * if (event.type === 'deposit.settled') await credit(event.id, event.data);
 */
export type WebhookEvent =
  Envelope<EventType, Record<string, unknown>> | Envelope<'webhook.test', { webhook_id: string; route: string }>;

/**
 * Whose events to accept, and where the public keys are.
 *
 * @example
 * const options: VerifierOptions = { keysUrl: 'https://api.paygate.example/v1/webhook-keys', scopeId };
 */
export interface VerifierOptions {
  /** The platform's `/v1/webhook-keys`, or in a unit test the `keysUrl` of `createTestSigner()`. */
  keysUrl: string | URL;
  /** Your account's UUID. The same keys sign for every merchant, so a signature alone does not make an event yours. */
  scopeId: string;
}

type RawBody = Uint8Array | ArrayBuffer | string;
type RequestHeaders = { get(name: string): string | null } | Record<string, string | string[] | undefined>;

/**
 * Turns a request's raw body and headers into an event, or throws a {@link VerificationError}.
 *
 * @example
 * const event = await verify(await request.arrayBuffer(), request.headers);
 */
export type Verifier = (body: RawBody, headers: RequestHeaders) => Promise<WebhookEvent>;

/**
 * Makes a verifier. Make it once and keep it, as it caches the public keys.
 *
 * @example
 * const verify = createVerifier({ keysUrl: 'https://api.paygate.example/v1/webhook-keys', scopeId });
 * const event = await verify(rawBody, request.headers);
 */
export function createVerifier({ keysUrl, scopeId }: VerifierOptions): Verifier {
  if (!/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(scopeId)) {
    throw new TypeError(
      'scopeId must be the UUID of your account: without it, any merchant could replay its events to you',
    );
  }
  // A data: URL holds the keys itself, so nobody can change them on the way.
  const findKey = cachedKeys(/^data:/.test(String(keysUrl)) ? new URL(keysUrl) : protectedUrl('keysUrl', keysUrl));

  return async (body, headers) => {
    const bytes = bytesOf(body);
    const signature = signatureOf(requiredHeader(headers, DELIVERY_HEADERS.signature));
    const key = await findKey(requiredHeader(headers, DELIVERY_HEADERS.keyId));
    if (!(await crypto.subtle.verify('Ed25519', key, signature, bytes))) {
      throw new VerificationError(
        'invalid_signature',
        'The signature does not match the body. Pass the bytes as they arrived, not JSON that was parsed and written again',
      );
    }
    const event = eventOf(bytes);
    if (event.scope_id !== scopeId.toLowerCase()) {
      throw new VerificationError('wrong_scope', `The event belongs to account ${event.scope_id}, not to ${scopeId}`);
    }
    return event;
  };
}

/** Copies the body, so that the caller cannot change it between the signature check and the parsing. */
function bytesOf(body: RawBody): Uint8Array<ArrayBuffer> {
  if (typeof body === 'string') return new TextEncoder().encode(body);
  if (ArrayBuffer.isView(body)) return new Uint8Array(body);
  if (body instanceof ArrayBuffer) return new Uint8Array(body.slice(0));
  throw new VerificationError(
    'parsed_body',
    'Expected the raw body as bytes or text, but it was already parsed or not read. ' +
      'Use express.raw() ahead of express.json(), or await request.arrayBuffer()',
  );
}

function requiredHeader(headers: RequestHeaders, name: string): string {
  const value =
    typeof headers.get === 'function'
      ? headers.get(name)
      : Object.entries(headers).find(([given]) => given.toLowerCase() === name.toLowerCase())?.[1];
  if (!value) throw new VerificationError('missing_header', `The request has no ${name} header`);
  return String(value);
}

function signatureOf(base64: string): Uint8Array<ArrayBuffer> {
  if (!/^[A-Za-z\d+/]{86}==$/.test(base64)) {
    throw new VerificationError('invalid_signature', 'The signature is not 64 bytes in base64');
  }
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}

function eventOf(bytes: Uint8Array): WebhookEvent {
  try {
    return parseExactly(new TextDecoder().decode(bytes)) as WebhookEvent;
  } catch (cause) {
    throw new VerificationError('not_an_event', 'The body is signed but is not JSON, like the test vector', { cause });
  }
}
