import { ATTEMPT_DEADLINE_MS } from '../contract/delivery.ts';
import type { RouteDetails, RouteId, WakeUp } from '../store/tick.ts';
import type { Destination, Outcome, Request } from './attempt.ts';
import { Lane } from './lane.ts';
import { Host } from './load/host.ts';
import { DEFERRAL_REST_MS, GAP_MS, LEFT_ALONE, LONGEST_REST_MS, overdueAfter, WINDOW } from './load/limits.ts';
import { targetOf } from './transport/request.ts';

const REFUSALS = new Set<string | number | null>(['connection', 'timeout', 429, 502, 503, 504]);

/** What one sender leaves for the next. Its times are by `Date.now()`. */
interface Stored {
  windows: object[];
  restUntil: number;
  failingSince: number | null;
}

/** Decides when each of a route's two lanes may start a request. It is told the time, by `performance.now()`. */
export class Route {
  readonly id: RouteId;
  /** The lane of repeats gets half of the URL's allowance at most, so that it never leaves new events without room. */
  readonly lanes: [first: Lane, repeats: Lane] = [new Lane(false, WINDOW.most), new Lane(true, WINDOW.most / 2)];
  /** These come with the first bindings. */
  destination: Destination | undefined;
  host: Host | undefined;
  /** The server has asked us to wait until then, or has only failed and has just had its request for this second. */
  #restUntil = 0;
  #deferredUntil = 0;
  /** Since when it has refused every request. */
  #failingSince: number | null = null;
  /** When the latest request that got a good answer was written, and how long that one took. */
  #lastGood = { since: 0, ms: 0 };

  constructor({ endpointKey, generation, route }: WakeUp) {
    this.id = { endpointKey, generation, route };
  }

  learn(scopeId: string, { url, window, ...details }: RouteDetails, hosts: Map<string, Host>): void {
    this.destination = { ...targetOf(url), scopeId, ...details };
    this.host = hosts.get(this.destination.host) ?? new Host();
    hosts.set(this.destination.host, this.host);
    this.host.addPath(this.destination.path);
    const { windows = [], restUntil = 0, failingSince = null }: Partial<Stored> = window ?? {};
    const epoch = Date.now() - performance.now();
    for (const [index, lane] of this.lanes.entries()) Object.assign(lane.window, windows[index]);
    this.#restUntil = Math.min(restUntil - epoch, performance.now() + LONGEST_REST_MS);
    this.#failingSince = failingSince && failingSince - epoch;
  }

  /** The next sender does not know of the requests that are still out, so it waits for as long as they should take. */
  get stored(): Stored {
    const epoch = Date.now() - performance.now();
    const out = this.lanes.flatMap((lane) => [...lane.running]).filter(({ stage }) => stage === 'written');
    const ms = Math.max(this.#lastGood.ms, this.lanes[0].window.usualMs ?? 0);
    return {
      windows: this.lanes.map((lane) => lane.window),
      restUntil: epoch + Math.max(this.#restUntil, ...out.map(({ since }) => since + ms)),
      failingSince: this.#failingSince && this.#failingSince + epoch,
    };
  }

  mayStart(lane: Lane, now: number): boolean {
    const running = this.lanes[0].running.size + this.lanes[1].running.size;
    if (now < this.#deferredUntil || now < this.#restUntil || running >= WINDOW.most) return false;
    const failing = this.#failing(now);
    if (failing === 'dead') return true;
    if (now < lane.gapUntil || (failing === 'left alone' && running > 0) || !this.#hasRoom(lane, now)) return false;
    return (this.host as Host).hasRoom(lane.window, now);
  }

  /** It is held back for its server's sake, and not by a fault of ours or by requests that are still in our hands. */
  isLimited(lane: Lane, now: number): boolean {
    const [oldest] = lane.running;
    const isOurs = now < this.#deferredUntil || oldest?.stage === 'signing' || oldest?.stage === 'fencing';
    return !isOurs && !this.mayStart(lane, now);
  }

  start(lane: Lane, now: number): Request {
    const inLane = lane.window.start(lane.running.size);
    const request: Request = { binding: lane.next(), stage: 'signing', since: now, starts: { inLane, atHost: inLane } };
    request.starts.atHost = (this.host as Host).start(lane.window, request);
    lane.running.add(request);
    if (this.#failing(now) === 'dead') this.#restUntil = now + GAP_MS.longest;
    return request;
  }

  end(lane: Lane, request: Request, outcome: Outcome, now: number): void {
    const host = this.host as Host;
    lane.running.delete(request);
    host.end(request);
    if (typeof outcome === 'string') {
      // What waits behind it would most likely meet the same end, so the database is asked again what is to be sent.
      lane.giveBack(request.binding);
      lane.giveBackWaiting();
      if (outcome !== 'withheld') this.#deferredUntil = now + DEFERRAL_REST_MS;
      return;
    }

    const { failure, status, retryAfterMs = 0 } = outcome;
    const isRefusal = REFUSALS.has(status ?? failure);
    // If a later request was answered while this one hung, the event is at fault and the server is not overloaded.
    if (failure === 'timeout' && this.#lastGood.since > request.since) return;
    const wasDown = lane.window.isDown || host.window.isDown || this.#failing(now) !== undefined;
    this.#failingSince = isRefusal ? (this.#failingSince ?? now - outcome.durationMs) : null;
    if (status === 429 || status === 503)
      this.#restUntil = Math.max(this.#restUntil, now + Math.min(retryAfterMs, LONGEST_REST_MS));

    if (failure === null) {
      const ms = now - request.since;
      if (request.since >= this.#lastGood.since) this.#lastGood = { since: request.since, ms };
      if (wasDown) for (const { window } of [...this.lanes, host]) window.restart();
      lane.window.answered(request.starts.inLane, ms, lane.written + 1);
      host.answered(request, request.starts.atHost, now);
    } else if (isRefusal) {
      host.refused(lane.window, (this.destination as Destination).path, request.starts.atHost, now);
      lane.window.refused(request.starts.inLane);
    }
    lane.gapUntil = now + lane.window.gapMs;
  }

  /** When a full window holds only overdue requests, they may be events that hang, so one new event may try beside them. */
  #hasRoom({ running, window, hasNewEvent }: Lane, now: number): boolean {
    if (running.size < window.atOnce) return true;
    if (running.size > window.atOnce || !hasNewEvent) return false;
    const overdueMs = overdueAfter(window.usualMs);
    return [...running].every(({ stage, since }) => stage === 'written' && now - since > overdueMs);
  }

  /**
   * A tiny server with a long queue differs from a dead one only in that it answers when it is left alone. So a route
   * that only fails gets one request at a time for a while, and then one a second however long each takes.
   */
  #failing(now: number): 'left alone' | 'dead' | undefined {
    const ms = now - (this.#failingSince ?? now);
    if (ms < ATTEMPT_DEADLINE_MS) return undefined;
    return ms % LEFT_ALONE.everyMs < LEFT_ALONE.ms ? 'left alone' : 'dead';
  }
}
