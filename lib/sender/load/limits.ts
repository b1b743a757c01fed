// The numbers of load control, each with its reason. The scenarios in test/simulation show what they are for.
import { ATTEMPT_DEADLINE_MS } from '../../contract/delivery.ts';

// A server's window.

/** Even one worker that takes a second answers the first window in time. Merchants are promised no more than `most`. */
export const WINDOW = { first: 8, most: 128 };
/** At a size of one half the gap is about one request's turn. The longest lets a dead server's events use their attempts. */
export const GAP_MS = { atHalf: 25, longest: 1_000 };
/**
 * After a refusal, growth restarts at the first share of its full pace, which keeps refusals to a few in a hundred. It
 * doubles after so many answers, or a window of them. A crawl brings so few answers that it restarts at the last share.
 */
export const GROWTH = { afterRefusal: 0.015, doublesAfter: 12, inCrawl: 0.15 };
/** A server's usual time is a mean of this many answers, so that a few quick ones do not pass for the rule. */
export const ROUND = 24;
/** So many refusals in a row are seldom chance. */
export const OWN_TROUBLE = 3;
export const HABIT = {
  /** A server at its limit gives fewer runs of refusals than this in one fall. */
  runs: 7,
  /** How far below the likely limit the window must have fallen, since the limit is only an estimate. */
  margin: 0.75,
  /** What is forgiven at once, and what can be saved up, as chance brings refusals in bunches. */
  firstForgiven: 5,
  mostForgiven: 20,
  /** The odds that are assumed after an outage, when the window is too small to learn them soon. */
  afterOutage: 0.15,
};

// A route.

/** Merchants are promised that we obey `Retry-After` up to this. */
export const LONGEST_REST_MS = 60_000;
/** A route that only fails is left alone for this long in each period, so that a stalled server can clear its queue. */
export const LEFT_ALONE = { ms: 180_000, everyMs: 1_200_000 };
/** A new event goes ahead of those that have been due for this much longer. */
export const OVERTAKE_MS = 2_000;
/** One start in this many goes to the oldest binding, so that a backlog flows however many new events come. */
export const BACKLOG_TURN = 4;
/** A route rests this long after a fault of ours, so that it does not meet the fault again at once. */
export const DEFERRAL_REST_MS = 1_000;

// KMS.

export const KMS = {
  /** The SDK's agent has 50 sockets. */
  mostAtOnce: 48,
  /** The SDK spends about a millisecond on a call, and a long pass of the event loop delays every step of every attempt. */
  mostInAPass: 2,
  /** A call that is throttled is tried again, since a deferral would rest its whole route. */
  tries: 4,
  /** KMS answers in milliseconds and serves every merchant, so its gaps are this much shorter than a merchant's. */
  gapScale: 0.08,
};

// The sender.

/** Lambda allows 1,024 file descriptors. The rest are for KMS, DNS, the database, the control hosts and Node itself. */
export const MOST_SOCKETS = 900;
/** Each attempt may need a socket, and some sockets are still closing or dialling. */
export const MOST_RUNNING = 800;
/** For the bodies in hand. Each takes several times its size by the time that it is sent. */
export const MOST_BYTES: number = 128 * 2 ** 20;
/** What one tick may read. A longer tick would hold up every request that waits for the fence. */
export const MOST_A_TICK: { mostRows: number; mostBytes: number } = { mostRows: 2_000, mostBytes: 8 * 2 ** 20 };
/** Up to the first load a sender takes new scopes, and past the second it sheds some. The gap keeps scopes from bouncing. */
export const LOAD = { takesBelow: 0.7, shedsAbove: 0.9 };
/** The share of its scopes that a sender sheds at each upkeep. It is small because each one needs new connections. */
export const SHED_SHARE = 0.05;
/** Asking for the CPU's time is itself costly. The load is an average, so that a short rush calls for no other sender. */
export const CPU = { sampleMs: 25, memoryMs: 2_000 };
/** What a handshake costs, the share of a busy process's time that they may have, and how much of that can be saved up. */
export const HANDSHAKES = { costMs: 3, leastShare: 0.1, mostSavedMs: 100 };
export const POOL = {
  /** A request waits about this long for a connection to come back before another is dialled. */
  reviewMs: 10,
  /** How often idle connections are looked at, which must be well within the margin by which they are given up. */
  sweepMs: 500,
  /** A connection that was in use this recently will be again, so it makes way only for a host that has none. */
  recentMs: 1_000,
  /** A server that refused one more connection is not asked for another this soon. */
  redialMs: 1_000,
};
/** A call to the database is worth this much waiting, summed over all that wait for it. */
export const CALL_WORTH_MS = 40;
/** A scope is kept this long after its last work, so that its next event finds the same connections. */
export const KEEP_IDLE_MS = 30_000;

/** An answer that takes longer than this has most likely waited in a queue at the server. */
export function overdueAfter(usualMs: number | null): number {
  const ms = usualMs ?? 500;
  return ms + Math.min(2 * ms + 500, ATTEMPT_DEADLINE_MS / 3);
}
