import { ATTEMPT_DEADLINE_MS } from '../../lib/contract/delivery.ts';
import { MOST_A_TICK } from '../../lib/sender/load/limits.ts';
import { Workload } from '../../lib/sender/workload.ts';
import { withVirtualClock } from './clock.ts';
import { cast } from './scenario.ts';

const RETRY_DELAYS_SECONDS = [0, 10, 60, 300, 1_800, 7_200, 21_600, 43_200, 86_400, 86_400, 86_400];
const SILENT = { info() {}, warn() {} };

function indexAfter(bindings, place) {
  let [low, high] = [0, bindings.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((bindings[middle].dueAt - place.dueAt || bindings[middle].id - place.id) > 0) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * Plays a scenario to the shipped workload, routes and windows, with lists in the place of the database and no sockets.
 * That is quick enough for days of traffic.
 */
export function playToRoutes(scenario) {
  const { seconds, tickMs = 20 } = scenario;
  const world = cast(scenario);

  return withVirtualClock(async (clock) => {
    const errors = [];
    const lanes = new Map();
    let [wakeUps, fences, ended, lastId, bytesLeft] = [[], [], [], 0, 0];

    const laneOf = ({ endpointKey, route, isRepeat }) => {
      const name = `${endpointKey} ${route} ${isRepeat}`;
      return lanes.get(name) ?? lanes.set(name, []).get(name);
    };
    function fallDue(bindings, lane) {
      const dueAt = clock.epochMs() * 1_000;
      for (const binding of bindings) laneOf(lane).push({ ...binding, dueAt, lane, id: ++lastId });
      const isWoken = wakeUps.some((wakeUp) => laneOf(wakeUp) === laneOf(lane));
      if (!isWoken) wakeUps.push({ ...lane, scopeId: `scope ${lane.endpointKey}`, generation: 1, dueAt });
    }
    function read(lane, after, limit) {
      const open = laneOf(lane);
      const first = indexAfter(open, after);
      const due = open.slice(first, first + limit);
      const bindings = [];
      for (const binding of due) if (bytesLeft > 0 && bindings.push(binding)) bytesLeft -= binding.body.length;
      const details = { url: world.merchants[lane.endpointKey].url, window: null };
      return { bindings, details, isExhausted: bindings.length === due.length && due.length < limit };
    }
    function record({ binding, failure, lane }) {
      const open = laneOf(binding.lane);
      open.splice(indexAfter(open, binding) - 1, 1);
      lane.forget(binding);
      const delay = RETRY_DELAYS_SECONDS[binding.attempt];
      if (failure === null || delay === undefined) return;
      clock.after(delay * 1_000, () =>
        fallDue([{ ...binding, attempt: binding.attempt + 1 }], { ...binding.lane, isRepeat: true }),
      );
    }

    const work = new Workload({
      log: { ...SILENT, error: ({ error }) => errors.push(error) },
      onEnd: (_, result) => ended.push(result),
      async attempt(request) {
        Object.assign(request, { stage: 'fencing', since: Number.POSITIVE_INFINITY });
        await new Promise((pass) => fences.push(pass));
        Object.assign(request, { stage: 'written', since: performance.now() });
        const { ms, status, retryAfter } = world.arrive(request.binding.eventId);
        const durationMs = Math.min(ms, ATTEMPT_DEADLINE_MS);
        await clock.sleep(durationMs);
        const result = { binding: request.binding, durationMs, retryAfterMs: retryAfter && retryAfter * 1_000 };
        if (ms >= ATTEMPT_DEADLINE_MS) return { ...result, status: null, failure: 'timeout' };
        return { ...result, status, failure: status === 200 ? null : 'status' };
      },
    });

    world.publish(clock, (merchant, events) => {
      const { route = 'deposit', isResend = false, bytes = 2 } = events[0];
      const lane = { endpointKey: world.merchants.indexOf(merchant), route, isRepeat: isResend };
      const body = 'x'.repeat(bytes);
      fallDue(
        events.map(({ id }) => ({ eventId: id, attempt: 1, body })),
        lane,
      );
    });

    while (performance.now() < seconds * 1_000) {
      const [now, passing] = [performance.now(), fences.splice(0)];
      const wants = work.wants(now);
      world.mostBytes = Math.max(world.mostBytes ?? 0, work.bytes);
      for (const result of ended.splice(0)) record(result);
      bytesLeft = MOST_A_TICK.mostBytes / 2;
      const taken = [...wants.values()].map((want) => read(want, want.after, want.limit));
      bytesLeft = MOST_A_TICK.mostBytes / 2;
      const woken = wakeUps.map((wakeUp) => ({ ...wakeUp, taken: read(wakeUp, { dueAt: wakeUp.dueAt, id: 0 }, 12) }));
      wakeUps = [];
      for (const pass of passing) pass();
      work.receive(wants, { taken, wakeUps: woken }, now);
      await clock.sleep(tickMs);
    }
    if (errors.length > 0) throw errors[0];
    return world;
  });
}
