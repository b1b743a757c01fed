import { createHash, randomUUID } from 'node:crypto';

/** In every path, payload and response body, so that one search finds any of them where it must not be. */
export const SECRET = 'CONFIDENTIAL';
// Under the merchants' domain, so that one certificate serves all.
export const CONTROL_HOSTS = [1, 2, 3].map((number) => `control-${number}.merchant.co`);
export const SUCCESS = [200, 201, 202, 204];
/** Only ever values: every socket of the soak goes to loopback. */
export const ADDRESSES = {
  public: '93.184.215.14',
  control: '93.184.215.15',
  paused: '93.184.215.16',
  private: '10.0.0.7',
};

/** Each purpose has a stream of its own, so that one's timing does not change another's choices. */
export function seeded(seed, purpose) {
  let draws = 0;
  const next = () => createHash('sha256').update(`${seed} ${purpose} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
  return {
    pick: (items) => items[Math.floor(next() * items.length)],
    shuffle: (items) =>
      items
        .map((item) => [next(), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item),
  };
}

const failsAtFirst = (serial, attempt) =>
  serial % 5 === 0 && attempt <= 1 + (serial % 3) ? [500, 307][serial % 2] : 200;

/** A 429 or a reset says that the server is overloaded, and more than a few of them would slow its route to a crawl. */
const dropsAFew = (serial, attempt) => (serial % 50 === 1 && attempt === 1 ? ['reset', 429, 'reset'][serial % 3] : 200);

/** A number from 0 to 1 that is the same for the same event and attempt. */
const chance = (serial, attempt = 0) => createHash('sha256').update(`${serial} ${attempt}`).digest()[0] / 256;

/** An awkward server's bad events have this type, and its good ones another with the same URL. */
export const [BAD_TYPE, GOOD_TYPE] = ['withdrawal.partial_fill', 'withdrawal.terminal'];

/**
 * Servers that work, but that a sender could mistake for overloaded. Each scope gets its `opening` events at once as the
 * run begins. For a kind that has `onBad`, every other one of those is bad, and no later one is, because each bad event
 * adds to the run's time.
 */
const AWKWARD = {
  uneven: { scopes: 1, opening: 20, answer: () => 200, delayMs: (serial) => (chance(serial) < 0.8 ? 2_000 : 20) },
  moody: { scopes: 1, opening: 40, answer: (serial, attempt) => (chance(serial, attempt) < 0.25 ? 503 : 200) },
  picky: { scopes: 1, opening: 10, answer: () => 200, onBad: 503 },
  stalling: { scopes: 1, opening: 24, answer: () => 200, onBad: 'hang' },
  crowded: { scopes: 6, opening: 20, answer: () => 200, delayMs: () => 100, atOnce: 10, sharesHost: true },
  rationed: { scopes: 1, opening: 100, answer: () => 200, quota: { requests: 40, seconds: 2 } },
};

/**
 * How each kind of merchant answers, and how many scopes have one. A host's name starts with its kind. Beyond `atOnce`,
 * `perSecond` or a period's `quota` it answers 429. Its `traffic` is a fair share, unless that is `rare`, `once`, or only
 * from `faults`.
 */
export const KINDS = {
  steady: { scopes: 26, answer: (serial) => SUCCESS[serial % 4] },
  flaky: { scopes: 3, answer: failsAtFirst },
  // After a reset, each of its requests costs a handshake.
  dropping: { scopes: 1, answer: dropsAFew },
  changing: { scopes: 6, answer: failsAtFirst, delayMs: () => 100 },
  slow: { scopes: 1, answer: () => 200, delayMs: () => 1_200 },
  narrow: { scopes: 1, answer: () => 200, delayMs: () => 40, atOnce: 5 },
  metered: { scopes: 1, answer: () => 200, perSecond: 100 },
  gone: { scopes: 1, answer: (serial) => (serial % 10 === 0 ? 410 : 200) },
  dead: { scopes: 1, answer: () => 500, traffic: 'rare' },
  private: { scopes: 1, answer: () => 200, traffic: 'rare' },
  // It is slowed to a request a second, so each of its events adds seconds to the run.
  overloaded: { scopes: 1, answer: () => 503, traffic: 'once' },
  paused: { scopes: 1, answer: () => 200, traffic: 'faults' },
  nameless: { scopes: 20, answer: () => 200, traffic: 'faults' },
  ...AWKWARD,
};

export const hasLimit = (kind) => ['atOnce', 'perSecond', 'quota'].some((limit) => limit in KINDS[kind]);
export const isAwkward = (kind) => kind in AWKWARD;
export const isBad = (kind, type) => 'onBad' in KINDS[kind] && type === BAD_TYPE;

export const kindOf = (host) => host.split('-')[0];

/** Every fifth scope has a second endpoint. `changes` will hold each write to an endpoint, oldest first. */
export function createScopes() {
  const kinds = Object.entries(KINDS).flatMap(([kind, { scopes }]) => Array(scopes).fill(kind));
  return kinds.map((kind, index) => {
    const scopeId = randomUUID();
    const endpoints = (index % 5 === 4 ? [kind, 'steady'] : [kind]).map((kind, position) => {
      const host = `${kind}-${KINDS[kind].sharesHost ? 'shared' : `${index}-${position}`}.merchant.co`;
      // The number is in the path, which tells apart the merchants on one host.
      return { scopeId, id: randomUUID(), kind, host, firstUrlNumber: index + 1, changes: [] };
    });
    return { id: scopeId, kind, traffic: KINDS[kind].traffic ?? 'share', endpoints };
  });
}

export const pathOf = (urlNumber, route) => `/${SECRET}/${urlNumber}/${route}`;

/** Every so many events have this much padding. With its envelope, the first is just under 256 KiB, and the last 4,096. */
const PADDINGS = [
  [997, 261_700],
  [251, 40_000],
  [101, 4_000],
  [50, 3_600],
];
const paddingOf = (serial) => PADDINGS.find(([every]) => serial % every === 0)?.[1] ?? 0;

/** Text that any parsing and writing again would change. */
export const dataOf = (serial) =>
  `{"z": "${SECRET}", "amount":1.10,"ref":9223372036854775807,"name":"ร้านค้า 🧾 \\u00e9","n":${serial},` +
  `"note":"${'x'.repeat(paddingOf(serial))}"}`;
