import { parse } from 'tldts';

export const MAX_URL_LENGTH = 2048;

/** Each rule with its message. A path can be a secret, so no message quotes the URL. */
export const URL_RULES = {
  length: 'The URL is longer than 2,048 characters.',
  character:
    "The URL holds a space, a control or another character that is not allowed. A path may use ASCII letters, digits and -._~!$&'()*+,;=:@/.",
  scheme: 'The URL must start with https://, in lower case, followed by the host.',
  backslash: 'The URL holds a backslash. Separate path segments with /.',
  query: 'The URL must not have a query string. Move what follows the ? into the path.',
  fragment: 'The URL must not have a fragment. Remove the # and what follows it.',
  percent_encoding: 'The URL must not use percent encoding. Choose a path that needs no %.',
  userinfo: 'The URL must not hold a user name or password. Verify the signature of each delivery instead.',
  ip_literal: 'The host must be a DNS name, not an IP address.',
  port: 'The port must be left out or be 443.',
  punycode_or_unicode: 'The host must be plain ASCII, with no Unicode and no xn-- label.',
  host: 'Each part of the host must be 1 to 63 letters, digits and inner hyphens, with one dot between parts.',
  reserved_suffix: 'The host must be in the public DNS. Internal, reserved and example names cannot receive webhooks.',
  repeated_slash: 'The path must not hold //.',
  dot_segment: 'The path must not have a . or .. segment.',
} as const;
export type UrlRule = keyof typeof URL_RULES;

/** Where a rule can be broken in several ways, the first pattern that matches the URL says which. */
const PARTICULARS: Partial<Record<UrlRule, [RegExp, string][]>> = {
  scheme: [[/^https:\/\/https?:?\/\//i, 'The URL starts twice. Keep one https:// before the host.']],
  character: [
    [/ /, 'The URL holds a space. Remove it.'],
    [/\p{Cf}/u, 'The URL holds an invisible character, which pasting can bring along. Type the URL by hand.'],
  ],
  host: [
    [/^https:\/\/[^/]*[A-Z]/, 'Write the host in lower case.'],
    [/^https:\/\/[^/.]*(\/|$)/, 'Write the host in full, such as hooks.merchant.co.'],
    [/^https:\/\/[^/]*\.(:443)?(\/|$)/, 'Remove the dot at the end of the host.'],
    [/^https:\/\/[^/:]{254}/, 'The host is longer than 253 characters.'],
  ],
};

export type UrlVerdict =
  { ok: true; canonical: string; host: string; hasPath: boolean } | { ok: false; rule: UrlRule; detail: string };

const SCHEME = 'https://';
const HOST_LABEL = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;
// URL parsers read any host whose last label is a number as IPv4: 2130706433, 0x7f.1.
const ENDS_IN_NUMBER = /(^|\.)(\d+|0x[0-9a-f]*)\.?$/i;
const RESERVED = /(^|\.)(localhost|arpa|onion|example\.(com|net|org))$/;
const PCHARS = /^[A-Za-z0-9._~!$&'()*+,;=:@/-]*$/;

/**
 * Judges the raw string, because `new URL()` silently repairs `..`, backslashes, tabs and `:0443`.
 *
 * @example
 * checkUrl('https://hooks.merchant.co:443/in'); // { ok: true, canonical: 'https://hooks.merchant.co/in', … }
 * checkUrl('https://hooks.merchant.co/in?a=1'); // { ok: false, rule: 'query', detail: '…' }
 */
export function checkUrl(raw: string): UrlVerdict {
  return checkUrlAmong(raw, (host) => parse(host, { extractHostname: false }).isIcann === true);
}

/** The list of public suffixes is large, so a page may do without it and leave that one check to the service. */
export function checkUrlAmong(raw: string, isPublic: (host: string) => boolean): UrlVerdict {
  const pathStart = raw.indexOf('/', SCHEME.length);
  const authority = pathStart < 0 ? raw.slice(SCHEME.length) : raw.slice(SCHEME.length, pathStart);
  const path = raw.slice(SCHEME.length + authority.length);
  const host = authority.replace(/:443$/, '');

  const rule = textFault(raw) ?? hostFault(host) ?? (isPublic(host) ? undefined : 'reserved_suffix') ?? pathFault(path);
  if (rule) {
    const particular = PARTICULARS[rule]?.find(([pattern]) => pattern.test(raw));
    return { ok: false, rule, detail: particular?.[1] ?? URL_RULES[rule] };
  }
  const hasPath = path.length > 1;
  return { ok: true, canonical: SCHEME + host + (hasPath ? path : ''), host, hasPath };
}

function textFault(raw: string): UrlRule | undefined {
  if (raw.length > MAX_URL_LENGTH) return 'length';
  if (/[\s\p{Cc}\p{Cf}]/u.test(raw)) return 'character';
  if (!raw.startsWith(SCHEME) || /^(https?:?\/)?\//i.test(raw.slice(SCHEME.length))) return 'scheme';
  if (raw.includes('\\')) return 'backslash';
  if (/^[^#]*\?/.test(raw)) return 'query';
  if (raw.includes('#')) return 'fragment';
  if (raw.includes('%')) return 'percent_encoding';
  return undefined;
}

function hostFault(host: string): UrlRule | undefined {
  if (host.includes('@')) return 'userinfo';
  if (host.startsWith('[')) return 'ip_literal';
  if (host.includes(':')) return 'port';
  if (/\P{ASCII}/u.test(host) || /(^|\.)xn--/i.test(host)) return 'punycode_or_unicode';
  if (ENDS_IN_NUMBER.test(host)) return 'ip_literal';
  if (RESERVED.test(host)) return 'reserved_suffix';
  const labels = host.split('.');
  if (host.length > 253 || labels.length < 2 || !labels.every((label) => HOST_LABEL.test(label))) return 'host';
  return undefined;
}

function pathFault(path: string): UrlRule | undefined {
  if (!PCHARS.test(path)) return 'character';
  if (path.includes('//')) return 'repeated_slash';
  if (/\/\.\.?(\/|$)/.test(path)) return 'dot_segment';
  return undefined;
}
