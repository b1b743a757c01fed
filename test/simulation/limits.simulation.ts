import { expect, test } from 'vitest';
import { Workload } from '../../lib/sender/workload.ts';
import { playToRoutes } from './routes-alone.ts';
import { expectGroups } from './scenario.ts';
import { during, far, limitedTo, ratedAt, takes } from './servers.ts';
import { play } from './service.ts';

test('a hand-over sends no second window of requests to a server that still has the first', () =>
  play({
    seconds: 40,
    lifeSeconds: 160,
    server: limitedTo(20, 4_000),
    traffic: [{ count: 400 }],
    settled: 15,
    atMost: { refusedShare: 0.1 },
  }));

test('a sender whose kept connections nearly fill its sockets calls for another, and sheds nothing', async () => {
  const leases = [];
  const count = 'select count(*)::int from webhooks.leases group by sender_key order by sender_key';
  const groups = [0, 1, 2, 3, 4].map((turn) => ({
    merchants: 20,
    server: takes(300),
    traffic: [{ count: 8, at: 2 + 0.6 * turn }],
  }));
  const acts = { 5.5: async ({ sql }) => leases.push(...(await sql(count))) };
  await play({ seconds: 5.5, groups, acts, service: { atLeast: { senders: 2 } } });
  expect(leases[0].count).toBeGreaterThanOrEqual(80);
});

test('a sender that is short of CPU opens few connections for a drain', () =>
  play({
    seconds: 5,
    mostSenders: 1,
    merchants: 20,
    server: takes(1),
    traffic: [{ count: 100, at: 1.5 }],
    costs: { requestMs: 1, handshakeMs: 3 },
    atMost: { undelivered: 0 },
    service: { atMost: { handshakes: 250 } },
  }));

test('a backlog is read as fast as its server takes it', () =>
  play({ seconds: 3, server: takes(1), traffic: [{ count: 3_000, at: 2 }], atMost: { allTriedBy: 2.5 } }));

test('large bodies are read only while there is room for them, and leave room for a small merchant', async () => {
  const server = during(0, 1, takes(20), takes(5_000));
  const large = {
    merchants: 6,
    server,
    traffic: [{ count: 300 }, { perSecond: 50, count: 2, bytes: 250_000, from: 1 }],
  };
  const scenario = {
    seconds: 10,
    groups: [
      { ...large, settled: 6, atLeast: { requestsASecond: 50 } },
      { server: takes(20), traffic: [{ perSecond: 5 }], atMost: { longestWait: 0.1 } },
    ],
  };
  const world = await playToRoutes(scenario);
  expectGroups(world, scenario);
  expect(world.mostBytes).toBeLessThan(128 * 2 ** 20);
});

test('when a tick cannot read for every lane, it reads for those that are furthest behind', () => {
  const work = new Workload({ attempt: () => new Promise(() => {}) });
  const wakeUps = [30, 10, 20].map((dueAt) => {
    const taken = { bindings: [{ id: 1, dueAt, body: '' }], details: { url: `https://m${dueAt}.merchant.co` } };
    return { scopeId: `${dueAt}`, endpointKey: dueAt, dueAt, taken };
  });
  work.receive(new Map(), { wakeUps }, 0);
  expect([...work.wants(0).values()].map(({ endpointKey }) => endpointKey)).toEqual([10, 20, 30]);
});

test('a hand-over of 300 scopes is spread out, so that their handshakes hold up no event for long', () =>
  play({
    seconds: 20,
    lifeSeconds: 166,
    merchants: 300,
    server: takes(20),
    traffic: [{ perSecond: 1 }],
    costs: { handshakeMs: 5 },
    settled: 7,
    atMost: { longestWait: 0.5 },
    service: { atLeast: { senders: 2 } },
  }));

test("senders that share KMS's quota do not take each other's load for its habit", async () => {
  const scenario = {
    seconds: 20,
    kms: far(10, ratedAt(200, 200)),
    merchants: 150,
    server: takes(20),
    traffic: [{ count: 30, at: 2 }],
  };
  const { seen, groups } = await play({ ...scenario, service: { atLeast: { senders: 2 } } });
  const throttled = seen.lines.filter(({ message }) => message === 'signing throttled');
  expect(throttled.length / groups[0].requests.length).toBeLessThan(0.12);
});
