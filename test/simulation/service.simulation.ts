import { expect, test } from 'vitest';
import { expectGroups, expectWithin } from './scenario.ts';
import { AWKWARD, SHARED } from './server-scenarios.ts';
import { answers, during, hangs, limitedTo, quota, ratedAt, split, takes } from './servers.ts';
import { playToService } from './service.ts';

const ACT = JSON.stringify({ actor: 'simulation', reason: 'simulation' });
const prompt = { settled: 3, atMost: { longestWait: 0.3 } };
const linesOf = ({ seen }, kind) => seen.lines.filter(({ message }) => message === kind);
const slowFor = (from, until, ms) => (second) => (second >= from && second < until ? ms : 2);
const byRoute = (deposits, withdrawals) => split(({ route }) => route === 'withdrawal', withdrawals, deposits);

/** Plays the scenario and checks its bounds, and that nothing went wrong on our side. */
async function play(scenario) {
  const run = await playToService(scenario);
  expectGroups(run, scenario);
  expectWithin(run.seen, scenario.service ?? {});
  expect(run.seen.lines.filter(({ level }) => level === 'ERROR')).toEqual([]);
  return run;
}

const storedWindows =
  (into) =>
  async ({ sql }) =>
    into.push(...(await sql('select state from webhooks.windows')).map(({ state }) => state.windows[0]));
const attemptsInto =
  (into) =>
  async ({ sql }) =>
    into.push(...(await sql('select * from webhooks.attempts')));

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

test('a server keeps up while the sender has no idle time for handshakes', () =>
  play({
    seconds: 10,
    mostSenders: 1,
    costs: { requestMs: 2, handshakeMs: 3 },
    groups: [
      { server: takes(20), traffic: [{ perSecond: 100, from: 2 }], settled: 7, atLeast: { acceptedASecond: 95 } },
      { merchants: 2, server: takes(1), traffic: [{ count: 2_500 }] },
    ],
    service: { atMost: { handshakes: 400 } },
  }));

test('when 200 routes want reading, the busiest do not wait for the rest', () =>
  play({
    seconds: 8,
    groups: [
      {
        merchants: 2,
        server: takes(50),
        traffic: [{ perSecond: 5, count: 40 }],
        settled: 3,
        atMost: { longestWait: 0.5 },
      },
      {
        merchants: 200,
        server: takes(50),
        traffic: [{ perSecond: 0.25, count: 14 }],
        settled: 3,
        atMost: { longestWait: 0.7 },
      },
    ],
  }));

const slowAndQuick = {
  server: byRoute(takes(12_000), takes(20)),
  traffic: [
    { perSecond: 0.5, isBad: true },
    { perSecond: 5, route: 'withdrawal' },
  ],
  settled: 3,
  atMost: { longestWait: 0.5, attemptsAnEvent: 1, timeouts: 0 },
};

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
    seconds: 70,
    lifeSeconds: 160,
    groups: [
      { server: limitedTo(3, 2_000), traffic: [{ count: 200 }], settled: 5, atMost: { refusedShare: 0.1 } },
      { server: quota(5, 60), traffic: [{ count: 100 }], settled: 3, atMost: { requestsASecond: 0.2 } },
    ],
    service: { atLeast: { senders: 6 } },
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

test('at twice the load that it can carry, a sender keeps 80% of its best rate, and then recovers', async () => {
  // Its CPU allows 250 requests a second.
  const traffic = [
    { perSecond: 5, until: 15 },
    { perSecond: 0.5, from: 15 },
  ];
  const { groups } = await play({
    seconds: 50,
    merchants: 100,
    server: takes(100),
    traffic,
    costs: { requestMs: 4, handshakeMs: 6 },
    settled: 46,
    atMost: { longestWait: 0.3 },
  });
  const overloaded = groups[0].requests.filter(({ at }) => at >= 5 && at < 25).length;
  expectWithin({ rate: overloaded / 20 }, { atLeast: { rate: 0.8 * 250 } });
});

test('a sender that stays short of CPU calls for another, and one that meets a short rush does not', async () => {
  const busy = { merchants: 4, server: takes(1), costs: { requestMs: 2 } };
  await play({ ...busy, seconds: 6, traffic: [{ count: 125, at: 2 }], service: { atMost: { senders: 1 } } });
  await play({ ...busy, seconds: 8, traffic: [{ count: 750, at: 2 }], service: { atLeast: { senders: 2 } } });
});

test('healthy merchants stay prompt beside 300 that hang, and no sender runs out of sockets', () =>
  play({
    seconds: 25,
    groups: [
      { merchants: 10, server: takes(50), traffic: [{ perSecond: 2 }], settled: 3, atMost: { longestWait: 1 } },
      { merchants: 300, server: hangs, traffic: [{ perSecond: 0.1, count: 4, from: 3 }] },
    ],
    service: { atLeast: { senders: 3 } },
  }));

test('when the scopes that a sender already has begin to hang, it sheds the healthy ones', () =>
  play({
    seconds: 20,
    groups: [
      { merchants: 5, server: takes(300), traffic: [{ perSecond: 20 }], settled: 10, atMost: { longestWait: 0.5 } },
      { merchants: 150, server: during(0, 4, takes(1), hangs), traffic: [{ at: 2 }, { count: 20, at: 5 }] },
    ],
  }));

test('one sender alone keeps within its sockets, and lets each scope start', () =>
  play({
    seconds: 12,
    mostSenders: 1,
    groups: [
      { server: takes(50), traffic: [{ perSecond: 2 }], ...prompt },
      {
        merchants: 10,
        server: during(0, 3, takes(20), takes(5_000)),
        traffic: [{ count: 200 }, { count: 300, at: 3 }],
      },
    ],
    service: { atLeast: { mostOpen: 700 }, atMost: { mostOpen: 810 } },
  }));

test("backlogs under KMS's quota hold up no neighbour, and few calls are throttled", async () => {
  const run = await play({
    seconds: 15,
    kms: ratedAt(200, 20),
    groups: [
      { merchants: 5, server: takes(20), traffic: [{ perSecond: 4 }], ...prompt },
      {
        merchants: 10,
        server: takes(20),
        traffic: [{ count: 400, at: 2 }],
        settled: 3,
        atLeast: { acceptedASecond: 130 },
      },
    ],
  });
  expect(linesOf(run, 'signing throttled').length).toBeLessThan(0.12 * run.groups[1].requests.length);
});
