import type { EventType } from '../../contract/delivery.ts';
import { isDeeperThan, writeExactly } from './json.ts';

/**
 * An event for one merchant.
 *
 * @example
 * const event: LedgerEvent = { scope_id, id: 'dep_81:settled', type: 'deposit.settled', data: { amount: 1250n } };
 */
export interface LedgerEvent<Type extends EventType = EventType> {
  scope_id: string;
  /** Derive it from the payment, so that publishing twice is harmless. Up to 128 of `A-Z a-z 0-9 _ . : -`. */
  id: string;
  /** One of the standard three, or of your `eventTypes`. A publisher's type parameter can hold it to your own list. */
  type: Type;
  /** An object, which may hold bigints and `rawJson()`, or `rawJson()` of a whole object. */
  data: object;
}

/**
 * An event that will never be sent, and why.
 *
 * @example
 * const onRejected = ({ id, code, detail }: Rejection) => log.error({ id, code }, detail);
 */
export interface Rejection {
  id: string;
  scope_id: string;
  status: 'rejected';
  code: 'event_id_conflict' | 'event_too_large' | 'unsupported_event_type' | 'invalid_event';
  /** The field or the size at fault. */
  detail: string;
}

/**
 * What became of an event. A `duplicate` was stored before, which is success.
 *
 * @example
 * const stored = results.filter((result: PublishResult) => result.status !== 'rejected');
 */
export type PublishResult = { id: string; scope_id: string; status: 'accepted' | 'duplicate' } | Rejection;

export interface RejectionHandling {
  /** Required, because a rejection neither throws nor may be overlooked. If it throws, so does the call. */
  onRejected(rejection: Rejection, event: LedgerEvent): unknown;
}

export interface EncodedEvent {
  source: LedgerEvent;
  names: { scope_id: string; id: string; type: string };
  data: string;
  /** Why `data` is a stand-in for what was given. */
  fault?: string;
}

/** Far more than can be signed, yet small enough to fit in a request. */
const MOST_DATA_BYTES = 1_000_000;
/** No deployment accepts a body of more bytes than this. */
export const MOST_BODY_BYTES = 262_144;
/** PostgreSQL's JSON parser recurses. It raises when it runs out of stack, which would abort the payment. */
const DEEPEST_DATA = 4_096;
/** The first string in data that we send in place of the ledger's. By it, `webhooks.reject_for` gives no false cause. */
const STAND_IN = 'stand-in from the publisher';
const TOO_DEEP = 'data is circular or nested too deeply';

/**
 * Never throws, and never yields what would abort a transaction or fail a batch. An event that cannot be sent as it is
 * goes in a form that the service rejects, so that it also raises the operator's alarm.
 */
export function encode(source: LedgerEvent): EncodedEvent {
  const names = { scope_id: nameOf(source.scope_id), id: nameOf(source.id), type: nameOf(source.type) };
  const unwritable = (fault: string): EncodedEvent => ({
    source,
    names,
    data: JSON.stringify([STAND_IN, fault.slice(0, 1_000)]),
    fault,
  });
  try {
    const data = writeExactly(source.data, 'data');
    const bytes = byteLength(data);
    if (bytes > MOST_DATA_BYTES) {
      const fault = `data is ${bytes.toLocaleString('en-US')} bytes, and no body may be over 262,144`;
      return { source, names, data: JSON.stringify({ [STAND_IN]: data.slice(0, MOST_BODY_BYTES) }), fault };
    }
    if (!data.trimStart().startsWith('{')) return { source, names, data: '[]' };
    return isDeeperThan(DEEPEST_DATA, data) ? unwritable(TOO_DEEP) : { source, names, data };
  } catch (error) {
    return unwritable(error instanceof RangeError ? TOO_DEEP : String((error as Error)?.message));
  }
}

export function byteLength(text: string): number {
  return new TextEncoder().encode(text).length;
}

/** Leaves a valid name alone and an invalid one invalid. PostgreSQL raises on a NUL. */
function nameOf(given: unknown): string {
  return typeof given === 'string' ? given.slice(0, 256).replace(/[^ -~]/g, '?') : '';
}

export function requireRejectionHandling(options: RejectionHandling): void {
  if (typeof options?.onRejected !== 'function') {
    throw new TypeError('onRejected is required: it is how you learn that an event will never be sent');
  }
}

/** What the service said of one event. */
export interface Verdict {
  /** `accepted`, `duplicate` or a rejection's code. */
  outcome: string;
  /** A service from before rejections had details gives none. */
  detail?: string | null;
}

export async function settle(
  event: EncodedEvent,
  { outcome, detail }: Verdict,
  options: RejectionHandling,
): Promise<PublishResult> {
  const { id, scope_id } = event.source;
  if (outcome === 'accepted' || outcome === 'duplicate') return { id, scope_id, status: outcome };

  const code = outcome as Rejection['code'];
  const rejection: Rejection = { id, scope_id, status: 'rejected', code, detail: event.fault ?? detail ?? code };
  await options.onRejected(rejection, event.source);
  return rejection;
}
