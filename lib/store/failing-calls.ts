import { CallFailed, type Database } from './database.ts';

/** A call of the scheduler or a sender that has kept failing within the last minute. */
export interface FailingCall {
  call: string;
  /** The SQLSTATE, and where it arose. */
  error: string;
  since: string;
  last_at: string;
}

export function noteSchedulerFailure(database: Database, error: unknown): Promise<void> {
  return note(database, 'note_scheduler_failure', error);
}

/** `carried` is the work that the failed call was about. */
export function noteSenderFailure(
  database: Database,
  error: unknown,
  pointer: string,
  carried: { endpointKey: number }[] = [],
): Promise<void> {
  const endpointKeys = new Set(carried.map(({ endpointKey }) => endpointKey));
  return note(database, 'note_sender_failure', error, pointer, [...endpointKeys]);
}

/**
 * Tells the database that a call to it failed, and never rejects. A database that did not answer is not told, since the
 * caller would only wait for it a second time.
 */
async function note(database: Database, name: string, error: unknown, ...rest: unknown[]): Promise<void> {
  if (!(error instanceof CallFailed && error.wasAnswered)) return;
  await database.call(name, error.functionName, error.reason, ...rest).catch(() => {});
}
