import { readFileSync } from 'node:fs';

export const page = readFileSync('docs/monitoring.md', 'utf8');

export const quotedIn = (cell: string): string[] => [...cell.matchAll(/`([^`]+)`/g)].map(([, name]) => name);

/** The table under a heading, as each name in its first column with that row's next cell. */
export function tableOf(heading: string): Record<string, string> {
  const rows = page
    .split(/^## /m)
    .find((section) => section.startsWith(heading))
    .matchAll(/^\| (`.*?) \| (.*?) \|/gm);
  return Object.fromEntries([...rows].flatMap(([, names, next]) => quotedIn(names).map((name) => [name, next])));
}
