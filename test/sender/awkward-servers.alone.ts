import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, test } from 'vitest';
import { DELIVERY_HEADERS } from '../../lib/contract/delivery.ts';
import { Teardown } from '../../lib/local/lifecycle.ts';
import { listenOnLoopback } from '../../lib/local/network/loopback.ts';
import { withClient } from '../../lib/local/postgres/owner.ts';
import { startStack } from '../../lib/local/stack.ts';
import { createEndpoints, publishBatch } from '../bench/seed.ts';
import { cast, expectWithin, measure } from '../simulation/scenario.ts';
import { AWKWARD } from '../simulation/scenarios/awkward.ts';

const SECONDS = 60;
// Real time is less exact than the simulation's, and a starved merchant is behind by far more than this.
const KEEPS_UP = { settled: 45, atMost: { longestWait: 5, repeats: 0 } };
const CASES = {
  'most answers take 2 s and some 20 ms': KEEPS_UP,
  'answers are log-normal': { traffic: [{ count: 7_000 }] },
  'a quarter of requests get 503 at random': KEEPS_UP,
  'a tenth get 503 at random, after an outage of 10 s': KEEPS_UP,
  'one event type always gets 503': KEEPS_UP,
  '30 events hang the handler': KEEPS_UP,
};

let startedAt = 0;
const nowMs = () => performance.now() - startedAt;
const groups = Object.entries(CASES).map(([name, changes]) => ({ ...AWKWARD[name], ...changes, name }));
const world = cast({ seconds: SECONDS, groups }, nowMs);

/** The simulation's model servers, side by side behind the local stack's real TLS, in real time. */
beforeAll(async () => {
  const teardown = new Teardown();
  try {
    const stack = teardown.add(await startStack({ logLevel: 'silent' }));
    const server = createServer((request, response) => {
      const { ms, status } = world.arrive(request.resume().headers[DELIVERY_HEADERS.id.toLowerCase()]);
      if (Number.isFinite(ms)) setTimeout(() => response.writeHead(status).end(), ms);
    });
    const { port } = teardown.add(await listenOnLoopback(server));
    for (const merchant of world.merchants) {
      merchant.scopeId = randomUUID();
      stack.internet.setHost(merchant.host, { forward_port: port });
    }
    await withClient(stack.databaseUrl, async (client) => {
      await createEndpoints(client, world.merchants);
      startedAt = performance.now();
      const clock = { until: (seconds) => sleep(Math.max(0, seconds * 1_000 - nowMs())) };
      await world.publish(clock, (to, events) =>
        publishBatch(
          client,
          events.map(({ id }) => ({ to, id, type: 'deposit.settled', data: '{}' })),
        ),
      );
    });
    for (const group of world.groups) group.measures = measure(group, nowMs() / 1_000);
  } finally {
    await teardown.run();
  }
}, 180_000);

test.for(world.groups)('$name', (group) => expectWithin(group.measures, group));
