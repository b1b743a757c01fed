import { randomUUID } from 'node:crypto';
import { EVENT_TYPES } from '../../lib/contract/delivery.ts';
import { publishBatch } from '../../lib/store/events.ts';
import { BAD_TYPE, dataOf, GOOD_TYPE, KINDS, pathOf, seeded } from './merchants.ts';

const BURST = 20;
const RARE_BURST = 2;
const MAX_BATCH = 500;
const TICK_MS = 50;
const TRICKLE_PER_SECOND = 20;
const CHANGE_EVERY_MS = 700;

/** The ledger: it offers each batch until it has an answer, as a publisher must. */
export function createLedger({ database, until, pause }, record, seed) {
  const random = seeded(seed, 'events');
  const withTraffic = (traffic) => record.scopes.filter((scope) => scope.traffic === traffic);
  const common = withTraffic('share');
  let serial = 0;

  function* scopesInTurn() {
    yield* withTraffic('once');
    for (;;) {
      for (const scope of withTraffic('rare')) yield* Array(RARE_BURST).fill(scope);
      for (let burst = 0; burst < 100; burst++) yield* Array(BURST).fill(random.pick(common));
    }
  }
  const scopes = scopesInTurn();

  function typeFor({ kind }, isOpening) {
    if (!KINDS[kind].onBad) return EVENT_TYPES[serial % 3];
    return isOpening && serial % 2 === 0 ? BAD_TYPE : GOOD_TYPE;
  }

  /** One event for each of these scopes. */
  async function publishTo(chosen, { isOpening = false } = {}) {
    const events = chosen.map((scope) => {
      serial++;
      return { id: `evt_${serial}`, serial, type: typeFor(scope, isOpening), scope };
    });
    const offered = events.map(({ id, serial, type, scope }) => ({
      scopeId: scope.id,
      id,
      type,
      data: dataOf(serial),
    }));
    const askedAt = Date.now();
    const outcomes = await until('a publish', () => publishBatch(database.as.publish_api, offered));
    const refusal = outcomes.find((outcome) => outcome !== 'accepted' && outcome !== 'duplicate');
    if (refusal) throw new Error(`A valid event was answered with ${refusal}`);
    record.events.push(...events.map((event) => ({ ...event, askedAt, doneAt: Date.now() })));
    return events;
  }

  /**
   * Publishes evenly over the time that the faults should take. If they take longer, a trickle goes on so that each has
   * traffic to meet, and what they leave is published at once. So a slow run has more events than were asked for.
   */
  async function flow(count, expectedMs, isOver) {
    const opening = record.scopes.flatMap((scope) => Array(KINDS[scope.kind].opening ?? 0).fill(scope));
    await publishTo(opening, { isOpening: true });
    const startedAt = Date.now();
    const planned = Math.max(count / 2, count - opening.length - Math.min(count / 10, 500));
    for (let done = 0; !isOver() || serial < count; ) {
      const ms = Date.now() - startedAt;
      const due = planned * Math.min(1, ms / expectedMs) + (TRICKLE_PER_SECOND * Math.max(0, ms - expectedMs)) / 1_000;
      const size = Math.min(isOver() ? count - serial : Math.floor(due) - done, MAX_BATCH);
      if (size > 0) await publishTo(Array.from({ length: size }, () => scopes.next().value));
      done += size;
      if (size < MAX_BATCH) await pause(TICK_MS);
    }
  }

  return { publishTo, flow };
}

/** One PUT, offered under the same idempotency key until it has its receipt. */
export async function change({ database, until }, endpoint, wanted = {}) {
  const before = endpoint.changes.at(-1) ?? { enabled: true, urlNumber: endpoint.firstUrlNumber };
  const { enabled, urlNumber } = { ...before, ...wanted };
  const request = {
    scope_id: endpoint.scopeId,
    webhook_id: endpoint.id,
    actor: 'owner',
    idempotency_key: randomUUID(),
    correlation_id: 'soak',
    fingerprint: 'soak',
    expected_version: endpoint.changes.length,
  };
  const fields = {
    label: `Revision ${endpoint.changes.length + 1}`,
    api_version: '2026-08-01',
    deposit_url: `https://${endpoint.host}${pathOf(urlNumber, 'deposit')}`,
    withdrawal_url: `https://${endpoint.host}${pathOf(urlNumber, 'withdrawal')}`,
    account_url: null,
    enabled,
    reason_code: 'SOAK',
  };
  const put = () => database.as.write_api.call('put_endpoint', request, fields);
  const askedAt = Date.now();
  const { refusal, body: receipt } = await until('a PUT', put);
  if (refusal) throw new Error(`A valid PUT was refused: ${refusal}`);
  const disables = before.enabled && !enabled;
  const cancels = disables || urlNumber !== before.urlNumber;
  endpoint.changes.push({ enabled, urlNumber, disables, cancels, askedAt, doneAt: Date.now(), receipt, put });
}

/** Changes endpoints beside all other faults, each just as it is being sent to if there is such a one. */
export async function keepChanging(service, record, seed, isOver) {
  const random = seeded(seed, 'changes');
  const changing = record.endpoints.filter((endpoint) => endpoint.kind === 'changing');
  const edits = {
    'URLs changed': ({ urlNumber }) => ({ urlNumber: urlNumber + 1 }),
    'endpoints disabled and enabled': () => ({ enabled: false }),
    'labels changed': () => ({}),
  };
  while (!isOver()) {
    for (const [name, edit] of random.shuffle(Object.entries(edits))) {
      const giveUpAt = Date.now() + CHANGE_EVERY_MS;
      const seen = record.requests.length;
      const busy = () => changing.find(({ host }) => record.requests.slice(seen).some((one) => one.host === host));
      const fallback = random.pick(changing);
      const endpoint = await service.until('a turn', () => busy() ?? (Date.now() > giveUpAt && fallback));
      await change(service, endpoint, edit(endpoint.changes.at(-1)));
      await service.pause(CHANGE_EVERY_MS);
      if (!endpoint.changes.at(-1).enabled) await change(service, endpoint, { enabled: true });
      record.count(name);
    }
  }
}
