import type { TLSSocket } from 'node:tls';
import { AttemptFailure } from './failure.ts';
import { ResponseReader } from './response.ts';

// For a server that does not say how long it keeps a connection. Most keep one for five seconds or more.
const USUAL_KEEP_MS = 4_000;
const LONGEST_KEEP_MS = 30_000;
// We give a connection up this much before the server does, so that a request never crosses its close.
const KEEP_MARGIN_MS = 1_000;
// A body that takes longer than this to follow its status is not waited for.
const BODY_PATIENCE_MS = 500;

/**
 * One verified TLS connection, carrying one request at a time. HTTP clients connect, write and retry as one step;
 * the sender must stop between the handshake and the write, and must never repeat a request by itself.
 */
export class Connection {
  readonly host: string;
  readonly address: string;
  /** How long connecting and the handshake took. */
  dialMs = 0;
  /** It has carried a request or waited for one, so the server may close it without meaning anything by that. */
  wasIdle = false;
  /** The server closed it under a request that was not its first. */
  wasDroppedInReuse = false;
  /** When the last request was written, by `performance.now()`, and how long its status took. */
  sentAt: number | undefined;
  answerMs: number | undefined;
  /** What the last answer's `Retry-After` asked for, whatever its status and with no upper limit. */
  retryAfterMs: number | undefined;
  answers = 0;
  isClosed = false;
  readonly #socket: TLSSocket;
  readonly #onClose: () => void;
  #keepMs = USUAL_KEEP_MS;
  #idleSince = 0;
  #response: ResponseReader | undefined;
  #settle: ((outcome: number | AttemptFailure) => void) | undefined;
  #onReady: (() => void) | undefined;

  constructor(socket: TLSSocket, host: string, address: string, onClose: () => void) {
    this.host = host;
    this.address = address;
    this.#socket = socket;
    this.#onClose = onClose;
    socket.on('data', (chunk: Buffer) => this.#read(chunk));
    socket.on('end', () => this.close());
    socket.on('close', () => this.close());
  }

  get isFresh(): boolean {
    return !this.isClosed && this.idleMs < this.#keepMs;
  }

  get idleMs(): number {
    return performance.now() - this.#idleSince;
  }

  rest(): void {
    this.wasIdle = true;
    this.#idleSince = performance.now();
  }

  /** Resolves with the final status as soon as its headers have arrived. */
  send(request: string, deadline: number): Promise<number> {
    return new Promise((resolve, reject) => {
      if (this.isClosed) return reject(new AttemptFailure('connection'));
      const sentAt = performance.now();
      this.sentAt = sentAt;
      this.retryAfterMs = undefined;
      // Timers run before sockets are read, and after a stall of ours the answer may be there already.
      const expire = (): unknown => setImmediate(() => this.#settle === settle && this.close('timeout'));
      const timer = setTimeout(expire, Math.ceil(deadline - sentAt));
      const settle = (outcome: number | AttemptFailure): void => {
        clearTimeout(timer);
        this.#settle = undefined;
        if (typeof outcome === 'number') {
          this.answers++;
          this.answerMs = performance.now() - sentAt;
          this.retryAfterMs = this.#response?.retryAfterMs;
          this.wasIdle = true;
          resolve(outcome);
        } else {
          reject(outcome);
        }
      };
      this.#settle = settle;
      this.#response = new ResponseReader();
      this.#socket.write(request);
    });
  }

  /** Calls back once the last answer has been read to its end, unless the connection closes first. */
  whenReady(onReady: () => void): void {
    if (this.isClosed) return;
    if (this.#response === undefined) {
      onReady();
      return;
    }
    const timer = setTimeout(() => this.close(), BODY_PATIENCE_MS).unref();
    this.#onReady = () => {
      clearTimeout(timer);
      this.#onReady = undefined;
      onReady();
    };
  }

  close(failure: 'connection' | 'timeout' = 'connection'): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.#socket.destroy();
    this.wasDroppedInReuse = this.#settle !== undefined && failure === 'connection' && this.wasIdle;
    this.#settle?.(new AttemptFailure(failure));
    this.#onClose();
  }

  #read(chunk: Buffer): void {
    const response = this.#response;
    const progress = response?.read(chunk) ?? 'spent';
    if (response?.status !== undefined) this.#settle?.(response.status);
    if (progress === 'spent') this.close();
    if (progress !== 'complete') return;

    const seconds = response?.keepSeconds;
    if (seconds !== undefined) this.#keepMs = Math.min(seconds * 1_000 - KEEP_MARGIN_MS, LONGEST_KEEP_MS);
    this.#response = undefined;
    this.#onReady?.();
  }
}
