import { setTimeout as sleep } from 'node:timers/promises';
import { ATTEMPT_DEADLINE_MS } from '../contract/delivery.ts';
import type { Log } from '../runtime/log.ts';
import type { TickAnswer } from '../store/tick.ts';
import { type AttemptParts, attempt } from './attempt.ts';
import { cpu } from './load/cpu.ts';
import { MOST_A_TICK } from './load/limits.ts';
import { stanceAt } from './load/load.ts';
import type { Readiness } from './readiness.ts';
import type { Ticks } from './ticks.ts';
import { Workload } from './workload.ts';

// The last attempt must end, and its result must outlast a database failover of two minutes.
const WIND_DOWN_MS: number = ATTEMPT_DEADLINE_MS + 135_000;
// For this long before it winds down, the sender sheds scopes to its successor, which then needs few handshakes at once.
const NOTICE_MS = 8_000;
const LAST_MOMENT_MS = 2_000;
// No request waits for a result to be recorded, and recording costs much less in bulk, so it goes with the upkeep.
const UPKEEP_MS = 250;
const RETRY_MS = 250;
const GIVE_UP_MS = 2_000;

export interface ShiftParts extends Omit<AttemptParts, 'fence'> {
  ticks: Ticks;
  readiness: Readiness;
  log: Log;
  /** How long the sender stays with nothing to do. */
  idleMs: number;
  remainingMs(): number;
}

/** One sender's stay, from its admission until it has given up every lease. */
export class Shift {
  readonly #parts: ShiftParts;
  readonly #work: Workload;
  #isLeaving = false;
  #busyAt = performance.now();
  #answeredAt = performance.now();
  #upkeepAt = Number.NEGATIVE_INFINITY;

  constructor(parts: ShiftParts) {
    const { ticks, signatures, connector, log } = parts;
    this.#parts = parts;
    this.#work = new Workload({
      log,
      attempt(request, to, scope) {
        const fence: AttemptParts['fence'] = async () => (scope.isLeaving ? 'withheld' : ticks.fence(request.binding));
        return attempt({ signatures, connector, fence }, to, request);
      },
      onEnd: ({ binding }, ended) => (ended ? ticks.ended.push(ended) : ticks.settle(binding)),
    });
  }

  /** The sender's loop. Each turn makes one database call, and attempts run between the turns. */
  async run(): Promise<void> {
    const { ticks, remainingMs, log } = this.#parts;
    const work = this.#work;
    while (remainingMs() > LAST_MOMENT_MS) {
      const isLooking = await ticks.pace.due();
      if (remainingMs() < WIND_DOWN_MS) this.#isLeaving = true;
      try {
        const { standing, isLast } = await this.#tick(isLooking);
        if (isLast || standing === 'dismissed') return;
        const isIdle = !work.hasWork && performance.now() - this.#busyAt >= this.#parts.idleMs;
        if (isIdle || standing === 'halted') this.#isLeaving = true;
      } catch (error) {
        log.error({ error }, 'tick failed');
        // A sender that has had work keeps trying, since a lapse would spend an attempt on each fence it had passed.
        if (work.scopes.size === 0 && !work.hasWork && performance.now() - this.#answeredAt > GIVE_UP_MS) return;
        await sleep(RETRY_MS);
      }
    }
  }

  async #tick(isLooking: boolean): Promise<{ standing: TickAnswer['standing']; isLast: boolean }> {
    const { ticks, signatures, connector, readiness, remainingMs } = this.#parts;
    const work = this.#work;
    const now = performance.now();
    if (this.#isLeaving) work.scopes.letAllGo();
    const wants = work.wants(now);
    const release = work.scopes.release();
    const isLast = this.#isLeaving && work.running === 0;
    const isUpkeep = isLooking && now - this.#upkeepAt > UPKEEP_MS;
    const isEnding = this.#isLeaving || remainingMs() < WIND_DOWN_MS + NOTICE_MS;
    const stance = isEnding ? 'sheds' : stanceAt(work, connector.sockets, cpu.share);

    const answer = await ticks.call(
      {
        kids: signatures.kids,
        isOpen: stance === 'takes',
        isLast,
        skipsWakeUps: !isLooking,
        ...(isUpkeep && { oldestUnsettled: ticks.oldestUnsettled, limitedEndpoints: work.limitedEndpoints(now) }),
        signatures: signatures.takeUnstored(),
        wants: [...wants.values()],
        ...MOST_A_TICK,
        ...release,
      },
      isUpkeep || work.running === 0 || release.releasedScopes.length > 0,
    );

    this.#answeredAt = performance.now();
    work.receive(wants, answer, now);
    work.scopes.forget(release.releasedScopes);
    if (work.hasWork) this.#busyAt = now;
    if (answer.upkeep) {
      this.#upkeepAt = now;
      work.scopes.letIdleGo(now);
      // Scopes are given up only if another sender has room for them.
      if (stance === 'sheds' && answer.upkeep.hasRelief) work.scopes.shed();
      if (answer.upkeep.checkDue) readiness.checkAll();
    }
    return { standing: answer.standing, isLast };
  }
}
