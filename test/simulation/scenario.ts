import { expect } from 'vitest';
import { ATTEMPT_DEADLINE_MS } from '../../lib/contract/delivery.ts';
import { seeded } from '../bench/traffic.ts';

export const backlog = (count) => [{ count }];
export const steady = (perSecond) => [{ perSecond }];
export const each = (rows, make) => Object.fromEntries(rows.map((row) => make(...row)));

/*
 * A scenario runs for `seconds`, and is one group of merchants or has several `groups`. A group has:
 *
 * - `server`, from servers.ts. Each of its `merchants` (1) gets one, unless they share a `host`.
 * - `traffic` for each merchant: any of `{count, at}` and `{perSecond, from, until}`. Events may be `isBad`, which some
 *   servers look at, and may go to the merchant's `route`.
 * - `atLeast` and `atMost`, which bound the measures below. Some count only what comes after the `settled` second.
 */
export function cast(scenario, nowMs = () => performance.now()) {
  const random = seeded(scenario.seed ?? 1);
  const hosts = new Map();
  const groups = (scenario.groups ?? [scenario]).map((group, groupIndex) => {
    const seen = { events: [], requests: [] };
    const merchants = Array.from({ length: group.merchants ?? 1 }, (_, index) => {
      const name = `m${groupIndex}-${index}`;
      const host = `${group.host ?? name}.merchant.co`;
      if (!hosts.has(host)) hosts.set(host, group.server(random));
      return { name, host, seen, group, url: `https://${host}/${name}` };
    });
    return { ...group, ...seen, merchants };
  });
  const events = new Map();

  return {
    groups,
    merchants: groups.flatMap((group) => group.merchants),

    /** Calls `store(merchant, events)` at the times that the traffic gives. */
    async publish(clock, store) {
      const all = this.merchants.flatMap((merchant) =>
        merchant.group.traffic.flatMap(
          ({ count = 1, at = 0, perSecond, from = 0, until = scenario.seconds, ...kind }) => {
            if (!perSecond) return [{ at, count, kind, merchant }];
            const first = from + random() / perSecond;
            const length = Math.ceil((until - first) * perSecond);
            return Array.from({ length }, (_, index) => ({ at: first + index / perSecond, count, kind, merchant }));
          },
        ),
      );
      for (const { at, count, kind, merchant } of all.sort((one, other) => one.at - other.at)) {
        await clock.until(at);
        const made = Array.from({ length: count }, () => {
          const event = { ...kind, id: `e${events.size}`, merchant, at: nowMs() / 1_000, accepted: 0 };
          events.set(event.id, event);
          merchant.seen.events.push(event);
          return event;
        });
        await store(merchant, made);
      }
    },

    /** The request for this event has reached its host. */
    arrive(eventId) {
      const event = events.get(eventId);
      const { host, name, seen } = event.merchant;
      const now = nowMs();
      const { ms, status = 200, retryAfter } = hosts.get(host)({ now, path: name, ...event });
      const isInTime = ms < ATTEMPT_DEADLINE_MS;
      const [at, endedAt] = [now / 1_000, (now + Math.min(ms, ATTEMPT_DEADLINE_MS)) / 1_000];
      seen.requests.push({ at, endedAt, event, status: isInTime ? status : 'timeout' });
      event.triedAt ??= at;
      if (isInTime && status === 200)
        [event.accepted, event.acceptedAt] = [event.accepted + 1, event.acceptedAt ?? endedAt];
      return { ms, status, retryAfter };
    },
  };
}

export function measure({ events, requests, settled = 0 }, seconds) {
  const good = events.filter((event) => !event.isBad);
  const waits = good.filter(({ at }) => at >= settled).map(({ at, triedAt = seconds }) => triedAt - at);
  const late = requests.filter(({ at }) => at >= settled);
  const lateAndGood = late.filter(({ event }) => !event.isBad);
  const changes = requests
    .flatMap(({ at, endedAt }) => [
      [at, 1],
      [endedAt, -1],
    ])
    .sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  let [atOnce, mostAtOnce] = [0, 0];
  for (const [, change] of changes) {
    atOnce += change;
    mostAtOnce = Math.max(mostAtOnce, atOnce);
  }
  return {
    /** Good events that the server has not accepted. */
    undelivered: good.filter((event) => !event.accepted).length,
    /** When the last good event had its first request. */
    allTriedBy: good.reduce((last, { triedAt = Number.POSITIVE_INFINITY }) => Math.max(last, triedAt), 0),
    attemptsAnEvent: requests.length / new Set(requests.map(({ event }) => event)).size,
    attemptsOfTheFirst: requests.filter(({ event }) => event === events[0]).length,
    repeats: events.filter((event) => event.accepted > 1).length,
    mostAtOnce,
    // The rest count what comes after `settled`. A wait is in seconds, from publishing to the first request.
    longestWait: waits.reduce((longest, wait) => Math.max(longest, wait), 0),
    medianWait: waits.sort((a, b) => a - b)[waits.length >> 1],
    timeouts: late.filter(({ status }) => status === 'timeout').length,
    refusedShare: lateAndGood.filter(({ status }) => status !== 200).length / lateAndGood.length,
    requestsASecond: late.length / (seconds - settled),
    acceptedASecond: late.filter(({ status }) => status === 200).length / (seconds - settled),
  };
}

export function expectWithin(measures, { atLeast = {}, atMost = {} }) {
  if (process.env.SHOW_MEASURES) {
    const shown = Object.keys({ ...atLeast, ...atMost }).map((name) => `${name} ${Number(measures[name]?.toFixed(3))}`);
    process.stdout.write(`${expect.getState().currentTestName}: ${shown.join(', ')}\n`);
  }
  for (const [name, least] of Object.entries(atLeast)) expect.soft(measures[name], name).toBeGreaterThanOrEqual(least);
  for (const [name, most] of Object.entries(atMost)) expect.soft(measures[name], name).toBeLessThanOrEqual(most);
}

/** Whatever the scenario, no server accepts an event twice, unless the scenario resends it. */
export function expectGroups({ groups }, { seconds }) {
  for (const group of groups)
    expectWithin(measure(group, seconds), { ...group, atMost: { repeats: 0, ...group.atMost } });
}
