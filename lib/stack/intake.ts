import { Duration, Names, Stack, Token } from 'aws-cdk-lib';
import { Rule } from 'aws-cdk-lib/aws-events';
import { AnyPrincipal, type IPrincipal, PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { INTAKE_LIMITS } from '../contract/settings/intake.ts';
import type { IntakeRuleProps } from './props.ts';
import type { Size } from './sizes.ts';

/**
 * A bad message is rejected at its first receive, so a message returns only when the database could not take it.
 * At four minutes a receive, this many outlast an outage of a day.
 */
const MOST_RECEIVES = 360;

const EVENTBRIDGE = new ServicePrincipal('events.amazonaws.com');
const SNS = new ServicePrincipal('sns.amazonaws.com');

interface IntakeProps {
  consumer: IFunction;
  /** ARNs of roles, users, EventBridge rules and SNS topics. */
  senders?: string[];
  size: Size;
}

/** The queue through which a ledger publishes from SQS or EventBridge. Nobody may send to it until that is granted. */
export class Intake extends Construct {
  readonly queue: Queue;
  readonly deadLetters: Queue;

  constructor(scope: Construct, id: string, { consumer, senders = [], size }: IntakeProps) {
    super(scope, id);
    // A message may be the only copy of its event, so both queues keep it as long as they can.
    const keeping = {
      // EventBridge cannot send to a queue that is encrypted with the AWS managed KMS key.
      encryption: QueueEncryption.SQS_MANAGED,
      enforceSSL: true,
      retentionPeriod: Duration.days(14),
      removalPolicy: size.removalPolicy,
    };
    this.deadLetters = new Queue(this, 'DeadLetters', keeping);
    this.queue = new Queue(this, 'Queue', {
      ...keeping,
      visibilityTimeout: Duration.seconds(6 * INTAKE_LIMITS.timeoutSeconds),
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: MOST_RECEIVES },
    });
    consumer.addEventSource(
      new SqsEventSource(this.queue, {
        batchSize: INTAKE_LIMITS.messagesPerInvocation,
        maxConcurrency: INTAKE_LIMITS.concurrency,
        reportBatchItemFailures: true,
      }),
    );
    if (senders.length > 0) {
      // A policy that named a role as its principal would be refused until that role exists, and would stop working if
      // it were made again. A condition on the caller's ARN has neither fault.
      allowSending(this.queue, [new AnyPrincipal()], 'aws:PrincipalArn', senders);
      allowSending(this.queue, [EVENTBRIDGE, SNS], 'aws:SourceArn', senders);
    }
  }

  /**
   * Makes a rule under `holder`, which may be in another stack. CDK's own target would have the queue's policy refer to
   * the rule and the rule refer to the queue, which across stacks is a cycle. So the rule gets a name that is known now.
   */
  addRule(holder: Construct, { eventBus, eventPattern }: IntakeRuleProps): Rule {
    const ruleName = Names.uniqueResourceName(holder, { maxLength: 64 });
    const rule = new Rule(holder, 'Rule', { ruleName, eventBus, eventPattern });
    rule.addTarget({
      bind: () => ({ arn: this.queue.queueArn, deadLetterConfig: { arn: this.deadLetters.queueArn } }),
    });
    const arns = this.#arnsOf(rule, ruleName, eventBus?.eventBusRef.eventBusName);
    for (const queue of [this.queue, this.deadLetters]) {
      allowSending(queue, [EVENTBRIDGE], 'aws:SourceArn', arns);
      // EventBridge does not try a refused event again, so the rule must not run before its permission exists.
      rule.node.addDependency(queue);
    }
    return rule;
  }

  /**
   * A rule's ARN holds its bus's name, unless that turns out to be the default bus. Our stack cannot refer to a name
   * that a stack which depends on it has yet to make, so only there is the rule admitted on any bus.
   */
  #arnsOf(rule: Rule, ruleName: string, busName?: string): string[] {
    const stack = Stack.of(this);
    const bus = Stack.of(rule) !== stack && Token.isUnresolved(busName) ? '*' : busName;
    const names = bus ? [ruleName, `${bus}/${ruleName}`] : [ruleName];
    return names.map((resourceName) => stack.formatArn({ service: 'events', resource: 'rule', resourceName }));
  }
}

function allowSending(queue: Queue, principals: IPrincipal[], conditionKey: string, arns: string[]): void {
  queue.addToResourcePolicy(
    new PolicyStatement({
      principals,
      actions: ['sqs:SendMessage'],
      resources: [queue.queueArn],
      conditions: { ArnLike: { [conditionKey]: arns } },
    }),
  );
}
