import type { Attempt, Page } from '../contract/api/history.ts';
import type { Act } from './acts.ts';
import type { Database } from './database.ts';
import type { Evidence, Refused } from './on-call.ts';

/** How one endpoint of a scope is doing. */
export interface Standing {
  scope_id: string;
  webhook_id: string;
  /**
   * `failing`: a route has had no success since its last failure. `gone`: that failure was a 410. `behind`: its scope
   * has the backlog that the merchant sees as `degraded`.
   */
  state: 'ok' | 'disabled' | 'failing' | 'gone' | 'behind';
  /** When the failures began, or when the delivery that has waited longest fell due. */
  since: string | null;
  /** Of the route that is in trouble, or else of the deposit route. */
  host: string;
  pending: number;
  /** By a pause of the endpoint or of its scope. */
  paused: boolean;
  last_result: Attempt | null;
}

export function listScopes(
  database: Database,
  { failing, cursor, limit }: { failing: boolean; cursor?: string; limit: number },
): Promise<Page<Standing>> {
  return database.call('list_scopes', failing, cursor, limit);
}

export function listScopesWithoutEndpoint(
  database: Database,
  { cursor, limit }: { cursor?: string; limit: number },
): Promise<Page<string>> {
  return database.call('list_scopes_without_endpoint', cursor, limit);
}

export function sendOperatorTest(
  database: Database,
  { scope_id, webhook_id, route }: { scope_id: string; webhook_id: string; route: string },
  act: Act,
): Promise<{ event_id: string } | { retry_after: number } | Refused> {
  return database.call('send_operator_test', scope_id, webhook_id, route, act);
}

export function readEvidence(
  database: Database,
  scopeId: string,
  eventId: string,
  act: Act,
): Promise<Evidence | Refused> {
  return database.call('read_evidence', scopeId, eventId, act);
}

/** A row that has passed the checks of a save. */
export interface ImportedEndpoint {
  line: number;
  scope_id: string;
  label: string;
  api_version: string;
  deposit_url: string;
  withdrawal_url: string | null;
  account_url: string | null;
  enabled: boolean;
}

export type ImportRefusal =
  | { refusal: 'scope_offboarded' | 'scope_in_use' | 'imported_before' | 'would_change' }
  | { refusal: 'too_many_endpoints' | 'too_many_enabled'; limit: number };

/** `new` is what a check answers where an import would answer `created`. */
export interface ImportAcceptance {
  outcome: 'new' | 'created' | 'exists';
  webhook_id: string | null;
}

/** With a null act, it only checks. */
export function importEndpoints(
  database: Database,
  rows: ImportedEndpoint[],
  act: Act | null,
): Promise<({ line: number } & (ImportAcceptance | ImportRefusal))[]> {
  return database.call('import_endpoints', JSON.stringify(rows), act);
}

/** Retires every key at once, and returns their ids. */
export function revokeKeys(database: Database, act: Act): Promise<string[]> {
  return database.call('revoke_keys', act);
}

/** When every key was last retired at once, or null if never. */
export function lastRevocation(database: Database): Promise<string | null> {
  return database.call('last_revocation');
}
