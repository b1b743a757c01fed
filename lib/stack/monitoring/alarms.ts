import type { RestApi } from 'aws-cdk-lib/aws-apigateway';
import { MathExpression, Metric } from 'aws-cdk-lib/aws-cloudwatch';
import type { Database } from '../database.ts';
import type { Delivery } from '../delivery.ts';
import type { Intake } from '../intake.ts';
import type { Size } from '../sizes.ts';
import type { Metrics } from './log-metrics.ts';

const GIB = 2 ** 30;

/** Fewer merchants than this can begin to fail together by chance, whatever their share. */
const ENOUGH_FAILING_SCOPES = 5;

export interface Watched {
  restApi: RestApi;
  delivery: Delivery;
  intake: Intake;
  database: Database;
  size: Size;
}

/** An alarm fires when its metric has been `above` or `below` the threshold for so many `minutes` in a row. */
export type AlarmRule = { means: string; metric: Metric | MathExpression; minutes: number; silenceAlarms?: true } & (
  | { above: number }
  | { below: number }
);

/**
 * Each alarm has a section of its name in docs/runbook.md.
 *
 * None watches the age of the queue's oldest message or the sender's duration. A healthy sender runs for minutes, and
 * SQS counts its message's age until it is deleted. OldestDueDelivery measures lateness in the database instead.
 */
export function alarmRules(
  metrics: Metrics,
  { restApi, delivery, intake, database, size }: Watched,
): Record<string, AlarmRule> {
  const { kind, identifier } = database.server;
  const isAurora = kind === 'aurora';
  const ofDatabase = (metricName: string): Metric =>
    new Metric({
      namespace: 'AWS/RDS',
      metricName,
      dimensionsMap: isAurora
        ? { DBClusterIdentifier: identifier, Role: 'WRITER' }
        : { DBInstanceIdentifier: identifier },
    });
  return {
    SenderUnavailable: { means: 'Nothing is being sent.', metric: metrics.Unavailable, above: 0, minutes: 2 },
    NoHeartbeat: {
      means: 'The scheduler is silent.',
      metric: metrics.Heartbeats,
      below: 1,
      minutes: 3,
      silenceAlarms: true,
    },
    OldestDueDelivery: {
      means: 'A delivery is five minutes late.',
      metric: metrics.OldestDueSeconds,
      above: 300,
      minutes: 3,
    },
    ManyMerchantsFailing: {
      means: 'Many merchants began to fail together, so the fault may be ours.',
      metric: new MathExpression({
        label: 'Merchants that began to fail (%)',
        expression: `IF(failing >= ${ENOUGH_FAILING_SCOPES}, 100 * failing / attempted, 0)`,
        usingMetrics: { failing: metrics.FailingScopes, attempted: metrics.AttemptedScopes },
      }),
      above: 25,
      minutes: 3,
    },
    UnboundEvents: {
      means: 'Events are waiting to be bound.',
      metric: metrics.OldestUnboundSeconds,
      above: 60,
      minutes: 3,
    },
    RejectedEvents: {
      means: 'An event was rejected and will not be sent.',
      metric: metrics.RejectedEvents,
      above: 0,
      minutes: 1,
    },
    StuckNotices: {
      means: 'Notices are not reaching the bus.',
      metric: metrics.OldestNoticeSeconds,
      above: 300,
      minutes: 3,
    },
    DeadLetters: {
      means: 'A message was taken from the queue five times and never finished.',
      metric: delivery.deadLetters.metricApproximateNumberOfMessagesVisible(),
      above: 0,
      minutes: 1,
    },
    IntakeBacklog: {
      means: 'An event has waited ten minutes in the intake queue.',
      metric: intake.queue.metricApproximateAgeOfOldestMessage(),
      above: 600,
      minutes: 3,
    },
    IntakeDeadLetters: {
      means: 'An event could not be put on the intake queue, or stored from it for a day.',
      metric: intake.deadLetters.metricApproximateNumberOfMessagesVisible(),
      above: 0,
      minutes: 1,
    },
    KmsThrottling: {
      means: 'KMS is refusing to sign this fast.',
      metric: metrics.SigningThrottled,
      above: 0,
      minutes: 3,
    },
    // A new wrapped key waits five minutes for receivers' caches, which is no fault.
    LargeEventsWaiting: {
      means: 'No key can sign events of more than 4,096 bytes.',
      metric: metrics.LargeEventsPostponed,
      above: 0,
      minutes: 10,
    },
    ApiServerErrors: { means: 'The API is answering 5xx.', metric: restApi.metricServerError(), above: 0, minutes: 3 },
    DatabaseCpu: { means: 'The database is busy.', metric: ofDatabase('CPUUtilization'), above: 80, minutes: 15 },
    OldSnapshot: {
      means: 'A transaction has held a snapshot for ten minutes, which slows delivery.',
      metric: metrics.OldestSnapshotSeconds,
      above: 600,
      minutes: 3,
    },
    // Aurora has no fixed storage. RDS enlarges an instance's when 10% is free, so at 5% it has failed to do so.
    ...(!isAurora && {
      DatabaseStorage: {
        means: 'The database is nearly full.',
        metric: ofDatabase('FreeStorageSpace'),
        below: 0.05 * size.storageGiB.initial * GIB,
        minutes: 5,
      },
    }),
  };
}
