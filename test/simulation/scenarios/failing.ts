import { backlog, each, steady } from '../scenario.ts';
import { answers, during, hangs, queueing, split, takes } from '../servers.ts';

const DAY = 86_400;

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
  'a dead server that hangs takes 6,000 events a day through the whole schedule on time': {
    seconds: 3.9 * DAY,
    tickMs: 1_000,
    server: hangs,
    traffic: steady(6_000 / DAY),
    atLeast: { attemptsOfTheFirst: 11 },
  },
  'with five times as many, its retries run late and its first attempts do not': {
    seconds: DAY / 4,
    tickMs: 1_000,
    server: hangs,
    traffic: steady(30_000 / DAY),
    atMost: { medianWait: 60, requestsASecond: 1 },
  },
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
