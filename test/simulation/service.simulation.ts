import { expect, test } from 'vitest';
import { AWKWARD } from './scenarios/awkward.ts';
import { SHARED } from './scenarios/shared.ts';
import { answers, during, hangs, limitedTo, quota, ratedAt, split, takes } from './servers.ts';
import { play, playToService } from './service.ts';

const ACT = JSON.stringify({ actor: 'simulation', reason: 'simulation' });
const linesOf = ({ seen }, kind) => seen.lines.filter(({ message }) => message === kind);
const slowFor = (from, until, ms) => (second) => (second >= from && second < until ? ms : 2);
const byRoute = (deposits, withdrawals) => split(({ route }) => route === 'withdrawal', withdrawals, deposits);

const storedWindows =
  (into) =>
  async ({ sql }) =>
    into.push(...(await sql('select state from webhooks.windows')).map(({ state }) => state.windows[0]));
const attemptsInto =
  (into) =>
  async ({ sql }) =>
    into.push(...(await sql('select * from webhooks.attempts')));

const slowAndQuick = {
  server: byRoute(takes(12_000), takes(20)),
  traffic: [
    { perSecond: 0.5, isBad: true },
    { perSecond: 5, route: 'withdrawal' },
  ],
  settled: 3,
  atMost: { longestWait: 0.5, attemptsAnEvent: 1, timeouts: 0 },
};

test('the awkward servers keep up side by side, through the real SQL and connections', () => {
  const names = [
    'most answers take 2 s and some 20 ms',
    'a quarter of requests get 503 at random',
    'a tenth get 503 at random, after an outage of 10 s',
    'one event type always gets 503',
    '30 events hang the handler',
  ];
  const shared = SHARED['40 merchants on a host that takes 10 at once, in 200 ms'];
  return play({ seconds: 100, groups: [...names.map((name) => AWKWARD[name]), shared] });
});

test('a new event has its first request within 100 ms, for few calls to the database', () =>
  play({
    seconds: 10,
    merchants: 20,
    server: takes(100),
    traffic: [{ perSecond: 5 }],
    settled: 3,
    atMost: { longestWait: 0.11, medianWait: 0.055 },
    service: { atMost: { ticks: 700 } },
  }));

test('an idle sender looks for work 25 times a second, and leaves', () =>
  play({
    seconds: 20,
    server: takes(10),
    traffic: [{ at: 2 }],
    atMost: { undelivered: 0 },
    service: { atMost: { ticks: 160, senders: 1 } },
  }));

test('new events go ahead of a backlog, and of a resend', async () => {
  const resend = ({ call, merchants: [, { scopeId }] }) =>
    call('resend_for_operator', scopeId, null, 'missed', null, null, false, ACT);
  const { groups } = await play({
    seconds: 30,
    groups: [
      {
        server: limitedTo(10, 200),
        traffic: [{ count: 3_000 }, { perSecond: 2, from: 5 }],
        settled: 5,
        atMost: { longestWait: 0.5 },
        atLeast: { acceptedASecond: 38 },
      },
      {
        server: during(0, 9, answers(410), limitedTo(10, 200)),
        traffic: [{ count: 1_500 }, { perSecond: 2, from: 11 }],
        settled: 11,
        atMost: { longestWait: 0.5 },
        atLeast: { acceptedASecond: 35 },
      },
    ],
    acts: { 10: resend },
  });
  expect(groups[1].events.slice(0, 1_500).filter((event) => event.accepted).length).toBeGreaterThan(600);
});

test("a merchant's own lateness does not raise the platform's oldest due delivery, and ours does", async () => {
  const gauges = [];
  const read = async ({ call, merchants }) =>
    gauges.push([
      (await call('read_gauges')).oldest_due_seconds,
      (await call('read_integrations', merchants[0].scopeId)).sender.status,
    ]);
  await play({ seconds: 61, server: hangs, traffic: [{ count: 30 }], acts: { 60: read } });
  const kms = during(3, 61, takes(100_000), takes(5));
  await play({
    seconds: 61,
    kms,
    server: takes(20),
    traffic: [{ count: 1 }, { count: 30, at: 4 }],
    acts: { 60: read },
  });
  expect(gauges[0]).toEqual([0, 'healthy']);
  expect(gauges[1][0]).toBeGreaterThan(50);
  expect(gauges[1][1]).not.toBe('healthy');
});

test("ticks that are 900 ms slower do not move a server's window", async () => {
  const [before, after] = [[], []];
  const traffic = [{ count: 1_000 }, { perSecond: 20, from: 10, until: 30 }];
  await play({
    seconds: 41,
    server: takes(1),
    traffic,
    tickMs: slowFor(10, 30, 900),
    acts: { 9: storedWindows(before), 40: storedWindows(after) },
    atMost: { undelivered: 0 },
  });
  expect(before[0].size).toBeGreaterThan(64);
  expect(after[0]).toMatchObject({ size: before[0].size, usualMs: expect.closeTo(1, 0) });
});

test("a wait for signatures does not grow a server's window", () =>
  play({
    seconds: 16,
    kms: during(0, 12, ratedAt(20, 1), takes(2)),
    server: limitedTo(10, 100),
    traffic: [{ count: 600, at: 1 }],
    atMost: { refusedShare: 0.1 },
  }));

test('events flow while ticks take 2.1 s', async () => {
  const run = await play({
    seconds: 60,
    server: takes(20),
    traffic: [{ perSecond: 5 }],
    tickMs: slowFor(5, 60, 2_100),
    settled: 30,
    atMost: { longestWait: 10 },
    atLeast: { acceptedASecond: 4.5 },
  });
  expect(linesOf(run, 'deferred')).toEqual([]);
});

test('a fence too slow to trust defers its request, which is logged with the cause and spends no attempt', async () => {
  const attempts = [];
  const tickMs = (second, { fences }) => (fences && second < 10 ? 4_200 : 2);
  const run = await play({
    seconds: 20,
    server: takes(20),
    traffic: [{ at: 2 }],
    tickMs,
    acts: { 19: attemptsInto(attempts) },
    atLeast: { longestWait: 10 },
    atMost: { undelivered: 0 },
  });
  expect(linesOf(run, 'deferred')).toMatchObject(
    [1, 2].map(() => ({ cause: 'slow_database', count: 1, event_id: 'e0' })),
  );
  expect(attempts).toMatchObject([{ number: 1, failure: null }]);
});

test("a fence of 1.5 s takes nothing from a server's 14 s", async () => {
  const attempts = [];
  const tickMs = (_, { fences }) => (fences ? 1_500 : 2);
  await play({
    seconds: 20,
    server: takes(14_000),
    traffic: [{ at: 2 }],
    tickMs,
    acts: { 19: attemptsInto(attempts) },
  });
  expect(attempts).toMatchObject([{ failure: null, duration_ms: expect.closeTo(14_006, -1) }]);
});

test("a hand-over does not keep a scope's healthy URL waiting for its slow one", async () => {
  const attempts = [];
  const { groups } = await play({
    ...slowAndQuick,
    seconds: 50,
    lifeSeconds: 170,
    acts: { 49.9: attemptsInto(attempts) },
    service: { atLeast: { senders: 3 } },
  });
  expect(attempts.length).toBeGreaterThanOrEqual(groups[0].requests.filter(({ endedAt }) => endedAt < 49.5).length);
  expect(attempts.filter(({ failure }) => failure !== null)).toEqual([]);
});

test('nor does a change of key', () =>
  play({
    ...slowAndQuick,
    seconds: 35,
    kms: takes(5),
    acts: { 20: ({ call, secondKey }) => call('activate_key', secondKey.kid, true) },
    service: { atLeast: { senders: 2 } },
  }));

test('the next sender goes on from what the last one knew of each server', () =>
  play({
    seconds: 50,
    lifeSeconds: 160,
    groups: [
      { server: limitedTo(3, 2_000), traffic: [{ count: 200 }], settled: 5, atMost: { refusedShare: 0.1 } },
      { server: takes(1_000), traffic: [{ perSecond: 5, count: 8 }], settled: 8, atMost: { longestWait: 1.3 } },
      { server: quota(5, 60), traffic: [{ count: 100 }], settled: 3, atMost: { requestsASecond: 0.2 } },
    ],
    service: { atLeast: { senders: 5 } },
  }));

test('a paused scope with a pending event starts no sender', () =>
  play({
    seconds: 20,
    server: takes(20),
    traffic: [{ at: 3 }],
    acts: { 1: ({ call, merchants: [{ scopeId }] }) => call('pause_delivery', scopeId, 'simulation') },
    atLeast: { undelivered: 1 },
    service: { atMost: { senders: 0 } },
  }));

test('a route rests after a fault of ours, and a fault in our own code loses no other result', async () => {
  const attempts = [];
  const scenario = {
    seconds: 10,
    server: takes(200),
    traffic: [{ perSecond: 5, from: 2, until: 7 }],
    acts: { 9: attemptsInto(attempts) },
  };
  const { seen, groups } = await playToService({
    ...scenario,
    kms: during(3, 6, () => () => ({ ms: 1, isNonsense: true }), takes(1)),
  });
  expect(seen.lines.filter(({ cause }) => cause === 'error').length).toSatisfy((count) => count > 0 && count < 25);
  expect(attempts.map(({ number, failure }) => [number, failure])).toEqual(groups[0].events.map(() => [1, null]));
});

test('a backlog that keeps the CPU busy with calls to KMS holds up no neighbour', () =>
  play({
    seconds: 8,
    mostSenders: 1,
    kms: takes(5),
    costs: { signMs: 1, requestMs: 0.1 },
    groups: [
      { merchants: 5, server: takes(20), traffic: [{ perSecond: 4 }], settled: 3, atMost: { longestWait: 0.15 } },
      { server: takes(1), traffic: [{ count: 6_000, at: 2 }] },
    ],
  }));
