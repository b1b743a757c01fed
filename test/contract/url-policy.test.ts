import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkUrl, URL_RULES } from '../../lib/contract/api/url-policy.ts';
import cases from './urls.json' with { type: 'json' };

// The cases in urls.json are model-labelled.
test.each(cases.accepted)('$url is accepted as $canonical', ({ url, canonical, has_path }) => {
  expect(checkUrl(url)).toEqual({ ok: true, canonical, host: new URL(url).host, hasPath: has_path });
});

test.each(cases.rejected)('$url is refused by the rule: $why', ({ url, why }) => {
  const rule = why.toLowerCase().replaceAll(' ', '_');
  expect(checkUrl(url)).toEqual({ ok: false, rule, detail: expect.any(String) });
});

test.each([
  ['https://Hooks.merchant.co/in', 'host', 'Write the host in lower case.'],
  ['https://hooks/In', 'host', 'Write the host in full'],
  ['https://hooks.merchant.co.:443/In', 'host', 'Remove the dot'],
  [`https://${'a.'.repeat(126)}co`, 'host', 'longer than 253'],
  ['https://hooks_1.merchant.co/In.', 'host', URL_RULES.host],
  ['https://https://hooks.merchant.co', 'scheme', 'starts twice'],
  ['https://http://hooks.merchant.co', 'scheme', 'starts twice'],
  ['https://https//hooks.merchant.co', 'scheme', 'starts twice'],
  ['http://hooks.merchant.co', 'scheme', URL_RULES.scheme],
  ['https://hooks.merchant.co/a b', 'character', 'holds a space. Remove it'],
])('the message for %s names its own fault', (url, rule, message) => {
  expect(checkUrl(url)).toEqual({ ok: false, rule, detail: expect.stringContaining(message) });
});

test('a URL may have 2,048 characters, a host 253 and a label 63', () => {
  const url = (length) => 'https://a.co/'.padEnd(length, 'p');
  const host = (length) => `https://${`${'a'.repeat(63)}.`.repeat(3)}${'b'.repeat(length - 195)}.co`;
  expect([url(2048), url(2049), host(253), host(254)].map((raw) => checkUrl(raw).rule)).toEqual([
    undefined,
    'length',
    undefined,
    'host',
  ]);
});

test.each(['example.com', 'example.net', 'a.b.example.org', 'a.lan', 'a.home', 'a.alt', 'a.svc', 'a.localdomain'])(
  '%s is not a public name',
  (host) => expect(checkUrl(`https://${host}`).rule).toBe('reserved_suffix'),
);

test('whatever is accepted, a URL parser reads unchanged, and accepting it again changes nothing', () => {
  const piece = fc.oneof(
    fc.constantFrom('/', '.', '..', ':443', '@', '-', 'xn--', '0x', '1', 'a', '.co', '%2e', '\\', '\t'),
    fc.string({ unit: 'binary', maxLength: 1 }),
    fc.string({ maxLength: 2 }),
  );
  let accepted = 0;
  fc.assert(
    fc.property(
      fc.constantFrom(...cases.accepted),
      fc.array(fc.tuple(fc.nat(60), piece), { maxLength: 3 }),
      (base, edits) => {
        const verdict = checkUrl(edits.reduce((url, [at, text]) => url.slice(0, at) + text + url.slice(at), base.url));
        if (!verdict.ok) return;
        accepted++;
        expect(new URL(verdict.canonical)).toMatchObject({
          href: verdict.hasPath ? verdict.canonical : `${verdict.canonical}/`,
          host: verdict.host,
        });
        expect(checkUrl(verdict.canonical)).toEqual(verdict);
      },
    ),
    { seed: 1, numRuns: 3000 },
  );
  expect(accepted).toBeGreaterThan(500);
});
