/**
 * A call through this alias runs a function's self-check, whatever its payload, and no other call does. IAM treats an
 * alias as a resource of its own, so the right to run `doctor` is no right to publish an event or to start a scheduler.
 */
export const DOCTOR_ALIAS = 'doctor';

/** The migrate function is left out, because a deploy fails unless its links work. */
export const CHECKED_FUNCTIONS = [
  'read-api',
  'write-api',
  'publish',
  'intake',
  'scheduler',
  'sender',
  'operator',
] as const;
export type CheckedFunction = (typeof CHECKED_FUNCTIONS)[number];

/**
 * The operator function's environment variable that holds the other functions' ARNs, as JSON. The command reads it from
 * Lambda's API, which answers even when that function cannot run.
 */
export const DOCTOR_FUNCTIONS = 'DOCTOR_FUNCTIONS';

/** Even its first word differs from the notices' source, so that no rule for notices matches it by prefix. */
export const DOCTOR_SOURCE = 'doctor.paygate-webhooks';

export type Link =
  | 'function'
  | 'database'
  | 'session keys'
  | 'step-up keys'
  | 'queue'
  | 'event bus'
  | 'signing key'
  | 'wrapped key'
  | 'way out'
  | 'kms'
  | 'schedule'
  | 'queue trigger'
  | 'calls'
  | 'deliveries'
  | 'sequences';

/** How a link failed. lib/cli/doctor/advice.ts has the cause and the remedy for each. */
export type Fault = 'unreachable' | 'denied' | 'busy' | 'missing' | 'disabled' | 'mismatch' | 'other';

/** A link is `skipped` when it cannot be tried because another is broken. One that is `waiting` needs only time. */
export type Finding = { link: Link; detail: string } & (
  | { state: 'ok' | 'skipped' | 'waiting' }
  | { state: 'broken'; fault: Fault }
);

export type SelfCheck = () => Promise<Finding[]>;
