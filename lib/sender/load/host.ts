import { MOST_RUNNING, overdueAfter } from './limits.ts';
import { type Start, Window } from './window.ts';

type Request = { since: number };

/** One window over all the lanes that lead to a host, since they may share one server and its limit. */
export class Host {
  /** The lanes that have had work for it. Until there are two, a lane needs only its own window. */
  readonly lanes = new Set<object>();
  window: Window = new Window(MOST_RUNNING);
  readonly #paths = new Set<string>();
  /** The requests that take up the window, oldest first. */
  readonly #requests = new Set<Request>();
  #running = 0;
  #gapUntil = 0;
  #lastGoodSince = 0;
  #lastRefusedPath: string | undefined;

  /** What the window learned from one path alone may not hold for a second, so it starts again. */
  addPath(path: string): void {
    if (this.#paths.size === 1 && !this.#paths.has(path)) this.window = new Window(MOST_RUNNING);
    this.#paths.add(path);
  }

  hasRoom(lane: Window, now: number): boolean {
    if (this.lanes.size <= 1 || this.#leavesOut(lane)) return true;
    // An overdue request gives up its place, so that a path that hangs holds up no other.
    for (const request of this.#requests) if (!this.#isOverdue(request, now) || !this.#requests.delete(request)) break;
    return now >= this.#gapUntil && this.#requests.size < this.window.atOnce;
  }

  start(lane: Window, request: Request): Start {
    const start = this.window.start(this.#running++);
    if (!this.#leavesOut(lane)) this.#requests.add(request);
    return start;
  }

  end(request: Request): void {
    this.#running--;
    this.#requests.delete(request);
  }

  /** A queue is served in order, so an overdue answer that later ones have passed is slow for its own path's reasons. */
  answered(request: Request, start: Start, now: number): void {
    const isOwn = request.since < this.#lastGoodSince && this.#isOverdue(request, now);
    if (!isOwn) this.window.answered(start, now - request.since, this.#requests.size + 1);
    this.#lastGoodSince = Math.max(this.#lastGoodSince, request.since);
    this.#gapUntil = now + this.window.gapMs;
  }

  /** The only path of several to refuse says nothing of the host's limit. */
  refused(lane: Window, path: string, start: Start, now: number): void {
    if (this.#leavesOut(lane)) return;
    if (this.#paths.size === 1 || path !== this.#lastRefusedPath) this.window.refused(start);
    this.#lastRefusedPath = path;
    this.#gapUntil = now + this.window.gapMs;
  }

  /** Paths that are down would take every turn from those that work, so they go by their own windows alone. */
  #leavesOut(lane: Window): boolean {
    return this.#paths.size > 1 && (lane.isRefusingAll || this.window.isDown);
  }

  #isOverdue({ since }: Request, now: number): boolean {
    return now - since > overdueAfter(this.window.usualMs);
  }
}
