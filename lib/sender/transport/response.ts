const MAX_HEAD_BYTES = 64 * 1024;
// We read and discard a body of up to 4 KiB so that the connection can be reused. After a larger one we close it.
const MAX_SKIPPED_BODY_BYTES = 4 * 1024;

const END_OF_HEAD = /\n\r?\n/g;
const STATUS_LINE = /^HTTP\/1\.[01] ([1-9]\d\d)[ \r\n]/;
const FRAMING_HEADER = /\n(content-length|transfer-encoding|connection|keep-alive):([^\r\n]*)/gi;
// Any status is taken however it is written, but a connection is reused only after a head that all parsers read alike.
const STRICT_HEAD = /^HTTP\/1\.1 \d{3}( [ -~]*)?\r\n([\w-]+:[\t -~\x80-\xff]*\r\n)*\r\n$/;
const KEEP_SECONDS = /\nkeep-alive:[^\r\n]*\btimeout=(\d+)/i;
const RETRY_AFTER = /\nretry-after:[ \t]*(?:(\d+(?:\.\d+)?)[ \t]*\r?\n|([a-z]{3}.* \d\d:\d\d:\d\d .*))/i;
const DATE = /\ndate:(.*)/i;
const CHUNK_SIZE = /([0-9a-f]{1,4})\r\n/iy;

/** `complete` means that the connection can carry another request, and `spent` that it never will. */
export type Progress = 'reading' | 'complete' | 'spent';

/** Finds the final status of one HTTP/1.1 response, and then where the response ends. The body is never decoded. */
export class ResponseReader {
  status: number | undefined;
  /** How long the server says that it keeps an idle connection. */
  keepSeconds: number | undefined;
  retryAfterMs: number | undefined;
  bytes = 0;
  #text = '';
  #headStart = 0;
  #isStrict = true;
  #framing: number | 'chunked' | undefined;

  read(chunk: Buffer): Progress {
    this.bytes += chunk.length;
    if (this.status !== undefined && this.#text.length > MAX_SKIPPED_BODY_BYTES) return 'spent';
    const seen = this.#text.length;
    this.#text += chunk.toString('latin1');
    if (this.status === undefined) {
      const progress = this.#readHeads(Math.max(this.#headStart, seen - 2));
      if (progress !== 'complete') return progress;
    }
    return this.#skipBody();
  }

  #readHeads(from: number): Progress {
    END_OF_HEAD.lastIndex = from;
    while (END_OF_HEAD.test(this.#text)) {
      const end = END_OF_HEAD.lastIndex;
      const asSent = this.#text.slice(this.#headStart, end);
      const head = asSent.trimStart();
      this.#isStrict &&= STRICT_HEAD.test(asSent);
      this.#headStart = end;
      if (end > MAX_HEAD_BYTES) return 'spent';
      if (head === '') continue;

      const line = STATUS_LINE.exec(head);
      if (line === null) return 'spent';
      const status = Number(line[1]);
      if (status < 200 && status !== 101) continue;

      this.status = status;
      const kept = KEEP_SECONDS.exec(head);
      this.keepSeconds = kept ? Number(kept[1]) : undefined;
      this.retryAfterMs = retryAfterMsOf(head);
      this.#framing = this.#isStrict && status !== 101 ? framingOf(head, status) : undefined;
      this.#text = this.#text.slice(end);
      return 'complete';
    }
    return this.#text.length > MAX_HEAD_BYTES ? 'spent' : 'reading';
  }

  #skipBody(): Progress {
    const body = this.#text;
    if (this.#framing === undefined || body.length > MAX_SKIPPED_BODY_BYTES) return 'spent';
    const length = this.#framing === 'chunked' ? chunkedLength(body) : this.#framing;
    if (body.length === length) return 'complete';
    return body.length < length ? 'reading' : 'spent';
  }
}

/** A date is measured from the answer's own `Date` if it has one, because the server's clock may be wrong. */
function retryAfterMsOf(head: string): number | undefined {
  const [, seconds, date] = RETRY_AFTER.exec(head) ?? [];
  if (date === undefined) return seconds === undefined ? undefined : Number(seconds) * 1_000;
  const waitMs = Date.parse(`${date} GMT`) - (Date.parse(`${DATE.exec(head)?.[1]} GMT`) || Date.now());
  return waitMs >= 0 ? waitMs : undefined;
}

/** Undefined unless the receiver keeps the connection open and says, in one way only, where the body ends. */
function framingOf(head: string, status: number): number | 'chunked' | undefined {
  const framings: (number | 'chunked' | undefined)[] = [];
  for (const [, rawName = '', rawValue = ''] of head.matchAll(FRAMING_HEADER)) {
    const name = rawName.toLowerCase();
    const value = rawValue.replace(/^ +/, '').toLowerCase();
    if (name === 'content-length') framings.push(/^\d{1,4}$/.test(value) ? Number(value) : undefined);
    else if (name === 'transfer-encoding') framings.push(value === 'chunked' ? value : undefined);
    else if (/\bclose\b|timeout=[01]\b/.test(value)) return undefined;
  }
  if (status === 204 || status === 304) return framings.every((framing) => framing === 0) ? 0 : undefined;
  return framings.length === 1 ? framings[0] : undefined;
}

/** Infinity until the last chunk is in sight. A body with extensions or trailers never gets there, and is not reused. */
function chunkedLength(body: string): number {
  for (let offset = 0; ; ) {
    CHUNK_SIZE.lastIndex = offset;
    const size = Number.parseInt(CHUNK_SIZE.exec(body)?.[1] ?? '', 16);
    if (Number.isNaN(size)) return Number.POSITIVE_INFINITY;
    offset = CHUNK_SIZE.lastIndex + size + 2;
    if (!body.startsWith('\r\n', offset - 2)) return Number.POSITIVE_INFINITY;
    if (size === 0) return offset;
  }
}
