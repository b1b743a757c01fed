import { setTimeout as sleep } from 'node:timers/promises';
import {
  CreateQueueCommand,
  DeleteMessageCommand,
  DeleteQueueCommand,
  ReceiveMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import type { SQSRecord } from 'aws-lambda';
import type { Intake } from '../../api/intake.ts';
import { INTAKE_LIMITS } from '../../contract/settings/intake.ts';
import type { Log } from '../../runtime/log.ts';
import { localClientConfig } from './service.ts';

// Shorter than on AWS, so that a developer sees a retry without waiting minutes.
const VISIBILITY_SECONDS = 2;
// Within the SDK client's timeout.
const WAIT_SECONDS = 2;
const RETRY_MS = 250;

export interface IntakeQueueOptions {
  /** Of the local SQS, or of an emulator. */
  endpoint: string;
  name: string;
  handler: Intake;
  log: Log;
}

export interface LocalIntakeQueue {
  url: string;
  stop(): Promise<void>;
}

/** The intake queue and Lambda's event source mapping for it, one invocation at a time. */
export async function startIntakeQueue({
  endpoint,
  name,
  handler,
  log,
}: IntakeQueueOptions): Promise<LocalIntakeQueue> {
  const sqs = new SQSClient({ ...localClientConfig(endpoint), useQueueUrlAsEndpoint: false });
  const { QueueUrl } = await sqs.send(
    new CreateQueueCommand({ QueueName: name, Attributes: { VisibilityTimeout: String(VISIBILITY_SECONDS) } }),
  );
  if (QueueUrl === undefined) throw new Error('CreateQueue was answered without a queue');
  const stopping = new AbortController();

  async function consumeBatch(): Promise<void> {
    const { Messages = [] } = await sqs.send(
      new ReceiveMessageCommand({
        QueueUrl,
        MaxNumberOfMessages: INTAKE_LIMITS.messagesPerInvocation,
        WaitTimeSeconds: WAIT_SECONDS,
        MessageSystemAttributeNames: ['SenderId'],
      }),
      { abortSignal: stopping.signal },
    );
    if (Messages.length === 0) return;
    const Records = Messages.map(
      ({ MessageId, Body, Attributes = {} }) =>
        ({ messageId: MessageId, body: Body, attributes: Attributes }) as SQSRecord,
    );
    const failed = (await handler({ Records })).batchItemFailures.map((failure) => failure.itemIdentifier);
    for (const { MessageId = '', ReceiptHandle } of Messages) {
      if (!failed.includes(MessageId)) await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
    }
  }

  async function consume(): Promise<void> {
    while (!stopping.signal.aborted) {
      await consumeBatch().catch(async (error) => {
        if (stopping.signal.aborted) return;
        log.error({ error }, 'polling failed');
        await sleep(RETRY_MS);
      });
    }
  }

  const consuming = consume();
  return {
    url: QueueUrl,
    async stop() {
      stopping.abort();
      await consuming;
      // An emulator may have stopped before us, and then there is no queue to delete.
      await sqs.send(new DeleteQueueCommand({ QueueUrl })).catch(() => {});
      sqs.destroy();
    },
  };
}
