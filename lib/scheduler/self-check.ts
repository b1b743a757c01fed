import { randomUUID } from 'node:crypto';
import { DescribeEventBusCommand, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { DOCTOR_SOURCE, type SelfCheck } from '../contract/operator/doctor.ts';
import { checkDatabase, tryLink } from '../runtime/self-check.ts';
import type { SchedulerDependencies } from './scheduler.ts';

export function schedulerSelfCheck(dependencies: Omit<SchedulerDependencies, 'log'>): SelfCheck {
  const { database, sqs, queueUrl, eventBridge, eventBusName } = dependencies;

  /** The database never issued this pointer, so the sender that gets it is not admitted, and deletes it. */
  async function sendPointer(): Promise<string> {
    await sqs.send(new SendMessageCommand({ QueueUrl: queueUrl, MessageBody: randomUUID() }));
    return 'took a message';
  }

  async function putEvent(): Promise<string> {
    // EventBridge accepts an event for a bus that is gone, and drops it.
    await eventBridge.send(new DescribeEventBusCommand({ Name: eventBusName }));
    const entry = { EventBusName: eventBusName, Source: DOCTOR_SOURCE, DetailType: 'doctor.check', Detail: '{}' };
    const [result] = (await eventBridge.send(new PutEventsCommand({ Entries: [entry] }))).Entries ?? [];
    // EventBridge can refuse an entry inside a 200.
    if (!result?.EventId) throw Object.assign(new Error('The entry was refused'), { code: result?.ErrorCode });
    return 'took an event';
  }

  return () =>
    Promise.all([checkDatabase(database, 'scheduler'), tryLink('queue', sendPointer), tryLink('event bus', putEvent)]);
}
