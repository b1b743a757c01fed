import type { Database } from './database.ts';
import type { Period, Refused } from './on-call.ts';

/** One scope's history or, with a null scope, the platform's own acts. */
export interface ExportRequest extends Period {
  scope_id: string | null;
  /** Adds operators' names and reasons. */
  with_notes: boolean;
}

export interface ExportPage {
  /** JSON lines, each with its line break. A page can be empty and still have a next. */
  text: string;
  next: number[] | null;
}

/** `place` is three numbers: zeros at first, and then the `next` of the page before. */
export async function exportPage(
  database: Database,
  { scope_id, since, until, with_notes }: ExportRequest,
  place: number[],
): Promise<ExportPage | Refused> {
  const answer = await database.call<string>('export_page', scope_id, since, until, with_notes, place);
  const textStart = answer.indexOf('\n') + 1;
  return { ...JSON.parse(answer.slice(0, textStart)), text: answer.slice(textStart) };
}
