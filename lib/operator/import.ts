import { z } from 'zod';
import { endpointRequestSchema } from '../contract/api/endpoints.ts';
import { API_VERSION } from '../contract/delivery.ts';
import { IMPORT_CALL_ROWS, IMPORT_COLUMNS } from '../contract/operator/operator.ts';
import { type ImportAcceptance, type ImportedEndpoint, type ImportRefusal, importEndpoints } from '../store/fleet.ts';
import { administering } from './command.ts';
import { reason } from './fields.ts';

/** One row of the file, as text. An empty cell is left out. */
const rowSchema = z.strictObject({ line: z.int32(), cells: z.partialRecord(z.enum(IMPORT_COLUMNS), z.string()) });
export type ImportRow = z.output<typeof rowSchema>;

export interface RefusedRow {
  line: number;
  /** Null unless it is a UUID, since a cell in the wrong column could be a URL. */
  scope_id: string | null;
  outcome: 'refused';
  /** Each names the rule that was broken, and says how to mend it. */
  errors: { column: string | null; rule: string; detail: string }[];
}

export type RowOutcome = RefusedRow | ({ line: number; scope_id: string } & ImportAcceptance);

const importInput = z
  .strictObject({
    rows: z.array(rowSchema).max(IMPORT_CALL_ROWS),
    reason: reason.optional(),
    yes: z.boolean().default(false),
  })
  .refine((input) => !input.yes || input.reason, { error: 'An import must say why. Add --reason.', path: ['reason'] });

// The fields are a save's own, so that no import can store what a save would refuse.
const save = endpointRequestSchema.shape;
const cellsSchema = z.object({
  scope_id: z.string("Fill in the merchant's UUID.").pipe(save.scope_id),
  deposit_url: z.string('Fill in a URL.').pipe(save.deposit_url as z.ZodType<string, string>),
  label: save.label.default('Imported endpoint'),
  withdrawal_url: save.withdrawal_url.default(null),
  account_url: save.account_url.default(null),
  enabled: z.stringbool('Write true or false.').default(true),
});

export const IMPORT = {
  import: administering(
    importInput,
    async ({ rows, yes }, { database, act }): Promise<RowOutcome[]> => {
      const { endpoints, refused } = checkRows(rows);
      const scopeAt = new Map(endpoints.map(({ line, scope_id }) => [line, scope_id]));
      const answers = await importEndpoints(database, endpoints, yes ? act : null);
      const outcomes = answers.map(({ line, ...answer }): RowOutcome => {
        const scope_id = scopeAt.get(line) as string;
        if (!('refusal' in answer)) return { line, scope_id, ...answer };
        return {
          line,
          scope_id,
          outcome: 'refused',
          errors: [{ column: null, rule: answer.refusal, detail: mendOf(answer) }],
        };
      });
      return [...refused, ...outcomes];
    },
    ({ rows, ...others }) => ({ ...others, rows: rows.length }),
  ),
};

function checkRows(rows: ImportRow[]): { endpoints: ImportedEndpoint[]; refused: RefusedRow[] } {
  const endpoints = new Map<string, ImportedEndpoint>();
  const refused: RefusedRow[] = [];
  for (const { line, cells } of rows) {
    const refuse = (errors: RefusedRow['errors']): void =>
      void refused.push({
        line,
        scope_id: save.scope_id.safeParse(cells.scope_id).data ?? null,
        outcome: 'refused',
        errors,
      });
    const { data, error } = cellsSchema.safeParse(cells);
    if (error) {
      refuse(error.issues.map(errorOf));
      continue;
    }
    // A scope's endpoints are told apart by their deposit URLs, which is how a second run knows those of the first.
    const identity = `${data.scope_id} ${data.deposit_url}`;
    const earlier = endpoints.get(identity);
    if (earlier) {
      const detail = `Line ${earlier.line} has the same scope and URL, and each event would go there twice. Keep one of them.`;
      refuse([{ column: 'deposit_url', rule: 'repeated', detail }]);
    } else endpoints.set(identity, { ...data, line, api_version: API_VERSION } as ImportedEndpoint);
  }
  return { endpoints: [...endpoints.values()], refused };
}

function errorOf(issue: z.core.$ZodIssue): RefusedRow['errors'][number] {
  const rule = (issue.code === 'custom' && issue.params?.rule) || 'invalid';
  return { column: String(issue.path[0]), rule, detail: issue.message };
}

function mendOf(refused: ImportRefusal): string {
  switch (refused.refusal) {
    case 'scope_offboarded':
      return 'This scope is offboarded. Delete the row, or `reinstate` the scope first.';
    case 'scope_in_use':
      return 'This scope has an endpoint that was saved in the back-office or offboarded. Its owner must add this one.';
    case 'imported_before':
      return 'This scope was imported with another deposit URL. To change that, its owner must save it. To add a second endpoint, list both rows.';
    case 'would_change':
      return 'This endpoint was imported with other values, and an import never changes one. Its owner can, in the back-office.';
    case 'too_many_endpoints':
      return `A scope may have ${refused.limit} endpoints. Delete the row, or raise \`limits.maxEndpoints\`.`;
    case 'too_many_enabled':
      return `A scope may have ${refused.limit} enabled endpoints. Disable the row, or raise \`limits.maxEnabledEndpoints\`.`;
  }
}
