import type { SigningMode } from '../contract/settings/signing.ts';
import type { Database, Role } from './database.ts';
import type { FailingCall } from './failing-calls.ts';
import { SCHEMA_FINGERPRINT } from './schema-fingerprint.ts';
import type { MovedSequence } from './sequences.ts';
import type { SigningKey } from './signing-keys.ts';

export interface RoleCheck {
  /** With the installation's prefix. */
  role: string;
  isReadOnly: boolean;
  /** Whether the database holds the SQL that this code was built with. */
  schemaFits: boolean;
  /** The role's SQL functions that it can no longer call. */
  unusable: string[];
  /** The checks of `status` that are missing or old. */
  staleEvidence: string[];
}

/** Scopes whose work has stood still at one stage for a cause of ours, and one of them. */
export interface Stall {
  stage: 'binding' | 'sending' | 'recording' | 'resending';
  /** A lower bound, once it is about 1,000. */
  scopes: number;
  scope_id: string;
}

export interface Outcomes {
  failingCalls: FailingCall[];
  stalls: Stall[];
  movedSequences: MovedSequence[];
}

export interface ActiveKey extends SigningKey {
  /** Set while a new wrapped key waits for receivers' cached keysets to expire. */
  waitsUntil: string | null;
}

export function checkRole(database: Database, role: Role): Promise<RoleCheck> {
  return database.call(`self_check_${role}`, SCHEMA_FINGERPRINT);
}

export function readActiveKeys(database: Database): Promise<{ mode: SigningMode; keys: ActiveKey[] }> {
  return database.call('active_keys');
}

export function readOutcomes(database: Database): Promise<Outcomes> {
  return database.call('read_outcomes');
}
