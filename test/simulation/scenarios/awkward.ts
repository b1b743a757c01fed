import { backlog, each, steady } from '../scenario.ts';
import {
  answers,
  between,
  during,
  flaky,
  forBadEvents,
  hangs,
  limitedTo,
  logNormal,
  takes,
  uneven,
} from '../servers.ts';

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
    seeds: 25,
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
