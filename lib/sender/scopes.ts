import type { TickCall, WakeUp } from '../store/tick.ts';
import type { Request } from './attempt.ts';
import { KEEP_IDLE_MS, SHED_SHARE } from './load/limits.ts';
import { Route } from './route.ts';

export interface Scope {
  id: string;
  routes: Map<string, Route>;
  running: Set<Request>;
  /** It passes no more fences, and its lease ends with the next tick that carries none of its own. */
  isLeaving: boolean;
  lastActiveAt: number;
}

/** What a lane belongs to. */
export type Owners = { scope: Scope; route: Route };

/** The scopes that a sender leases, from their first wake-up until it gives them up. */
export class Scopes {
  readonly #byId = new Map<string, Scope>();

  get size(): number {
    return this.#byId.size;
  }

  find(wakeUp: WakeUp, now: number): Owners {
    const { scopeId: id } = wakeUp;
    const scope = this.#byId.get(id) ?? {
      id,
      routes: new Map(),
      running: new Set(),
      isLeaving: false,
      lastActiveAt: now,
    };
    this.#byId.set(id, scope);
    const name = `${wakeUp.generation} ${wakeUp.route}`;
    const route: Route = scope.routes.get(name) ?? new Route(wakeUp);
    scope.routes.set(name, route);
    return { scope, route };
  }

  letAllGo(): void {
    for (const scope of this.#byId.values()) scope.isLeaving = true;
  }

  letIdleGo(now: number): void {
    for (const scope of this.#byId.values()) if (now - scope.lastActiveAt > KEEP_IDLE_MS) scope.isLeaving = true;
  }

  /**
   * Lets a few scopes go, for another sender to take. Those with the fewest requests out go first, since they lose the
   * fewest connections, and of those the ones that had work last. The busiest always stays.
   */
  shed(): void {
    const staying = [...this.#byId.values()]
      .filter((scope) => !scope.isLeaving)
      .sort((a, b) => a.running.size - b.running.size || b.lastActiveAt - a.lastActiveAt);
    for (const scope of staying.slice(0, -1).slice(0, Math.ceil(staying.length * SHED_SHARE))) scope.isLeaving = true;
  }

  /** The leases that can end now. Their written requests stay with this sender, so a slow one holds up no other. */
  release(): Required<Pick<TickCall, 'releasedScopes' | 'inFlight' | 'windows'>> {
    const done = [...this.#byId.values()].filter(
      (scope) => scope.isLeaving && ![...scope.running].some(({ stage }) => stage === 'fencing'),
    );
    const routes = done.flatMap((scope) => [...scope.routes.values()]).filter((route) => route.destination);
    const written = done.flatMap((scope) => [...scope.running]).filter(({ stage }) => stage === 'written');
    return {
      releasedScopes: done.map((scope) => scope.id),
      inFlight: written.map(({ binding }) => binding),
      windows: routes.map((route) => ({ ...route.id, state: route.stored })),
    };
  }

  forget(scopeIds: string[]): void {
    for (const id of scopeIds) this.#byId.delete(id);
  }
}
