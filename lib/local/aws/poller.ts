import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { DeleteMessageCommand, type Message, ReceiveMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import type { SQSRecord } from 'aws-lambda';
import { SENDER_LIMITS } from '../../contract/delivery.ts';
import type { Log } from '../../runtime/log.ts';
import type { Sender } from '../../sender/sender.ts';
import { LOCAL_ACCOUNT, LOCAL_REGION } from './service.ts';

const FIRST_INVOCATIONS = 5;
// Lambda adds 300 concurrent invocations a minute.
const RAMP_MS = 60_000 / 300;
// Within the SDK client's timeout.
const WAIT_SECONDS = 2;
const RETRY_MS = 250;

export interface PollerOptions {
  sqs: SQSClient;
  queueUrl: string;
  /** A cold start. An instance serves one invocation at a time, and is used again while it is warm. */
  createInstance(): Sender;
  log: Log;
  /** Each invocation's time, by default the deployed function's. */
  timeoutMs?: number;
  /** What is left of that once the poller is stopped. */
  graceMs?: number;
  /** How often one more invocation may be added while all are busy. */
  rampMs?: number;
}

export interface Poller {
  /** How many invocations are running now. */
  running(): number;
  /** Takes no more messages, cuts each invocation's remaining time short, and waits for it to end. */
  stop(): Promise<void>;
}

/** Lambda's event source mapping for the queue. What is not deleted, SQS offers again and then dead-letters. */
export function startPoller(options: PollerOptions): Poller {
  const { sqs, queueUrl: QueueUrl, createInstance, log } = options;
  const { timeoutMs = SENDER_LIMITS.timeoutSeconds * 1_000, graceMs = 20_000, rampMs = RAMP_MS } = options;
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const warm: Sender[] = [];
  const workers = new Set<Promise<void>>();
  let running = 0;
  let allEndAt = Number.POSITIVE_INFINITY;

  async function invoke(message: Message): Promise<void> {
    const instance = warm.pop() ?? createInstance();
    const endsAt = performance.now() + timeoutMs;
    const context = { getRemainingTimeInMillis: () => Math.min(endsAt, allEndAt) - performance.now() };
    running++;
    const answer = await instance({ Records: [recordOf(message, QueueUrl)] }, context).finally(() => running--);
    warm.push(instance);
    if (answer.batchItemFailures.length > 0) return;
    await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle: message.ReceiptHandle }));
  }

  /** A worker that was added under load leaves once the queue is quiet. */
  async function work(isPermanent: boolean): Promise<void> {
    while (!stopping.signal.aborted) {
      try {
        const receive = new ReceiveMessageCommand({
          QueueUrl,
          WaitTimeSeconds: WAIT_SECONDS,
          MessageSystemAttributeNames: ['All'],
        });
        const askedAt = performance.now();
        const { Messages: [message] = [] } = await sqs.send(receive, { abortSignal: stopping.signal });
        if (message) await invoke(message);
        else if (!isPermanent && performance.now() - askedAt > WAIT_SECONDS * 900) return;
      } catch (error) {
        if (stopping.signal.aborted) return;
        log.error({ error }, 'polling failed');
        await sleep(RETRY_MS);
      }
    }
  }

  function addWorker(isPermanent: boolean): void {
    const worker = work(isPermanent).finally(() => workers.delete(worker));
    workers.add(worker);
  }

  for (let count = 0; count < FIRST_INVOCATIONS; count++) addWorker(true);
  const ramp = setInterval(() => {
    if (running === workers.size && running < SENDER_LIMITS.concurrency) addWorker(false);
  }, rampMs);

  return {
    running: () => running,
    async stop() {
      clearInterval(ramp);
      stopping.abort();
      allEndAt = Math.min(allEndAt, performance.now() + graceMs);
      await Promise.all(workers);
    },
  };
}

function recordOf(message: Message, queueUrl: string): SQSRecord {
  return {
    messageId: message.MessageId,
    receiptHandle: message.ReceiptHandle,
    body: message.Body,
    md5OfBody: message.MD5OfBody,
    attributes: message.Attributes,
    messageAttributes: {},
    eventSource: 'aws:sqs',
    eventSourceARN: `arn:aws:sqs:${LOCAL_REGION}:${LOCAL_ACCOUNT}:${queueUrl.split('/').at(-1)}`,
    awsRegion: LOCAL_REGION,
  } as SQSRecord;
}
