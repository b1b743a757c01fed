import { isDeepStrictEqual as same } from 'node:util';
import { BINDING_STATES } from '../../lib/contract/delivery.ts';
import * as rules from './judge-binding.ts';
import { ADDRESSES, hasLimit, isAwkward, isBad } from './merchants.ts';

// An awkward server's good events may wait this much longer than any event waited for a steady server.
const STARVED_SECONDS = 30;

const PROMISES = {
  'every event arrives, or ends for a recorded reason': rules.reachesOrEnds,
  'at most 11 attempts, none early or after a cancellation, no needless repeat': rules.keepsToSchedule,
  'the same bytes and a valid signature': rules.keepsItsBytes,
  'history is true and unchanged, and counts equal a recount': rules.isInHistory,
  'nothing is sent while unavailable, and our faults spend no attempts': rules.paysForNoFaultOfOurs,
  'no unchecked address, and no leak': function* ({ endpoint, requests }) {
    if (endpoint.kind === 'private' && requests.length > 0) yield 'was sent to a host with a private address';
  },
};

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

function* changesToHistory({ endpoint, deliveries, revisions, counts, replays }, glimpses) {
  for (const state of BINDING_STATES) {
    const recount = deliveries.filter((delivery) => delivery.state === state).length;
    if (counts[state] !== recount) yield `keeps a count of ${counts[state]} ${state}, and has ${recount}`;
  }
  if (revisions.length !== endpoint.changes.length) yield `has ${revisions.length} revisions`;
  for (const [index, { replayed, body }] of replays.entries()) {
    if (!replayed || body !== endpoint.changes[index].receipt) yield `receipt ${index + 1} has changed`;
  }

  const byId = new Map(deliveries.map((delivery) => [delivery.id, delivery]));
  for (const earlier of glimpses.filter((one) => one.endpoint === endpoint)) {
    if (!same(earlier.revisions, revisions.slice(-earlier.revisions.length))) yield 'a revision has changed';
    for (const { id, event_id, state, attempts } of earlier.deliveries) {
      const now = byId.get(id);
      // A request that had left before a cancellation still joins the history.
      const mayGrow = state === 'pending' || state === 'cancelled';
      const isKept =
        now?.event_id === event_id &&
        (state === 'pending' || state === now.state) &&
        same(attempts, mayGrow ? now.attempts.slice(0, attempts.length) : now.attempts);
      if (!isKept) yield `the history of ${event_id} has changed`;
    }
  }
}

/** On the clock of the progress lines, so that a breach can be set beside the fault that was under way. */
function whenOf(requests) {
  const seconds = (moment) => ((moment - performance.timeOrigin) / 1_000).toFixed(1);
  return requests
    .map((one) => `; ${one.answer} from ${seconds(one.arrivedAt)} to ${seconds(one.answeredAt)} s`)
    .join('');
}

/** How many seconds between two moments saw any request arrive. The others were a fault's, and starved no one. */
function workingSecondsOf(requests) {
  const secondOf = (moment) => Math.floor(moment / 1_000);
  const working = new Set(requests.map(({ arrivedAt }) => secondOf(arrivedAt)));
  return (from, to) => {
    let count = 0;
    for (let second = secondOf(from); second < secondOf(to); second++) if (working.has(second)) count++;
    return count;
  };
}

/** Holds what the receivers saw against what was published, and against what the service says of itself. */
export function judge(record, histories, clockAt) {
  const verdicts = Object.entries(PROMISES).map(([promise, rule]) => ({ promise, rule, breaches: [] }));
  const [arrival, , bytes, history, ourFaults, privacy] = verdicts.map(({ breaches }) => breaches);
  const figures = { bindings: 0, delivered: 0, failed: 0, cancelled: 0, lost: 0, repeated: 0, cutOff: 0 };
  const limited = { bindings: 0, requests: 0 };
  /** For each kind, the longest that a good event waited for its first request. */
  const longestWaits = {};
  const workingSeconds = workingSecondsOf(record.requests);

  const firstBodies = new Map(record.requests.toReversed().map(({ eventId, body }) => [eventId, body]));
  const unclaimed = grouped(record.requests, ({ host, eventId }) => `${eventId} for ${host}`);
  const eventsByScope = grouped(record.events, ({ scope }) => scope.id);

  for (const told of histories) {
    const { endpoint } = told;
    const deliveriesByEvent = grouped(told.deliveries, (delivery) => delivery.event_id);
    for (const breach of changesToHistory(told, record.glimpses)) history.push(`${endpoint.host} ${breach}`);
    figures.bindings += told.deliveries.length;
    for (const { state } of told.deliveries) if (state !== 'pending') figures[state]++;

    for (const event of eventsByScope.get(endpoint.scopeId) ?? []) {
      const name = `${event.id} for ${endpoint.host}`;
      const requests = (unclaimed.get(name) ?? []).sort((a, b) => a.attempt - b.attempt || a.arrivedAt - b.arrivedAt);
      unclaimed.delete(name);
      const deliveries = deliveriesByEvent.get(event.id) ?? [];
      const binding = { event, endpoint, requests, deliveries, firstBody: firstBodies.get(event.id) };

      const arrivalBreaches = arrival.length;
      for (const { rule, breaches } of verdicts) {
        for (const breach of rule(binding, record, clockAt)) breaches.push(`${name} ${breach}${whenOf(requests)}`);
      }
      const accepted = requests.filter(rules.succeeded);
      if (arrival.length > arrivalBreaches && accepted.length === 0) figures.lost++;
      for (const request of accepted.slice(0, -1)) figures[rules.wasCutOff(request, record) ? 'cutOff' : 'repeated']++;
      if (requests.length > 0 && !isBad(endpoint.kind, event.type)) {
        const waited = workingSeconds(event.doneAt, requests[0].arrivedAt);
        longestWaits[endpoint.kind] = Math.max(longestWaits[endpoint.kind] ?? 0, waited);
      }
      if (hasLimit(endpoint.kind)) {
        limited.bindings += deliveries.length;
        limited.requests += requests.length;
      }
    }
  }

  for (const name of unclaimed.keys()) bytes.push(`${name} was sent, and never published to that scope`);
  ourFaults.push(...record.falseOutages);
  if (record.dials[ADDRESSES.private] > 0) privacy.push(`${ADDRESSES.private} was dialled`);
  for (const leak of record.leaks) privacy.push(`a secret is in the ${leak}`);
  for (const [place, count] of Object.entries(record.searched)) if (count === 0) privacy.push(`saw no ${place}`);
  const waits = Object.entries(longestWaits).filter(([kind]) => kind === 'steady' || isAwkward(kind));
  const starved = waits.filter(([, seconds]) => seconds > (longestWaits.steady ?? 0) + STARVED_SECONDS);
  verdicts.push(
    { promise: 'no server that works is starved', breaches: starved.map(([kind, wait]) => `${kind} waited ${wait} s`) },
    { promise: 'and no deadlock', breaches: record.deadlocks },
  );
  return { verdicts, figures: { ...figures, limited, waits } };
}
