import { ArnFormat, Duration, Names, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import * as rds from 'aws-cdk-lib/aws-rds';
import { Construct, DependencyGroup, type IConstruct } from 'constructs';
import { roleName } from '../contract/settings/roles.ts';
import { acknowledge } from './acknowledge.ts';
import type { Network } from './network/network.ts';
import type { BroughtDatabase, CdkServer } from './props.ts';
import type { Settings } from './settings.ts';
import type { Size } from './sizes.ts';

const PORT = 5432;
const VERSION = rds.PostgresEngineVersion.VER_17;

type DatabaseProps = Pick<Settings, 'database' | 'rolePrefix' | 'instanceType' | 'maxStorageGiB' | 'snapshot'> & {
  /** The construct that `database` was read from, if it was given as one. */
  server?: CdkServer;
  network: Network;
  size: Size;
};

/** PostgreSQL, own or brought, behind a proxy that takes only TLS and IAM tokens. */
export class Database extends Construct {
  /** The server's attributes, whether the stack made it or the user brought it. */
  readonly server: BroughtDatabase & { port: number };
  /** The server's resources, where this app creates them. What uses the server must wait for these. */
  readonly serverResources = new DependencyGroup();
  readonly connections: ec2.Connections;
  readonly proxy: rds.DatabaseProxy;
  /** What joins the proxy to the server. */
  readonly proxyTarget: IConstruct;
  readonly proxyRole: Role;
  readonly #rolePrefix: string | undefined;

  constructor(scope: Construct, id: string, props: DatabaseProps) {
    super(scope, id);
    const { network, database: brought } = props;
    this.#rolePrefix = props.rolePrefix;
    this.server = { ...(brought ?? this.#createInstance(props)), port: brought?.port ?? PORT };
    if (props.server) this.serverResources.add(props.server);
    const target = this.#importServer();
    this.connections = target.connections;

    this.proxyRole = new Role(this, 'ProxyRole', { assumedBy: new ServicePrincipal('rds.amazonaws.com') });
    this.proxy = target.addProxy('Proxy', {
      dbProxyName: Names.uniqueResourceName(this, { maxLength: 60 }).toLowerCase(),
      vpc: network.vpc,
      vpcSubnets: network.innerSubnets,
      securityGroups: [new ec2.SecurityGroup(this, 'ProxyGroup', { vpc: network.vpc, allowAllOutbound: false })],
      role: this.proxyRole,
      defaultAuthScheme: rds.DefaultAuthScheme.IAM_AUTH,
      requireTLS: true,
      // The functions give up on a query after 10 s. The proxy must give up sooner, or it could still run the query.
      borrowTimeout: Duration.seconds(4),
      // A frozen function cannot close its connections, and a pinned one holds a connection to the server meanwhile.
      idleClientTimeout: Duration.minutes(5),
      // A ledger must never run out of connections because of webhooks.
      maxConnectionsPercent: brought ? 30 : 90,
      maxIdleConnectionsPercent: 10,
    });
    // The proxy needs RDS's service-linked role, which an account gets with its first database.
    this.proxy.node.defaultChild?.node.addDependency(this.serverResources);
    this.proxyTarget = this.proxy.node.findChild('ProxyTargetGroup');
    this.proxyTarget.node.addDependency(this.proxyRole);
  }

  /** Lets the function log in through the proxy as this role, and as no one else. */
  allowLogin(caller: LambdaFunction, role: string): void {
    const user = roleName(role, this.#rolePrefix);
    caller.connections.allowTo(this.proxy, ec2.Port.tcp(PORT));
    caller.addEnvironment('DATABASE_HOST', this.proxy.endpoint);
    // The proxy listens here whichever port the server has.
    caller.addEnvironment('DATABASE_PORT', String(PORT));
    caller.addEnvironment('DATABASE_NAME', this.server.name);
    if (this.#rolePrefix) caller.addEnvironment('DATABASE_ROLE_PREFIX', this.#rolePrefix);
    this.proxy.grantConnect(caller, user);

    const serverUser = Stack.of(this).formatArn({
      service: 'rds-db',
      resource: 'dbuser',
      resourceName: `${this.server.resourceId}/${user}`,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });
    this.proxyRole.addToPolicy(new PolicyStatement({ actions: ['rds-db:connect'], resources: [serverUser] }));
  }

  #createInstance({ network, size, instanceType, maxStorageGiB, snapshot }: DatabaseProps): BroughtDatabase {
    const { databaseRemovalPolicy: removalPolicy, isProtected } = size;
    const group = new ec2.SecurityGroup(this, 'InstanceGroup', { vpc: network.vpc, allowAllOutbound: false });
    group.applyRemovalPolicy(removalPolicy);
    const name = 'webhooks';
    const instance = new rds.DatabaseInstance(this, 'Instance', {
      engine: rds.DatabaseInstanceEngine.postgres({ version: VERSION }),
      instanceType: new ec2.InstanceType(instanceType ?? size.instanceType),
      vpc: network.vpc,
      vpcSubnets: network.innerSubnets,
      securityGroups: [group],
      publiclyAccessible: false,
      multiAz: size.isRedundant,
      databaseName: name,
      credentials: { username: 'webhooks_owner' },
      manageMasterUserPassword: true,
      iamAuthentication: true,
      storageEncrypted: true,
      storageType: rds.StorageType.GP3,
      allocatedStorage: size.storageGiB.initial,
      maxAllocatedStorage: maxStorageGiB ?? size.storageGiB.most,
      backupRetention: Duration.days(size.backupDays),
      deleteAutomatedBackups: !isProtected,
      deletionProtection: isProtected,
      removalPolicy,
    });
    this.serverResources.add(instance);
    if (snapshot) restoreFrom(instance.node.defaultChild as rds.CfnDBInstance, snapshot);

    acknowledge(instance, { RDS11: 'Security groups admit only the proxy and the migration; a port hides nothing.' });
    if (!size.isRedundant) {
      acknowledge(instance, {
        RDS3: 'The development size is meant to be cheap.',
        RDS10: 'The development size is meant to be destroyed.',
      });
    }
    return {
      identifier: instance.instanceIdentifier,
      resourceId: instance.instanceResourceId as string,
      host: instance.dbInstanceEndpointAddress,
      name,
      securityGroupId: group.securityGroupId,
      secretArn: instance.secret?.secretArn as string,
    };
  }

  /**
   * Imports the server, so that its new ingress rules belong to this stack and a ledger's stack never depends on ours.
   */
  #importServer(): rds.IDatabaseInstance | rds.IDatabaseCluster {
    const { kind, identifier, host, port, securityGroupId } = this.server;
    const securityGroups = [ec2.SecurityGroup.fromSecurityGroupId(this, 'ServerGroup', securityGroupId)];
    const shared = { port, securityGroups };
    // The engines below have no version, because the proxy needs only their family.
    return kind === 'aurora'
      ? rds.DatabaseCluster.fromDatabaseClusterAttributes(this, 'Server', {
          ...shared,
          engine: rds.DatabaseClusterEngine.AURORA_POSTGRESQL,
          clusterIdentifier: identifier,
        })
      : rds.DatabaseInstance.fromDatabaseInstanceAttributes(this, 'Server', {
          ...shared,
          engine: rds.DatabaseInstanceEngine.POSTGRES,
          instanceIdentifier: identifier,
          instanceEndpointAddress: host,
        });
  }
}

/**
 * Makes the instance start from a snapshot. CDK's own class for that cannot let RDS manage the password.
 *
 * What the snapshot already fixes is left out of the template. RDS refuses to restore into less storage than the
 * database had grown to, and CloudFormation would apply an engine version as an upgrade in the middle of the recovery.
 */
function restoreFrom(instance: rds.CfnDBInstance, snapshot: string): void {
  instance.dbSnapshotIdentifier = snapshot;
  for (const inherited of ['DBName', 'MasterUsername', 'StorageEncrypted', 'AllocatedStorage', 'EngineVersion']) {
    instance.addPropertyDeletionOverride(inherited);
  }
}
