import { dataOf, hasLimit, isAwkward, isBad, pathOf, SUCCESS } from './merchants.ts';

// From the specification, and not from the code that is being judged.
const DELAYS_S = [0, 10, 60, 300, 1_800, 7_200, 21_600, 43_200, 86_400, 86_400, 86_400];
// From a receiver's answer until the sender has read it, and until it is stored, on a busy machine.
const UNREAD_MS = 1_000;
const UNRECORDED_MS = 5_000;
// A sender takes up to five seconds to learn whether a failure was the fault of its own network.
const VERDICT_MS = 6_000;
const ROUNDING_MS = 2;
// A move of the clock is noted this much, at most, before it commits.
const MOVING_MS = 100;

/** What history must say of a request that got no status. */
const FAILURES = { reset: 'connection', hang: 'timeout' };

const urlNumberOf = (request) => Number(request.path.split('/')[2]);
export const succeeded = (request) => SUCCESS.includes(request.answer);
const isWithin = (moment, from, to) => moment >= from && moment <= to;

/** Its sender was killed or frozen between passing the fence and storing the result. */
const metCrash = ({ sender, arrivedAt, answeredAt }, { crashes }) =>
  crashes.some(
    (crash) =>
      crash.sender === sender &&
      answeredAt > crash.at - UNRECORDED_MS &&
      arrivedAt < (crash.thawedAt ?? crash.at) + UNREAD_MS,
  );

/** It was in flight when the whole way out was cut. */
export const wasCutOff = ({ arrivedAt, answeredAt }, { networkBreaks }) =>
  networkBreaks.some(
    ({ from, madeAt, cutsConnections }) =>
      cutsConnections && answeredAt > from - UNREAD_MS && arrivedAt < madeAt + UNREAD_MS,
  );

/** The sender got no answer while its own network was broken, so it spends no attempt and makes the same one again. */
const isUncounted = (request, record) =>
  wasCutOff(request, record) ||
  (request.answer === 'hang' &&
    [...record.networkBreaks, ...record.withoutDns].some(
      ({ from, to }) => request.arrivedAt < to + UNREAD_MS && request.answeredAt > from - VERDICT_MS,
    )) ||
  (request.answer === 'reset' &&
    record.networkBreaks.some(({ from, to }) => isWithin(request.answeredAt, from - 2 * UNREAD_MS, to)));

// Each rule takes one event and one endpoint of its scope, with the `requests` that the receiver saw, by attempt, and
// the `deliveries` that history shows. It yields what is wrong.

export function* reachesOrEnds({ event, endpoint, requests, deliveries: [delivery] }) {
  // A PUT that overlaps the publish may count as before it or after it.
  const possible = endpoint.changes.filter(
    ({ askedAt }, index) => askedAt <= event.doneAt && !(endpoint.changes[index + 1]?.doneAt < event.askedAt),
  );
  if (delivery === undefined) {
    if (possible.every(({ enabled }) => enabled)) yield 'was never bound';
    return;
  }
  if (!possible.some(({ enabled }) => enabled)) yield 'was bound to a disabled endpoint';

  const { state, reason, attempts } = delivery;
  if (state === 'pending') yield 'is still pending';
  if (state === 'delivered' && !requests.some(succeeded)) yield 'counts as delivered, and no receiver accepted it';
  if (state === 'failed') {
    const isAcceptable = isAwkward(endpoint.kind) ? !isBad(endpoint.kind, event.type) : hasLimit(endpoint.kind);
    if (isAcceptable) yield 'failed at a receiver that works';
    const isExhausted = reason === 'attempts_exhausted' && attempts.length === DELAYS_S.length;
    if (!isExhausted && !(reason === 'gone' && requests.at(-1)?.answer === 410)) yield `failed without cause`;
  }
  if (state === 'cancelled') {
    const causes = endpoint.changes.filter(({ cancels, doneAt }) => cancels && doneAt >= event.askedAt);
    const reasons = causes.map(({ disables }) => (disables ? 'endpoint_disabled' : 'url_changed'));
    if (!reasons.includes(reason)) yield `was cancelled without cause (${reason})`;
  }
}

export function* keepsToSchedule({ event, endpoint, requests, deliveries }, record, clockAt) {
  if (deliveries.length > 1) yield 'was bound twice';
  const attempts = deliveries[0]?.attempts ?? [];
  if (Math.max(attempts.length, requests.at(-1)?.attempt ?? 0) > DELAYS_S.length) yield 'had more than 11 attempts';
  for (const [index, { started_at }] of attempts.entries()) {
    // Only a clock that has stepped back gives a time before the run began, and it measures no delay.
    if (record.clockSteps.length > 0 && Date.parse(started_at) < record.startedAt) continue;
    const waitedMs = Date.parse(started_at) - Date.parse(attempts[index - 1]?.started_at);
    if (waitedMs + ROUNDING_MS < DELAYS_S[index] * 1_000) yield `attempt ${index + 1} is early in history`;
  }

  for (const [index, request] of requests.entries()) {
    const previous = requests[index - 1];
    const cancelled = endpoint.changes.some(
      (change) =>
        change.cancels &&
        request.notBefore > change.doneAt &&
        (urlNumberOf(request) < change.urlNumber ||
          (change.disables && event.doneAt < change.askedAt) ||
          previous?.arrivedAt < change.askedAt),
    );
    if (cancelled) yield `attempt ${request.attempt} began after its cancellation`;
    if (previous === undefined) continue;

    if (previous.attempt === request.attempt) {
      if (!isUncounted(previous, record)) yield `attempt ${request.attempt} was sent again after a ${previous.answer}`;
      continue;
    }
    const isFinal = succeeded(previous) || previous.answer === 410;
    if (isFinal && !metCrash(previous, record)) yield `was repeated after a ${previous.answer}`;

    const metStep = ({ from, to }) =>
      [previous.answeredAt, request.arrivedAt].some((moment) => isWithin(moment, from - UNRECORDED_MS, to));
    if (record.clockSteps.some(metStep)) continue;
    // A frozen sender's hanging request stays open after the database has ended that attempt.
    const endedAt = previous.answer === 'hang' ? previous.arrivedAt : previous.answeredAt;
    const waitedMs = clockAt(request.arrivedAt) - clockAt(endedAt - MOVING_MS);
    if (waitedMs + ROUNDING_MS < DELAYS_S[request.attempt - 1] * 1_000) yield `attempt ${request.attempt} came early`;
  }
}

export function* keepsItsBytes({ event, requests, firstBody }) {
  for (const { body, wrongSignature, path, attempt } of requests) {
    const envelope = { id: event.id, type: event.type, api_version: '2026-08-01', scope_id: event.scope.id };
    const createdAt = /"created_at":("[^"]+")/.exec(firstBody)?.[1];
    const expected = `${JSON.stringify(envelope).slice(0, -1)},"created_at":${createdAt},"data":${dataOf(event.serial)}}`;
    if (body !== expected) yield `attempt ${attempt} had other bytes`;
    if (wrongSignature !== undefined) yield `attempt ${attempt} had a signature that does not verify`;
    if (path !== pathOf(urlNumberOf({ path }), event.type.split('.')[0])) yield `attempt ${attempt} took another route`;
  }
}

export function* isInHistory({ requests, deliveries: [delivery] }, record) {
  for (const { attempt, answer } of requests.filter((request) => !isUncounted(request, record))) {
    const { http_status, failure } = delivery?.attempts.find(({ number }) => number === attempt) ?? {};
    const agrees = answer in FAILURES ? failure === FAILURES[answer] : http_status === answer;
    if (!agrees && failure !== 'interrupted') yield `attempt ${attempt} got ${answer}, and history says ${failure}`;
  }
}

export function* paysForNoFaultOfOurs({ endpoint, requests, deliveries: [delivery] }, record) {
  const { crashes, outages, withoutDns } = record;
  for (const { notBefore, arrivedAt, attempt } of requests) {
    const outage = outages.find(({ from, to }) => notBefore > from && arrivedAt < to);
    if (outage) yield `attempt ${attempt} was sent during ${outage.reason}`;
  }
  for (const { number, failure, started_at } of delivery?.attempts ?? []) {
    const request = requests.findLast(({ attempt }) => attempt === number);
    const startedAt = Date.parse(started_at);
    const isExplained = {
      // A request that passed the fence just before a crash may never have been written.
      interrupted: request
        ? metCrash(request, record)
        : crashes.some(({ at }) => isWithin(startedAt, at - UNRECORDED_MS, at + UNREAD_MS)),
      refused_address: endpoint.kind === 'private',
      // An attempt is dated from its fence, which a failed look-up reaches only after its verdict.
      dns:
        endpoint.kind === 'nameless' && withoutDns.some(({ from, to }) => isWithin(startedAt, from, to + VERDICT_MS)),
      connection: request?.answer === 'reset',
      timeout: request?.answer === 'hang',
    };
    if (!(isExplained[failure] ?? request !== undefined)) {
      yield `attempt ${number} at ${started_at} was spent on a ${failure} of ours`;
    }
  }
}
