import { Logger, run } from 'graphile-worker';
import { serve } from '../child.ts';
import { BURST_CONCURRENCY, peerTask } from '../contenders/peer-task.ts';

async function start(world) {
  const { concurrency, batch, pollMs, completeMs } = world.tuning;
  const deliver = await peerTask(world);
  const refetchDelay = { durationMs: pollMs, threshold: batch - 1, maxAbortThreshold: Infinity };
  const runner = (identifier, concurrentJobs) =>
    run({
      logger: new Logger(() => () => {}),
      noHandleSignals: true,
      taskList: { [identifier]: deliver },
      preset: {
        worker: {
          connectionString: world.databaseUrl,
          concurrentJobs,
          maxPoolSize: 10,
          ...(pollMs && { pollInterval: pollMs }),
          localQueue: { size: Math.max(batch, concurrentJobs + 1), ...(pollMs && { refetchDelay }) },
          completeJobBatchDelay: completeMs,
          failJobBatchDelay: completeMs,
        },
      },
    });
  await runner('deliver', concurrency);
  if (world.burst > 0) await runner('burst', BURST_CONCURRENCY);
}

// PostgreSQL itself tells graphile-worker of a commit.
serve({ start, onCommit() {} });
