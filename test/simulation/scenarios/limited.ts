import { backlog, each } from '../scenario.ts';
import { during, far, flaky, limitedTo, queueing, quota, ratedAt, takes } from '../servers.ts';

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
    atMost: { refusedShare: 0.4 },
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
