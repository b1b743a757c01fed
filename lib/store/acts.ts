import type { Database } from './database.ts';
import type { Destination, EventCount, Pause, Period, Refused } from './on-call.ts';

/** What is kept of an operator's command, beside what it did. */
export interface Act {
  /** The name that the caller gave. Lambda does not tell a function who invoked it. */
  actor?: string;
  request_id?: string;
  reason?: string;
}

/** One endpoint, one scope or, with a null scope, all. */
export interface Target {
  scope_id: string | null;
  webhook_id?: string;
}

export interface PauseChange {
  changed: boolean;
  /** Those in force afterwards. */
  pauses: Pause[];
}

export interface ResendOutcome extends EventCount {
  endpoints: number;
  /** These have missed events too, which are not in `count` and are not resent. */
  disabled_endpoints: number;
  /** The events of the period that these endpoints were never sent, and that `undelivered` would take too. */
  more_undelivered: EventCount;
  started: boolean;
}

export interface VoidOutcome {
  event_id: string;
  changed: boolean;
  cancelled_deliveries: number;
  received_by: Destination[];
  /** A request had left for these and had no answer yet. */
  in_flight_to: Destination[];
  /** An attempt there ended in a way that does not show whether the server kept the event, such as a timeout or a 500. */
  may_have_reached: Destination[];
  /** All three lists are empty, so a correction under a new id will be the only one that the merchant has. */
  is_safe_to_replace: boolean;
}

export interface OffboardOutcome {
  changed: boolean;
  disabled_endpoints: number;
  cancelled_deliveries: number;
}

export function pauseDelivery(database: Database, target: Target, act: Act): Promise<PauseChange | Refused> {
  return database.call('pause_delivery', target.scope_id, act.reason, target.webhook_id, act);
}

export function resumeDelivery(database: Database, target: Target, act: Act): Promise<PauseChange | Refused> {
  return database.call('resume_delivery', target.scope_id, target.webhook_id, act);
}

/** With a null act, it only counts. */
export function resendForOperator(
  database: Database,
  asked: Target & Period & { include_pending: boolean; undelivered: boolean },
  act: Act | null,
): Promise<ResendOutcome | Refused> {
  const { scope_id, webhook_id, since, until, include_pending, undelivered } = asked;
  const kind = undelivered ? 'range' : 'missed';
  return database.call('resend_for_operator', scope_id, webhook_id, kind, since, until, include_pending, act);
}

export function voidEvent(
  database: Database,
  scopeId: string,
  eventId: string,
  act: Act,
): Promise<VoidOutcome | Refused> {
  return database.call('void_event', scopeId, eventId, act);
}

export function offboardScope(database: Database, scopeId: string, act: Act): Promise<OffboardOutcome | Refused> {
  return database.call('offboard_scope', scopeId, act);
}

export function reinstateScope(database: Database, scopeId: string, act: Act): Promise<{ changed: boolean } | Refused> {
  return database.call('reinstate_scope', scopeId, act);
}

/** For an act that concerns every scope, and whose own SQL does not record it. */
export function recordAct(database: Database, command: string, act: Act, detail: object): Promise<void> {
  return database.call('record_act', command, null, act, detail);
}
