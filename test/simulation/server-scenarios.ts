import {
  answers,
  between,
  during,
  far,
  flaky,
  forBadEvents,
  hangs,
  limitedTo,
  logNormal,
  queueing,
  quota,
  ratedAt,
  split,
  takes,
  uneven,
} from './servers.ts';

const backlog = (count) => [{ count }];
const steady = (perSecond) => [{ perSecond }];
const each = (rows, make) => Object.fromEntries(rows.map((row) => make(...row)));

/** Servers that work, though their answers are slow, uneven or not all good. */
export const AWKWARD = {
  'most answers take 2 s and some 20 ms': {
    seconds: 110,
    seeds: 5,
    server: uneven(0.8, 2_000, 20),
    traffic: steady(5),
    settled: 10,
    atMost: { longestWait: 1 },
  },
  // 128 at once would carry 97 a second.
  'answers are log-normal': {
    seconds: 120,
    seeds: 5,
    server: logNormal(800, 1),
    traffic: backlog(15_000),
    atLeast: { acceptedASecond: 0.7 * 97 },
  },
  'a quarter of requests get 503 at random': {
    seconds: 120,
    seeds: 10,
    server: flaky(0.25, takes(100)),
    traffic: steady(20),
    settled: 20,
    atMost: { longestWait: 2 },
  },
  'a tenth get 503 at random, after an outage of 10 s': {
    seconds: 100,
    seeds: 40,
    server: during(10, 20, answers(503), flaky(0.1, takes(100))),
    traffic: steady(20),
    settled: 50,
    atMost: { longestWait: 2 },
  },
  'one event type always gets 503': {
    seconds: 120,
    seeds: 5,
    server: forBadEvents(answers(503), takes(20)),
    traffic: [{ perSecond: 7 }, { perSecond: 7, isBad: true }],
    atMost: { longestWait: 3 },
  },
  '30 events hang the handler': {
    seconds: 600,
    seeds: 3,
    server: forBadEvents(hangs, takes(20)),
    traffic: [{ count: 30, at: 5, isBad: true }, { perSecond: 1 }],
    settled: 30,
    atMost: { longestWait: 1, undelivered: 1 },
  },
  '30 events hang the handler, one after another': {
    seconds: 600,
    seeds: 3,
    server: forBadEvents(hangs, takes(20)),
    traffic: [{ perSecond: 1, until: 30, isBad: true }, { perSecond: 1 }],
    settled: 60,
    atMost: { longestWait: 1, undelivered: 1 },
  },
  'new events go ahead of the backlog that an outage left, which still flows': {
    seconds: 400,
    server: during(0, 200, answers(503), limitedTo(10, 500)),
    traffic: steady(10),
    settled: 230,
    atMost: { longestWait: 2 },
    atLeast: { acceptedASecond: 16 },
  },
  'a backlog flows though new events alone would fill the server': {
    seconds: 200,
    groups: [
      {
        server: limitedTo(10, 500),
        traffic: [{ count: 500 }, { perSecond: 30, isBad: true }],
        atMost: { allTriedBy: 150 },
      },
    ],
  },
  'new events go ahead of a resend of 10,000, which still flows': {
    seconds: 120,
    server: limitedTo(20, 200),
    traffic: [{ count: 10_000, isResend: true, isBad: true }, { perSecond: 5 }],
    atMost: { longestWait: 1, attemptsAnEvent: 1.15 },
    atLeast: { acceptedASecond: 70 },
  },
  'a resend that hangs leaves room for new events': {
    seconds: 60,
    server: forBadEvents(takes(3_000), takes(200)),
    traffic: [{ count: 10_000, isResend: true, isBad: true }, { perSecond: 50 }],
    settled: 5,
    atMost: { longestWait: 0.2, mostAtOnce: 128 },
  },
  ...each([[0.02], [0.05], [0.1], [0.2], [0.4]], (share) => [
    `a backlog meets ${share} of refusals at random`,
    {
      seconds: 30,
      seeds: 5,
      server: flaky(share, takes(200)),
      traffic: backlog(20_000),
      settled: 15,
      atLeast: { requestsASecond: 250 },
    },
  ]),
  'a server with no limit has 128 at once within five round trips, and no more': {
    seconds: 1.2,
    server: takes(200),
    traffic: backlog(2_000),
    atLeast: { mostAtOnce: 128 },
    atMost: { mostAtOnce: 128 },
  },
  ...each(
    [
      [3, 4],
      [5, 6],
      [10, 18],
    ],
    (seconds, roundTrips) => [
      `a server that takes ${seconds} s has 64 at once within ${roundTrips} round trips`,
      {
        seconds: seconds * roundTrips,
        server: between(seconds * 800, seconds * 1_200),
        traffic: backlog(2_000),
        atLeast: { mostAtOnce: 64 },
      },
    ],
  ),
  'nor is a host whose deposits and withdrawals both become slower': {
    seconds: 200,
    server: during(0, 10, takes(50), takes(3_000)),
    traffic: [{ perSecond: 10 }, { perSecond: 10, route: 'withdrawal' }],
    settled: 150,
    atMost: { longestWait: 1 },
  },
  'a server that becomes slower for good is not taken for one that queues': {
    seconds: 120,
    server: during(0, 10, takes(50), takes(3_000)),
    traffic: backlog(40_000),
    settled: 80,
    atLeast: { acceptedASecond: 40 },
  },
};

/** Servers that refuse what is past their limit. Each is kept busy, with few refusals. */
export const LIMITED = {
  ...each(
    [
      [1, 300],
      [3, 100],
      [10, 200],
      [10, 500],
      [40, 500],
      [100, 2_000],
    ],
    (atOnce, ms) => {
      const best = ((1_000 / atOnce) * ms) / 1_000;
      return [
        `${atOnce} at once, in ${ms} ms`,
        {
          seconds: 2 * best + 400,
          server: limitedTo(atOnce, ms),
          traffic: backlog(1_000),
          atMost: { attemptsAnEvent: 1.15, allTriedBy: 1.5 * best + (4 * ms) / 1_000, undelivered: 1 },
        },
      ];
    },
  ),
  ...each(
    [
      [2, 5],
      [5, 10],
      [10, 1],
      [10, 20],
      [50, 100],
      [500, 50],
    ],
    (rate, burst) => [
      `${rate} a second, with a burst of ${burst}`,
      {
        seconds: 1_500 / rate + 400,
        server: ratedAt(rate, burst),
        traffic: backlog(1_000),
        atMost: { attemptsAnEvent: 1.2, allTriedBy: 1_500 / rate, undelivered: 5 },
      },
    ],
  ),
  ...each(
    [
      ['5 at once', limitedTo(5, 100), 25],
      ['30 at once', limitedTo(30, 300), 100],
      ['20 a second', ratedAt(20, 20), 20],
      ['200 a second', ratedAt(200, 50), 200],
    ],
    (limit, server, rate) => [
      `${limit}, 200 ms away`,
      {
        seconds: 60,
        seeds: 8,
        server: far(200, server),
        traffic: backlog(70 * rate),
        atMost: { refusedShare: 0.15 },
        atLeast: { acceptedASecond: rate * 0.55 },
      },
    ],
  ),
  // This is as slow as a window goes, so some of its refusals pass for a habit.
  '1 a second': {
    seconds: 600,
    server: ratedAt(1, 5),
    traffic: backlog(1_000),
    atMost: { refusedShare: 0.55 },
    atLeast: { acceptedASecond: 0.95 },
  },
  'a backlog after light traffic meets few refusals': {
    seconds: 120,
    server: limitedTo(10, 200),
    traffic: [
      { perSecond: 5, until: 100 },
      { count: 300, at: 100 },
    ],
    settled: 100,
    atMost: { refusedShare: 0.09 },
  },
  'a server that is flaky and has a limit too is held near that limit': {
    seconds: 100,
    seeds: 5,
    server: flaky(0.08, limitedTo(10, 200)),
    traffic: backlog(6_000),
    atMost: { refusedShare: 0.25 },
    atLeast: { acceptedASecond: 8 },
  },
  'a server that stops being flaky is held to its limit again': {
    seconds: 100,
    seeds: 3,
    server: during(0, 30, flaky(0.4, takes(200)), limitedTo(10, 200)),
    traffic: backlog(30_000),
    settled: 50,
    atMost: { refusedShare: 0.1 },
  },
  'a quota with Retry-After': {
    seconds: 1_300,
    server: quota(100, 60),
    traffic: backlog(2_000),
    atMost: { attemptsAnEvent: 1.2, undelivered: 0 },
  },
  'a Retry-After of a day rests the route for a minute': {
    seconds: 200,
    server: during(0, 1, quota(0, 86_400), takes(50)),
    traffic: [{ count: 1 }, { count: 10, at: 2 }],
    settled: 1,
    atLeast: { longestWait: 57 },
    atMost: { longestWait: 59, undelivered: 0 },
  },
};

/** Servers that queue what is past their workers. Each is kept busy, and nothing times out. */
export const QUEUEING = {
  ...each(
    [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64]
      .flatMap((workers) => [0.1, 0.4, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 7].map((seconds) => [workers, seconds]))
      .filter(([workers, seconds]) => Math.ceil(8 / workers) * seconds <= 10),
    (workers, seconds) => {
      const best = (400 / workers) * seconds;
      return [
        `${workers} workers, ${seconds} s`,
        {
          seconds: 1.2 * best + 10 * seconds,
          tickMs: 100 * Math.min(seconds, 1),
          server: queueing(workers, seconds * 1_000),
          traffic: backlog(400),
          atMost: { timeouts: 0, undelivered: 0 },
        },
      ];
    },
  ),
  'one burst after another': {
    seconds: 1_000,
    tickMs: 100,
    server: queueing(2, 1_000),
    traffic: [{ count: 100, perSecond: 0.01, until: 900 }],
    atMost: { timeouts: 0, undelivered: 0 },
  },
  'deposits, withdrawals and a resend share two workers': {
    seconds: 400,
    server: queueing(2, 1_000),
    traffic: [{ count: 200 }, { count: 200, route: 'withdrawal' }, { count: 200, isResend: true, at: 20 }],
    atMost: { timeouts: 0, undelivered: 0 },
  },
};

export const FAILING = {
  ...each(
    [
      ['hangs', hangs],
      ['refuses at once', answers(503)],
      ['refuses after 10 s', answers(504, 10_000)],
    ],
    (how, server) => [
      `a dead server that ${how} gets one request a second within five minutes`,
      {
        seconds: 600,
        server,
        traffic: steady(5),
        settled: 300,
        atLeast: { requestsASecond: 0.95 },
        atMost: { requestsASecond: 1.05 },
      },
    ],
  ),
  'a server that has been dead has its whole window back within 20 s': {
    seconds: 420,
    server: during(0, 400, answers(503), takes(100)),
    traffic: steady(20),
    atLeast: { mostAtOnce: 128 },
  },
  'one worker that takes 3 s recovers from a stall of a minute': {
    seconds: 500,
    server: queueing(1, 3_000, [60, 120]),
    traffic: [{ count: 200 }, { count: 200, route: 'withdrawal' }],
    settled: 240,
    atMost: { timeouts: 0 },
    atLeast: { acceptedASecond: 0.3 },
  },
  'one worker that takes 3 s recovers from a stall that passed for death': {
    seconds: 2_000,
    tickMs: 100,
    server: split(({ now }) => now < 600_000, hangs, queueingWithRoomFor(32, 3_000)),
    traffic: backlog(2_000),
    settled: 1_500,
    atMost: { timeouts: 0 },
    atLeast: { acceptedASecond: 0.3 },
  },
};

/** One worker, whose queue is full from the start and drops what it has no room for. */
function queueingWithRoomFor(most, ms) {
  return () => {
    let freeAt = null;
    return ({ now }) => {
      freeAt = Math.max(now, freeAt ?? now + most * ms);
      if (freeAt - now >= most * ms) return { ms: Number.POSITIVE_INFINITY };
      freeAt += ms;
      return { ms: freeAt - now };
    };
  };
}

const onOnePath = (chosen, rest) => split(({ path }) => path.startsWith('m0-'), chosen, rest);
const neighbour = { host: 'shared', traffic: steady(20), atMost: { longestWait: 0.3 }, settled: 5 };

/** Several merchants on one host. */
export const SHARED = {
  ...each(
    [
      [10, 200],
      [10, 2_000],
      [2, 100],
    ],
    (atOnce, ms) => [
      `40 merchants on a host that takes ${atOnce} at once, in ${ms} ms`,
      {
        seconds: (1.5 * 0.8 * ms) / atOnce + 400,
        merchants: 40,
        host: 'shared',
        server: limitedTo(atOnce, ms),
        traffic: backlog(20),
        atMost: { attemptsAnEvent: 1.15, undelivered: 0, allTriedBy: (1.5 * 0.8 * ms) / atOnce },
      },
    ],
  ),
  '40 merchants on a host that takes 20 a second': {
    seconds: 140,
    merchants: 40,
    host: 'shared',
    server: ratedAt(20, 10),
    traffic: backlog(20),
    atMost: { attemptsAnEvent: 1.15, undelivered: 0, allTriedBy: 60 },
  },
  '40 merchants on a host with four workers that queue': {
    seconds: 140,
    merchants: 40,
    host: 'shared',
    server: queueing(4, 500),
    traffic: backlog(20),
    atMost: { timeouts: 0, undelivered: 0 },
  },
  'a host with no limit gets more than one URL would': {
    seconds: 5,
    merchants: 40,
    host: 'shared',
    server: takes(500),
    traffic: backlog(200),
    atLeast: { mostAtOnce: 600 },
  },
  'forty paths that go down slow the one that works for less than a minute': {
    seconds: 120,
    groups: [
      { merchants: 40, host: 'shared', server: onOnePath(answers(502), takes(100)), traffic: steady(2) },
      { ...neighbour, settled: 60 },
    ],
  },
  ...each(
    [
      ['gets 503', answers(503)],
      ['gets 503 at random', flaky(0.4, takes(100))],
      ['hangs', hangs],
      ['is slow', takes(8_000)],
    ],
    (how, server) => [
      `a path that ${how} slows no other`,
      {
        seconds: 300,
        groups: [
          { host: 'shared', server: onOnePath(server, takes(100)), traffic: [{ count: 2_000 }, { perSecond: 20 }] },
          neighbour,
        ],
      },
    ],
  ),
};
