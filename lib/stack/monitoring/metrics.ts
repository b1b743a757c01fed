import { Duration, Names } from 'aws-cdk-lib';
import { type Metric, Stats } from 'aws-cdk-lib/aws-cloudwatch';
import { FilterPattern, MetricFilter } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { FunctionName } from '../function-names.ts';
import type { Functions } from '../functions.ts';

export const MINUTE = Duration.minutes(1);

interface LogMetric {
  from: FunctionName;
  /** The fields that a log line must have. */
  where: Record<string, string>;
  /** The field that holds the value. Without one, lines are counted. */
  field?: string;
  statistic?: string;
}

const gauge = (field: string): LogMetric => ({
  from: 'scheduler',
  where: { message: 'gauges' },
  field,
  statistic: Stats.MAXIMUM,
});

const timing = (field: string): LogMetric => ({
  from: 'sender',
  where: { message: 'attempt' },
  field,
  statistic: Stats.p(99),
});

const LOG_METRICS = {
  Heartbeats: { from: 'scheduler', where: { message: 'gauges' } },
  Unavailable: gauge('unavailable'),
  Pending: gauge('pending'),
  OldestDueSeconds: gauge('oldest_due_seconds'),
  OldestUnboundSeconds: gauge('oldest_unbound_seconds'),
  RejectedEvents: gauge('rejected_events'),
  UnaddressedEvents: gauge('unaddressed_events'),
  OldestNoticeSeconds: gauge('oldest_notice_seconds'),
  OldestSnapshotSeconds: gauge('oldest_snapshot_seconds'),
  AttemptedScopes: gauge('attempted_scopes'),
  FailingScopes: gauge('failing_scopes'),
  Senders: gauge('senders'),
  Attempts: { from: 'sender', where: { message: 'attempt' } },
  Delivered: { from: 'sender', where: { message: 'attempt', outcome: 'delivered' } },
  AttemptMilliseconds: timing('duration_ms'),
  FirstAttemptMilliseconds: timing('first_attempt_ms'),
  AcceptedMilliseconds: timing('accepted_ms'),
  Deferred: { from: 'sender', where: { message: 'deferred' }, field: 'count' },
  SigningThrottled: { from: 'sender', where: { message: 'signing throttled' } },
  LargeEventsPostponed: { from: 'sender', where: { message: 'large events postponed' } },
} satisfies Record<string, LogMetric>;

export type Metrics = Record<keyof typeof LOG_METRICS, Metric>;

/** The metrics are made from log lines, so that no function needs a right or a route to CloudWatch. */
export function createMetrics(parent: Construct, functions: Functions): Metrics {
  const scope = new Construct(parent, 'Metrics');
  // A filter cannot add a fixed dimension, so the namespace is what keeps two deployments apart.
  const metricNamespace = `PaygateWebhooks/${Names.uniqueResourceName(parent, { maxLength: 128 })}`;
  const entries = Object.entries<LogMetric>(LOG_METRICS).map(([metricName, { from, where, field, statistic }]) => {
    const terms = Object.entries(where).map(([name, value]) => FilterPattern.stringValue(`$.${name}`, '=', value));
    // Only some lines have the field, and one negative value would leave its metric without percentiles.
    if (field) terms.push(FilterPattern.numberValue(`$.${field}`, '>=', 0));
    const filter = new MetricFilter(scope, metricName, {
      logGroup: functions[from].logGroup,
      filterPattern: FilterPattern.all(...terms),
      metricNamespace,
      metricName,
      metricValue: field ? `$.${field}` : '1',
    });
    return [metricName, filter.metric({ statistic: statistic ?? Stats.SUM, period: MINUTE })];
  });
  return Object.fromEntries(entries);
}
