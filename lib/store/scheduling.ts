import { type Outage, SENDER_LIMITS } from '../contract/delivery.ts';
import type { Database } from './database.ts';
import type { FailingCall } from './failing-calls.ts';
import { SCHEMA_FINGERPRINT } from './schema-fingerprint.ts';

// A probe must find room under the queue's concurrency limit however many senders run.
const MOST_SENDERS = SENDER_LIMITS.concurrency - 2;

export type Round =
  | { standing: 'unfit' | 'superseded' }
  | { standing: 'working'; bound: { count: number; hasMore: boolean }; pointers: string[] };

export interface Notice {
  key: number;
  type:
    | 'endpoint.changed'
    | 'endpoint.failing'
    | 'endpoint.recovered'
    | 'delivery.failed'
    | 'event.voided'
    | 'scope.offboarded';
  detail: Record<string, unknown>;
}

export interface Gauges {
  outage: Outage | null;
  failing_calls: FailingCall[];
  senders: number;
  /** Merchants with an attempt in the last five minutes, and those of them that began to fail in the last fifteen. */
  attempted_scopes: number;
  failing_scopes: number;
  oldest_snapshot_seconds: number;
  pending: number;
  oldest_due_seconds: number;
  unbound_events: number;
  oldest_unbound_seconds: number;
  /** In the last five minutes. */
  rejected_events: number;
  /** The events of about the last five minutes whose scope had no enabled endpoint. */
  unaddressed_events: number;
  oldest_notice_seconds: number;
}

/** Each does one bounded step and answers whether there may be more. */
export const CHORES = [
  'settle_doubts',
  'follow_clock_back',
  'merge_wake_ups',
  'step_resend',
  'sweep_cancelled',
  'step_retention',
] as const;

export function runChore(database: Database, chore: (typeof CHORES)[number]): Promise<boolean> {
  return database.call(chore);
}

/** Returns this run's number, and supersedes every earlier run. Null if this code does not fit the database. */
export function startScheduler(database: Database): Promise<number | null> {
  return database.call('start_scheduler', SCHEMA_FINGERPRINT);
}

/** Binds new events and makes the pointers that are needed. A round that `isBeat` also records the heartbeat. */
export function runRound(database: Database, run: number, isBeat: boolean): Promise<Round> {
  return database.call('run_round', run, SCHEMA_FINGERPRINT, MOST_SENDERS, isBeat);
}

/** Counts one more check against every sender, and ends the leases of one that has been silent for ten. */
export function watchSenders(database: Database): Promise<void> {
  return database.call('watch_senders');
}

export function recordEnqueue(database: Database, unsentPointers: string[]): Promise<void> {
  return database.call('record_enqueue', unsentPointers);
}

export function relayNotices(database: Database, sentKeys: number[]): Promise<Notice[]> {
  return database.call('relay_notices', sentKeys);
}

export function readGauges(database: Database): Promise<Gauges> {
  return database.call('read_gauges');
}
