import { Duration, Names } from 'aws-cdk-lib';
import { EventBus } from 'aws-cdk-lib/aws-events';
import { AnyPrincipal, Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { SENDER_LIMITS } from '../contract/delivery.ts';
import type { Functions } from './functions.ts';
import type { Network } from './network/network.ts';

const PROTECTED = { encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true };

interface DeliveryProps {
  controlHosts: string[];
  functions: Functions;
  network: Network;
}

/** The queue between the scheduler and the sender, and the bus for notices. */
export class Delivery extends Construct {
  readonly queue: Queue;
  readonly deadLetters: Queue;
  readonly notices: EventBus;

  constructor(scope: Construct, id: string, { controlHosts, functions, network }: DeliveryProps) {
    super(scope, id);
    const { scheduler, sender } = functions;

    this.deadLetters = new Queue(this, 'DeadLetters', { ...PROTECTED, retentionPeriod: Duration.days(14) });
    this.queue = this.#createQueue(functions);
    network.allowService(scheduler, 'SQS');

    sender.addEnvironment('CONTROL_HOSTS', controlHosts.join(','));
    network.allowPublicHosts(sender);

    this.notices = new EventBus(this, 'Notices', { eventBusName: Names.uniqueResourceName(this, { maxLength: 128 }) });
    this.notices.grantPutEventsTo(scheduler);
    scheduler.addToRolePolicy(
      new PolicyStatement({ actions: ['events:DescribeEventBus'], resources: [this.notices.eventBusArn] }),
    );
    scheduler.addEnvironment('EVENT_BUS_NAME', this.notices.eventBusName);
    network.allowService(scheduler, 'EVENTBRIDGE');
  }

  #createQueue({ scheduler, sender }: Functions): Queue {
    const queue = new Queue(this, 'main', {
      ...PROTECTED,
      visibilityTimeout: Duration.seconds(6 * SENDER_LIMITS.timeoutSeconds),
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: 5 },
    });
    scheduler.addEnvironment('QUEUE_URL', queue.queueUrl);
    scheduler.addToRolePolicy(new PolicyStatement({ actions: ['sqs:SendMessage'], resources: [queue.queueArn] }));
    queue.addToResourcePolicy(
      new PolicyStatement({
        sid: 'OnlyTheSchedulerEnqueues',
        effect: Effect.DENY,
        principals: [new AnyPrincipal()],
        actions: ['sqs:SendMessage'],
        resources: [queue.queueArn],
        conditions: { ArnNotEquals: { 'aws:PrincipalArn': scheduler.role?.roleArn } },
      }),
    );
    // Each pointer is for a sender of its own. There is no batch window, which at low traffic can add 20 s.
    sender.addEventSource(
      new SqsEventSource(queue, {
        batchSize: 1,
        maxConcurrency: SENDER_LIMITS.concurrency,
        reportBatchItemFailures: true,
      }),
    );
    return queue;
  }
}
