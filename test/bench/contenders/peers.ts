import { startChild } from '../child.ts';

/**
 * For a backlog, the best of a sweep. For steady traffic, the peers poll and record only as often as 250 ms needs.
 * `concurrency` and `batch` are shared among a peer's `processes`. Each process may have so many `connections` and
 * `handshakes` with one host at once, and a job that has waited `waitMs` for a connection fails and is retried.
 */
const TUNING = {
  backlog: { concurrency: 200, batch: 2000, completeMs: 20, connections: 1, handshakes: 32, waitMs: 15_000 },
  steady: {
    concurrency: 5000,
    batch: 6000,
    completeMs: 200,
    pollMs: 50,
    connections: 128,
    handshakes: 2,
    waitMs: 2000,
  },
};

const UNRECORDED = {
  graphile_worker: 'select from graphile_worker._private_jobs limit 1',
  pg_boss: "select from pgboss.job where state < 'completed' limit 1",
};

export async function startPeer({ world, client, nodeFlags, teardown }) {
  const tuning = { processes: 1, ...TUNING[world.isSteady ? 'steady' : 'backlog'], ...world.tuning };
  for (const shared of ['concurrency', 'batch']) tuning[shared] = Math.ceil(tuning[shared] / tuning.processes);
  const module = new URL(`../processes/${world.name.replace('_', '-')}.ts`, import.meta.url);
  const senders = [];
  // One after another, since the first makes the schema.
  while (senders.length < tuning.processes) {
    senders.push(teardown.add(await startChild(module, { execArgv: [...process.execArgv, ...nodeFlags] })));
    await senders.at(-1).call('start', { ...world, tuning });
  }
  return {
    processes: { senders },
    onCommit: () => Promise.all(senders.map((sender) => sender.call('onCommit'))),
    isRecorded: async () => (await client.query(UNRECORDED[world.name])).rowCount === 0,
  };
}
