import { backlog, each, steady } from '../scenario.ts';
import { answers, flaky, hangs, limitedTo, queueing, ratedAt, split, takes } from '../servers.ts';

const onOnePath = (chosen, rest) => split(({ path }) => path.startsWith('m0-'), chosen, rest);
const neighbour = { host: 'shared', traffic: [{ perSecond: 20, from: 1 }], atMost: { longestWait: 0.3 }, settled: 3 };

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
        seconds: 60,
        seeds: 4,
        groups: [
          { host: 'shared', server: onOnePath(server, takes(100)), traffic: [{ count: 2_000 }, { perSecond: 20 }] },
          neighbour,
        ],
      },
    ],
  ),
};
