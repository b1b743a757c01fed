import { Reference, Token, Tokenization } from 'aws-cdk-lib';
import { z } from 'zod';
import { deploymentSchema, type Limits, limitsSchema } from '../contract/settings/deployment.ts';
import { type IdentitySettings, identitySchema, originsSchema } from '../contract/settings/identity.ts';
import { rolePrefixSchema } from '../contract/settings/roles.ts';
import { SIGNING_MODES } from '../contract/settings/signing.ts';
import { faultsOf, InvalidSettings } from './faults.ts';
import { isPublicHost } from './network/control-hosts.ts';
import type { BroughtDatabase, IdentityProps, LimitProps, PaygateWebhooksProps } from './props.ts';
import { SIZE_NAMES, SIZES } from './sizes.ts';

/** The construct's settings, once a database that was given as a CDK construct has been read into attributes. */
export type Settings = Omit<PaygateWebhooksProps, 'database'> & { database?: BroughtDatabase };

type Whole<Settings> = { [Name in keyof Settings]-?: Whole<Settings[Name]> };
type Same<Given extends Checked, Checked extends Again, Again = Given> = [Given, Checked];

/** Compiles only while the types in props.ts match the schemas. */
export type Conformance = [Same<Whole<IdentityProps>, Whole<IdentitySettings>>, Same<Whole<LimitProps>, Whole<Limits>>];

const text = z.string().min(1);
const https = /^https:/;
const arn = (service: string, resource: string, what: string): z.ZodString =>
  z.string().regex(new RegExp(`^arn:[a-z-]+:${service}:[a-z0-9-]+:\\d{12}:${resource}$`), `must be the ARN of ${what}`);
const keyArn = arn('kms', 'key/[\\w-]+', 'a key, not of an alias');
const webAclArn = arn('wafv2', 'regional/webacl/.+', 'a regional web ACL');

// The account is never a wildcard, since whoever may send to the queue may publish for any scope.
const intakeSender = z
  .string()
  .regex(
    /^arn:[a-z-]+:(iam::\d{12}:(role|user)\/\S+|events:[a-z0-9-]+:\d{12}:rule\/\S+|sns:[a-z0-9-]+:\d{12}:[\w*-]+)$/,
    'must be the ARN of an IAM role or user, an EventBridge rule or a standard SNS topic',
  );

const securityGroupId = z.string().regex(/^sg-[0-9a-f]+$/, 'must be the id of a security group');
const controlHost = z.string().refine(isPublicHost, 'must be a public host name, with no scheme, port or path');
const zone = z
  .string()
  .regex(/^[a-z]+(-[a-z]+)+-\d+[a-z]$/, "must be a zone's name, such as us-east-1a, and not its id");

/** The parts of `network` that are written alike in cdk.json and in a CDK app. */
export const networkFields = {
  egressAddresses: z.array(z.ipv4()).min(1),
  awsServices: z
    .union(
      [
        z.enum(['new-endpoints', 'nat']),
        // One for each of the four services at most, which keeps the sender's group within its 60 rules.
        z.strictObject({ endpointSecurityGroupIds: z.array(securityGroupId).min(1).max(4) }),
      ],
      'must be "new-endpoints", "nat" or {"endpointSecurityGroupIds": ["sg-…"]}',
    )
    .optional(),
};

const databaseSchema = z
  .strictObject({
    kind: z.enum(['instance', 'aurora']).optional(),
    identifier: text,
    resourceId: z.string().regex(/^(db|cluster)-[A-Z0-9]+$/i, 'must be a resource id, db-… or cluster-…'),
    host: z.hostname(),
    port: z.int().min(1).max(65_535).optional(),
    name: text,
    securityGroupId,
    secretArn: arn('secretsmanager', 'secret:.+-\\w{6}', 'a secret, with its last six characters'),
    secretKeyArn: keyArn.optional(),
  })
  .refine(({ kind, resourceId }) => (kind === 'aurora') === resourceId.startsWith('cluster-'), {
    path: ['resourceId'],
    error: 'must start with cluster- if kind is "aurora", and with db- otherwise',
  });

const propsSchema = z.strictObject({
  identity: identitySchema
    .refine(({ jwksUrl }) => https.test(jwksUrl), { path: ['jwksUrl'], error: 'must be an https URL' })
    .refine(({ stepUp }) => !stepUp.jwksUrl || https.test(stepUp.jwksUrl), {
      path: ['stepUp', 'jwksUrl'],
      error: 'must be an https URL',
    }),
  origins: originsSchema,
  size: z.enum(SIZE_NAMES).optional(),
  keys: z
    .array(
      z
        .string()
        .refine(
          (key) => /^[\w-]{1,64}$/.test(key) || keyArn.safeParse(key).success,
          'must be a name, or the ARN of a key and not of an alias',
        ),
    )
    .min(1)
    .refine((keys) => new Set(keys).size === keys.length, 'names a key twice')
    .optional(),
  signing: z.enum(SIGNING_MODES).optional(),
  network: z
    .strictObject({
      vpc: z.instanceof(Object),
      subnets: z.looseObject({}).optional(),
      ...networkFields,
    })
    .optional(),
  availabilityZones: z
    .array(zone)
    .refine((zones) => zones.length === 2 && zones[0] !== zones[1], 'must be two different zones')
    .optional(),
  database: databaseSchema.optional(),
  rolePrefix: rolePrefixSchema.optional(),
  instanceType: z
    .string()
    .regex(/^[a-z0-9-]+\.[a-z0-9]+$/, 'must be a class and a size, without "db."')
    .optional(),
  maxStorageGiB: z.int().max(65_536).optional(),
  snapshot: text.optional(),
  domain: z
    .strictObject({ name: z.hostname().lowercase(), certificateArn: arn('acm', 'certificate/.+', 'a certificate') })
    .optional(),
  waf: z.union([z.boolean(), webAclArn], 'must be true, false or the ARN of a regional web ACL').optional(),
  requestsPerSecond: z
    .strictObject({ backOffice: z.int().min(1), publish: z.int().min(1) })
    .partial()
    .optional(),
  intakeSenders: z.array(intakeSender).optional(),
  setApiGatewayLogRole: z.boolean().optional(),
  alarmEmails: z.array(z.email()).optional(),
  controlHost: z.union([controlHost, z.array(controlHost).min(1)], 'must be a host name or a list of them').optional(),
  eventTypes: deploymentSchema.shape.eventTypes,
  limits: limitsSchema.optional(),
  bundles: text.optional(),
} satisfies Record<keyof PaygateWebhooksProps, z.ZodType>);

export function checkProps(props: Settings): void {
  const faults = faultsOf(propsSchema, props);
  const refuse = (name: string, message: string): number => faults.push({ path: name.split('.'), message });
  const { network, database, maxStorageGiB } = props;

  if (database && !network) refuse('network', 'is missing: a brought database needs the VPC that it is in');
  if (network && props.availabilityZones) {
    refuse('availabilityZones', "is for the stack's own VPC, so it cannot go with `network`");
  }
  for (const name of ['instanceType', 'maxStorageGiB', 'snapshot'] as const) {
    if (database && props[name]) refuse(name, "is for the stack's own database, so it cannot go with `database`");
  }
  if (faults.length > 0) throw new InvalidSettings(faults);

  // The checks below read values, so they wait until each value is known to have its type.
  if (database && isAuroraReader(database.host)) {
    refuse('database.host', "is Aurora's reader endpoint, which cannot be migrated. Give the writer endpoint");
  }
  // RDS warns once the storage is 80% of its limit, so a lower limit would warn from the first day.
  const least = Math.ceil(1.26 * SIZES[props.size ?? 'production'].storageGiB.initial);
  if (maxStorageGiB !== undefined && !Token.isUnresolved(maxStorageGiB) && maxStorageGiB < least) {
    refuse('maxStorageGiB', `must be ${least} or more at this size`);
  }
  if (faults.length > 0) throw new InvalidSettings(faults);
}

function isAuroraReader(host: string): boolean {
  const references = Tokenization.reverseString(host).tokens.filter(Reference.isReference);
  return /\.cluster-ro-/i.test(host) || references.some(({ displayName }) => displayName === 'ReadEndpoint.Address');
}
