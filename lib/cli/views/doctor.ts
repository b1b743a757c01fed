import type { Report } from '../doctor/examine.ts';
import { amount, paragraphs, printable, table } from '../terminal.ts';

export function doctorView({ links }: Report): string {
  const broken = links.filter(({ state }) => state === 'broken');
  // One fault, such as the database's, can break a link of every function. Its advice is given once.
  const placesByAdvice = new Map<string, string[]>();
  for (const { function: name, link, cause, mend } of broken) {
    const advice = `  Likely cause: ${cause}\n  Mend: ${mend}`;
    placesByAdvice.set(advice, [...(placesByAdvice.get(advice) ?? []), `${name} (${link})`]);
  }
  return paragraphs(
    table(
      ['FUNCTION', 'LINK', 'STATE', 'DETAIL'],
      links.map((line) => [line.function, line.link, line.state === 'broken' ? 'BROKEN' : line.state, line.detail]),
    ),
    ...[...placesByAdvice].map(([advice, places]) => `${places.join(', ')}\n${advice}`),
    ...links
      .filter(({ state }) => state === 'waiting')
      .map(({ link, detail }) => printable(`Waiting for the ${link}: ${detail}.`)),
    broken.length === 0 ? 'No link is broken.' : `Broken: ${amount(broken.length, 'link')} of ${links.length}.`,
  );
}
