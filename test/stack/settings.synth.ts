import { readFileSync } from 'node:fs';
import { App, CfnParameter, SecretValue, Stack } from 'aws-cdk-lib';
import { SubnetType, Vpc } from 'aws-cdk-lib/aws-ec2';
import { CfnDBCluster, DatabaseInstance, DatabaseInstanceEngine } from 'aws-cdk-lib/aws-rds';
import { describe, expect, test } from 'vitest';
import { readAppSettings } from '../../lib/stack/app/app-settings.ts';
import { createAppStack } from '../../lib/stack/app/app-stack.ts';
import { EXAMPLES } from '../../lib/stack/app/examples.ts';
import { PaygateWebhooks } from '../../lib/stack/index.ts';
import { checkProps } from '../../lib/stack/settings.ts';

const { identity, origins, network, database, domain, availabilityZones } = EXAMPLES;
const read = (context, environment = {}) => readAppSettings(new App({ context }), environment);
const build = (context) => createAppStack(new App(), read(context));

test.each([
  [{ identity }, 'origins: is missing'],
  [{ origins }, 'identity: is missing'],
  [{ origins, identity: { ...identity, audience: undefined } }, 'identity.audience: is missing'],
  [{ origins, identity: { ...identity, jwksUrl: 'http://127.0.0.1/keys' } }, 'identity.jwksUrl: must be an https URL'],
  [
    { origins, identity: { ...identity, stepUp: { audience: identity.audience } } },
    'identity.stepUp.audience: must differ',
  ],
  [{ identity, origins: ['https://backoffice.example.com/'] }, 'origins.0: must be an origin'],
  [{ identity: '{issuer:', origins }, 'identity: '],
  [{ size: 'small' }, 'size: '],
  [{ intakeSenders: ['arn:aws:iam::*:role/ledger'] }, 'intakeSenders.0: must be the ARN of an IAM role'],
  [{ intakeSenders: ['arn:aws:sts::444455556666:assumed-role/ledger/1'] }, 'intakeSenders.0: must be the ARN'],
  [
    { domain, intakeSenders: ['arn:aws:events:us-east-1:111122223333:rule/a'] },
    'domain.certificateArn: is in eu-west-1, but intakeSenders.0',
  ],
  [{ keys: [] }, 'keys: '],
  [{ keys: ['a', 'a'] }, 'keys: names a key twice'],
  [{ keys: ['arn:aws:kms:eu-west-1:111122223333:alias/webhooks'] }, 'keys.0: must be a name, or the ARN of a key'],
  [{ database }, 'network: is missing: a brought database needs the VPC'],
  [{ network, database, instanceType: 'm7g.large' }, "instanceType: is for the stack's own database"],
  [{ network, database: { ...database, kind: 'aurora' } }, 'database.resourceId: must start with cluster-'],
  [{ network: { ...network, egressAddresses: undefined } }, 'network.egressAddresses: is missing'],
  [{ network: { ...network, subnets: { 'eu-west-1a': 'subnet-01' } } }, 'network.subnets: needs two zones'],
  [{ domain: { name: 'webhooks.example.com' } }, 'domain.certificateArn: is missing'],
  [{ instanceType: 'db.m7g.large' }, 'instanceType: must be a class and a size'],
  [{ eventTypes: ['refund.made'] }, 'eventTypes.0: must be deposit, withdrawal or account, then a dot'],
  [{ eventTypes: 'deposit.refunded,account.frozen' }, 'eventTypes: '],
  [{ limits: { retentionDays: 29 } }, 'limits.retentionDays: '],
  [{ limits: { retention_days: 60 } }, 'limits: Unrecognized key'],
  ...[
    '10.0.0.1',
    'proxy.corp.internal',
    'gateway.local',
    'localhost',
    'https://aws.amazon.com',
    'aws.amazon.com:443',
    'aws.amazon.com,www.google.com',
    'internal-app-1.eu-west-1.elb.amazonaws.com',
    'kms.eu-west-1.amazonaws.com',
  ].map((controlHost) => [{ controlHost }, 'controlHost: must be a public host name']),
  [{ controlHost: ['aws.amazon.com', 'db.internal'] }, 'controlHost.1: must be a public host name'],
  [{ controlHost: [] }, 'controlHost: '],
  [{ availabilityZones: ['use1-az1', 'use1-az2'] }, "availabilityZones.0: must be a zone's name"],
  [{ availabilityZones: ['eu-west-1a'] }, 'availabilityZones: must be two different zones'],
  [{ availabilityZones: ['eu-west-1a', 'eu-west-1a'] }, 'availabilityZones: must be two different zones'],
  [{ network, availabilityZones }, "availabilityZones: is for the stack's own VPC"],
  [{ network: { ...network, awsServices: 'existing' } }, 'network.awsServices: must be "new-endpoints", "nat" or'],
  [{ maxStorageGiB: 100 }, 'maxStorageGiB: must be 126 or more'],
  [{ maxStorageGiB: 70_000 }, 'maxStorageGiB: '],
  [{ network, database, maxStorageGiB: 500 }, "maxStorageGiB: is for the stack's own database"],
  [
    { network, database: { ...database, host: 'ledger.cluster-ro-c0ffee.eu-west-1.rds.amazonaws.com' } },
    "database.host: is Aurora's reader endpoint",
  ],
  [
    { domain, availabilityZones: ['us-east-1a', 'us-east-1b'] },
    'domain.certificateArn: is in eu-west-1, but availabilityZones.0 is in us-east-1',
  ],
])('case %# fails by its name, with an example', (context, message) => {
  expect(() => build(context)).toThrow(message);
  expect(() => build(context)).toThrow(`Example: "${/^\w+/.exec(message)}": `);
});

test('a misspelt setting is refused, not ignored', () => {
  expect(() => read({ sise: 'development' })).toThrow('sise: is none of');
  expect(() => read({}, { WEBHOOKS_SISE: 'development' })).toThrow('WEBHOOKS_SISE: is none of');
});

test('cdk.json, the command line and the environment give the same settings', () => {
  const texts = Object.entries(EXAMPLES).map(([name, value]) => [
    name,
    typeof value === 'string' ? value : JSON.stringify(value),
  ]);
  const variables = texts.map(([name, text]) => [
    `WEBHOOKS_${name.replace(/([a-z])([A-Z])/g, '$1_$2').toUpperCase()}`,
    text,
  ]);
  expect(read(EXAMPLES)).toEqual(EXAMPLES);
  expect(read(Object.fromEntries(texts))).toEqual(EXAMPLES);
  expect(read({}, Object.fromEntries(variables))).toEqual(EXAMPLES);
});

test('a setting that the context and the environment disagree on is refused', () => {
  expect(() => read({ size: 'production' }, { WEBHOOKS_SIZE: 'development' })).toThrow('size: differs between');
});

test('a value that is only known at deploy passes', () => {
  const later = new CfnParameter(new Stack(), 'Later').valueAsString;
  const props = {
    identity: { ...identity, jwksUrl: `${later}/jwks.json` },
    origins: [`https://${later}`],
    keys: [later],
    controlHost: ['AWS.amazon.com', later],
  };
  expect(() => checkProps(props)).not.toThrow();
});

describe('in a CDK app', () => {
  const create = (settingsFor) => () => {
    const stack = new Stack(new App(), 'Platform', { env: { region: 'eu-central-1' } });
    new PaygateWebhooks(stack, 'Webhooks', { identity, origins, ...settingsFor(stack) });
  };
  const { egressAddresses } = network;

  test.each([
    ['domain.certificateArn', { domain }],
    ['keys.1', { keys: EXAMPLES.keys }],
    ['waf', { waf: 'arn:aws:wafv2:eu-west-1:111122223333:regional/webacl/edge/1' }],
    ['availabilityZones.0', { availabilityZones }],
  ])('%s of another Region is refused', (name, settings) => {
    expect(create(() => settings)).toThrow(`${name}: is in eu-west-1, but the stack is in eu-central-1`);
  });

  test.each([
    ['isolated subnets', { natGateways: 0 }, { subnetType: SubnetType.PRIVATE_ISOLATED }],
    ['public subnets', {}, { subnetType: SubnetType.PUBLIC }],
    ['a VPC with no NAT', { natGateways: 0 }, undefined],
  ])('%s cannot be used', (_, vpcProps, subnets) => {
    expect(
      create((stack) => ({ network: { vpc: new Vpc(stack, 'Vpc', vpcProps), subnets, egressAddresses } })),
    ).toThrow('network.subnets: must be private subnets with a route to the internet');
  });

  const postgres = { engine: DatabaseInstanceEngine.POSTGRES, iamAuthentication: true, databaseName: 'ledger' };
  test.each([
    [{ engine: DatabaseInstanceEngine.MYSQL }, 'database: must be PostgreSQL'],
    [{ iamAuthentication: undefined }, 'database: needs `iamAuthentication: true`'],
    [{ databaseName: undefined }, 'database: has no `databaseName`'],
    [{ credentials: { username: 'owner', password: SecretValue.ssmSecure('password') } }, 'database: has no secret'],
  ])("CDK's instance that cannot serve is refused, case %#", (change, message) => {
    const settingsFor = (stack) => {
      const vpc = new Vpc(stack, 'Vpc');
      const instance = new DatabaseInstance(stack, 'Ledger', { vpc, ...postgres, ...change });
      return { network: { vpc, egressAddresses }, database: instance };
    };
    expect(create(settingsFor)).toThrow(message);
  });

  test("a cluster's reader endpoint is refused though it is only known at deploy", () => {
    const settingsFor = (stack) => {
      const host = new CfnDBCluster(stack, 'Ledger').attrReadEndpointAddress;
      return { network: { vpc: new Vpc(stack, 'Vpc'), egressAddresses }, database: { ...database, host } };
    };
    expect(create(settingsFor)).toThrow("database.host: is Aurora's reader endpoint");
  });
});

test('the table in the docs lists every setting', () => {
  const rows = readFileSync('docs/deploying.md', 'utf8').match(/(?<=^\| `)\w+/gm);
  expect(rows).toEqual(expect.arrayContaining(Object.keys(EXAMPLES)));
});
