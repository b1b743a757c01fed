import type { Failure, Route } from '../contract/delivery.ts';
import type { Database } from './database.ts';
import { noteSenderFailure } from './failing-calls.ts';
import { SCHEMA_FINGERPRINT } from './schema-fingerprint.ts';
import type { SigningKey } from './signing-keys.ts';

// How many bindings come with a wake-up.
const FIRST_READ = 12;

/** One route of an endpoint, for as long as its URL stays the same. A cancellation starts a new generation. */
export interface RouteId {
  endpointKey: number;
  generation: number;
  route: Route;
}

/** A place among a lane's bindings, which are ordered by due time (in microseconds) and then by id. */
export interface Place {
  dueAt: number;
  id: number;
}

export interface Binding extends Place {
  endpointKey: number;
  /** The event's key in the database. */
  seq: number;
  eventId: string;
  attempt: number;
  isResend: boolean;
  body: string;
  /** Stored by an earlier attempt, and not yet verified. */
  signature: string | null;
}

export interface RouteDetails {
  webhookId: string;
  url: string;
  /** The scope has other endpoints, which get the same events. */
  isShared: boolean;
  /** As the last sender stored it. */
  window: object | null;
}

export interface AttemptResult {
  binding: Binding;
  /** By `performance.now()`. */
  startedAt: number;
  durationMs: number;
  status: number | null;
  failure: Failure | null;
}

export interface Want extends RouteId {
  /** The lane: retries and resends, or else first attempts. */
  isRepeat: boolean;
  after: Place;
  limit: number;
  needsDetails: boolean;
}

export interface WakeUp extends RouteId {
  isRepeat: boolean;
  scopeId: string;
  dueAt: number;
}

export interface Taken {
  bindings: Binding[];
  /** A read that the tick had no rows or bytes left for may come without them. */
  details: RouteDetails | undefined;
  /** The read came to the end of the lane's due bindings before it reached any limit. */
  isExhausted: boolean;
}

export interface TickCall {
  /** Counts every call, answered or not. */
  number: number;
  /** The number of the last call that was answered. */
  answered: number;
  /** The ids of the keys that the sender was admitted with, as `kidsOf` joins them. */
  kids: string | undefined;
  /** The sender has room for more scopes. */
  isOpen: boolean;
  /** The sender has no request in flight, and is leaving. */
  isLast?: boolean;
  /** The oldest tick that began a request which is not reported yet. Giving it asks for `upkeep`. */
  oldestUnsettled?: number;
  /** Goes with `oldestUnsettled`: the endpoints whose due bindings are waiting for their own servers. */
  limitedEndpoints?: number[];
  /** Takes no wake-ups and leases no scopes, which makes a call that only fences cheaper. */
  skipsWakeUps?: boolean;
  /** Looks only at the newest wake-ups, which is enough for most ticks unless the last answer `isBehind`. */
  recentOnly?: boolean;
  results?: AttemptResult[];
  /** Verified signatures to store, by event. */
  signatures?: Map<number, string>;
  /** The requests that are ready to be written. */
  fences?: Binding[];
  /** Served in this order, until the rows or the bytes are used up. */
  wants?: Want[];
  /** These two are for all taken bindings together. Wake-ups come first, and leave half of each to any wants. */
  mostRows?: number;
  mostBytes?: number;
  releasedScopes?: string[];
  /**
   * The released scopes' requests that passed the fence and are not reported yet. No sender gets those bindings until
   * this one reports them, lapses, or shows by `oldestUnsettled` or `isLast` that it has no result for them.
   */
  inFlight?: Binding[];
  windows?: (RouteId & { state: object })[];
}

export interface TickAnswer {
  /**
   * A sender is `halted` by an outage, a lapse, a new key or a deploy, and may then only report what it has in flight.
   * It is `dismissed` if the database has no record of its last tick, as after a restore, and is then ignored.
   */
  standing: 'working' | 'halted' | 'dismissed';
  /** The bindings whose requests may now be written. */
  begun: Set<Binding>;
  /** One for each want. */
  taken: Taken[];
  /** Each comes with its lane's first few bindings from its due time on, and with details if its lease is new. */
  wakeUps: (WakeUp & { taken: Taken })[];
  isBehind: boolean;
  /** Whether it is this sender's turn to check readiness, and whether another sender has room. */
  upkeep?: { checkDue: boolean; hasRelief: boolean } | null;
}

/** Rows are arrays, and positions count from 1. */
interface RawTaken {
  bindings: [number, number, number, number, number, boolean, string, string, string | null][] | null;
  details: Record<number, RouteDetails> | null;
  cutAt: number | null;
}

interface RawWakeUps {
  scopeIds: string[];
  reads: {
    endpoint_keys: number[];
    generations: number[];
    routes: Route[];
    are_repeats: boolean[];
    after_dues: number[];
  };
  isBehind: boolean;
  taken: RawTaken;
}

interface RawAnswer extends Pick<TickAnswer, 'standing' | 'upkeep'> {
  begun?: number[] | null;
  work?: { taken: RawTaken | null; wakeUps: RawWakeUps | null } | null;
}

export interface Admission {
  isProbe: boolean;
  /** The keys for bodies that KMS could sign and for larger ones, where there is one. */
  key: SigningKey | null;
  largeKey: SigningKey | null;
}

/** Null if the pointer is unknown or spent, or this code does not fit the database. */
export async function admitSender(database: Database, pointer: string): Promise<Admission | null> {
  try {
    return await database.call('admit_sender', pointer, SCHEMA_FINGERPRINT);
  } catch (error) {
    await noteSenderFailure(database, error, pointer);
    throw error;
  }
}

export async function tick(database: Database, pointer: string, call: TickCall): Promise<TickAnswer> {
  try {
    return answerOf(call, await database.call('tick', pointer, JSON.stringify(columnsOf(call))));
  } catch (error) {
    const { results = [], fences = [], wants = [] } = call;
    await noteSenderFailure(database, error, pointer, [...results.map(({ binding }) => binding), ...fences, ...wants]);
    throw error;
  }
}

/** The call as the SQL type `tick_call`. What is empty is left out, so that its step is skipped. */
function columnsOf(call: TickCall): object {
  const { results = [], fences, wants = [], signatures, inFlight } = call;
  const now = performance.now();
  return {
    number: call.number,
    last_answered: call.answered,
    fingerprint: SCHEMA_FINGERPRINT,
    kids: call.kids,
    is_open: call.isOpen,
    is_last: call.isLast,
    oldest_unsettled: call.oldestUnsettled,
    limited_endpoints: unlessEmpty(call.limitedEndpoints),
    results: unlessEmpty(results) && {
      ...keysOf(results.map(({ binding }) => binding)),
      // An age and not a time, so that only the database's clock counts.
      ages: results.map(({ startedAt }) => Math.round(now - startedAt)),
      durations: results.map(({ durationMs }) => durationMs),
      statuses: results.map(({ status }) => status),
      failures: results.map(({ failure }) => failure),
    },
    ...(signatures?.size && { signed_seqs: [...signatures.keys()], signatures: [...signatures.values()] }),
    fences: keysOf(fences),
    wants: unlessEmpty(wants) && {
      endpoint_keys: wants.map(({ endpointKey }) => endpointKey),
      generations: wants.map(({ generation }) => generation),
      routes: wants.map(({ route }) => route),
      are_repeats: wants.map(({ isRepeat }) => isRepeat),
      after_dues: wants.map(({ after }) => after.dueAt),
      after_ids: wants.map(({ after }) => after.id),
      limits: wants.map(({ limit }) => limit),
      need_details: wants.map(({ needsDetails }) => needsDetails),
    },
    skips_wake_ups: call.skipsWakeUps,
    recent_only: call.recentOnly,
    first_read: FIRST_READ,
    most_rows: call.mostRows ?? 0,
    most_bytes: call.mostBytes ?? 0,
    released_scopes: unlessEmpty(call.releasedScopes),
    in_flight: keysOf(inFlight),
    windows: unlessEmpty(call.windows),
  };
}

function unlessEmpty<Item>(items: Item[] | undefined): Item[] | undefined {
  return items?.length ? items : undefined;
}

function keysOf(bindings: Binding[] = []): object | undefined {
  if (bindings.length === 0) return undefined;
  return {
    endpoint_keys: bindings.map(({ endpointKey }) => endpointKey),
    binding_ids: bindings.map(({ id }) => id),
    numbers: bindings.map(({ attempt }) => attempt),
  };
}

function answerOf({ fences = [], wants = [] }: TickCall, { standing, begun, work, upkeep }: RawAnswer): TickAnswer {
  return {
    standing,
    begun: new Set(begun?.map((position) => fences[position - 1] as Binding)),
    taken: takenOf(wants, work?.taken),
    wakeUps: work?.wakeUps ? wakeUpsOf(work.wakeUps) : [],
    isBehind: work?.wakeUps?.isBehind ?? false,
    upkeep,
  };
}

function wakeUpsOf({ scopeIds, reads, taken }: RawWakeUps): TickAnswer['wakeUps'] {
  const firstReads = reads.endpoint_keys.map((endpointKey) => ({ endpointKey, limit: FIRST_READ }));
  return takenOf(firstReads, taken).map((first, index) => ({
    scopeId: scopeIds[index] as string,
    endpointKey: reads.endpoint_keys[index] as number,
    generation: reads.generations[index] as number,
    route: reads.routes[index] as Route,
    isRepeat: reads.are_repeats[index] as boolean,
    dueAt: reads.after_dues[index] as number,
    taken: first,
  }));
}

/** A halted sender's reads are not made, and count as exhausted: its lanes are woken again when its leases end. */
function takenOf(reads: Pick<Want, 'endpointKey' | 'limit'>[], raw: RawTaken | null | undefined): Taken[] {
  const rows = reads.map((): Binding[] => []);
  for (const [position, id, seq, dueAt, attempt, isResend, eventId, body, signature] of raw?.bindings ?? []) {
    const { endpointKey } = reads[position - 1] as Want;
    rows[position - 1]?.push({ endpointKey, id, seq, dueAt, attempt, isResend, eventId, body, signature });
  }
  return reads.map(({ limit }, index) => {
    const bindings = rows[index] as Binding[];
    const isWhole = index + 1 < (raw?.cutAt ?? Number.POSITIVE_INFINITY);
    return { bindings, details: raw?.details?.[index + 1], isExhausted: isWhole && bindings.length < limit };
  });
}
