import type { Database } from './database.ts';

/** A sequence that was found behind the stored rows, and was moved past them. */
export interface MovedSequence {
  name: string;
  moved_at: string;
  behind_by: number;
}

/** Moves each sequence that is behind the stored rows past them, and names those. */
export function catchUpSequences(database: Database): Promise<string[]> {
  return database.call('catch_up_sequences');
}
