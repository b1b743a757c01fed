import { setTimeout as sleep } from 'node:timers/promises';
import PgBoss from 'pg-boss';
import { serve } from '../child.ts';
import { BURST_CONCURRENCY, peerTask } from '../contenders/peer-task.ts';

const FETCHERS = 2;
let commit = deferred();

function deferred() {
  const made = {};
  made.promise = new Promise((resolve) => Object.assign(made, { resolve }));
  return made;
}

// pg-boss's own `work` waits half a second between fetches and for a whole batch to end, which would be a handicap.
async function start(world) {
  const { concurrency, batch, pollMs, completeMs } = world.tuning;
  const deliver = await peerTask(world);
  const boss = await new PgBoss({ connectionString: world.databaseUrl, schedule: false }).start();
  for (const name of ['deliver', 'burst']) await boss.createQueue(name, { name, retryLimit: 10, retryDelay: 10 });
  const fetch = (queue) => boss.fetch(queue, { batchSize: batch, priority: false });

  /** For a backlog: a batch at a time, through a fixed number of workers. */
  async function inBatches(queue, workers) {
    for (;;) {
      const next = commit.promise;
      const jobs = await fetch(queue);
      const waiting = jobs.toReversed();
      const ended = { complete: [], fail: [] };
      const work = async () => {
        for (let job = waiting.pop(); job; job = waiting.pop()) await attempt(job, ended);
      };
      if (jobs.length === 0) await Promise.race([next, sleep(500)]);
      else await Promise.all(Array.from({ length: workers }, work)).then(() => record(queue, ended));
    }
  }

  /** For steady traffic: each job starts as it is fetched, and results are recorded in batches. */
  async function asTheyCome() {
    const ended = { complete: [], fail: [] };
    async function keepRecording() {
      for (; ; await sleep(completeMs)) await record('deliver', ended);
    }
    keepRecording();
    for (; ; await sleep(pollMs)) for (const job of await fetch('deliver')) attempt(job, ended);
  }

  const attempt = ({ id, data }, ended) =>
    deliver(data).then(
      () => ended.complete.push(id),
      () => ended.fail.push(id),
    );

  async function record(queue, ended) {
    for (const [verb, ids] of Object.entries(ended)) if (ids.length > 0) await boss[verb](queue, ids.splice(0));
  }

  if (world.isSteady) asTheyCome();
  else for (let count = 0; count < FETCHERS; count++) inBatches('deliver', concurrency / FETCHERS);
  if (world.burst > 0) inBatches('burst', BURST_CONCURRENCY);
}

serve({
  start,
  /** pg-boss hears nothing from PostgreSQL, so it is told when a backlog commits. */
  onCommit() {
    commit.resolve();
    commit = deferred();
  },
});
