import type { Standing } from '../../store/fleet.ts';
import type { ImportReport } from '../import/run.ts';
import { amount, type Cell, paragraphs, printable, table } from '../terminal.ts';

export interface Fleet {
  /** One for each endpoint. Those in trouble come first, and among them those that have been so for longest. */
  items: Standing[];
  /** The scopes that have events and no endpoint. `--failing` leaves this out. */
  without_endpoint?: string[];
}

export function scopesView({ items, without_endpoint }: Fleet): string {
  const scopesOf = (some: Standing[]): number => new Set(some.map((item) => item.scope_id)).size;
  const inTrouble = scopesOf(items.filter((item) => item.since !== null));
  const rows = [...items.map(standingRow), ...(without_endpoint ?? []).map((id) => [id, null, 'no endpoint'])];
  const summary = without_endpoint
    ? `${amount(scopesOf(items) + without_endpoint.length, 'scope')}: ${inTrouble.toLocaleString('en')} failing or behind, ` +
      `${without_endpoint.length.toLocaleString('en')} with events and no endpoint.`
    : `${amount(inTrouble, 'scope')} failing or behind.`;
  return paragraphs(
    table(['SCOPE', 'ENDPOINT', 'STATE', 'SINCE', 'PENDING', 'LAST RESULT', 'HOST'], rows),
    summary + (inTrouble > 0 ? ' `scope <uuid>` shows one in full.' : ''),
  );
}

function standingRow({ scope_id, webhook_id, state, since, host, pending, paused, last_result }: Standing): Cell[] {
  const result = last_result && (last_result.http_status ?? last_result.failure);
  return [scope_id, webhook_id, paused ? `${state}, paused` : state, since, pending, result, host];
}

export function importView({ applied, counts, ignored_columns, rows }: ImportReport): string {
  const refusals = rows.flatMap((row) =>
    row.outcome === 'refused' ? row.errors.map(({ column, detail }) => [row.line, row.scope_id, column, detail]) : [],
  );
  const made = applied
    ? `Created ${amount(counts.created, 'endpoint')}.`
    : `This would create ${amount(counts.new, 'endpoint')}.`;
  const sentences = [
    made,
    counts.exists > 0 && `Imported before: ${amount(counts.exists, 'row')}.`,
    counts.refused > 0 &&
      `Refused: ${amount(counts.refused, 'row')}, which you can mend in this file and import later.`,
    ignored_columns.length > 0 && printable(`Ignored columns: ${ignored_columns.join(', ')}.`),
    !applied && `Nothing was changed${counts.new > 0 ? ': add --reason <text> and --yes' : ''}.`,
  ];
  return paragraphs(
    table(['LINE', 'SCOPE', 'COLUMN', 'REFUSED BECAUSE'], refusals),
    sentences.filter(Boolean).join(' '),
  );
}
