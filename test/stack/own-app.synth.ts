import { App, CfnOutput, NestedStack, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Distribution } from 'aws-cdk-lib/aws-cloudfront';
import { SecurityGroup, Subnet, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import * as rds from 'aws-cdk-lib/aws-rds';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { expect, test } from 'vitest';
import { CHECKED_FUNCTIONS } from '../../lib/contract/operator/doctor.ts';
import { EXAMPLES } from '../../lib/stack/app/examples.ts';
import { backOfficeBehaviors, PaygateWebhooks } from '../../lib/stack/index.ts';
import { bundles, scratch } from './synth.ts';

// The construct among a platform team's own stacks. Their resources are not under test, so cdk-nag is left out.

const { identity, origins, database } = EXAMPLES;
const { egressAddresses } = EXAMPLES.network;
let apps = 0;
const createApp = () => new App({ outdir: `${scratch}/own-${apps++}`, autoSynth: false, stackTraces: false });
const createWebhooks = (stack, settings) =>
  new PaygateWebhooks(stack, 'Webhooks', { identity, origins, bundles, ...settings });
const createRole = (stack) => new Role(stack, 'Role', { assumedBy: new ServicePrincipal('ecs-tasks.amazonaws.com') });
const resourcesOf = (stack, type, pattern) => Object.values(Template.fromStack(stack).findResources(type, pattern));
const publishersOf = (stack) =>
  resourcesOf(stack, 'AWS::IAM::Policy')
    .map((policy) => policy.Properties)
    .filter((policy) => JSON.stringify(policy).includes('execute-api:Invoke'));
const migrateSettingsOf = (stack) =>
  resourcesOf(stack, 'AWS::Lambda::Function', { Properties: { Description: 'paygate-webhooks migrate' } })[0].Properties
    .Environment.Variables;

test('production protects the stack that holds it, or the one that it is nested in, unless that is undone', () => {
  const app = createApp();
  const [plain, parent, undone] = ['Plain', 'Parent', 'Undone'].map((name) => new Stack(app, name));
  for (const stack of [plain, new NestedStack(parent, 'Nested'), undone]) createWebhooks(stack);
  undone.terminationProtection = false;
  const assembly = app.synth();
  const isProtected = (name) => assembly.getStackByName(name).terminationProtection;
  expect(['Plain', 'Parent', 'Undone'].map(isProtected)).toEqual([true, true, false]);
});

test.each([
  ['grantInspect', ':inspect'],
  ['grantOperate', ''],
  ['grantAdminister', ':administer'],
])('%s allows one way into the operator function, and the self-checks', (grant, entry) => {
  const stack = new Stack(createApp(), 'Webhooks');
  createWebhooks(stack)[grant](createRole(stack));
  const aliases = resourcesOf(stack, 'AWS::Lambda::Alias').map(({ Properties }) => Properties);
  for (const Name of ['inspect', 'administer']) {
    expect(aliases).toContainEqual({
      Name,
      FunctionVersion: '$LATEST',
      FunctionName: { Ref: expect.stringMatching(/operator/) },
    });
  }
  const policy = resourcesOf(stack, 'AWS::IAM::Policy').find(({ Properties }) =>
    Properties.PolicyName.startsWith('Role'),
  );
  const rights = policy.Properties.PolicyDocument.Statement.flatMap(({ Action, Resource }) =>
    [Resource].flat().flatMap((arn) => {
      const [target, qualifier] = arn['Fn::Join']?.[1] ?? [arn, ''];
      const name = /^Webhooks([a-z]+)/.exec(target['Fn::GetAtt'][0])[1];
      return [Action].flat().map((action) => `${action} ${name}${qualifier}`);
    }),
  );
  expect(rights.sort()).toEqual(
    [
      'lambda:GetFunctionConfiguration operator:doctor',
      `lambda:InvokeFunction operator${entry}`,
      ...CHECKED_FUNCTIONS.map((name) => `lambda:InvokeFunction ${name.replace('-', '')}:doctor`),
    ].sort(),
  );
});

test('roles may be granted in stacks that the webhooks depend on, and in stacks that depend on the webhooks', () => {
  const app = createApp();
  const [ledger, keys, named, service, stack] = ['Ledger', 'Keys', 'Named', 'Service', 'Webhooks'].map(
    (name) => new Stack(app, name),
  );
  stack.addDependency(named);
  const webhooks = createWebhooks(stack, {
    network: { vpc: new Vpc(ledger, 'Vpc'), egressAddresses },
    keys: [new Key(keys, 'Key').keyArn],
  });
  new CfnOutput(service, 'Url', { value: webhooks.apiUrl });
  for (const role of [ledger, keys, named, service].map(createRole)) {
    webhooks.grantPublish(role);
    webhooks.grantOperate(role);
  }

  const policies = publishersOf(stack);
  expect(policies.map((policy) => /(\w+):Exports/.exec(JSON.stringify(policy.Roles))[1]).sort()).toEqual([
    'Keys',
    'Ledger',
    'Named',
  ]);
  for (const { PolicyDocument } of policies) {
    expect(JSON.stringify(PolicyDocument)).toMatch(/\/POST\/v1\/events.+lambda:InvokeFunction/);
  }
  expect(publishersOf(service)).toHaveLength(1);
  expect(ledger.dependencies).toEqual([]);
  expect(service.dependencies).toEqual([stack]);
});

test("a stack that only imported the VPC may still use the webhooks' URL, and imported subnets are taken on trust", () => {
  const app = createApp();
  const [ledger, stack] = ['Ledger', 'Webhooks'].map((name) => new Stack(app, name));
  const { availabilityZones } = EXAMPLES;
  const isolatedSubnetIds = ['subnet-0a', 'subnet-0b'];
  const vpc = Vpc.fromVpcAttributes(ledger, 'Vpc', { vpcId: 'vpc-0a', availabilityZones, isolatedSubnetIds });
  const subnets = isolatedSubnetIds.map((subnetId, index) =>
    Subnet.fromSubnetAttributes(ledger, subnetId, { subnetId, availabilityZone: availabilityZones[index] }),
  );
  const webhooks = createWebhooks(stack, { network: { vpc, subnets: { subnets }, egressAddresses } });
  webhooks.grantPublish(createRole(ledger));
  new CfnOutput(ledger, 'Url', { value: webhooks.apiUrl });
  expect(publishersOf(ledger)).toHaveLength(1);
});

test("`database` takes CDK's instance from another stack, with the key of its secret", () => {
  const app = createApp();
  const [ledger, stack] = ['Ledger', 'Webhooks'].map((name) => new Stack(app, name));
  const vpc = new Vpc(ledger, 'Vpc');
  const instance = new rds.DatabaseInstance(ledger, 'Instance', {
    vpc,
    engine: rds.DatabaseInstanceEngine.POSTGRES,
    iamAuthentication: true,
    databaseName: 'ledger',
    credentials: rds.Credentials.fromGeneratedSecret('owner', { encryptionKey: new Key(ledger, 'SecretKey') }),
  });
  createWebhooks(stack, { network: { vpc, egressAddresses }, database: instance });

  const { DATABASE_NAME, DATABASE_HOST, OWNER_SECRET_ARN } = migrateSettingsOf(stack);
  expect(DATABASE_NAME).toBe('ledger');
  expect(JSON.stringify([DATABASE_HOST, OWNER_SECRET_ARN])).toMatch(/Instance\w+EndpointAddress.+InstanceSecret/);
  expect(JSON.stringify(resourcesOf(stack, 'AWS::IAM::Policy'))).toMatch(/"kms:Decrypt".{0,120}SecretKey/);
  expect(resourcesOf(stack, 'AWS::RDS::DBInstance')).toEqual([]);
  expect(ledger.dependencies).toEqual([]);
});

test("`database` takes CDK's cluster from the same stack, and the migration and the proxy wait for its writer", () => {
  const stack = new Stack(createApp(), 'Platform');
  const vpc = new Vpc(stack, 'Vpc');
  const server = new rds.DatabaseCluster(stack, 'Cluster', {
    vpc,
    engine: rds.DatabaseClusterEngine.auroraPostgres({ version: rds.AuroraPostgresEngineVersion.of('17.5', '17') }),
    writer: rds.ClusterInstance.serverlessV2('Writer'),
    iamAuthentication: true,
  });
  createWebhooks(stack, { network: { vpc, egressAddresses }, database: { server, name: 'ledger' } });

  const template = Template.fromStack(stack);
  const [cluster] = Object.keys(template.findResources('AWS::RDS::DBCluster'));
  const [writer] = Object.keys(template.findResources('AWS::RDS::DBInstance'));
  expect(migrateSettingsOf(stack)).toMatchObject({
    DATABASE_NAME: 'ledger',
    DATABASE_HOST: { 'Fn::GetAtt': [cluster, 'Endpoint.Address'] },
  });
  template.hasResourceProperties('AWS::RDS::DBProxyTargetGroup', { DBClusterIdentifiers: [{ Ref: cluster }] });
  for (const type of ['Custom::WebhooksMigration', 'AWS::RDS::DBProxy']) {
    expect(resourcesOf(stack, type)[0].DependsOn, type).toContain(writer);
  }
});

test('`database` takes an imported instance with its name and secret', () => {
  const stack = new Stack(createApp(), 'Platform');
  const server = rds.DatabaseInstance.fromDatabaseInstanceAttributes(stack, 'Ledger', {
    instanceIdentifier: database.identifier,
    instanceResourceId: database.resourceId,
    instanceEndpointAddress: database.host,
    port: 6432,
    securityGroups: [SecurityGroup.fromSecurityGroupId(stack, 'Group', database.securityGroupId)],
  });
  const secret = Secret.fromSecretCompleteArn(stack, 'Secret', database.secretArn);
  createWebhooks(stack, {
    network: { vpc: new Vpc(stack, 'Vpc'), egressAddresses },
    database: { server, name: 'ledger', secret },
  });
  expect(migrateSettingsOf(stack)).toMatchObject({
    DATABASE_HOST: database.host,
    DATABASE_PORT: '6432',
    OWNER_SECRET_ARN: database.secretArn,
  });
});

test.each([
  ['https://abc.execute-api.eu-west-1.amazonaws.com/live', '/live'],
  ['https://webhooks.example.com', undefined],
])('the CloudFront behaviour takes the output %s', (url, path) => {
  const stack = new Stack(createApp(), 'BackOffice');
  new Distribution(stack, 'Distribution', { defaultBehavior: backOfficeBehaviors(url)['/v1/bo/*'] });
  const [origin] = resourcesOf(stack, 'AWS::CloudFront::Distribution')[0].Properties.DistributionConfig.Origins;
  expect([origin.DomainName, origin.OriginPath]).toEqual([new URL(url).host, path]);
});
