import pg from 'pg';
import { serve } from '../child.ts';
import { PUBLISHERS } from '../contenders/publishers.ts';
import { busyMerchants, publishEach, publishInBatches, seeded, zipf } from '../traffic.ts';
import { batches } from '../workload.ts';

const CONNECTIONS = 16;
let [publisher, pick, random, bulk, clients] = [];

/**
 * Gives each query a transaction of its own. The `begin`, the query and the `commit` go in one write, which spares the
 * shared cores two round trips that a real ledger makes for its payment anyway.
 */
const transacting = (client) => ({
  query: (text, values) =>
    new Promise((resolve, reject) => {
      const rows = [];
      client.query({
        submit(connection) {
          connection.stream.cork();
          for (const statement of [{ text: 'begin' }, { text, values }, { text: 'commit' }]) {
            connection.parse({ text: statement.text });
            connection.bind({ values: statement.values, valueMapper: textOf });
            connection.execute({});
          }
          connection.sync();
          connection.stream.uncork();
        },
        handleDataRow: ({ fields }) => rows.push(fields),
        handleCommandComplete() {},
        handleError: reject,
        handleReadyForQuery: () => resolve({ rows }),
      });
    }),
});

const textOf = (value) => (value == null ? null : typeof value === 'object' ? JSON.stringify(value) : String(value));

serve({
  async start({ name, databaseUrl, seed = 1 }) {
    const all = Array.from({ length: CONNECTIONS + 1 }, () => new pg.Client(databaseUrl));
    await Promise.all(all.map((client) => client.connect()));
    [bulk, ...clients] = all;
    publisher = PUBLISHERS[name];
    random = seeded(seed + 1);
    pick = zipf(busyMerchants(seed), random);
  },

  /** The busy hour's traffic. The rate rises through most of the warm-up, and is then held. */
  publish({ fromRate, rate, warmUpSeconds, seconds, inBatches }) {
    const traffic = {
      seconds: warmUpSeconds + seconds,
      timedFrom: warmUpSeconds,
      rate: (at) => fromRate + (rate - fromRate) * Math.min(1, (1.25 * at) / warmUpSeconds),
      pick,
      random,
    };
    if (inBatches) return publishInBatches(traffic, (events) => publisher.many(clients[0], events));
    const stores = clients.map(transacting).map((client) => (event) => publisher.one(client, event));
    return publishEach(traffic, stores);
  },

  /** A backlog is stored in one transaction while the workers run, so its commit is the same starting gun for all. */
  async store(workload) {
    await bulk.query('begin');
    for (const batch of batches(workload)) await publisher.many(bulk, batch);
  },
  // As autovacuum would have, had the backlog built up over a minute.
  analyze: () => bulk.query('analyze').then(() => {}),
  commit: () => bulk.query('commit').then(() => {}),
});
