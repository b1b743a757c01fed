import type { Log } from '../../runtime/log.ts';
import { Window } from '../load/window.ts';
import { kindOf, type Sign } from './signer.ts';

const TRIES = 4;
// The SDK's agent has 50 sockets.
const MOST_AT_ONCE = 48;
// The SDK spends about a millisecond on a call, and a long turn of the event loop delays every step of every attempt.
const MOST_IN_A_TURN = 2;
// KMS answers in milliseconds and serves every merchant, so its gaps are this much shorter than a merchant's.
const GAP_SCALE = 0.08;

/** `unanswered` says nothing about the key: KMS was throttling, failing or out of reach. */
export type Signed = { signature: string } | 'refused' | 'unanswered';

interface Job {
  keyArn: string;
  text: string;
  tries: number;
  isFirst?: boolean;
  done(signed: Signed): void;
}

/** KMS has a quota, so it gets a window like any other server. Scopes take turns, so a backlog holds up no neighbour. */
export class SigningQueue {
  readonly #sign: Sign;
  readonly #log: Log;
  readonly #window = new Window(MOST_AT_ONCE);
  /** In the order of their turns. */
  readonly #jobsByScope = new Map<string, Job[]>();
  /** The first job of a scope that had none waiting goes ahead of the backlogs. */
  readonly #firstJobs = new Map<string, Job>();
  #running = 0;
  #startedInTurn = 0;
  #rest: NodeJS.Timeout | undefined;

  constructor(sign: Sign, log: Log) {
    this.#sign = sign;
    this.#log = log;
  }

  sign(scopeId: string, keyArn: string, text: string): Promise<Signed> {
    return new Promise((done) => {
      const job = { keyArn, text, tries: 0, done };
      if (this.#firstJobs.has(scopeId) || this.#jobsByScope.has(scopeId)) this.#jobsOf(scopeId).push(job);
      else this.#firstJobs.set(scopeId, { ...job, isFirst: true });
      this.#startWhatFits();
    });
  }

  /** Gives up on all that has not been asked yet. */
  close(): void {
    clearTimeout(this.#rest);
    this.#rest = undefined;
    for (const job of [...this.#firstJobs.values(), ...[...this.#jobsByScope.values()].flat()]) job.done('unanswered');
    this.#firstJobs.clear();
    this.#jobsByScope.clear();
  }

  #jobsOf(scopeId: string): Job[] {
    const jobs = this.#jobsByScope.get(scopeId) ?? [];
    this.#jobsByScope.set(scopeId, jobs);
    return jobs;
  }

  #startWhatFits(): void {
    const isFull = (): boolean => this.#rest !== undefined || this.#running >= this.#window.atOnce;
    for (const [scopeId, job] of this.#firstJobs) {
      if (isFull()) return;
      this.#firstJobs.delete(scopeId);
      this.#run(scopeId, job);
    }
    for (const [scopeId, jobs] of this.#jobsByScope) {
      if (isFull() || this.#startedInTurn === MOST_IN_A_TURN) return;
      if (this.#startedInTurn++ === 0) setImmediate(() => this.#nextTurn());
      const job = jobs.shift() as Job;
      this.#jobsByScope.delete(scopeId);
      if (jobs.length > 0) this.#jobsByScope.set(scopeId, jobs);
      this.#run(scopeId, job);
    }
  }

  #nextTurn(): void {
    this.#startedInTurn = 0;
    this.#startWhatFits();
  }

  async #run(scopeId: string, job: Job): Promise<void> {
    const startedAt = performance.now();
    const start = this.#window.start(this.#running++);
    try {
      job.done({ signature: await this.#sign(job.keyArn, job.text) });
      this.#window.answered(start, performance.now() - startedAt, this.#running);
    } catch (error) {
      const kind = kindOf(error as Error);
      this.#log.warn({ error }, kind === 'throttled' ? 'signing throttled' : 'signing failed');
      if (kind !== 'refused') this.#window.refused(start);
      if (kind === 'refused' || ++job.tries === TRIES) job.done(kind === 'refused' ? kind : 'unanswered');
      else if (job.isFirst && !this.#firstJobs.has(scopeId)) this.#firstJobs.set(scopeId, job);
      else this.#jobsOf(scopeId).unshift(job);
    }
    this.#running--;

    if (this.#window.gapMs === 0) return this.#startWhatFits();
    this.#rest ??= setTimeout(() => {
      this.#rest = undefined;
      this.#startWhatFits();
    }, this.#window.gapMs * GAP_SCALE);
  }
}
