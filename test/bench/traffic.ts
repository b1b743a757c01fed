import { setTimeout as sleep } from 'node:timers/promises';
import { event, merchant, wallClock } from './workload.ts';

const MERCHANTS = 1_000;
const SHARED_HOSTS = 3;
const BATCH_MS = 10;
// A ledger that is still behind this long after the traffic's end gives up the rest.
const OVERTIME_MS = 1_000;

/** Mulberry32: the same numbers between 0 and 1 for the same seed. */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

export const normal = (random) => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

/**
 * Each server has its own usual time: log-normal with a median of 150 ms and a sigma of 1, at most 5 s. 1% hang. Of
 * each twenty others, four are uneven, one is flaky, and two are on a host that they share with others.
 */
export function busyMerchants(seed) {
  const random = seeded(seed);
  const hanging = new Set();
  while (hanging.size < MERCHANTS / 100) hanging.add(Math.floor(random() * MERCHANTS));
  return Array.from({ length: MERCHANTS }, (_, index) => {
    const usualMs = Math.min(5_000, Math.ceil(150 * Math.exp(normal(random))));
    if (hanging.has(index)) return merchant(index, 'hang');
    if (index % 10 === 8) return merchant(index, 'about150', `shared${index % SHARED_HOSTS}`);
    return merchant(index, `${index % 5 === 4 ? 'uneven' : index % 20 === 6 ? 'flaky' : 'about'}${usualMs}`);
  });
}

/** Picks the nth of a list with a chance in proportion to 1/n. */
export function zipf(list, random) {
  let total = 0;
  const bounds = list.map((_, index) => (total += 1 / (index + 1)));
  return () => {
    const drawn = random() * total;
    return list[bounds.findIndex((bound) => bound > drawn)];
  };
}

/**
 * Events that fall due at random moments, around `rate(seconds)` a second. Each bears the time at which it was due, so
 * a ledger that is held up makes it late.
 */
function timetable({ seconds, rate, pick, random = Math.random, timedFrom = 0 }) {
  const start = wallClock();
  const sent = { untimed: [], timed: [], unpublished: 0 };
  let at = 0;
  const advance = () => (at += (-1_000 * Math.log(1 - random())) / rate(at / 1_000));
  return {
    get nextAt() {
      return start + at;
    },
    get isOver() {
      return at > seconds * 1_000 || wallClock() > start + seconds * 1_000 + OVERTIME_MS;
    },
    take(publishedAt = start + at) {
      const made = event(pick(), { publishedAt });
      if (!/^(hang|mute)/.test(made.to.host)) sent[at >= timedFrom * 1_000 ? 'timed' : 'untimed'].push(made.serial);
      advance();
      return made;
    },
    /** The serials of the events for servers that answer, from before `timedFrom` and after, and a count of the rest. */
    end() {
      for (; at <= seconds * 1_000; advance()) sent.unpublished++;
      return sent;
    },
  };
}

/** Publishes each event by itself when it is due, through whichever of the `stores` is free. */
export async function publishEach(traffic, stores) {
  const due = timetable(traffic);
  const free = [...stores];
  const failures = [];
  async function keepPublishing(store) {
    try {
      while (!due.isOver && due.nextAt <= wallClock()) await store(due.take());
    } catch (error) {
      failures.push(error);
    }
    free.push(store);
  }
  while (failures.length === 0 && !(due.isOver && free.length === stores.length)) {
    while (free.length > 0 && !due.isOver && due.nextAt <= wallClock()) keepPublishing(free.pop());
    await sleep(Math.max(1, due.nextAt - wallClock()));
  }
  if (failures.length > 0) throw failures[0];
  return due.end();
}

/** Publishes what has fallen due every 10 ms, in one statement. An event's time counts from when its batch was due. */
export async function publishInBatches(traffic, store) {
  const due = timetable(traffic);
  const batchAt = () => Math.ceil(due.nextAt / BATCH_MS) * BATCH_MS;
  while (!due.isOver) {
    await sleep(Math.max(0, batchAt() - wallClock()));
    const events = [];
    for (const now = wallClock(); !due.isOver && batchAt() <= now; ) events.push(due.take(batchAt()));
    if (events.length > 0) await store(events);
  }
  return due.end();
}
