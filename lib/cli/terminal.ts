const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

export type Cell = string | number | null;

/** Spells out, as JSON would, what could move the cursor, change colours or reorder a line. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** `JSON.stringify` leaves the 8-bit controls as they are. */
export function printableJson(value: unknown): string {
  return JSON.stringify(value, null, 2).split('\n').map(printable).join('\n');
}

/** For JSON lines, whose own line breaks are the only ones that they hold unescaped. */
export function printableLines(text: string): string {
  return text.replace(/[^\n -~]+/g, printable);
}

/** Such as `1 event`, or `over 10,000 events` for a count that was capped. */
export function amount(count: number, one: string, { many = `${one}s`, capped = false } = {}): string {
  return `${capped ? 'over ' : ''}${count.toLocaleString('en')} ${count === 1 && !capped ? one : many}`;
}

/** Empty when there are no rows. */
export function table(headings: string[], rows: Cell[][]): string {
  if (rows.length === 0) return '';
  const lines = [headings, ...rows].map((row) => row.map((cell) => printable(String(cell ?? '-'))));
  const widths = headings.map((_, column) =>
    lines.reduce((widest, line) => Math.max(widest, line[column]?.length ?? 0), 0),
  );
  const padded = lines.map((line) => line.map((cell, column) => cell.padEnd(widths[column] ?? 0)));
  return padded.map((line) => line.join('  ').trimEnd()).join('\n');
}

export function paragraphs(...texts: string[]): string {
  return texts.filter(Boolean).join('\n\n');
}
