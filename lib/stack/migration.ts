import { join } from 'node:path';
import { CfnResource, CustomResource, FileSystem, Stack, Tokenization } from 'aws-cdk-lib';
import { type IRole, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { Provider } from 'aws-cdk-lib/custom-resources';
import { Construct, type IConstruct } from 'constructs';
import type { Deployment } from '../contract/settings/deployment.ts';
import { acknowledge } from './acknowledge.ts';
import type { Database } from './database.ts';
import type { Functions } from './functions.ts';
import type { Network } from './network/network.ts';

/** The types whose resources name a function, or the API's stage, and so cannot exist before the migration has run. */
const NEEDS_FUNCTIONS =
  /::(Lambda|Scheduler)::|::Dashboard|ApiGateway::(Method|Deployment|Stage|BasePathMapping)|::WebACLAssociation/;

interface MigrationProps {
  bundles: string;
  deployment: Deployment;
  functions: Functions;
  network: Network;
  database: Database;
}

/** Runs the migrate Lambda during the deploy. No other function is created or updated until it has succeeded. */
export class Migration extends Construct {
  readonly #run: CustomResource;
  /** What must not change unless the migration has succeeded, apart from the functions. */
  readonly #heldBack: IConstruct[];

  constructor(scope: Construct, id: string, { bundles, deployment, functions, network, database }: MigrationProps) {
    super(scope, id);
    const { migrate, ...others } = functions;
    const { host, port, name, resourceId, secretArn, secretKeyArn } = database.server;

    // The migration connects straight to the server, because it logs in by password and the proxy takes only IAM
    // tokens.
    migrate.connections.allowToDefaultPort(database);
    migrate.addEnvironment('DATABASE_HOST', host);
    migrate.addEnvironment('DATABASE_PORT', Tokenization.stringifyNumber(port));
    migrate.addEnvironment('DATABASE_NAME', name);
    migrate.addEnvironment('OWNER_SECRET_ARN', secretArn);
    migrate.addEnvironment('NODE_EXTRA_CA_CERTS', '/var/runtime/ca-cert.pem');
    migrate.addToRolePolicy(
      new PolicyStatement({ actions: ['secretsmanager:GetSecretValue'], resources: [secretArn] }),
    );
    if (secretKeyArn) {
      migrate.addToRolePolicy(new PolicyStatement({ actions: ['kms:Decrypt'], resources: [secretKeyArn] }));
    }
    network.allowService(migrate, 'SECRETS_MANAGER');

    const provider = new Provider(this, 'Provider', { onEventHandler: migrate, logGroup: migrate.logGroup });
    acknowledge(provider, {
      IAM4: "CDK's provider framework writes its log through the managed policy.",
      IAM5: "CDK's provider framework may invoke every version of the one migrate function.",
      L1: "CDK chooses its provider framework's runtime.",
    });

    const run = new CustomResource(this, 'Run', {
      resourceType: 'Custom::WebhooksMigration',
      serviceToken: provider.serviceToken,
      properties: {
        // This goes as text, because CloudFormation would turn its numbers into strings.
        Deployment: Stack.of(this).toJsonString(deployment),
        // A change to either of these makes CloudFormation run the migration again.
        Bundle: FileSystem.fingerprint(join(bundles, 'migrate')),
        Database: `${resourceId}/${name}`,
      },
    });
    this.#run = run;
    // CloudFormation orders resources by their references. The migration needs these but does not refer to them.
    run.node.addDependency(migrate, database.serverResources, ...database.connections.securityGroups);

    // Otherwise an update that the migration refuses could already have moved the proxy to another server, or taken
    // away the sender's right to the active key.
    const roles = [database.proxyRole, ...Object.values(others).map((other) => other.role as IRole)];
    this.#heldBack = [database.proxyTarget, ...roles.map(policyOf)];
    for (const held of this.#heldBack) held.node.addDependency(run);
    for (const other of Object.values(others)) other.node.addDependency(run, database.proxyTarget);
  }

  /**
   * Puts the migration after everything under `service` that need not follow it. If one of those failed once the tables
   * had changed, CloudFormation would roll back to functions that cannot run on them. `caller` invokes the functions.
   */
  waitForAllItCan(service: Construct, caller: IRole): void {
    const later = [this, ...this.#heldBack, policyOf(caller)].flatMap((each) => each.node.findAll());
    const resources = service.node.findAll().filter(CfnResource.isCfnResource);
    this.#run.node.addDependency(
      ...resources.filter((each) => !later.includes(each) && !NEEDS_FUNCTIONS.test(each.cfnResourceType)),
    );
  }
}

function policyOf(role: IRole): IConstruct {
  return role.node.findChild('DefaultPolicy');
}
