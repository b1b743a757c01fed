import { ATTEMPT_DEADLINE_MS, type Failure } from '../contract/delivery.ts';
import type { AttemptResult, Binding, RouteDetails } from '../store/tick.ts';
import type { Start } from './load/window.ts';
import type { Signatures } from './signing/signatures.ts';
import type { Connector } from './transport/connector.ts';
import { AttemptFailure } from './transport/failure.ts';
import { requestText, type Target } from './transport/request.ts';

const SUCCESS = new Set([200, 201, 202, 204]);

/** The fault of ours for which a binding is put back. */
export type Deferral = 'signing' | 'way_out' | 'no_connection' | 'database' | 'slow_database' | 'error';
/** Only a result is recorded and spends an attempt. `withheld` means that the binding is not ours to send now. */
export type Outcome = (AttemptResult & { retryAfterMs?: number }) | Deferral | 'withheld';

/** An attempt on its way. */
export interface Request {
  binding: Binding;
  stage: 'signing' | 'connecting' | 'fencing' | 'written';
  /** When it started, and later when it was written. It is infinite at the fence, where the wait is ours. */
  since: number;
  starts: { inLane: Start; atHost: Start };
}

export interface AttemptParts {
  signatures: Signatures;
  connector: Connector;
  /** The database's last word before a request is written. */
  fence(): Promise<'begun' | 'withheld' | Deferral>;
}

/** Where a route's bindings go. */
export interface Destination extends Target, Omit<RouteDetails, 'url' | 'window'> {
  scopeId: string;
}

/** Sign, connect, pass the fence, write, and wait for the status. */
export async function attempt(parts: AttemptParts, to: Destination, request: Request): Promise<Outcome> {
  const { binding } = request;
  const signature = await parts.signatures.of(binding, to);
  if (typeof signature === 'string') return signature;

  const outcome = await send(parts, to.host, request, requestText(to, binding, signature.kid, signature.value));
  if (typeof outcome !== 'string' && outcome.failure !== null) parts.signatures.keep(binding, signature);
  return outcome;
}

async function send(parts: AttemptParts, host: string, request: Request, text: string): Promise<Outcome> {
  const { connector, fence } = parts;
  const { binding } = request;
  for (;;) {
    request.stage = 'connecting';
    const opened = await connector.open(host);
    if (typeof opened === 'string') return opened;
    const { connection, spentMs } = opened;

    // We ask after the handshake, so that a change committed while we were signing or connecting stops the request.
    // We ask even if connecting failed, so that a failure during a pause is not counted as an attempt.
    [request.stage, request.since] = ['fencing', Number.POSITIVE_INFINITY];
    const permission = await fence();
    // The merchant's 15 seconds are for the look-up, the handshake and the answer, and for none of our own waits.
    const startedAt = performance.now() - spentMs;
    const ended = (status: number | null, failure: Failure | null): Outcome => {
      const durationMs = Math.round(performance.now() - startedAt);
      return { binding, startedAt, durationMs, status, failure, retryAfterMs: connection?.retryAfterMs };
    };
    request.since = startedAt + spentMs;

    try {
      if (permission !== 'begun') return permission;
      // A server may close an idle connection at any time, so we take another. If it closes a new one, that is a failure.
      if (connection?.isClosed && connection.wasIdle) continue;
      request.stage = 'written';
      if (connection === undefined) return ended(null, opened.failure);
      const status = await connection.send(text, startedAt + ATTEMPT_DEADLINE_MS);
      return ended(status, failureOf(status));
    } catch (error) {
      const result = ended(null, error instanceof AttemptFailure ? error.failure : 'connection');
      return (await connector.isMerchantsFault(startedAt)) ? result : 'way_out';
    } finally {
      if (connection) connector.release(connection);
    }
  }
}

function failureOf(status: number): Failure | null {
  if (SUCCESS.has(status)) return null;
  return status >= 300 && status < 400 ? 'redirect' : 'status';
}
