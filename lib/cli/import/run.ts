import { IMPORT_CALL_ROWS } from '../../contract/operator/operator.ts';
import type { ImportRow, RowOutcome } from '../../operator/import.ts';
import type { Operator } from '../../operator/operator.ts';
import type { Table } from './csv.ts';

// A call holds a lock for each of its scopes, and PostgreSQL's table of locks is shared with the ledger.
const ROWS_IN_A_CALL = 200;

export interface ImportReport {
  /** False if the file was only checked. */
  applied: boolean;
  counts: Record<RowOutcome['outcome'], number>;
  ignored_columns: string[];
  /** Every row, in the file's order. */
  rows: RowOutcome[];
}

/** Each call commits by itself, and a row that was imported before changes nothing, so a run can be repeated. */
export async function runImport(
  operator: Operator,
  table: Table,
  decision: { yes?: boolean; reason?: string; actor?: string },
  onProgress: (done: number, total: number) => void,
): Promise<ImportReport> {
  const rows: RowOutcome[] = [...table.refused];
  const total = table.rows.length + table.refused.length;
  for (const batch of batchesOf(table.rows)) {
    try {
      rows.push(...(await operator({ command: 'import', rows: batch, ...decision })));
    } catch (error) {
      if (rows.length === table.refused.length) throw error;
      throw new Error(
        `${(error as Error).message}\nIt stopped after ${rows.length} of ${total} rows. It is safe to run it again.`,
      );
    }
    onProgress(rows.length, total);
  }
  const counts = { new: 0, created: 0, exists: 0, refused: 0 };
  for (const { outcome } of rows) counts[outcome]++;
  return {
    applied: decision.yes === true,
    counts,
    ignored_columns: table.ignored,
    rows: rows.sort((one, other) => one.line - other.line),
  };
}

/** A scope's rows travel together, since its limits and its earlier imports are judged against all of them. */
function batchesOf(rows: ImportRow[]): ImportRow[][] {
  const byScope = new Map<string, ImportRow[]>();
  for (const row of rows) {
    const scope = row.cells.scope_id?.toLowerCase() ?? `line ${row.line}`;
    const ofScope = byScope.get(scope) ?? [];
    byScope.set(scope, ofScope);
    if (ofScope.push(row) > IMPORT_CALL_ROWS) {
      throw new Error(
        `More than ${IMPORT_CALL_ROWS} rows have the scope_id of line ${ofScope[0]?.line}. Check that column.`,
      );
    }
  }
  const batches: ImportRow[][] = [];
  for (const ofScope of byScope.values()) {
    const last = batches.at(-1);
    if (last && last.length + ofScope.length <= ROWS_IN_A_CALL) last.push(...ofScope);
    else batches.push(ofScope);
  }
  return batches;
}
