import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Log } from '../runtime/log.ts';
import type { AttemptResult, Taken, TickAnswer, Want } from '../store/tick.ts';
import type { Destination, Outcome, Request } from './attempt.ts';
import { logOutcome } from './attempt-log.ts';
import type { Lane } from './lane.ts';
import type { Host } from './load/host.ts';
import { MOST_BYTES, MOST_RUNNING } from './load/limits.ts';
import { type Owners, type Scope, Scopes } from './scopes.ts';

export type Ended = AttemptResult & { lane: Lane };

export interface WorkloadParts {
  attempt(request: Request, to: Destination, scope: Scope): Promise<Outcome>;
  /** Gets each attempt as it ends, with its result if it has one to record. */
  onEnd(request: Request, ended: Ended | undefined): void;
  log: Log;
}

/**
 * All the work that a sender has, and who may start next. A scope may use as much of a limit as is still free, so the
 * more it holds the sooner it stops, and one that holds nothing can always start while anything is left.
 */
export class Workload {
  readonly scopes: Scopes = new Scopes();
  running = 0;
  /** The size of the bodies in hand, as of the last tick. */
  bytes = 0;
  readonly #parts: WorkloadParts;
  /** The lanes with bindings in hand or more to read. */
  readonly #active = new Map<Lane, Owners>();
  /** The lanes with bindings waiting, in the order of their turns. */
  readonly #waiting = new Map<Lane, Owners>();
  readonly #hosts = new Map<string, Host>();
  #isStarting = false;

  constructor(parts: WorkloadParts) {
    this.#parts = parts;
  }

  get hasWork(): boolean {
    return this.#active.size > 0;
  }

  /** What to ask the database for, oldest first, in case a tick has no room for it all. */
  wants(now: number): Map<Lane, Want> {
    const bytesByScope = new Map<Scope, number>();
    this.bytes = 0;
    for (const [lane, { scope }] of this.#active) {
      if (scope.isLeaving) lane.giveBackWaiting();
      if (scope.isLeaving ? lane.bytes === 0 : !lane.hasWork) this.#active.delete(lane);
      scope.lastActiveAt = now;
      bytesByScope.set(scope, (bytesByScope.get(scope) ?? 0) + lane.bytes);
      this.bytes += lane.bytes;
    }

    const wanted: [Lane, Want][] = [];
    for (const [lane, { scope, route }] of this.#active) {
      const { want, isRepeat } = lane;
      if (!want || scope.isLeaving || (bytesByScope.get(scope) ?? 0) >= MOST_BYTES - this.bytes) continue;
      wanted.push([lane, { ...route.id, ...want, isRepeat, needsDetails: route.destination === undefined }]);
    }
    return new Map(wanted.sort(([, one], [, other]) => one.after.dueAt - other.after.dueAt));
  }

  receive(wants: Map<Lane, Want>, { taken, wakeUps }: Pick<TickAnswer, 'taken' | 'wakeUps'>, now: number): void {
    for (const [index, [lane, want]] of [...wants].entries()) {
      lane.receive(want.after, taken[index] as Taken);
      this.#activate(lane, this.#active.get(lane) as Owners, taken[index] as Taken);
    }
    for (const wakeUp of wakeUps) {
      const owners = this.scopes.find(wakeUp, now);
      const lane = owners.route.lanes[wakeUp.isRepeat ? 1 : 0];
      const isKnown = this.#activate(lane, owners, wakeUp.taken);
      lane.wake(wakeUp.dueAt, isKnown && this.bytes < MOST_BYTES / 2 ? wakeUp.taken : undefined);
    }
    this.#startWhatFits();
  }

  /** The endpoints whose due bindings are waiting for their own servers, and not for us. */
  limitedEndpoints(now: number): number[] {
    const limited = [...this.#waiting].filter(([lane, { route }]) => lane.waiting > 0 && route.isLimited(lane, now));
    return [...new Set(limited.map(([, { route }]) => route.id.endpointKey))];
  }

  /** Returns whether the route's destination is known. */
  #activate(lane: Lane, owners: Owners, { details }: Taken): boolean {
    const { scope, route } = owners;
    if (details && !route.destination) route.learn(scope.id, details, this.#hosts);
    this.#active.set(lane, owners);
    if (route.host === undefined) return false;
    route.host.lanes.add(lane);
    this.#waiting.set(lane, owners);
    return true;
  }

  /** Lanes take turns, one attempt each. One that is held back is looked at again after every tick and every attempt. */
  #startWhatFits(): void {
    const now = performance.now();
    for (const [lane, owners] of this.#waiting) {
      const { scope, route } = owners;
      if (lane.waiting === 0 || scope.isLeaving) {
        this.#waiting.delete(lane);
      } else if (scope.running.size < MOST_RUNNING - this.running && route.mayStart(lane, now)) {
        this.#waiting.delete(lane);
        this.#waiting.set(lane, owners);
        this.#run(lane, owners, route.start(lane, now)).catch((error) =>
          this.#parts.log.error({ error }, 'attempt failed'),
        );
      }
    }
  }

  async #run(lane: Lane, { scope, route }: Owners, request: Request): Promise<void> {
    const { attempt, onEnd, log } = this.#parts;
    const destination = route.destination as Destination;
    this.running++;
    scope.running.add(request);
    const outcome = await attempt(request, destination, scope).catch((error): Outcome => {
      log.error({ error }, 'attempt failed');
      return 'error';
    });
    this.running--;
    scope.running.delete(request);
    onEnd(request, typeof outcome === 'string' ? undefined : { ...outcome, lane });
    route.end(lane, request, outcome, performance.now());
    logOutcome(log, destination, request.binding, outcome);

    // Answers come in bunches, and one pass over the lanes serves a whole bunch.
    if (this.#isStarting || this.#waiting.size === 0) return;
    this.#isStarting = true;
    await nextTurn();
    this.#isStarting = false;
    this.#startWhatFits();
  }
}
