import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { CsvError, type Info, parse } from 'csv-parse/sync';
import { IMPORT_COLUMNS, type ImportColumn } from '../../contract/operator/operator.ts';
import type { ImportRow, RefusedRow } from '../../operator/import.ts';

const MOST_ROWS = 50_000;
const MOST_MIB = 20;
const MOST_TITLE_LINES = 20;
const DELIMITERS = [',', ';', '\t', '|'];
const URL_OR_SWITCH = /^https?:\/\/|^(true|false|yes|no|y|n|t|f|on|off|(in)?active|(en|dis)abled|paused|suspended)$/i;
const [SCOPE_COLUMN, URL_COLUMN] = IMPORT_COLUMNS;

interface CsvRecord {
  line: number;
  values: string[];
}

export interface Table {
  rows: ImportRow[];
  /** Rows whose cells do not line up with the header. */
  refused: RefusedRow[];
  /** The names of columns that an import has no use for. */
  ignored: string[];
}

/** Reads a CSV of endpoints as a spreadsheet saves it. No message quotes a cell below the header, which could be a URL. */
export async function readTable(path: string): Promise<Table> {
  const lines = (await readText(path)).split(/\r\n|\r|\n/);
  const { index, delimiter, names } = findHeader(lines);
  const records = readRecords(lines, index + 1, delimiter);
  if (records.length === 0) throw new Error('The file has no rows below its header.');
  const columns = names.map(columnNamed);
  // Some programs end every row with a separator. One row that is wider than the rest has had a cell split in two.
  const width = Math.max(
    names.length,
    records.reduce((least, { values }) => Math.min(least, values.length), Infinity),
  );
  const table: Table = { rows: [], refused: [], ignored: otherColumns(names, records, index + 1) };
  for (const { line, values } of records) {
    const detail = misfitOf(values, names, width);
    if (detail) {
      table.refused.push({
        line,
        scope_id: null,
        outcome: 'refused',
        errors: [{ column: null, rule: 'cells', detail }],
      });
    } else {
      const filled = values.flatMap((value, place) => (value && columns[place] ? [[columns[place], value]] : []));
      table.rows.push({ line, cells: Object.fromEntries(filled) });
    }
  }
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

/**
 * A column such as "Remarks" is ignored. One of URLs or of on and off is refused, as it may be "withdrawl_url" or
 * "active", and without it events would go where they should not.
 */
function otherColumns(names: string[], records: CsvRecord[], line: number): string[] {
  const columns = names.map(columnNamed);
  return names.filter((name, place) => {
    const column = columns[place];
    if (column && columns.indexOf(column) < place)
      throw new Error(`Line ${line}: the column "${name}" appears twice. Keep one.`);
    if (column || name === '') return false;
    const cells = records.flatMap(({ values }) => values[place] || []);
    if (
      cells.some((cell) => URL_OR_SWITCH.test(cell)) ||
      (cells.length > 0 && cells.every((cell) => /^[01]$/.test(cell)))
    ) {
      throw new Error(
        `Line ${line}: the column "${name}" is unknown, and holds URLs or on/off values. ` +
          `Delete it, or name it one of ${IMPORT_COLUMNS.join(', ')}.`,
      );
    }
    return true;
  });
}

/** The records that follow the first `skipped` lines, each with the line that it starts on. Blank ones are left out. */
function readRecords(lines: string[], skipped: number, delimiter: string): CsvRecord[] {
  const records: CsvRecord[] = [];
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

function misfitOf(values: string[], names: string[], width: number): string | undefined {
  if (values.length > width || values.some((value, place) => value && !names[place])) {
    return 'The row has a cell under no column. Delete it, or put double quotes round the cell that holds a separator.';
  }
  // A short row may be the end of a file that was cut off, in the middle of a URL.
  const needed = names.findLastIndex(Boolean) + 1;
  if (values.length < needed) {
    return `The row ends after ${values.length} of the header's ${needed} cells. Add the others, which may be empty.`;
  }
  return undefined;
}
