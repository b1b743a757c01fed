import { expect, test } from 'vitest';
import { expectWithin } from './scenario.ts';
import { during, hangs, ratedAt, takes } from './servers.ts';
import { play } from './service.ts';

const prompt = { settled: 3, atMost: { longestWait: 0.3 } };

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
    seconds: 20,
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
  expect(run.seen.lines.filter(({ message }) => message === 'signing throttled').length).toBeLessThan(
    0.12 * run.groups[1].requests.length,
  );
});

test('a sender whose hands are full of large bodies calls for another, and still serves a small merchant', () =>
  play({
    seconds: 6,
    groups: [
      { server: takes(20), traffic: [{ perSecond: 5 }], ...prompt },
      {
        merchants: 5,
        server: during(0, 2.2, takes(10), takes(10_000)),
        traffic: [
          { count: 150, at: 1.5 },
          { count: 80, bytes: 250_000, at: 2.5 },
        ],
      },
    ],
    service: { atLeast: { senders: 2 } },
  }));

test('a scope that has had no work for half a minute is let go', async () => {
  const leases = [];
  const count = async ({ sql }) => leases.push((await sql('select from webhooks.leases')).length);
  const groups = [
    { server: takes(20), traffic: [{ perSecond: 1 }] },
    { server: takes(20), traffic: [{ at: 2 }] },
  ];
  await play({ seconds: 34, groups, acts: { 30: count, 33: count } });
  expect(leases).toEqual([2, 1]);
});
