import { App, CfnOutput, Stack } from 'aws-cdk-lib';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { EventBus, Rule } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { expect, test } from 'vitest';
import { sendToWebhooks } from '../../docs/examples/ledger-rule.ts';
import { EXAMPLES } from '../../lib/stack/app/examples.ts';
import { PaygateWebhooks } from '../../lib/stack/index.ts';
import { afterMigration } from './order.ts';
import { bundles, scratch } from './synth.ts';

// One app, in which a ledger in each kind of stack sends to the intake queue. Its synth would stop at a cycle.
const app = new App({ outdir: `${scratch}/ledgers`, autoSynth: false, stackTraces: false });
const [upstream, own, downstream] = ['Upstream', 'Own', 'Downstream'].map((name) => new Stack(app, name));
const otherAccount = new Stack(app, 'Other', { env: { account: '444455556666', region: 'eu-west-1' } });
const TOPIC = 'arn:aws:sns:us-east-1:444455556666:ledger';
const webhooks = new PaygateWebhooks(own, 'Webhooks', {
  identity: EXAMPLES.identity,
  origins: EXAMPLES.origins,
  bundles,
  network: { vpc: new Vpc(upstream, 'Vpc'), egressAddresses: EXAMPLES.network.egressAddresses },
  intakeSenders: [...EXAMPLES.intakeSenders, TOPIC],
});
webhooks.addOutputs();
new CfnOutput(downstream, 'Url', { value: webhooks.apiUrl });
const eventPattern = { source: ['ledger'] };
for (const stack of [upstream, own, downstream]) {
  webhooks.addIntakeRule(stack, 'ToWebhooks', { eventBus: new EventBus(stack, 'Bus'), eventPattern });
  webhooks.grantEnqueue(new Role(stack, 'Ledger', { assumedBy: new ServicePrincipal('ecs-tasks.amazonaws.com') }));
}
webhooks.addIntakeRule(downstream, 'OnDefault', { eventPattern });
webhooks.addIntakeRule(downstream, 'OnNamed', {
  eventBus: EventBus.fromEventBusName(downstream, 'Named', 'ledger'),
  eventPattern,
});
// CDK's own target goes on working where it always has, in the webhooks' stack.
new Rule(own, 'Plain', { eventPattern: { source: ['other'] }, targets: [new SqsQueue(webhooks.intakeQueue)] });
const QUEUE_ARN = 'arn:aws:sqs:eu-west-1:111122223333:intake';
sendToWebhooks(otherAccount, new EventBus(otherAccount, 'Bus'), QUEUE_ARN);
webhooks.metrics.Pending.createAlarm(downstream, 'Pending', { threshold: 1, evaluationPeriods: 1 });

const assembly = app.synth();
const templateOf = (stack) => assembly.getStackArtifact(stack.artifactId).template;
const all = (type, ...stacks) =>
  stacks
    .flatMap((stack) => Object.entries(templateOf(stack).Resources))
    .filter(([, { Type }]) => Type === `AWS::${type}`)
    .map(([id, { Properties, DependsOn }]) => ({ id, DependsOn, ...Properties }));
const policyOf = (queue) => all('SQS::QueuePolicy', own).find(({ Queues }) => Queues[0].Ref.includes(queue));
const allowedBy = (queue) => policyOf(queue).PolicyDocument.Statement.filter(({ Effect }) => Effect === 'Allow');

test('a rule from any stack of the account may send to the queue and to its dead letters, before it first runs', () => {
  const rules = all('Events::Rule', upstream, own, downstream).filter(({ Name }) => Name);
  expect(new Set(rules.map(({ Name }) => Name)).size).toBe(5);
  for (const { Name, Targets } of rules) {
    expect(JSON.stringify([Targets[0].Arn, Targets[0].DeadLetterConfig])).toMatch(/IntakeQueue.+IntakeDeadLetters/);
    for (const queue of ['IntakeQueue', 'IntakeDeadLetters']) {
      expect(allowedBy(queue).find((statement) => JSON.stringify(statement).includes(`/${Name}"`))).toMatchObject({
        Action: 'sqs:SendMessage',
        Principal: { Service: 'events.amazonaws.com' },
        Condition: { ArnLike: { 'aws:SourceArn': expect.anything() } },
      });
    }
  }
  const inOurs = all('Events::Rule', own).filter(({ Name }) => Name);
  expect(inOurs.map(({ DependsOn }) => DependsOn.includes(policyOf('IntakeQueue').id))).toEqual([true, true]);
  expect([upstream, own, downstream].map(({ dependencies }) => dependencies)).toEqual([[], [upstream], [own]]);
  expect(() => afterMigration(templateOf(own)), 'a cycle within the stack').not.toThrow();
});

test('the queue admits a rule by its whole name, and on its own bus wherever our stack can know that', () => {
  const admitted = (stack) =>
    all('Events::Rule', stack)
      .filter(({ Name }) => Name)
      .map(({ Name }) =>
        allowedBy('IntakeQueue')
          .flatMap(({ Condition }) => Condition.ArnLike?.['aws:SourceArn'] ?? [])
          .map((arn) => arn['Fn::Join']?.[1].map((part) => (typeof part === 'string' ? part : '<bus>')).join('') ?? arn)
          .filter((arn) => arn.endsWith(Name))
          .map((arn) => arn.split(':rule/')[1].replace(Name, '<rule>')),
      );
  // The first of our own is the upstream ledger's.
  expect(admitted(own)).toEqual(Array(2).fill(['<rule>', '<bus>/<rule>']));
  expect(admitted(downstream)).toEqual([['<rule>', '*/<rule>'], ['<rule>'], ['<rule>', 'ledger/<rule>']]);
});

test('a role in any stack of the account may be let to send to the queue', () => {
  const policies = all('IAM::Policy', upstream, own, downstream).filter(({ Roles }) =>
    /Ledger/.test(JSON.stringify(Roles)),
  );
  const statements = policies.flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
  expect(statements.map(({ Action, Resource }) => `${Action} ${JSON.stringify(Resource)}`)).toEqual(
    Array(3).fill(expect.stringMatching(/^sqs:SendMessage .*IntakeQueue/)),
  );
});

test('`intakeSenders` admits what it lists, and the policy admits no one without a condition on an ARN', () => {
  const senders = [...EXAMPLES.intakeSenders, TOPIC];
  expect(allowedBy('IntakeQueue').slice(0, 2)).toMatchObject([
    { Principal: { AWS: '*' }, Condition: { ArnLike: { 'aws:PrincipalArn': senders } } },
    {
      Principal: { Service: ['events.amazonaws.com', 'sns.amazonaws.com'] },
      Condition: { ArnLike: { 'aws:SourceArn': senders } },
    },
  ]);
  for (const { Condition } of allowedBy('IntakeQueue'))
    expect(Object.keys(Condition)).toEqual([expect.stringMatching(/^Arn/)]);
  expect(templateOf(own).Outputs.IntakeQueueArn.Value).toEqual(allowedBy('IntakeQueue')[0].Resource);
});

test('the example for another account sends through the listed role, and keeps what it cannot send', () => {
  const [[role], [rule], [policy], [queue]] = ['IAM::Role', 'Events::Rule', 'IAM::Policy', 'SQS::Queue'].map((type) =>
    all(type, otherAccount),
  );
  expect(EXAMPLES.intakeSenders).toEqual([`arn:aws:iam::${otherAccount.account}:role/${role.RoleName}`]);
  const arnOf = ({ id }) => ({ 'Fn::GetAtt': [id, 'Arn'] });
  expect(rule.Targets).toMatchObject([
    { Arn: QUEUE_ARN, RoleArn: arnOf(role), DeadLetterConfig: { Arn: arnOf(queue) } },
  ]);
  expect(policy.PolicyDocument.Statement[0].Resource).toContain(QUEUE_ARN);
  expect(() => webhooks.addIntakeRule(otherAccount, 'Wrong', { eventPattern })).toThrow('`intakeSenders`');
});

test('another stack can alarm on a metric, and the outputs name the namespace and the log groups', () => {
  const { Outputs } = templateOf(own);
  const [filter] = all('Logs::MetricFilter', own);
  const namespace = filter.MetricTransformations[0].MetricNamespace;
  expect([webhooks.metricNamespace, Outputs.MetricNamespace.Value]).toEqual([namespace, namespace]);
  expect(all('CloudWatch::Alarm', downstream)).toMatchObject([{ Namespace: namespace, MetricName: 'Pending' }]);
  for (const [name, group] of Object.entries(webhooks.logGroups)) {
    const { LoggingConfig } = all('Lambda::Function', own).find(
      (each) => each.Description === `paygate-webhooks ${name}`,
    );
    expect(own.resolve(group.logGroupName)).toEqual(LoggingConfig.LogGroup);
    expect(Outputs.LogGroups.Value['Fn::Join'][1]).toContainEqual(LoggingConfig.LogGroup);
  }
});
