import type { TLSSocket } from 'node:tls';
import { AttemptFailure } from './failure.ts';
import { type Progress, ResponseReader } from './response.ts';

// For a server that does not say how long it keeps a connection. Most keep one for five seconds or more.
const USUAL_KEEP_MS = 4_000;
const LONGEST_KEEP_MS = 30_000;
// We give a connection up this much before the server does, so that a request never crosses its close.
const KEEP_MARGIN_MS = 1_000;
// A body that takes longer than this to follow its status is not waited for.
const BODY_PATIENCE_MS = 500;
// A server can read none of a TLS record until it has all of it, so only a longer request can be answered part-way.
const TLS_RECORD_BYTES = 16 * 1024;
const MOST_ANSWER_BYTES = 1024 * 1024;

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
  #write: 'pending' | 'done' | 'failed' = 'done';
  #isLong = false;
  #settle: ((failure?: AttemptFailure) => void) | undefined;
  #onReady: (() => void) | undefined;

  constructor(socket: TLSSocket, host: string, address: string, onClose: () => void) {
    this.host = host;
    this.address = address;
    this.#socket = socket;
    this.#onClose = onClose;
    socket.on('data', (chunk: Buffer) => this.#read(chunk));
    socket.on('end', () => socket.writableEnded || this.close());
    socket.on('close', () => this.close());
    // Node destroys a socket when a write fails, and with it the unread answer that says why. So it is not told.
    const write = socket._write.bind(socket);
    socket._write = (chunk, encoding, done) =>
      write(chunk, encoding, (error) => {
        this.#write = error || socket.destroyed ? 'failed' : 'done';
        done();
      });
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

  /** Resolves with the final status as soon as its headers have arrived, unless that could cut the request off. */
  send(request: string, deadline: number): Promise<number> {
    return new Promise((resolve, reject) => {
      if (this.isClosed) return reject(new AttemptFailure('connection'));
      const response = new ResponseReader();
      this.sentAt = performance.now();
      this.answerMs = this.retryAfterMs = undefined;
      // Timers run before sockets are read, and after a stall of ours the answer may be there already.
      const expire = (): unknown => setImmediate(() => this.#settle === settle && this.close('timeout'));
      const timer = setTimeout(expire, Math.ceil(deadline - this.sentAt));
      const settle = (failure?: AttemptFailure): unknown => {
        clearTimeout(timer);
        this.#settle = undefined;
        if (failure) return reject(failure);
        this.answers++;
        this.retryAfterMs = response.retryAfterMs;
        this.wasIdle = true;
        return resolve(response.status as number);
      };
      this.#settle = settle;
      this.#response = response;
      this.#isLong = Buffer.byteLength(request) > TLS_RECORD_BYTES;
      this.#write = 'pending';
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
    // A success that was kept waiting counts if the whole request was written, however the connection ends.
    if (this.answerMs !== undefined && this.#write === 'done') this.#settle?.();
    this.#socket.destroy();
    this.wasDroppedInReuse = this.#settle !== undefined && failure === 'connection' && this.wasIdle;
    this.#settle?.(new AttemptFailure(failure));
    this.#onClose();
  }

  #read(chunk: Buffer): void {
    const response = this.#response;
    const progress = response?.read(chunk);
    if (response?.status !== undefined) this.#onAnswer(response, response.status, progress as Progress);
    else if (progress !== 'reading') this.close();
  }

  #onAnswer({ bytes, keepSeconds }: ResponseReader, status: number, progress: Progress): void {
    this.answerMs ??= performance.now() - (this.sentAt as number);
    const isEarly = this.#write === 'failed' || (this.#isLong && this.#write === 'pending');
    const isSpent = progress === 'spent' || isEarly || this.#socket.writableEnded;
    // The kernel may still hold part of a long request, and drops it if the server sends a byte after we have closed.
    // So a success waits until the server has no more to say: its answer is complete, or it hangs up after us.
    const mustWait = status < 300 && (isEarly || (this.#isLong && (isSpent || progress === 'reading')));
    if (!mustWait) this.#settle?.();
    if (isSpent && mustWait && bytes < MOST_ANSWER_BYTES) this.#socket.end();
    else if (isSpent) this.close();
    if (isSpent || progress === 'reading') return;

    if (keepSeconds !== undefined) this.#keepMs = Math.min(keepSeconds * 1_000 - KEEP_MARGIN_MS, LONGEST_KEEP_MS);
    this.#response = undefined;
    this.#onReady?.();
  }
}
