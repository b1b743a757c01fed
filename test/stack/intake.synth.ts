import { App, Stack } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import { Rule } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import { Code, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { expect, test } from 'vitest';
import { INTAKE_LIMITS } from '../../lib/contract/settings/intake.ts';
import { Intake } from '../../lib/stack/intake.ts';
import { SIZES } from '../../lib/stack/sizes.ts';

test('the intake queue retries single messages through a day of outage, and can be the target of a rule', () => {
  const stack = new Stack(new App());
  const consumer = new LambdaFunction(stack, 'Consumer', {
    code: Code.fromInline('//'),
    handler: 'index.handler',
    runtime: Runtime.NODEJS_24_X,
  });
  const { queue } = new Intake(stack, 'Intake', { consumer, size: SIZES.production });
  new Rule(stack, 'Rule', { eventPattern: { source: ['ledger'] } }).addTarget(new SqsQueue(queue));
  const template = Template.fromStack(stack);

  template.hasResourceProperties('AWS::Lambda::EventSourceMapping', {
    EventSourceArn: stack.resolve(queue.queueArn),
    FunctionResponseTypes: ['ReportBatchItemFailures'],
    MaximumBatchingWindowInSeconds: Match.absent(),
  });
  template.allResources('AWS::SQS::Queue', {
    DeletionPolicy: 'RetainExceptOnCreate',
    Properties: { SqsManagedSseEnabled: true, MessageRetentionPeriod: 14 * 86_400 },
  });
  const [{ Properties }] = Object.values(
    template.findResources('AWS::SQS::Queue', { Properties: { RedrivePolicy: Match.anyValue() } }),
  );
  expect(Properties.VisibilityTimeout).toBeGreaterThanOrEqual(6 * INTAKE_LIMITS.timeoutSeconds);
  expect(Properties.VisibilityTimeout * Properties.RedrivePolicy.maxReceiveCount).toBeGreaterThanOrEqual(86_400);
});
