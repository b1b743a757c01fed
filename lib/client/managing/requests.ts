import { type Answer, exchange, jsonObjectOf, withRetries } from '../exchange.ts';
import { BackOfficeError, type Problem } from './error.ts';
import type { StepUp } from './types.ts';

const TIMEOUT_MS = 10_000;
const WRITE_TRIES = 4;

export async function request<Result>(url: string, init: RequestInit, tries = 1): Promise<Result> {
  // The tries that got no answer or a 5xx. Any of them may have been stored.
  let inDoubt = 0;
  async function send(): Promise<Answer> {
    inDoubt++;
    const answer = await exchange(url, init, TIMEOUT_MS);
    if (answer.status < 500) inDoubt--;
    return answer;
  }
  const { status, text } = await withRetries(tries, send, init.signal).catch((cause) => {
    throw new BackOfficeError({ code: 'no_answer', detail: 'The service could not be reached.' }, undefined, { cause });
  });
  const body = jsonObjectOf(text);
  if (status >= 200 && status < 300 && Object.keys(body).length > 0) return body as Result;
  // These refusals come before the service looks for an earlier try, so they do not say that nothing was stored.
  if (inDoubt > 0 && (status === 429 || body.code === 'unauthenticated')) {
    const detail = `One try had no known result, and the last was turned away (${status}).`;
    throw new BackOfficeError({ code: 'no_answer', detail }, undefined);
  }
  if (typeof body.code === 'string') throw new BackOfficeError(body as unknown as Problem, status);
  throw new BackOfficeError(
    { code: 'no_answer', detail: `Something other than the service answered (${status}).` },
    status,
  );
}

/**
 * Control over one write.
 *
 * @example
 * const options: WriteOptions = { idempotencyKey: crypto.randomUUID() }; // Made when the dialog opens.
 */
export interface WriteOptions {
  /** Names the person's intention. A call with the same key is a retry, and one with another key is not. */
  idempotencyKey?: string;
  /** Stops the waiting and the retries, with `no_answer`. A request that has left may still be stored. */
  signal?: AbortSignal;
}

interface GuardedWrite {
  method: 'PUT' | 'POST';
  url: string;
  version: number;
  body: string;
  /** Asked when the caller gives no key, and the same write was sent before with no known result. */
  isRetry(): Promise<boolean>;
}

/** Sends a write without a token, which validates it and yields the challenge, and then the same bytes with one. */
export function guardedWriter(
  headers: Record<string, string>,
): <Result>(write: GuardedWrite, stepUp: StepUp, options?: WriteOptions) => Promise<Result> {
  // The key of each write that was sent with its token and is not known to be committed.
  const unsettledKeys = new Map<string, string>();

  return async <Result>(write: GuardedWrite, stepUp: StepUp, { idempotencyKey, signal }: WriteOptions = {}) => {
    const { method, url, version, body } = write;
    if (!/^\d+$/.test(String(version))) {
      const detail = `version is ${version}. Give the endpoint's current version, or 0 to create an endpoint.`;
      throw new BackOfficeError({ code: 'invalid_request', detail }, undefined);
    }
    const identity = JSON.stringify([url, version, body]);
    const unsettled = unsettledKeys.get(identity);
    const key = idempotencyKey ?? (unsettled && (await write.isRetry()) ? unsettled : crypto.randomUUID());

    const send = (proof: Record<string, string>): Promise<Result> => {
      const guards = { 'Idempotency-Key': key, 'X-Correlation-Id': key, 'If-Match': `"${version}"` };
      return request(url, { method, body, signal, headers: { ...headers, ...guards, ...proof } }, WRITE_TRIES);
    };

    try {
      const receipt = await send({}).catch(async (error: BackOfficeError) => {
        if (!error.requestDigest) throw error;
        const token = await stepUp(error.requestDigest, key);
        unsettledKeys.set(identity, key);
        return send({ 'X-Step-Up-Token': token });
      });
      unsettledKeys.delete(identity);
      return receipt;
    } catch (error) {
      if (error instanceof BackOfficeError && error.code === 'idempotency_key_reused') unsettledKeys.delete(identity);
      throw error;
    }
  };
}
