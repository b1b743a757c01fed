// These types repeat the schemas in settings.ts, so that users need no zod to compile against the package.
import type { IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { RuleProps } from 'aws-cdk-lib/aws-events';
import type { IDatabaseCluster, IDatabaseInstance } from 'aws-cdk-lib/aws-rds';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { EventType } from '../contract/delivery.ts';
import type { SigningMode } from '../contract/settings/signing.ts';
import type { SizeName } from './sizes.ts';

type Claim = 'sub' | 'scope_id' | 'scope_type' | 'roles' | 'permissions' | 'contracts' | 'preview';

/** How to verify sessions and step-up tokens. docs/identity.md explains each setting. */
export interface IdentityProps {
  issuer: string;
  audience: string;
  jwksUrl: string;
  cookieName?: string;
  /** Where the session token holds each claim: a name, or a dotted path such as `realm_access.roles`. */
  claims?: Partial<Record<Claim, string>>;
  stepUp: { audience: string; issuer?: string; jwksUrl?: string; subjectClaim?: string; acr?: string };
}

export interface LimitProps {
  retentionDays?: number;
  maxEnabledEndpoints?: number;
  maxEndpoints?: number;
  backlogPending?: number;
  backlogOverdueSeconds?: number;
  evidenceSeconds?: number;
}

export interface BroughtNetwork {
  vpc: IVpc;
  /** Private subnets in two zones or more, with a way out. By default those of type `PRIVATE_WITH_EGRESS`. */
  subnets?: SubnetSelection;
  /** The public addresses that those subnets leave from. */
  egressAddresses: string[];
  /**
   * How the functions reach SQS, KMS, EventBridge and Secrets Manager: through endpoints that the stack adds (the
   * default), through the VPC's NAT, or through the VPC's own endpoints and, for a service that has none, its NAT.
   */
  awsServices?: 'new-endpoints' | 'nat' | { endpointSecurityGroupIds: string[] };
}

/** RDS for PostgreSQL or Aurora PostgreSQL, 15 to 18, with IAM authentication turned on. */
export interface BroughtDatabase {
  kind?: 'instance' | 'aurora';
  identifier: string;
  /** `db-…` or `cluster-…` */
  resourceId: string;
  host: string;
  port?: number;
  name: string;
  securityGroupId: string;
  /** Holds the master user's `username` and `password`. */
  secretArn: string;
  /** If a customer managed key encrypts that secret. */
  secretKeyArn?: string;
}

export type CdkServer = IDatabaseInstance | IDatabaseCluster;

/** An instance or Aurora cluster of your CDK app, with what cannot be read from it. */
export interface CdkDatabase {
  server: CdkServer;
  /** By default the `databaseName` that the server was created with. */
  name?: string;
  /** Holds the master user's `username` and `password`. By default the server's own secret. */
  secret?: ISecret;
}

/** Which events go to the intake queue. The bus is the account's default one unless it is given. */
export type IntakeRuleProps = Pick<RuleProps, 'eventBus'> & Required<Pick<RuleProps, 'eventPattern'>>;

/** docs/deploying.md has a table of these, with their defaults. */
export interface PaygateWebhooksProps {
  identity: IdentityProps;
  /** The back-office's origins. No other may write. */
  origins: string[];
  size?: SizeName;
  /** Signing keys, oldest first. A name makes a key, and an ARN brings one. */
  keys?: string[];
  /** By default `kms`: KMS signs bodies of up to 4,096 bytes, and a key that it wraps signs larger ones. */
  signing?: SigningMode;
  network?: BroughtNetwork;
  /** The two zones of the stack's own VPC, by name. They cannot be changed after the first deploy. */
  availabilityZones?: string[];
  database?: BroughtDatabase | CdkServer | CdkDatabase;
  /** Goes before the names of the database roles, for a second installation on one PostgreSQL server. */
  rolePrefix?: string;
  instanceType?: string;
  /** How far the storage of the stack's own database may grow. */
  maxStorageGiB?: number;
  /** Makes the stack's own database from this snapshot. Once set, it must stay. */
  snapshot?: string;
  domain?: { name: string; certificateArn: string };
  /** True makes a web ACL, and an ARN brings one. */
  waf?: boolean | string;
  /** For each route. Bursts may be twice as high. */
  requestsPerSecond?: { backOffice?: number; publish?: number };
  /** ARNs of the roles, users, EventBridge rules and SNS topics that may send to the intake queue. */
  intakeSenders?: string[];
  /**
   * Either value turns on API Gateway's access log, which needs a role that all APIs of the Region share. True replaces
   * that role with a new one, and false uses the one that the Region already has.
   */
  setApiGatewayLogRole?: boolean;
  alarmEmails?: string[];
  /** One or more public hosts that are always up. The sender connects to them to check its own way out. */
  controlHost?: string | string[];
  /** Types that may be published besides the standard three, such as `deposit.refunded` or `account.frozen`. */
  eventTypes?: EventType[];
  limits?: LimitProps;
  /** The folder of Lambda bundles. By default the package's own. */
  bundles?: string;
}
