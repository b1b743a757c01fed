import type { SQSBatchItemFailure, SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import type { Log } from '../runtime/log.ts';
import type { Database } from '../store/database.ts';
import { type OfferedEvent, publishBatch } from '../store/events.ts';
import { parseJson } from './http/body.ts';
import { membersAt, repeatsName, type Span } from './json-spans.ts';
import { readEvent, stringIn } from './offered-event.ts';

export type Intake = (event: SQSEvent) => Promise<SQSBatchResponse>;

type Message = NonNullable<OfferedEvent['message']>;

export interface IntakeDependencies {
  database: Database;
  log: Log;
}

/**
 * Publishes the intake queue's messages. A message is finished once the database has judged it: a bad one is kept
 * among the rejected events, since trying again would not mend it. Any other is left for SQS to offer again.
 */
export function createIntake({ database, log }: IntakeDependencies): Intake {
  async function publish(records: SQSRecord[]): Promise<void> {
    const events = records.map(({ body, messageId, attributes }) =>
      readMessage(body, { id: messageId, source: attributes.SenderId }),
    );
    for (const [index, outcome] of (await publishBatch(database, events)).entries()) {
      const { id, source } = events[index]?.message ?? {};
      if (typeof outcome === 'object') log.warn({ message_id: id, source, ...outcome }, 'event rejected');
    }
  }

  return async ({ Records }) => {
    const batchItemFailures: SQSBatchItemFailure[] = [];
    const publishAlone = (record: SQSRecord): Promise<void> =>
      publish([record]).catch((error) => {
        log.error({ error, message_id: record.messageId }, 'message not published');
        batchItemFailures.push({ itemIdentifier: record.messageId });
      });
    // One message can fail the whole statement, for example by waiting for a ledger's open transaction that holds the
    // same id, so each is then tried alone. That is also a second try, and SQS would offer the next only minutes later.
    await publish(Records).catch(() => Promise.all(Records.map(publishAlone)));
    return { batchItemFailures };
  };
}

/**
 * A message is one event, an EventBridge envelope whose `detail` is one, or an SNS envelope around either. An envelope's
 * id and source replace the queue's, because those are what the ledger knows the message by.
 */
function readMessage(body: string, message: Message): OfferedEvent {
  const unreadable = (fault: string): OfferedEvent => ({
    scopeId: null,
    id: null,
    type: null,
    data: body,
    fault,
    message,
  });
  const json = parseJson(Buffer.from(body));
  if ('fault' in json) return unreadable('the message is not valid JSON');

  const text = json.text.trim();
  const members = membersAt(text);
  const member = (name: string): Span | undefined => members.find((candidate) => candidate.name === name);
  const stringAt = (name: string): string | null => {
    const span = member(name);
    return stringIn(span && text.slice(span.start, span.end));
  };
  const [detail, topic] = [member('detail-type') && member('detail'), stringAt('TopicArn')];
  if (member('scope_id') || !(detail || topic)) return { ...readEvent(text, { start: 0, end: text.length }), message };
  if (repeatsName(members)) return unreadable('a field of the envelope is given twice');

  if (detail) {
    // The envelope's own `id` never stands in for the event's: EventBridge makes a new one each time an event is put.
    const event = readEvent(text, detail, stringAt('detail-type'));
    return { ...event, message: { id: stringAt('id') ?? message.id, source: stringAt('source') } };
  }
  const notification = { id: stringAt('MessageId') ?? message.id, source: topic };
  if (stringAt('Type') === 'Notification') return readMessage(stringAt('Message') ?? '', notification);
  const fault = "SNS wants the subscription confirmed; subscribe from the queue's own account instead";
  return { ...unreadable(fault), message: notification };
}
