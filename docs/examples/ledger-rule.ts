// A ledger in another account or another CDK app sends its EventBridge events to the intake queue.
// First put the role's ARN, arn:aws:iam::<this account>:role/ledger-webhooks, in the webhooks' `intakeSenders`.
import { Duration } from 'aws-cdk-lib';
import type { Metric } from 'aws-cdk-lib/aws-cloudwatch';
import { type IEventBus, Rule } from 'aws-cdk-lib/aws-events';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';

/** `intakeQueueArn` is the webhooks' output of that name. Alarm when the returned metric is above zero. */
export function sendToWebhooks(scope: Construct, eventBus: IEventBus, intakeQueueArn: string): Metric {
  const eventBridge = new ServicePrincipal('events.amazonaws.com');
  // EventBridge reaches a queue in another account only through a role.
  const role = new Role(scope, 'WebhooksRole', { roleName: 'ledger-webhooks', assumedBy: eventBridge });
  const rule = new Rule(scope, 'WebhooksRule', { eventBus, eventPattern: { source: ['ledger'] } });

  // Without this queue, EventBridge would drop a refused event and not try it again.
  const deadLetters = new Queue(scope, 'WebhooksDeadLetters', { retentionPeriod: Duration.days(14), enforceSSL: true });
  deadLetters.grantSendMessages(eventBridge.withConditions({ ArnEquals: { 'aws:SourceArn': rule.ruleArn } }));

  role.addToPolicy(
    new PolicyStatement({ actions: ['sqs:SendMessage'], resources: [intakeQueueArn, deadLetters.queueArn] }),
  );
  rule.node.addDependency(role);
  rule.addTarget({ bind: () => ({ arn: intakeQueueArn, role, deadLetterConfig: { arn: deadLetters.queueArn } }) });
  return deadLetters.metricApproximateNumberOfMessagesVisible();
}
