import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { CsvError, type Info, parse } from 'csv-parse/sync';
import { IMPORT_COLUMNS, type ImportColumn } from '../../contract/operator.ts';
import type { ImportRow, RefusedRow } from '../../operator/import.ts';

const MOST_ROWS = 50_000;
const MOST_MIB = 20;
const MOST_TITLE_LINES = 20;
const DELIMITERS = [',', ';', '\t', '|'];
const [SCOPE_COLUMN, URL_COLUMN] = IMPORT_COLUMNS;

export interface Table {
  rows: ImportRow[];
  /** Rows whose cells do not line up with the header. */
  refused: RefusedRow[];
}

/** Reads a CSV of endpoints as a spreadsheet saves it. No message quotes a cell below the header, which could be a URL. */
export async function readTable(path: string): Promise<Table> {
  const lines = (await readText(path)).split(/\r\n|\r|\n/);
  const { index, delimiter, names } = findHeader(lines);
  const columns = columnsOf(names, index + 1);
  const table: Table = { rows: [], refused: [] };
  for (const { line, values } of readRecords(lines, index + 1, delimiter)) {
    const detail = misfitOf(values, columns);
    if (detail) {
      table.refused.push({
        line,
        scope_id: null,
        outcome: 'refused',
        errors: [{ column: null, rule: 'cells', detail }],
      });
    } else {
      const filled = values.flatMap((value, place) => (value ? [[columns[place], value]] : []));
      table.rows.push({ line, cells: Object.fromEntries(filled) });
    }
  }
  if (table.rows.length + table.refused.length === 0) throw new Error('The file has no rows below its header.');
  return table;
}

async function readText(path: string): Promise<string> {
  const mostBytes = MOST_MIB * 2 ** 20;
  // `end` is inclusive, so this reads one byte more than is allowed.
  const bytes = await buffer(createReadStream(path, { end: mostBytes }));
  if (bytes.length > mostBytes)
    throw new Error(`The file is larger than ${MOST_MIB} MiB. Split it, and keep each scope in one part.`);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new Error('The file is not UTF-8 text. In the spreadsheet, save it as "CSV UTF-8".');
  }
}

/** A URL may hold commas and semicolons, so only the header can tell which delimiter the file uses. */
function findHeader(lines: string[]): { index: number; delimiter: string; names: string[] } {
  for (const [index, line] of lines.slice(0, MOST_TITLE_LINES + 1).entries()) {
    for (const delimiter of DELIMITERS) {
      const [names = []] = parse(line, { delimiter, trim: true, skip_records_with_error: true });
      const columns = names.map(columnNamed);
      if (columns.includes(SCOPE_COLUMN) && columns.includes(URL_COLUMN)) return { index, delimiter, names };
    }
  }
  throw new Error(
    `The file needs a header with the columns ${SCOPE_COLUMN} and ${URL_COLUMN}, within its first ${MOST_TITLE_LINES + 1} lines. ` +
      'Separate them with commas, semicolons or tabs.',
  );
}

/** "Scope ID", "scopeId" and "scope_id" name the same column. */
function columnNamed(name: string): ImportColumn | undefined {
  const letters = (text: string): string => text.toLowerCase().replace(/[\s_\p{Cf}-]/gu, '');
  return IMPORT_COLUMNS.find((column) => letters(column) === letters(name));
}

/** An unknown column is refused: were "withdrawl_url" or "active" ignored, events would go where they should not. */
function columnsOf(names: string[], line: number): (ImportColumn | undefined)[] {
  const columns = names.map(columnNamed);
  for (const [place, name] of names.entries()) {
    if (name.trim() === '') continue;
    if (columns[place] === undefined) {
      throw new Error(
        `Line ${line}: the column "${name}" is unknown. Delete it, or name it one of ${IMPORT_COLUMNS.join(', ')}.`,
      );
    }
    if (columns.indexOf(columns[place]) < place)
      throw new Error(`Line ${line}: the column "${name}" appears twice. Keep one.`);
  }
  return columns;
}

/** The records that follow the first `skipped` lines, each with the line that it starts on. Blank ones are left out. */
function readRecords(lines: string[], skipped: number, delimiter: string): { line: number; values: string[] }[] {
  const records: { line: number; values: string[] }[] = [];
  let line = skipped + 1;
  const keep = (record: string[], info: Info): null => {
    const values = record.map((value) => value.trim());
    if (values.some(Boolean)) records.push({ line, values });
    if (records.length > MOST_ROWS) {
      throw new Error(
        `The file has more than ${MOST_ROWS.toLocaleString('en')} rows. Split it, and keep each scope in one part.`,
      );
    }
    line = skipped + info.lines + 1;
    return null;
  };
  try {
    parse(lines.slice(skipped).join('\n'), { delimiter, trim: true, relax_column_count: true, on_record: keep });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new Error(
      `Line ${line}: a double quote is not closed, or is out of place. Within a quoted cell, write it twice.`,
    );
  }
  return records;
}

function misfitOf(values: string[], columns: (ImportColumn | undefined)[]): string | undefined {
  if (values.some((value, place) => value && !columns[place])) {
    return 'The row has a value under no column. Delete it, or put double quotes round the cell that holds a separator.';
  }
  // A short row may be the end of a file that was cut off, in the middle of a URL.
  const needed = columns.findLastIndex(Boolean) + 1;
  if (values.length < needed) {
    return `The row ends after ${values.length} of the header's ${needed} cells. Add the others, which may be empty.`;
  }
  return undefined;
}
