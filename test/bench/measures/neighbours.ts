import { setTimeout as sleep } from 'node:timers/promises';
import { withClient } from '../../../lib/local/postgres/owner.ts';
import { createEndpoints, fieldsFor, publishBatch, writeRequest } from '../seed.ts';
import { arrivalsOf, progress, rounded } from '../stats.ts';
import { publishInBatches } from '../traffic.ts';
import { batches, event, merchant, merchants } from '../workload.ts';

const HEALTHY = 20;
const WARM_UP_SECONDS = 2;
const PATIENCE_MS = 10_000;
const among = (list) => () => list[Math.floor(Math.random() * list.length)];

const publish = (client, traffic) => publishInBatches(traffic, (events) => publishBatch(client, events));

async function backlog(client, workload) {
  await createEndpoints(client, merchants(workload.endpoints, workload.kind));
  await client.query('begin');
  for (const batch of batches(workload)) await publishBatch(client, batch);
}

/**
 * Each case may `prepare` before the clock starts, and `disturb` runs beside the healthy traffic, whose merchants and
 * rate it may set. Hanging cases outlast a timeout, so that what follows one is measured too.
 */
const CASES = {
  quiet: { seconds: 4 },

  own_deposit_url_hangs: {
    healthy: [{ ...merchant(0, 'hang'), withdrawalUrl: merchant(0).url, host: 'quick', type: 'withdrawal.terminal' }],
    disturb: ({ client, seconds, healthy: [{ scopeId }] }) =>
      publish(client, {
        seconds,
        rate: () => 50,
        pick: () => ({ scopeId, host: 'hang', type: 'deposit.settled' }),
      }),
  },

  hundred_hanging_beside_a_slow_server: {
    healthy: [merchant(0, 'exactly1100')],
    rate: 5,
    prepare: (client) => createEndpoints(client, merchants(100, 'hang')),
    disturb: ({ client, seconds }) =>
      publish(client, {
        seconds,
        rate: () => 20,
        pick: among(merchants(100, 'hang')),
      }),
  },

  burst_of_100000_to_16_endpoints: {
    seconds: 10,
    async prepare(client) {
      const more = Array.from({ length: 15 }, () => ({ ...merchant(0, 'bulk'), id: crypto.randomUUID() }));
      await createEndpoints(client, more);
      await backlog(client, { events: 100_000, endpoints: 1, kind: 'bulk' });
    },
    disturb: ({ client }) => client.query('commit'),
  },

  new_hanging_url_four_times_a_second: {
    prepare: (client) => createEndpoints(client, merchants(1, 'hang')),
    async disturb({ client, seconds }) {
      const to = merchant(0, 'hang');
      for (let version = 1; version <= seconds * 4; version++) {
        const change = [writeRequest(to.scopeId, to.scopeId, version), fieldsFor(merchant(version, 'hang').url)];
        await client.query('select webhooks.put_endpoint($1, $2)', change);
        await publishBatch(
          client,
          Array.from({ length: 20 }, () => event(to)),
        );
        await sleep(250);
      }
    },
  },

  twenty_backlogs_under_a_kms_quota_of_200: {
    seconds: 10,
    kmsQuota: 200,
    rate: 20,
    prepare: (client) => backlog(client, { events: 20_000, endpoints: 20, kind: 'bulk' }),
    disturb: ({ client }) => client.query('commit'),
  },

  three_thousand_hanging_requests: {
    countsDescriptors: true,
    // These servers hang before the handshake, since two cores cannot make 3,000 at both ends within one timeout.
    prepare: (client) => createEndpoints(client, merchants(800, 'mute')),
    async disturb({ client, seconds }) {
      let count = 0;
      await publish(client, { seconds, rate: () => 280, pick: () => merchant(Math.floor(count++ / 8) % 800, 'mute') });
    },
  },
};

function measure(
  { withContender, receiver, aws },
  { healthy = merchants(HEALTHY), seconds = 17, rate = 100, ...more },
) {
  const { prepare, disturb, kmsQuota, countsDescriptors } = more;
  return withContender('ours', { merchants: healthy, signer: 'kms', countsDescriptors }, (ours) =>
    withClient(ours.world.databaseUrl, async (client) => {
      await prepare?.(client);
      const traffic = { rate: () => rate, pick: among(healthy) };
      await publish(ours.client, { ...traffic, seconds: WARM_UP_SECONDS });

      await aws.call('limitKms', kmsQuota);
      const [sent] = await Promise.all([
        publish(ours.client, { ...traffic, seconds }),
        disturb?.({ client, seconds, healthy }),
      ]);
      const arrivals = await arrivalsOf(receiver, sent, PATIENCE_MS);
      const throttled = await aws.call('limitKms', undefined);
      const descriptors = await Promise.all(ours.processes.senders.map((sender) => sender.call('mostDescriptors')));
      return {
        ...arrivals,
        invocations: ours.takeMostRunning(),
        ...(kmsQuota && { throttled_share: rounded(throttled) }),
        ...(countsDescriptors && {
          hanging_at_once: await receiver.call('mostMute'),
          descriptors: Math.max(...descriptors),
        }),
      };
    }),
  );
}

/** From publishing to arrival for healthy deliveries, signed through KMS, beside each kind of bad neighbour. */
export async function neighbours(harness, { cases = Object.keys(CASES) }) {
  const results = {};
  for (const name of cases) {
    results[name] = await measure(harness, CASES[name]);
    progress(`neighbours: ${name} ${JSON.stringify(results[name])}`);
  }
  return results;
}
