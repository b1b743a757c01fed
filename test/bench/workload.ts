import { createHash } from 'node:crypto';

const TYPES = ['deposit.settled', 'withdrawal.partial_fill', 'withdrawal.terminal'];
const PUBLISH_BATCH = 500;

export const wallClock = () => performance.timeOrigin + performance.now();

/**
 * `kind` starts the host's name, and tells the receiver how to answer: `quick` or `bulk` (at once), `exactly300`,
 * `about300` (150 to 450 ms), `burst` (about 150 ms), `uneven300` (log-normal around 300 ms), `flaky300` (some 503s),
 * `hang` (never), or `mute` (not even in the handshake).
 */
export function merchant(index, kind = 'quick', hostName = index) {
  const digits = createHash('sha1').update(`${kind} ${index}`).digest('hex').slice(0, 12);
  const host = `${kind}-${hostName}.merchant.co`;
  return { scopeId: `5f6dcff9-4463-4908-adce-${digits}`, host, url: `https://${host}/paygate/${index}` };
}

export const merchants = (count, kind) => Array.from({ length: count }, (_, index) => merchant(index, kind));

let lastSerial = 100_000;

/** Its body bears a serial number and the time at which it was due to be published, which `stampOf` reads. */
export function event(to, { padding = 0, publishedAt = wallClock() } = {}) {
  const serial = ++lastSerial;
  const data =
    `{"payment_id":"${crypto.randomUUID()}","merchant_reference":"order-${serial}",` +
    `"amount":"${(serial * 37) % 100_000}.50","fee":"12.25","currency":"THB","method":"bank_transfer",` +
    `"status":"settled","note":"${'x'.repeat(padding)}","published_at":${publishedAt}}`;
  return { to, serial, id: `evt_${crypto.randomUUID()}`, type: to.type ?? TYPES[serial % TYPES.length], data };
}

export function stampOf(request) {
  const numberAfter = (mark, at) => Number.parseFloat(request.slice(at + mark.length, at + mark.length + 20));
  return {
    serial: numberAfter('"order-', request.indexOf('"order-')),
    publishedAt: numberAfter('"published_at":', request.lastIndexOf('"published_at":')),
  };
}

/** Events go to the merchants in turn, as a ledger's would, in batches that every contender takes in one statement. */
export function* batches({ events, endpoints, kind, padding }) {
  const all = merchants(endpoints, kind);
  for (let first = 0; first < events; first += PUBLISH_BATCH) {
    const length = Math.min(PUBLISH_BATCH, events - first);
    yield Array.from({ length }, (_, offset) => event(all[(first + offset) % endpoints], { padding }));
  }
}

/** The same bytes that the database builds for ours. */
export const bodyOf = ({ to, id, type, data }) =>
  `{"id":"${id}","type":"${type}","api_version":"2026-08-01","scope_id":"${to.scopeId}",` +
  `"created_at":"${new Date().toISOString()}","data":${data}}`;
