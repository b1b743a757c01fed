import { join } from 'node:path';
import { Duration, Stack } from 'aws-cdk-lib';
import { SecurityGroup } from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { LogGroup } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { SENDER_LIMITS } from '../contract/delivery.ts';
import { INTAKE_LIMITS } from '../contract/settings/intake.ts';
import { acknowledge } from './acknowledge.ts';
import type { Database } from './database.ts';
import { FUNCTION_NAMES, type FunctionName } from './function-names.ts';
import type { Network } from './network/network.ts';
import type { Size } from './sizes.ts';

interface Shape {
  memorySize: number;
  seconds: number;
  /** Its database role. The migration has none: it logs in as the owner, and not through the proxy. */
  databaseRole?: string;
  needsInternet?: true;
}

const SHAPES: Record<FunctionName, Shape> = {
  // API Gateway gives up at 29 s.
  'read-api': { memorySize: 512, seconds: 25, databaseRole: 'read_api', needsInternet: true },
  'write-api': { memorySize: 512, seconds: 25, databaseRole: 'write_api', needsInternet: true },
  publish: { memorySize: 1024, seconds: 25, databaseRole: 'publish_api' },
  intake: { memorySize: 512, seconds: INTAKE_LIMITS.timeoutSeconds, databaseRole: 'publish_api' },
  // The schedule can fire 120 s apart, the next run may start cold, and a run stops 30 s before its time is up.
  scheduler: { memorySize: 256, seconds: 180, databaseRole: 'scheduler' },
  // The size at which Lambda gives a whole core, which is all that one Node process can use.
  sender: { memorySize: 1769, seconds: SENDER_LIMITS.timeoutSeconds, databaseRole: 'sender', needsInternet: true },
  operator: { memorySize: 256, seconds: 60, databaseRole: 'operator' },
  // Less than the 15 minutes of the function that waits for it.
  migrate: { memorySize: 512, seconds: 840 },
};

/** What Lambda itself does with a function's role to attach it to a VPC. */
const INTERFACE_ACTIONS = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

export type Functions = Record<FunctionName, lambda.Function>;

interface FunctionsProps {
  bundles: string;
  network: Network;
  database: Database;
  size: Size;
}

/** Each has a role, a security group and a log group of its own, and at first reaches nothing but the database. */
export function createFunctions(scope: Construct, props: FunctionsProps): Functions {
  const entries = FUNCTION_NAMES.map((name) => [name, createFunction(new Construct(scope, name), name, props)]);
  return Object.fromEntries(entries);
}

function createFunction(scope: Construct, name: FunctionName, props: FunctionsProps): lambda.Function {
  const { bundles, network, database, size } = props;
  const { memorySize, seconds, databaseRole, needsInternet } = SHAPES[name];
  const logGroup = new LogGroup(scope, 'Logs', { retention: size.logRetention, removalPolicy: size.removalPolicy });
  const created = new lambda.Function(scope, 'Function', {
    description: `paygate-webhooks ${name}`,
    code: lambda.Code.fromAsset(join(bundles, name)),
    handler: 'index.handler',
    runtime: lambda.Runtime.NODEJS_24_X,
    architecture: lambda.Architecture.ARM_64,
    memorySize,
    timeout: Duration.seconds(seconds),
    role: createRole(scope, logGroup),
    logGroup,
    vpc: network.vpc,
    vpcSubnets: needsInternet ? network.egressSubnets : network.innerSubnets,
    securityGroups: [new SecurityGroup(scope, 'Group', { vpc: network.vpc, allowAllOutbound: false })],
  });
  acknowledge(created, { L1: 'The runtime is pinned to the one that the bundles are built for.' });
  if (databaseRole) database.allowLogin(created, databaseRole);
  return created;
}

function createRole(scope: Construct, logGroup: LogGroup): iam.Role {
  const anyFunction = `arn:${Stack.of(scope).partition}:lambda:*:*:function:*`;
  const statements = [
    new iam.PolicyStatement({
      actions: ['logs:CreateLogStream', 'logs:PutLogEvents'],
      resources: [logGroup.logGroupArn],
    }),
    new iam.PolicyStatement({ actions: INTERFACE_ACTIONS, resources: ['*'] }),
    // Only calls from a function's code carry this key.
    new iam.PolicyStatement({
      effect: iam.Effect.DENY,
      actions: INTERFACE_ACTIONS,
      resources: ['*'],
      conditions: { ArnLike: { 'lambda:SourceFunctionArn': anyFunction } },
    }),
  ];
  const role = new iam.Role(scope, 'Role', {
    assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com'),
    inlinePolicies: { Runtime: new iam.PolicyDocument({ statements }) },
  });
  acknowledge(role, {
    'IAM5[Resource::*]':
      "Lambda needs the network interface actions on every resource; the function's code is denied them.",
  });
  return role;
}
