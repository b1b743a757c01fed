import { Duration, Names } from 'aws-cdk-lib';
import { Stats } from 'aws-cdk-lib/aws-cloudwatch';
import { FilterPattern, MetricFilter } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { Functions } from '../functions.ts';
import { LOG_METRICS, type LogMetric, type Metrics } from './log-metrics.ts';

export const MINUTE = Duration.minutes(1);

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
