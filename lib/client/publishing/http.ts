import { AwsV4Signer } from 'aws4fetch';
import type { EventType } from '../../contract/delivery.ts';
import { type Answer, exchange, jsonObjectOf, withRetries } from '../exchange.ts';
import { isLoopbackHost, protectedUrl } from '../protected-url.ts';
import {
  byteLength,
  type EncodedEvent,
  encode,
  type LedgerEvent,
  type PublishResult,
  type RejectionHandling,
  requireRejectionHandling,
  settle,
  type Verdict,
} from './events.ts';

const BATCH_EVENTS = 500;
/** A little under the service's 1 MiB, which leaves room for the brackets and commas. */
const BATCH_BYTES = 1_040_000;
/** API Gateway gives up after 29 s. */
const TIMEOUT_MS = 30_000;

interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

/**
 * Where to publish, and as whom.
 *
 * @example
 * const options: HttpPublisherOptions = { url, aws: { region, credentials: fromNodeProviderChain() }, onRejected };
 */
export interface HttpPublisherOptions extends RejectionHandling {
  /** The whole URL, which ends in `/v1/events`. */
  url: string | URL;
  /** Signs each request. `credentials` is asked every time, so it may rotate. Only the local stack does without. */
  aws?: { region: string; credentials(): Credentials | Promise<Credentials> };
  /** How often a batch is sent while the answer is lost, 429 or 5xx. The default is 6. */
  tries?: number;
}

/**
 * Stores any number of events, and answers in their order once all are committed.
 *
 * @example
 * const results = await publish([{ scope_id, id, type: 'deposit.settled', data }]);
 */
export type HttpPublisher<Type extends EventType = EventType> = (
  events: LedgerEvent<Type> | readonly LedgerEvent<Type>[],
) => Promise<PublishResult[]>;

/**
 * A batch was refused or never answered. Some events may be stored; publishing all of them again is safe.
 *
 * @example
 * if (error instanceof PublishError && error.status === 403) log.error('this role may not publish');
 */
export class PublishError extends Error {
  override readonly name = 'PublishError';
  /** Undefined when no answer came. */
  readonly status: number | undefined;

  constructor(message: string, status: number | undefined, options?: ErrorOptions) {
    super(message, options);
    this.status = status;
  }
}

/**
 * For a ledger in another database: publishes over IAM-signed HTTP, in batches, and retries what is safe to retry.
 *
 * @example
 * const publish = createHttpPublisher({
 *   url: 'https://api.paygate.example/v1/events',
 *   aws: { region: 'eu-west-1', credentials: fromNodeProviderChain() },
 *   onRejected: (rejection) => log.error(rejection),
 * });
 * await publish(events);
 */
export function createHttpPublisher<Type extends EventType = EventType>(
  options: HttpPublisherOptions,
): HttpPublisher<Type> {
  requireRejectionHandling(options);
  const { aws, tries = 6 } = options;
  const url = protectedUrl('url', options.url);
  if (aws ? !aws.region || typeof aws.credentials !== 'function' : !isLoopbackHost(url.hostname)) {
    throw new TypeError('aws must hold a region and a credentials function: a deployment takes only signed requests');
  }

  async function post(body: string): Promise<Answer> {
    const request = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body };
    if (!aws) return exchange(url, request, TIMEOUT_MS);
    const { accessKeyId, secretAccessKey, sessionToken } = await aws.credentials();
    const identity = { accessKeyId, secretAccessKey, sessionToken, region: aws.region, service: 'execute-api' };
    const { headers } = await new AwsV4Signer({ ...request, ...identity, url: url.href }).sign();
    return exchange(url, { ...request, headers }, TIMEOUT_MS);
  }

  return async (events) => {
    const results: PublishResult[] = [];
    for (const batch of batchesOf([events].flat())) {
      const body = `{"events":[${batch.map(textOf).join(',')}]}`;
      const answer = await withRetries(tries, () => post(body)).catch((cause: Error) => {
        throw new PublishError(`Could not publish to ${url}: ${cause.message}`, undefined, { cause });
      });
      const verdicts = verdictsOf(answer, batch.length);
      for (const [index, event] of batch.entries())
        results.push(await settle(event, verdicts[index] as Verdict, options));
    }
    return results;
  };
}

function textOf({ names, data }: EncodedEvent): string {
  return `${JSON.stringify(names).slice(0, -1)},"data":${data}}`;
}

function* batchesOf(events: LedgerEvent[]): Generator<EncodedEvent[]> {
  let batch: EncodedEvent[] = [];
  let bytes = 0;
  for (const source of events) {
    const event = encode(source);
    const size = byteLength(textOf(event));
    if (batch.length === BATCH_EVENTS || bytes + size > BATCH_BYTES) {
      yield batch;
      batch = [];
      bytes = 0;
    }
    batch.push(event);
    bytes += size;
  }
  if (batch.length > 0) yield batch;
}

/** A 200 from something else at a mistaken URL must not pass for a commit. */
function verdictsOf({ status, text }: Answer, count: number): Verdict[] {
  const { results, detail, message } = jsonObjectOf(text);
  if (status === 200 && Array.isArray(results) && results.length === count) {
    return results.map((result) => ({ outcome: result.code ?? result.status, detail: result.detail }));
  }
  // API Gateway's message about a bad signature goes on to quote the request, session token included.
  const cause = String(detail ?? message ?? 'not a result for each event').split('\n')[0];
  throw new PublishError(`Publishing was answered with ${status}: ${cause}`, status);
}
