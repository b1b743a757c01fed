import { readFileSync } from 'node:fs';
import { BlockList } from 'node:net';
import { runInNewContext } from 'node:vm';
import { Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { problemSchema } from '../../lib/contract/api/problems.ts';
import { API_ROUTES } from '../../lib/contract/api/routes.ts';
import { OUTAGES, SENDER_LIMITS } from '../../lib/contract/delivery.ts';
import { FUNCTION_NAMES } from '../../lib/stack/function-names.ts';
import { tableOf } from '../support/monitoring-page.ts';
import { brokenLinks } from './links.ts';
import { afterMigration, unorderedWithMigration } from './order.ts';
import { changesFrom } from './released.ts';
import { resolve } from './runtime.ts';
import { createApp, synthesise } from './synth.ts';

const stack = synthesise();
const { template, terminationProtection, messages, resources, all, lambda, allowed, roleOf, schedulesOf } = stack;
const propertiesOf = (type) => all(type).map((resource) => resource.Properties);

test('with no settings it synthesises with placeholders under .invalid, and says that no one can sign in', () => {
  const { IDENTITY, BACK_OFFICE_ORIGINS } = lambda('write-api').Properties.Environment.Variables;
  const { issuer, jwksUrl } = JSON.parse(IDENTITY);
  for (const url of [issuer, jwksUrl, ...JSON.parse(BACK_OFFICE_ORIGINS)])
    expect(new URL(url).hostname).toMatch(/\.invalid$/);
  expect(messages.map((message) => message.entry.data)).toEqual([expect.stringContaining('no one can sign in')]);
});

test('a finding of cdk-nag fails a synth like those of these tests', () => {
  const app = createApp();
  new Queue(new Stack(app, 'Careless'), 'Queue');
  vi.spyOn(console, 'error').mockImplementation(() => {});
  expect(() => app.synth()).toThrow('AwsSolutions-SQS4');
});

test('the database is redundant, private and protected, and it outlives the stack with the key and the addresses', () => {
  expect(propertiesOf('RDS::DBInstance')).toMatchObject([
    {
      MultiAZ: true,
      StorageEncrypted: true,
      PubliclyAccessible: false,
      DeletionProtection: true,
      BackupRetentionPeriod: 14,
    },
  ]);
  expect(terminationProtection).toBe(true);
  expect(propertiesOf('RDS::DBProxy')).toMatchObject([{ RequireTLS: true, DefaultAuthScheme: 'IAM_AUTH' }]);
  expect(propertiesOf('KMS::Key')).toMatchObject([
    { KeySpec: 'ECC_NIST_EDWARDS25519', KeyUsage: 'SIGN_VERIFY' },
    { EnableKeyRotation: true },
  ]);
  const kept = ['RDS::DBInstance', 'KMS::Key', 'EC2::EIP'].flatMap(all);
  expect(kept).toHaveLength(5);
  // CloudFormation cannot delete what a kept resource still uses.
  for (const resource of kept) {
    const DeletionPolicy = /Key|EIP/.test(resource.Type) ? 'RetainExceptOnCreate' : 'Retain';
    expect(resource, resource.id).toMatchObject({ DeletionPolicy, UpdateReplacePolicy: 'Retain' });
    const uses = JSON.stringify({ ...resource.Properties, KeyPolicy: undefined });
    kept.push(...resources.filter((other) => uses.includes(`"${other.id}"`) && !kept.includes(other)));
  }
});

test('a failed first deploy leaves no log group behind, and a later delete keeps them all', () => {
  const policies = all('Logs::LogGroup').map((group) => `${group.DeletionPolicy} ${group.UpdateReplacePolicy}`);
  expect(new Set(policies)).toEqual(new Set(['RetainExceptOnCreate Retain']));
});

describe.each(['0.1.0', '0.2.0'])('an update from the template of %s', (version) => {
  let released = {};
  let changes = [];
  beforeAll(async () => {
    ({ released, changes } = await changesFrom(version, stack));
  }, 120_000);

  test('replaces and removes nothing that holds data or has an address that users know', () => {
    const STATEFUL =
      /::(DBInstance|DBSubnetGroup|DBProxy|EIP|VPC|Subnet|Key|LogGroup|Queue|Topic|EventBus|RestApi|Stage|Function|WebhooksMigration)$/;
    // 0.1.0 had a second queue of pointers, which hold no data.
    const stateful = Object.keys(released).filter((id) => STATEFUL.test(released[id].Type) && !/Deliveryslow/.test(id));
    expect(stateful.length).toBeGreaterThan(30);
    expect(changes.filter(({ id }) => stateful.includes(id))).toEqual([]);
  });

  test('replaces nothing at all, so that it can be deployed with --no-rollback', () => {
    expect(changes.filter(({ impact }) => impact.includes('replace'))).toEqual([]);
  });

  test("leaves the Region's logging role in place for other APIs", () => {
    expect(changes.filter(({ id }) => /RestApi(CloudWatchRole|Account)/.test(id))).toMatchObject([
      { impact: 'orphan' },
      { impact: 'orphan' },
    ]);
  });
});

test("it sets nothing for the whole Region, and asks for no access log that a new account's Region would refuse", () => {
  expect(all('ApiGateway::Account')).toEqual([]);
  expect(JSON.stringify(propertiesOf('ApiGateway::Stage'))).not.toMatch(/AccessLogSetting|LoggingLevel/);
});

test('each function can load its handler, and may use and can reach all that its settings name', () => {
  expect(brokenLinks(stack)).toEqual([]);
});

test('nothing changes while the migration runs, and only what needs it or the new functions comes after it', () => {
  expect(unorderedWithMigration(template)).toEqual([]);
  const types = new Set(afterMigration(template).map((id) => template.Resources[id].Type.replace('AWS::', '')));
  expect([...types].filter((type) => !/^(Lambda|Scheduler)::/.test(type)).sort()).toEqual([
    'ApiGateway::Deployment',
    'ApiGateway::Method',
    'ApiGateway::Stage',
    'CloudWatch::Dashboard',
    'IAM::Policy',
    'RDS::DBProxyTargetGroup',
  ]);
});

test("the proxy waits for the instance, which gives a new account RDS's role, and drops idle clients after five minutes", () => {
  const [proxy] = all('RDS::DBProxy');
  expect(proxy.DependsOn).toContain(all('RDS::DBInstance')[0].id);
  expect(proxy.Properties.IdleClientTimeout).toBe(300);
});

test('no resource waits for itself', () => {
  // CDK's assertions look for cycles when they load a template.
  expect(() => Template.fromJSON(template)).not.toThrow();
});

test("the sender gets three control hosts, and merchants' keys have an output", () => {
  const { CONTROL_HOSTS } = lambda('sender').Properties.Environment.Variables;
  expect(CONTROL_HOSTS).toBe('aws.amazon.com,www.google.com,www.cloudflare.com');
  const partsOf = (name) => template.Outputs[name].Value['Fn::Join'][1];
  expect(partsOf('KeysUrl')).toEqual([...partsOf('ApiUrl'), '/v1/webhook-keys']);
  expect(template.Outputs).not.toHaveProperty('DomainUrl');
});

test("the migration runs before the code and the policy of every other function, and the proxy's policy", () => {
  const policyOf = (role) => all('IAM::Policy').find(({ Properties }) => Properties.Roles[0].Ref === role);
  const run = resources.find((resource) => resource.Type === 'Custom::WebhooksMigration');
  for (const name of FUNCTION_NAMES.filter((name) => name !== 'migrate')) {
    expect(lambda(name).DependsOn).toContain(run.id);
    expect(policyOf(roleOf(name)).DependsOn).toContain(run.id);
  }
  const proxyRole = propertiesOf('RDS::DBProxy')[0].RoleArn['Fn::GetAtt'][0];
  expect(policyOf(proxyRole).DependsOn).toContain(run.id);
  const paths = [...all('EC2::VPCEndpoint'), ...all('EC2::SecurityGroupIngress'), ...all('EC2::SecurityGroupEgress')];
  const group = lambda('migrate').Properties.VpcConfig.SecurityGroupIds[0]['Fn::GetAtt'][0];
  const needed = paths.filter(
    (path) => path.Type.endsWith('Endpoint') || JSON.stringify(path.Properties).includes(group),
  );
  expect(run.DependsOn).toEqual(expect.arrayContaining(needed.map((path) => path.id)));
});

test('each function logs in as its own role, which the proxy may use in turn', () => {
  const usersOf = (role) => JSON.stringify(allowed(role)).match(/(?<=\/webhooks_)\w+/g) ?? [];
  const users = FUNCTION_NAMES.map((name) => usersOf(roleOf(name)).join());
  expect(users).toEqual(['read_api', 'write_api', 'publish_api', 'publish_api', 'scheduler', 'sender', 'operator', '']);
  const proxyRole = propertiesOf('RDS::DBProxy')[0].RoleArn['Fn::GetAtt'][0];
  expect(usersOf(proxyRole).sort()).toEqual([...new Set(users.filter(Boolean))].sort());
});

test('only the sender may decrypt a wrapped key, and only the deploy and the operator may make one', () => {
  const grants = propertiesOf('IAM::Policy').flatMap(({ Roles, PolicyDocument }) =>
    PolicyDocument.Statement.filter(({ Resource }) => JSON.stringify(Resource).includes('WrappingKey')).map(
      ({ Action, Condition }) => [FUNCTION_NAMES.find((name) => roleOf(name) === Roles[0].Ref), Action, Condition],
    ),
  );
  const inContext = { StringEquals: { 'kms:EncryptionContext:purpose': 'paygate-webhooks signing key' } };
  expect(grants).toEqual([
    ['sender', 'kms:Decrypt', inContext],
    ['operator', 'kms:GenerateDataKeyPairWithoutPlaintext', inContext],
    ['migrate', 'kms:GenerateDataKeyPairWithoutPlaintext', inContext],
  ]);
});

const senderMappings = () =>
  propertiesOf('Lambda::EventSourceMapping').filter((mapping) => mapping.FunctionName.Ref === lambda('sender').id);

test('the key refuses all but the sender, and the queues all but the scheduler', () => {
  const onlyFor = (name, Action) =>
    expect.objectContaining({
      Effect: 'Deny',
      Action,
      Condition: { ArnNotEquals: { 'aws:PrincipalArn': lambda(name).Properties.Role } },
    });
  expect(propertiesOf('KMS::Key')[0].KeyPolicy.Statement).toContainEqual(onlyFor('sender', 'kms:Sign'));
  const wrapping = propertiesOf('KMS::Key')[1].KeyPolicy.Statement;
  expect(wrapping).toContainEqual(onlyFor('sender', 'kms:Decrypt'));
  expect(wrapping).toContainEqual({
    Sid: 'NoOneReEncrypts',
    Effect: 'Deny',
    Principal: { AWS: '*' },
    Action: 'kms:ReEncryptFrom',
    Resource: '*',
  });
  for (const { EventSourceArn } of senderMappings()) {
    const policy = propertiesOf('SQS::QueuePolicy').find(
      ({ Queues }) => Queues[0].Ref === EventSourceArn['Fn::GetAtt'][0],
    );
    expect(policy.PolicyDocument.Statement).toContainEqual(onlyFor('scheduler', 'sqs:SendMessage'));
  }
});

describe('the network', () => {
  function egressOf(name) {
    const [group] = lambda(name).Properties.VpcConfig.SecurityGroupIds[0]['Fn::GetAtt'];
    const toGroups = propertiesOf('EC2::SecurityGroupEgress').filter((rule) => rule.GroupId['Fn::GetAtt'][0] === group);
    const peers = toGroups.map(
      (rule) => /Proxy|Instance|SQS|KMS|EVENTBRIDGE|SECRETS/.exec(rule.DestinationSecurityGroupId['Fn::GetAtt'][0])[0],
    );
    return { peers: peers.sort(), ranges: template.Resources[group].Properties.SecurityGroupEgress ?? [] };
  }

  test.each([
    ['publish', ['Proxy']],
    ['scheduler', ['EVENTBRIDGE', 'Proxy', 'SQS']],
    ['operator', ['KMS', 'Proxy']],
    ['migrate', ['Instance', 'KMS', 'SECRETS']],
  ])('lets %s reach only %j', (name, peers) => {
    expect(egressOf(name)).toEqual({ peers, ranges: [] });
  });

  test.each(['read-api', 'write-api'])('lets %s reach the proxy and port 443', (name) => {
    expect(egressOf(name)).toMatchObject({
      peers: ['Proxy'],
      ranges: [{ CidrIp: '0.0.0.0/0', FromPort: 443, ToPort: 443 }],
    });
  });

  test('lets the sender reach the proxy, KMS and port 443 of every public address, in 60 rules or fewer', () => {
    const { peers, ranges } = egressOf('sender');
    expect(peers).toEqual(['KMS', 'Proxy']);
    expect(peers.length + ranges.length).toBeLessThanOrEqual(60);
    const reachable = new BlockList();
    for (const { CidrIp, ...rule } of ranges) {
      expect(rule).toMatchObject({ IpProtocol: 'tcp', FromPort: 443, ToPort: 443 });
      reachable.addSubnet(CidrIp.split('/')[0], Number(CidrIp.split('/')[1]));
    }
    const isPrivate = (a, b) =>
      a === 0 ||
      a === 10 ||
      a >= 224 ||
      (a === 100 && b >= 64 && b < 128) ||
      (a === 172 && b >= 16 && b < 32) ||
      ['169.254', '192.168'].includes(`${a}.${b}`);
    const blocks = Array.from({ length: 65_536 }, (_, n) => [n >> 8, n & 255]);
    expect(blocks.filter(([a, b]) => reachable.check(`${a}.${b}.1.1`) === isPrivate(a, b))).toEqual([]);
  });
});

test('one queue feeds the sender a pointer at a time, with no batch window', () => {
  const mappings = senderMappings();
  expect(mappings.map((mapping) => mapping.ScalingConfig.MaximumConcurrency)).toEqual([SENDER_LIMITS.concurrency]);
  for (const mapping of mappings) {
    expect(mapping).toMatchObject({ BatchSize: 1, FunctionResponseTypes: ['ReportBatchItemFailures'] });
    expect(mapping).not.toHaveProperty('MaximumBatchingWindowInSeconds');
    expect(template.Resources[mapping.EventSourceArn['Fn::GetAtt'][0]].Properties).toMatchObject({
      VisibilityTimeout: 6 * lambda('sender').Properties.Timeout,
      SqsManagedSseEnabled: true,
      RedrivePolicy: { maxReceiveCount: 5 },
    });
  }
});

test("an update from 0.1.0 changes the sender's queue and its event source in place, the queue first", () => {
  // Lambda refuses a second event source for one queue and function, and one whose queue hides a message too briefly.
  const [mapping] = all('Lambda::EventSourceMapping').filter(({ id }) => id.startsWith('Webhookssender'));
  expect(mapping.id).toMatch(/^WebhookssenderFunctionSqsEventSourcePaygateWebhooksDeliverymain/);
  expect(mapping.Properties.EventSourceArn['Fn::GetAtt'][0]).toMatch(/^WebhooksDeliverymain/);
});

test('each function but the migration has a doctor alias, which the operator lists and nothing in the stack calls', () => {
  const checked = FUNCTION_NAMES.filter((name) => name !== 'migrate');
  expect(propertiesOf('Lambda::Alias').filter(({ Name }) => Name === 'doctor')).toEqual(
    checked.map((name) => ({ Name: 'doctor', FunctionVersion: '$LATEST', FunctionName: { Ref: lambda(name).id } })),
  );
  const listed = resolve(lambda('operator').Properties.Environment.Variables.DOCTOR_FUNCTIONS, (id) => id);
  expect({ ...JSON.parse(listed), operator: lambda('operator').id }).toEqual(
    Object.fromEntries(checked.map((name) => [name, lambda(name).id])),
  );
  const others = resources.filter(({ Type }) => Type !== 'AWS::Lambda::Alias').map(({ Properties }) => Properties);
  expect(JSON.stringify(others)).not.toMatch(/:doctor|WebhooksDoctor/);
});

test('a run of the scheduler outlasts the longest gap between ticks, and no tick is retried', () => {
  expect(lambda('scheduler').Properties.Timeout - 30).toBeGreaterThan(120);
  expect(schedulesOf('scheduler')).toMatchObject([
    { ScheduleExpression: 'rate(1 minute)', Target: { RetryPolicy: { MaximumRetryAttempts: 0 } } },
  ]);
  expect(propertiesOf('Lambda::EventInvokeConfig')).toMatchObject([{ MaximumRetryAttempts: 0 }]);
});

test('the Regional API gives each route to its function, and only publishing asks for IAM', () => {
  const pathOf = ({ Ref }) =>
    Ref ? `${pathOf(template.Resources[Ref].Properties.ParentId)}/${template.Resources[Ref].Properties.PathPart}` : '';
  const served = propertiesOf('ApiGateway::Method').map(
    ({ HttpMethod, ResourceId, Integration, AuthorizationType }) => {
      const name = FUNCTION_NAMES.find((each) => JSON.stringify(Integration.Uri).includes(lambda(each).id));
      return `${HttpMethod} ${pathOf(ResourceId)} ${name} ${AuthorizationType}`;
    },
  );
  const wanted = Object.values(API_ROUTES).map(
    (route) => `${route.method} ${route.path} ${route.lambda} ${route.path === '/v1/events' ? 'AWS_IAM' : 'NONE'}`,
  );
  expect(served.sort()).toEqual(wanted.sort());
  expect(propertiesOf('ApiGateway::RestApi')).toMatchObject([{ EndpointConfiguration: { Types: ['REGIONAL'] } }]);
});

test("the gateway passes every body on as bytes, since a step-up's digest is of the very bytes that were sent", () => {
  expect(propertiesOf('ApiGateway::RestApi')[0].BinaryMediaTypes).toEqual(['*/*']);
  for (const { Integration } of propertiesOf('ApiGateway::Method')) expect(Integration.Type).toBe('AWS_PROXY');
});

test("the gateway's own errors are problem documents that no cache may store", () => {
  const responses = propertiesOf('ApiGateway::GatewayResponse');
  expect(responses.map((response) => response.ResponseType)).toEqual(
    expect.arrayContaining(['DEFAULT_4XX', 'DEFAULT_5XX']),
  );
  for (const { StatusCode, ResponseTemplates, ResponseParameters } of responses) {
    expect(problemSchema.parse(JSON.parse(ResponseTemplates['application/json'])).status).toBe(Number(StatusCode));
    expect(ResponseParameters).toEqual({
      'gatewayresponse.header.Content-Type': "'application/problem+json'",
      'gatewayresponse.header.Cache-Control': "'no-store'",
      'gatewayresponse.header.X-Correlation-Id': 'context.requestId',
    });
  }
});

describe('monitoring', () => {
  const alarms = propertiesOf('CloudWatch::Alarm');
  const nameOf = (alarm) => /"(\w+)"/.exec(alarm.AlarmDescription)[1];
  const alarmNamed = (name) => alarms.find((alarm) => nameOf(alarm) === name);
  const topic = { Ref: all('SNS::Topic')[0].id };
  const fieldOf = (metricName) =>
    propertiesOf('Logs::MetricFilter')
      .map((filter) => filter.MetricTransformations[0])
      .find(({ MetricName }) => MetricName === metricName).MetricValue;

  test('every alarm goes to the topic, only silence of the scheduler alarms, and the runbook covers each alarm and reason', () => {
    expect(alarms).toHaveLength(16);
    for (const alarm of alarms) expect(alarm.AlarmActions).toEqual([topic]);
    expect(alarms.filter((alarm) => alarm.TreatMissingData === 'breaching').map(nameOf)).toEqual(['NoHeartbeat']);
    const headings = readFileSync('docs/runbook.md', 'utf8').match(/(?<=^### `?)\w+/gm);
    const names = [...alarms.map(nameOf), 'DatabaseStorageLimit', ...OUTAGES, 'delivery_backlog'];
    expect(headings).toEqual(expect.arrayContaining(names));
  });

  test.each([
    [0, 0, false],
    [4, 4, false],
    [5, 5, true],
    [5, 20, false],
    [6, 20, true],
    [40, 1000, false],
    [400, 1000, true],
  ])('with %i of %i merchants newly failing, ManyMerchantsFailing is %s', (failing, attempted, fires) => {
    const { Metrics, Threshold, ComparisonOperator } = alarmNamed('ManyMerchantsFailing');
    const line = { '$.failing_scopes': failing, '$.attempted_scopes': attempted };
    const inputs = Metrics.filter((each) => each.MetricStat).map(({ Id, MetricStat }) => [
      Id,
      line[fieldOf(MetricStat.Metric.MetricName)],
    ]);
    // Apart from IF, this much of CloudWatch's metric math is also JavaScript.
    const value = runInNewContext(Metrics.find((each) => each.Expression).Expression, {
      ...Object.fromEntries(inputs),
      IF: (condition, then, otherwise) => (condition ? then : otherwise),
    });
    expect(ComparisonOperator).toBe('GreaterThanThreshold');
    expect(value > Threshold).toBe(fires);
  });

  test('docs/monitoring.md lists every metric with its statistic, and the dashboard shows each', () => {
    const { metrics } = stack.webhooks;
    const names = propertiesOf('Logs::MetricFilter').map((filter) => filter.MetricTransformations[0].MetricName);
    expect(tableOf('Metrics')).toEqual(Object.fromEntries(names.map((name) => [name, metrics[name].statistic])));
    const shown = JSON.stringify([propertiesOf('CloudWatch::Dashboard'), alarms]).replaceAll('\\', '');
    expect(names.filter((name) => !shown.includes(`"${name}"`))).toEqual([]);
  });

  test.each([
    ['FirstAttemptMilliseconds', '$.first_attempt_ms'],
    ['AcceptedMilliseconds', '$.accepted_ms'],
  ])('the dashboard shows three percentiles of %s', (name, field) => {
    expect(fieldOf(name)).toBe(field);
    const dashboard = JSON.stringify(propertiesOf('CloudWatch::Dashboard')).replaceAll('\\', '');
    const statistics = dashboard.match(new RegExp(`(?<="${name}",{[^}]*"stat":")\\w+`, 'g'));
    expect(statistics).toEqual(['p50', 'p90', 'p99']);
  });

  test('a snapshot that stays open for ten minutes alarms', () => {
    const { MetricName, Threshold } = alarmNamed('OldSnapshot');
    expect([fieldOf(MetricName), Threshold]).toEqual(['$.oldest_snapshot_seconds', 600]);
  });

  test("the topic hears when the instance's storage reaches 80% of its limit", () => {
    expect(propertiesOf('Events::Rule')).toMatchObject([
      {
        EventPattern: {
          source: ['aws.rds'],
          detail: {
            SourceIdentifier: [{ Ref: all('RDS::DBInstance')[0].id }],
            EventID: expect.arrayContaining(['RDS-EVENT-0225']),
          },
        },
        Targets: [{ Arn: topic }],
      },
    ]);
    const [role] = propertiesOf('Events::Rule')[0].Targets[0].RoleArn['Fn::GetAtt'];
    expect(allowed(role)).toMatchObject([{ Action: 'sns:Publish', Resource: topic }]);
  });

  test("the dashboard shows senders and the proxy's clients and pinning, and nothing reads a running sender as late", () => {
    const dashboard = JSON.stringify(propertiesOf('CloudWatch::Dashboard'));
    for (const metric of ['Senders', 'ClientConnections', 'DatabaseConnectionsCurrentlySessionPinned', 'Throttles']) {
      expect(dashboard).toContain(`\\"${metric}\\"`);
    }
    expect(fieldOf('Senders')).toBe('$.senders');
    expect(dashboard + JSON.stringify(alarms.filter((alarm) => nameOf(alarm) !== 'IntakeBacklog'))).not.toMatch(
      /ApproximateAgeOfOldestMessage|"Duration/,
    );
  });
});
