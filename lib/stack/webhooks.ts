import { CfnOutput, Names, Stack } from 'aws-cdk-lib';
import type { RestApi } from 'aws-cdk-lib/aws-apigateway';
import type { Connections, IVpc } from 'aws-cdk-lib/aws-ec2';
import type { IEventBus, Rule } from 'aws-cdk-lib/aws-events';
import type { Grant, IGrantable } from 'aws-cdk-lib/aws-iam';
import { Alias, type IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { API_ROUTES } from '../contract/api/routes.ts';
import { ADMINISTER_ALIAS, INSPECT_ALIAS } from '../contract/operator/operator.ts';
import { Api } from './api/api.ts';
import { Grants } from './brought/grants.ts';
import { requireOneRegion } from './brought/regions.ts';
import { readDatabaseSetting } from './brought/server.ts';
import { Database } from './database.ts';
import { Delivery } from './delivery.ts';
import { Doctor } from './doctor.ts';
import { BUNDLES_DIRECTORY, type FunctionName } from './function-names.ts';
import { createFunctions } from './functions.ts';
import { Intake } from './intake.ts';
import { Migration } from './migration.ts';
import type { Metrics } from './monitoring/log-metrics.ts';
import { Monitoring } from './monitoring/monitoring.ts';
import { DEFAULT_CONTROL_HOSTS } from './network/control-hosts.ts';
import { Network } from './network/network.ts';
import type { IntakeRuleProps, PaygateWebhooksProps } from './props.ts';
import { Schedules } from './schedules.ts';
import { checkProps } from './settings.ts';
import { SigningKeys } from './signing-keys.ts';
import { SIZES } from './sizes.ts';

/**
 * The whole webhook service.
 *
 * @example
 * const webhooks = new PaygateWebhooks(stack, 'Webhooks', { identity, origins: ['https://backoffice.example.com'] });
 * webhooks.grantPublish(ledgerRole);
 */
export class PaygateWebhooks extends Construct {
  readonly api: RestApi;
  /** API Gateway's own URL, with the stage and no trailing slash. It works before `domain` has a DNS record. */
  readonly apiUrl: string;
  /** The same routes under `domain`, if that is set. */
  readonly domainUrl?: string;
  /** Where merchants fetch the public keys: under `domain` if that is set. */
  readonly keysUrl: string;
  /** Where deliveries come from, for merchants' allow-lists. */
  readonly egressAddresses: string[];
  readonly keyArns: string[];
  /** Whoever may send to it may publish for any scope. See `grantEnqueue`, `addIntakeRule` and `intakeSenders`. */
  readonly intakeQueue: IQueue;
  readonly notices: IEventBus;
  readonly alarms: ITopic;
  /** The CloudWatch namespace of `metrics`, which is this deployment's own. */
  readonly metricNamespace: string;
  /** By name, each with its usual statistic over a minute. docs/monitoring.md says what they mean. */
  readonly metrics: Metrics;
  readonly logGroups: Record<FunctionName, ILogGroup>;
  readonly vpc: IVpc;
  /** Of the database server, for a ledger that publishes by SQL. */
  readonly databaseConnections: Connections;
  readonly #grants: Grants;
  readonly #intake: Intake;
  readonly #operator: IFunction;
  readonly #doctor: Doctor;
  readonly #dashboardName: string;

  constructor(scope: Construct, id: string, props: PaygateWebhooksProps) {
    super(scope, id);
    const { database: attributes, server } = readDatabaseSetting(props.database);
    const settings = { ...props, database: attributes };
    checkProps(settings);
    requireOneRegion(this, settings);
    const { keys = ['first'], limits = {}, alarmEmails = [], controlHost = DEFAULT_CONTROL_HOSTS } = props;
    const controlHosts = [controlHost].flat();
    const bundles = props.bundles ?? BUNDLES_DIRECTORY;
    const size = SIZES[props.size ?? 'production'];
    if (size.isProtected) topStackOf(Stack.of(this)).terminationProtection = true;

    const network = new Network(this, 'Network', { ...settings, size });
    const database = new Database(this, 'Database', { ...settings, server, network, size });
    const functions = createFunctions(this, { bundles, network, database, size });
    const { arns: keyArns, wrappingKeyArn } = new SigningKeys(this, 'Keys', { keys, functions, network, size });
    const delivery = new Delivery(this, 'Delivery', { controlHosts, functions, network });
    const intake = new Intake(this, 'Intake', { consumer: functions.intake, senders: props.intakeSenders, size });
    const schedules = new Schedules(this, 'Schedules', functions);
    const { restApi } = new Api(this, 'Api', { settings: props, functions, size });
    const deployment = {
      limits,
      eventTypes: props.eventTypes,
      keyArns,
      signing: props.signing ?? 'kms',
      wrappingKeyArn,
      rolePrefix: props.rolePrefix,
    };
    const migration = new Migration(this, 'Migration', { bundles, deployment, functions, network, database });
    const monitoring = new Monitoring(this, 'Monitoring', {
      alarmEmails,
      functions,
      restApi,
      delivery,
      intake,
      database,
      size,
    });
    migration.waitForAllItCan(this, schedules.role);

    this.api = restApi;
    this.apiUrl = restApi.url.replace(/\/$/, '');
    this.domainUrl = props.domain && `https://${props.domain.name}`;
    this.keysUrl = `${this.domainUrl ?? this.apiUrl}${API_ROUTES.readKeyset.path}`;
    this.egressAddresses = network.egressAddresses;
    this.keyArns = keyArns;
    this.intakeQueue = intake.queue;
    this.notices = delivery.notices;
    this.alarms = monitoring.topic;
    this.metrics = monitoring.metrics;
    this.metricNamespace = monitoring.metrics.Heartbeats.namespace;
    const logGroups = Object.entries(functions).map(([name, { logGroup }]) => [name, logGroup]);
    this.logGroups = Object.fromEntries(logGroups);
    this.#intake = intake;
    this.vpc = network.vpc;
    this.databaseConnections = database.connections;
    this.#grants = new Grants(this, 'Grants', props);
    this.#operator = functions.operator;
    new Alias(this, 'Inspector', { aliasName: INSPECT_ALIAS, version: functions.operator.latestVersion });
    new Alias(this, 'Administrator', { aliasName: ADMINISTER_ALIAS, version: functions.operator.latestVersion });
    this.#doctor = new Doctor(this, 'Doctor', functions);
    this.#dashboardName = monitoring.dashboard.dashboardName;
  }

  /** Allows `POST /v1/events`, for any scope. */
  grantPublish(grantee: IGrantable): Grant {
    const { method, path } = API_ROUTES.publishEvents;
    const routeArn = this.api.arnForExecuteApi(method, path, this.api.deploymentStage.stageName);
    return this.#grants.allow(grantee, 'execute-api:Invoke', routeArn);
  }

  /** Allows sending to `intakeQueue`, from any stack of this account. */
  grantEnqueue(grantee: IGrantable): Grant {
    return this.#grants.allow(grantee, 'sqs:SendMessage', this.intakeQueue.queueArn);
  }

  /**
   * Adds an EventBridge rule that sends events to `intakeQueue`, or failing that to its dead-letter queue, which has an
   * alarm. `scope` is the construct that has the bus, in any stack of this account. To change the bus, change `id` too.
   *
   * @example
   * webhooks.addIntakeRule(ledgerStack, 'Webhooks', { eventBus, eventPattern: { source: ['ledger'] } });
   */
  addIntakeRule(scope: Construct, id: string, props: IntakeRuleProps): Rule {
    if (Stack.of(scope).environment !== Stack.of(this).environment) {
      throw new Error('addIntakeRule needs one `env` for both stacks. For another account, set `intakeSenders`.');
    }
    const isUpstream = this.#grants.isUpstream(scope);
    const holder = isUpstream ? new Construct(this.#intake, Names.uniqueId(scope) + id) : new Construct(scope, id);
    return this.#intake.addRule(holder, props);
  }

  /**
   * Allows every command, through the `AdministratorFunction` output. No other grant allows `import`, which chooses
   * where a new merchant's events go, or `evidence`, which shows a payload.
   */
  grantAdminister(grantee: IGrantable): Grant {
    return this.#grantCommands(grantee, `${this.#operator.functionArn}:${ADMINISTER_ALIAS}`);
  }

  /** Allows every command but `import` and `evidence`, through the `OperatorFunction` output. */
  grantOperate(grantee: IGrantable): Grant {
    return this.#grantCommands(grantee, this.#operator.functionArn);
  }

  /**
   * Allows the commands that only look, such as `status`, `trace` and `doctor`, through the `InspectorFunction` output.
   */
  grantInspect(grantee: IGrantable): Grant {
    return this.#grantCommands(grantee, `${this.#operator.functionArn}:${INSPECT_ALIAS}`);
  }

  #grantCommands(grantee: IGrantable, operatorArn: string): Grant {
    const { aliasArns, listArn } = this.#doctor;
    return this.#grants
      .allow(grantee, 'lambda:InvokeFunction', operatorArn, ...aliasArns)
      .combine(this.#grants.allow(grantee, 'lambda:GetFunctionConfiguration', listArn));
  }

  /** Adds the stack outputs that docs/deploying.md lists. Their names are fixed, so call it once in a stack. */
  addOutputs(): void {
    const outputs = {
      ApiUrl: this.apiUrl,
      KeysUrl: this.keysUrl,
      DomainUrl: this.domainUrl,
      DomainTarget: this.api.domainName?.domainNameAliasDomainName,
      EgressAddresses: this.egressAddresses.join(','),
      KeyArns: this.keyArns.join(','),
      IntakeQueueUrl: this.intakeQueue.queueUrl,
      IntakeQueueArn: this.intakeQueue.queueArn,
      OperatorFunction: this.#operator.functionName,
      InspectorFunction: `${this.#operator.functionName}:${INSPECT_ALIAS}`,
      AdministratorFunction: `${this.#operator.functionName}:${ADMINISTER_ALIAS}`,
      NoticeBus: this.notices.eventBusName,
      AlarmTopic: this.alarms.topicArn,
      Dashboard: this.#dashboardName,
      MetricNamespace: this.metricNamespace,
      LogGroups: Object.values(this.logGroups)
        .map(({ logGroupName }) => logGroupName)
        .join(','),
    };
    for (const [name, value] of Object.entries(outputs)) if (value) new CfnOutput(Stack.of(this), name, { value });
  }
}

/** A nested stack has no termination protection of its own. */
function topStackOf(stack: Stack): Stack {
  return stack.nestedStackParent ? topStackOf(stack.nestedStackParent) : stack;
}
