// The construct's types lead to this file, so it imports nothing that would make its users need zod.
import { type Metric, Stats } from 'aws-cdk-lib/aws-cloudwatch';
import type { FunctionName } from '../function-names.ts';

export interface LogMetric {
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

export const LOG_METRICS = {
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
