import { readFileSync } from 'node:fs';
import { Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { SecurityGroup, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Key, KeySpec, KeyUsage } from 'aws-cdk-lib/aws-kms';
import { DatabaseInstance, DatabaseInstanceEngine } from 'aws-cdk-lib/aws-rds';
import { expect, test } from 'vitest';
import { acknowledge } from '../../lib/stack/acknowledge.ts';
import { EXAMPLES } from '../../lib/stack/app/examples.ts';
import { PaygateWebhooks } from '../../lib/stack/index.ts';
import { publicRanges } from '../../lib/stack/network/public-ranges.ts';
import { brokenLinks } from './links.ts';
import { unorderedWithMigration } from './order.ts';
import { bundles, createApp, synthesise } from './synth.ts';

const { identity, origins, network, database } = EXAMPLES;
const broughtKey = EXAMPLES.keys[1];
const aurora = {
  ...database,
  kind: 'aurora',
  resourceId: 'cluster-ABCDEFGHIJKL01234',
  port: 6432,
  secretKeyArn: broughtKey,
};

const PLACES = {
  'its own VPC and database': {},
  'a brought VPC': { network },
  'a brought VPC and instance': { network, database },
  'a brought VPC and Aurora cluster': { network, database: aurora },
};
const KEYS = { 'its own key': ['first'], 'a brought key': [broughtKey], 'both kinds of key': ['first', broughtKey] };
const combinations = ['production', 'development'].flatMap((size) =>
  Object.keys(PLACES).flatMap((place) => Object.keys(KEYS).map((keys) => [size, place, keys])),
);

test.each(combinations)('%s with %s and %s makes just what was not brought', (size, place, keys) => {
  const settings = { identity, origins, size, ...PLACES[place], keys: KEYS[keys] };
  const stack = synthesise(settings);
  const { all, template, resources, messages, terminationProtection, allowed, roleOf, lambda } = stack;

  expect(messages).toEqual([]);
  expect(unorderedWithMigration(template)).toEqual([]);
  expect(brokenLinks(stack)).toEqual([]);
  expect(terminationProtection).toBe(size === 'production');
  expect(all('EC2::VPC')).toHaveLength(settings.network ? 0 : 1);
  expect(all('RDS::DBInstance')).toHaveLength(settings.database ? 0 : 1);
  expect(all('KMS::Key')).toHaveLength(settings.keys.includes('first') ? 2 : 1);
  const signing = allowed(roleOf('sender')).find((statement) => statement.Action === 'kms:Sign');
  expect([signing.Resource].flat()).toHaveLength(settings.keys.length);

  for (const endpoint of all('EC2::VPCEndpoint')) expect(endpoint.Properties.PrivateDnsEnabled).toBe(!settings.network);
  expect('AWS_ENDPOINT_URL_KMS' in lambda('sender').Properties.Environment.Variables).toBe(Boolean(settings.network));

  if (size === 'development') {
    const kept = resources
      .filter((resource) => resource.DeletionPolicy?.startsWith('Retain'))
      .map((resource) => resource.Type);
    expect(kept).toEqual([]);
  }
});

test('it also synthesises under the feature flags that `cdk init` writes', () => {
  const flags = JSON.parse(readFileSync('node_modules/aws-cdk-lib/recommended-feature-flags.json', 'utf8'));
  const stack = new Stack(createApp({ flags }), 'Platform');
  new PaygateWebhooks(stack, 'Webhooks', { identity, origins, bundles });
  Template.fromStack(stack).resourceCountIs('AWS::RDS::DBProxy', 1);
});

test('every optional setting reaches the template', () => {
  const { database: _, availabilityZones: __, ...settings } = EXAMPLES;
  const { all, template, lambda } = synthesise(settings);
  const text = JSON.stringify(template).replaceAll('\\', '');
  expect(text).toMatch(/"signing":"wrapped".+"rolePrefix":"sandbox"/);
  expect(text).toContain('"eventTypes":["deposit.refunded","account.frozen"]');
  expect(text).toContain('/sandbox_webhooks_sender');
  expect(text).not.toMatch(/\/webhooks_sender/);
  expect(lambda('sender').Properties.Environment.Variables.DATABASE_ROLE_PREFIX).toBe('sandbox');
  const [instance] = all('RDS::DBInstance');
  expect(instance.Properties).toMatchObject({
    DBInstanceClass: 'db.m7g.xlarge',
    MaxAllocatedStorage: 8000,
    DBSnapshotIdentifier: settings.snapshot,
  });
  for (const inherited of ['MasterUsername', 'AllocatedStorage', 'EngineVersion']) {
    expect(instance.Properties).not.toHaveProperty(inherited);
  }
  for (const type of ['WAFv2::WebACL', 'WAFv2::WebACLAssociation', 'ApiGateway::DomainName', 'SNS::Subscription']) {
    expect(all(type), type).toHaveLength(1);
  }
  expect(all('ApiGateway::Account')).toEqual([]);
  expect(all('ApiGateway::Stage')[0].Properties).toHaveProperty('AccessLogSetting');
  expect(unorderedWithMigration(template)).toEqual([]);
  expect(template.Outputs.EgressAddresses.Value).toBe(network.egressAddresses.join());
  expect(template.Outputs.DomainUrl.Value).toBe('https://webhooks.example.com');
  expect(template.Outputs.KeysUrl.Value).toBe('https://webhooks.example.com/v1/webhook-keys');
  expect(lambda('sender').Properties.Environment.Variables.CONTROL_HOSTS).toBe('aws.amazon.com,www.google.com');
  expect(JSON.stringify(template)).toContain('retentionDays');
  expect(Object.values(template.Rules).flatMap((rule) => rule.Assertions)).toContainEqual({
    Assert: { 'Fn::Equals': [{ Ref: 'AWS::Region' }, 'eu-west-1'] },
    AssertDescription: expect.stringContaining('domain.certificateArn'),
  });
});

test('the own VPC stands in the given zones, one control host may be given alone, and the logging role is set on request', () => {
  const availabilityZones = ['us-east-1b', 'us-east-1d'];
  const { all, lambda } = synthesise({
    identity,
    origins,
    availabilityZones,
    controlHost: 'www.google.com',
    setApiGatewayLogRole: true,
  });
  expect(all('ApiGateway::Stage')).toMatchObject([
    { Properties: { AccessLogSetting: {} }, DependsOn: expect.arrayContaining([all('ApiGateway::Account')[0].id]) },
  ]);
  const zones = all('EC2::Subnet').map((subnet) => subnet.Properties.AvailabilityZone);
  expect([...new Set(zones)]).toEqual(availabilityZones);
  expect(lambda('sender').Properties.Environment.Variables.CONTROL_HOSTS).toBe('www.google.com');
});

const GROUP_IDS = [1, 2, 3, 4].map((n) => `sg-0123456789abcdef${n}`);
test.each([
  ['its NAT', 'nat', []],
  ['its own endpoints', { endpointSecurityGroupIds: GROUP_IDS }, GROUP_IDS],
])('a brought VPC can reach AWS through %s', (_, awsServices, groupIds) => {
  const stack = synthesise({ identity, origins, network: { ...network, awsServices } });
  const { all, template, lambda, resources } = stack;
  expect(brokenLinks(stack)).toEqual([]);
  expect(all('EC2::VPCEndpoint')).toEqual([]);
  expect(JSON.stringify(template)).not.toContain('AWS_ENDPOINT_URL');

  const groupOf = (name) => lambda(name).Properties.VpcConfig.SecurityGroupIds[0]['Fn::GetAtt'][0];
  const rulesOf = (type, field, name) =>
    all(type).filter((rule) => rule.Properties[field]?.['Fn::GetAtt']?.[0] === groupOf(name));
  const run = resources.find((resource) => resource.Type === 'Custom::WebhooksMigration');
  for (const name of ['scheduler', 'sender', 'operator', 'migrate']) {
    const ranges = template.Resources[groupOf(name)].Properties.SecurityGroupEgress;
    expect(ranges.map((range) => range.CidrIp)).toEqual(publicRanges());
    const out = rulesOf('EC2::SecurityGroupEgress', 'GroupId', name);
    expect(ranges.length + out.length).toBeLessThanOrEqual(60);
    const isHttps = (rule) => rule.Properties.ToPort === 443;
    expect(out.filter(isHttps).map((rule) => rule.Properties.DestinationSecurityGroupId)).toEqual(groupIds);
    const admitted = rulesOf('EC2::SecurityGroupIngress', 'SourceSecurityGroupId', name).filter(isHttps);
    expect(admitted.map((rule) => rule.Properties.GroupId)).toEqual(groupIds);
    expect(run.DependsOn).toEqual(expect.arrayContaining(admitted.map((rule) => rule.id)));
  }
  expect(template.Resources[groupOf('publish')].Properties.SecurityGroupEgress).toBeUndefined();
});

test("a ledger's stack can lend its VPC, database and key without coming to depend on the webhooks", () => {
  const app = createApp({ flags: { '@aws-cdk/core:defaultCrossStackReferences': 'strong' } });
  const ledger = new Stack(app, 'Ledger');
  acknowledge(
    ledger,
    Object.fromEntries(['VPC7', 'RDS2', 'RDS3', 'RDS10', 'RDS11', 'SMG4'].map((rule) => [rule, 'Not under test.'])),
  );
  const vpc = new Vpc(ledger, 'Vpc');
  const group = new SecurityGroup(ledger, 'Group', { vpc });
  const instance = new DatabaseInstance(ledger, 'Instance', {
    vpc,
    engine: DatabaseInstanceEngine.POSTGRES,
    securityGroups: [group],
    storageEncrypted: true,
  });
  const key = new Key(ledger, 'Key', { keySpec: KeySpec.ECC_NIST_EDWARDS25519, keyUsage: KeyUsage.SIGN_VERIFY });

  const stack = new Stack(app, 'Webhooks');
  new PaygateWebhooks(stack, 'Webhooks', {
    identity,
    origins,
    bundles,
    keys: [key.keyArn],
    network: { vpc, egressAddresses: network.egressAddresses },
    database: {
      identifier: instance.instanceIdentifier,
      resourceId: instance.instanceResourceId,
      host: instance.dbInstanceEndpointAddress,
      port: instance.instanceEndpoint.port,
      name: 'ledger',
      securityGroupId: group.securityGroupId,
      secretArn: instance.secret.secretArn,
    },
  });
  Template.fromStack(stack).resourcePropertiesCountIs('AWS::KMS::Key', { KeyUsage: 'SIGN_VERIFY' }, 0);
  expect(ledger.dependencies).toEqual([]);
});
