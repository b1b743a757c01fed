import { Stack } from 'aws-cdk-lib';
import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { EventField, Rule, RuleTargetInput } from 'aws-cdk-lib/aws-events';
import { SnsTopic } from 'aws-cdk-lib/aws-events-targets';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { EmailSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import { Construct } from 'constructs';
import type { Functions } from '../functions.ts';
import { type AlarmRule, alarmRules, type Watched } from './alarms.ts';
import type { Metrics } from './log-metrics.ts';
import { createMetrics, MINUTE } from './metrics.ts';

/** Storage has reached 80% of its limit, its next growth would reach the limit, or it could not grow. */
const STORAGE_LIMIT_EVENTS = ['RDS-EVENT-0225', 'RDS-EVENT-0224', 'RDS-EVENT-0223'];

interface MonitoringProps extends Watched {
  alarmEmails: string[];
  functions: Functions;
}

/** The alarms, their topic and the dashboard. */
export class Monitoring extends Construct {
  readonly topic: Topic;
  readonly metrics: Metrics;
  readonly dashboard: cloudwatch.Dashboard;

  constructor(scope: Construct, id: string, props: MonitoringProps) {
    super(scope, id);
    this.topic = this.#createTopic(props.alarmEmails);
    const metrics = createMetrics(this, props.functions);
    this.metrics = metrics;
    const rules = Object.entries(alarmRules(metrics, props));
    const alarms = rules.map(([name, rule]) => this.#createAlarm(name, rule));
    const { kind, identifier } = props.database.server;
    if (kind !== 'aurora') this.#warnOfStorageLimit(identifier);

    this.dashboard = new cloudwatch.Dashboard(this, 'Dashboard');
    this.dashboard.addWidgets(new cloudwatch.AlarmStatusWidget({ alarms, width: 24 }));
    this.dashboard.addWidgets(
      ...Object.entries(graphs(metrics, props)).map(
        ([title, left]) => new cloudwatch.GraphWidget({ title, left, width: 8 }),
      ),
      ...alarms.map((alarm) => new cloudwatch.AlarmWidget({ title: alarm.node.id, alarm, width: 8 })),
    );
  }

  /** RDS has a metric of free storage, but none of how far the storage can still grow. It tells that only by events. */
  #warnOfStorageLimit(instanceIdentifier: string): void {
    const name = 'DatabaseStorageLimit';
    const text = `${EventField.fromPath('$.detail.SourceIdentifier')}: ${EventField.fromPath('$.detail.Message')}`;
    const message = RuleTargetInput.fromText(`${text} See ${name} in the runbook.`);
    new Rule(this, name, {
      eventPattern: {
        source: ['aws.rds'],
        detailType: ['RDS DB Instance Event'],
        detail: { SourceIdentifier: [instanceIdentifier], EventID: STORAGE_LIMIT_EVENTS },
      },
      targets: [new SnsTopic(this.topic, { message, authorizeUsingRole: true })],
    });
  }

  #createTopic(emails: string[]): Topic {
    const topic = new Topic(this, 'Alarms', { enforceSSL: true });
    // The policy that enforces TLS replaces the default one, under which alarms could publish.
    topic.addToResourcePolicy(
      new PolicyStatement({
        sid: 'AlarmsPublish',
        principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
        actions: ['sns:Publish'],
        resources: [topic.topicArn],
        conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } },
      }),
    );
    for (const email of new Set(emails)) topic.addSubscription(new EmailSubscription(email));
    return topic;
  }

  #createAlarm(name: string, rule: AlarmRule): cloudwatch.Alarm {
    const { GREATER_THAN_THRESHOLD, LESS_THAN_THRESHOLD } = cloudwatch.ComparisonOperator;
    const { BREACHING, NOT_BREACHING } = cloudwatch.TreatMissingData;
    const alarm = rule.metric.with({ period: MINUTE }).createAlarm(this, name, {
      alarmDescription: `${rule.means} See "${name}" in the runbook.`,
      threshold: 'above' in rule ? rule.above : rule.below,
      comparisonOperator: 'above' in rule ? GREATER_THAN_THRESHOLD : LESS_THAN_THRESHOLD,
      evaluationPeriods: rule.minutes,
      treatMissingData: rule.silenceAlarms ? BREACHING : NOT_BREACHING,
    });
    alarm.addAlarmAction(new SnsAction(this.topic));
    alarm.addOkAction(new SnsAction(this.topic));
    return alarm;
  }
}

function graphs(metrics: Metrics, props: MonitoringProps): Record<string, cloudwatch.IMetric[]> {
  const { restApi, functions, delivery, database } = props;
  // Each of the proxy's hosts reports its own count once a minute, so only a minute's sum is the total.
  const ofProxy = (metricName: string): cloudwatch.Metric =>
    new cloudwatch.Metric({
      namespace: 'AWS/RDS',
      metricName,
      dimensionsMap: { ProxyName: database.proxy.dbProxyName },
      statistic: cloudwatch.Stats.SUM,
      period: MINUTE,
    });
  const percentiles = (metric: cloudwatch.Metric): cloudwatch.Metric[] =>
    ['p50', 'p90', 'p99'].map((statistic) => metric.with({ statistic, label: statistic }));
  return {
    Attempts: [metrics.Attempts, metrics.Delivered, metrics.Deferred],
    'Publish to first attempt (ms)': percentiles(metrics.FirstAttemptMilliseconds),
    'Publish to acceptance (ms)': percentiles(metrics.AcceptedMilliseconds),
    'Attempt duration, p99 (ms)': [metrics.AttemptMilliseconds],
    'Pending deliveries': [metrics.Pending],
    'Merchants attempted, and newly failing': [metrics.AttemptedScopes, metrics.FailingScopes],
    'Events with no endpoint': [metrics.UnaddressedEvents],
    'Running senders': [metrics.Senders],
    'Messages waiting for a sender': [delivery.queue.metricApproximateNumberOfMessagesVisible()],
    Requests: [restApi.metricCount(), restApi.metricClientError(), restApi.metricServerError()],
    'Function errors': Object.values(functions).map((each) => each.metricErrors()),
    'Function throttles': Object.values(functions).map((each) => each.metricThrottles()),
    'Proxy connections': [
      'ClientConnections',
      'DatabaseConnections',
      'DatabaseConnectionsCurrentlySessionPinned',
      'MaxDatabaseConnectionsAllowed',
    ].map(ofProxy),
  };
}
