import type { Log } from '../../runtime/log.ts';
import { shakeHands } from './dial.ts';
import type { Network } from './network.ts';
import { Sockets } from './sockets.ts';

// The control hosts are other people's, so each gets one handshake a second at most.
const ROUND_MS = 1_000;
const ROUNDS_TO_GIVE_UP = 5;
// One handshake may be dropped by chance, but not all those of two rounds.
const ROUNDS_TO_DOUBT = 2;
// Any one merchant may be down, so several are asked.
const WITNESSES_A_ROUND = 4;
// With the pool's, these fit in Lambda's file descriptors.
const MOST_SOCKETS = 40;

interface Dependencies {
  network: Network;
  controlHosts: string[];
  log: Log;
  /** Merchants' hosts, for when the control hosts do not answer. */
  witnesses(): Promise<string[]>;
  /** Nothing at all could be reached. */
  onClosed(): unknown;
}

interface Question {
  since: number;
  rounds: number;
  answer(isOpen: boolean): void;
}

/**
 * Whether the sender can reach the internet, which tells whose fault a failure is. A look-up and a handshake with any
 * public host prove it. Ordinary deliveries usually do, and otherwise the control hosts are tried, and then merchants.
 */
export class WayOut {
  /** When the latest look-up that led to a handshake began. All times are by `performance.now()`. */
  provenAt: number = Number.NEGATIVE_INFINITY;
  /** When nothing could last be reached, even if that was too brief to be an outage. */
  closedAt: number = Number.NEGATIVE_INFINITY;
  readonly #dependencies: Dependencies;
  readonly #sockets: Sockets;
  readonly #questions = new Set<Question>();
  #nextRound: NodeJS.Timeout | undefined;
  /** The host that has answered since the last round began. A control host is preferred to a merchant's. */
  #answering: string | undefined;
  #witnesses: string[] = [];
  #isEnded = false;

  constructor(dependencies: Dependencies) {
    this.#dependencies = dependencies;
    this.#answering = dependencies.controlHosts[0];
    this.#sockets = new Sockets(dependencies.network, MOST_SOCKETS);
  }

  prove(lookedUpAt: number): void {
    this.provenAt = Math.max(this.provenAt, lookedUpAt);
    for (const question of this.#questions) if (question.since <= this.provenAt) this.#answer(question, true);
  }

  /** True once a look-up that began at `since` or later has led to a handshake. False if five seconds bring none. */
  isOpenSince(since: number): Promise<boolean> {
    if (this.provenAt >= since || this.#isEnded) return Promise.resolve(!this.#isEnded);
    return new Promise((answer) => {
      this.#questions.add({ since, rounds: 0, answer });
      // Failures come in bunches, and one round serves all that were asked before it began.
      this.#nextRound ??= setTimeout(() => this.#round(), 10);
    });
  }

  close(): void {
    this.#isEnded = true;
    clearTimeout(this.#nextRound);
    for (const question of this.#questions) this.#answer(question, false);
    this.#sockets.close();
  }

  #round(): void {
    const [oldest] = this.#questions;
    if (oldest && oldest.rounds >= ROUNDS_TO_DOUBT) this.closedAt = performance.now();
    if (oldest?.rounds === ROUNDS_TO_GIVE_UP) this.#dependencies.onClosed();
    for (const question of this.#questions) if (question.rounds++ === ROUNDS_TO_GIVE_UP) this.#answer(question, false);
    this.#nextRound = this.#questions.size > 0 ? setTimeout(() => this.#round(), ROUND_MS) : undefined;
    if (this.#nextRound) this.#tryHosts();
  }

  /** Asks the host that answered in the last round. If there is none, or it fails, all the others are asked. */
  async #tryHosts(): Promise<void> {
    const startedAt = performance.now();
    const { controlHosts } = this.#dependencies;
    // The first control host is asked too, so that a merchant is left alone once that is back.
    const first = this.#answering === undefined ? [] : [this.#answering, controlHosts[0] as string];
    this.#answering = undefined;
    await this.#ask(first);
    if (this.provenAt >= startedAt) return;
    const others = controlHosts.filter((host) => !first.includes(host));
    await Promise.all([this.#ask(others), this.#nextWitnesses().then((hosts) => this.#ask(hosts))]);
    if (this.provenAt < startedAt) this.closedAt = performance.now();
  }

  async #nextWitnesses(): Promise<string[]> {
    if (this.#witnesses.length === 0 && !this.#isEnded)
      this.#witnesses = await this.#dependencies.witnesses().catch(() => []);
    return this.#witnesses.splice(0, WITNESSES_A_ROUND);
  }

  async #ask(hosts: string[]): Promise<void> {
    const { network, controlHosts, log } = this.#dependencies;
    const startedAt = performance.now();
    const asking = [...new Set(hosts)].map(async (host) => {
      try {
        await shakeHands(network, this.#sockets, host, startedAt + ROUNDS_TO_GIVE_UP * ROUND_MS);
        if (this.#answering === undefined || controlHosts.includes(host)) this.#answering = host;
        this.prove(startedAt);
      } catch (error) {
        if (!this.#isEnded) log.warn({ error, host }, 'host unreachable');
      }
    });
    await Promise.all(asking);
  }

  #answer(question: Question, isOpen: boolean): void {
    this.#questions.delete(question);
    question.answer(isOpen);
  }
}
