import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from 'aws-lambda';
import { noteSchedulerFailure } from '../store/failing-calls.ts';
import { CHORES, readGauges, runChore, runRound, startScheduler, watchSenders } from '../store/scheduling.ts';
import { catchUpSequences } from '../store/sequences.ts';
import { type NoticeDependencies, sendNotices } from './notices.ts';
import { enqueue, type QueueDependencies } from './queue.ts';

// A run stops this long before Lambda's timeout, which is enough even if every call of its last round times out.
const STOP_MARGIN_MS = 30_000;
// A round has a fixed cost, so even under load it waits for some events to gather.
const ROUND_MS = { afterWork: 20, idle: 50 };
const HEARTBEAT_MS = 500;
const CHORE_MS = 500;
const SEQUENCES_MS = 2_000;
const GAUGES_MS = 30_000;

export type SchedulerDependencies = QueueDependencies & NoticeDependencies;
export type Scheduler = (event: unknown, context: Pick<Context, 'getRemainingTimeInMillis'>) => Promise<void>;

/** Does one step of a loop, and says how many milliseconds to wait before the next. */
type Step = () => Promise<number>;

/**
 * EventBridge fires once a minute, which serves neither the 0 s nor the 10 s delay, so each invocation polls until a
 * newer one takes over. Overlap is harmless: every step is one transaction.
 */
export function createScheduler(dependencies: SchedulerDependencies): Scheduler {
  const { database, log } = dependencies;

  /** A step that fails is reported and tried again in its turn, and holds up no other. */
  function guarded<Result>(step: string, work: Promise<Result>): Promise<Result | undefined> {
    return work.catch(async (error) => {
      log.error({ error, step }, 'scheduler step failed');
      await noteSchedulerFailure(database, error);
      return undefined;
    });
  }

  return async (_event, context) => {
    const enqueues = new Set<Promise<unknown>>();
    let run: number | null | undefined;
    let standing: 'working' | 'unfit' | 'superseded' = 'unfit';
    let isWatching = true;
    let heartbeatAt = 0;
    let gaugesAt = 0;
    let sequencesAt = 0;

    const round: Step = async () => {
      if (!run) {
        run = await guarded('start', startScheduler(database));
        // The other steps must not wait for a round to succeed, since they may mend what makes it fail.
        if (run) standing = 'working';
      }
      // A dead sender would keep its scopes if `watch` stopped, so the heartbeat is recorded only while `watch` works.
      const isBeat = isWatching && performance.now() >= heartbeatAt;
      if (isBeat) heartbeatAt = performance.now() + HEARTBEAT_MS;
      const done = run ? await guarded('round', runRound(database, run, isBeat)) : undefined;
      standing = done?.standing ?? standing;
      if (done?.standing !== 'working') return CHORE_MS;

      // Binding does not wait for the queue.
      for (const pointer of done.pointers) {
        const sending = guarded('enqueue', enqueue(dependencies, pointer)).finally(() => enqueues.delete(sending));
        enqueues.add(sending);
      }
      if (done.bound.hasMore) return 0;
      return done.bound.count > 0 ? ROUND_MS.afterWork : ROUND_MS.idle;
    };

    const watch: Step = async () => {
      isWatching =
        (await guarded(
          'watch',
          watchSenders(database).then(() => true),
        )) ?? false;
      return CHORE_MS;
    };

    const chores: Step = async () => {
      if (performance.now() >= sequencesAt) {
        sequencesAt = performance.now() + SEQUENCES_MS;
        const sequences = await guarded('sequences', catchUpSequences(database));
        if (sequences?.length) log.warn({ sequences }, 'sequences moved on');
      }
      let hasMore = false;
      for (const chore of CHORES) hasMore = (await guarded(chore, runChore(database, chore))) || hasMore;
      return hasMore ? 0 : CHORE_MS;
    };

    const report: Step = async () => {
      if (performance.now() >= gaugesAt) {
        gaugesAt = performance.now() + GAUGES_MS;
        const gauges = await guarded('gauges', readGauges(database));
        if (gauges) log.info({ ...gauges, unavailable: gauges.outage === null ? 0 : 1 }, 'gauges');
      }
      return (await guarded('notices', sendNotices(dependencies))) ? 0 : CHORE_MS;
    };

    /** While this code does not fit the database, only the round runs, to see whether it does again. */
    async function repeat(step: Step): Promise<void> {
      while (standing !== 'superseded' && context.getRemainingTimeInMillis() > STOP_MARGIN_MS) {
        const pauseMs = step === round || standing === 'working' ? await step() : ROUND_MS.idle;
        if (pauseMs > 0) await sleep(pauseMs);
      }
    }

    await Promise.all([round, watch, chores, report].map(repeat));
    await Promise.all(enqueues);
  };
}
