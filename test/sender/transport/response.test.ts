import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ResponseReader } from '../../../lib/sender/transport/response.ts';

function read(text, cuts = []) {
  const reader = new ResponseReader();
  const edges = [...new Set([0, ...cuts.map((cut) => cut % text.length), text.length])].sort((a, b) => a - b);
  let progress = 'reading';
  for (let index = 1; index < edges.length && progress !== 'spent'; index++) {
    // Anything after a complete response closes the connection.
    if (progress === 'complete') return [reader.status, 'spent'];
    progress = reader.read(Buffer.from(text.slice(edges[index - 1], edges[index]), 'latin1'));
  }
  return [reader.status, progress];
}

const head = (...fields) => `HTTP/1.1 200 OK\r\n${fields.map((field) => `${field}\r\n`).join('')}\r\n`;
const CHUNKED = head('Transfer-Encoding: chunked');

test.each([
  [`${head('content-length:2')}ok`, 200, 'complete'],
  [`${head('Content-Length: 3')}ok`, 200, 'reading'],
  [`${head('Content-Length: 1')}ok`, 200, 'spent'],
  [head('Content-Length: -1'), 200, 'spent'],
  [head('Content-Length: 0', 'Content-Length: 5'), 200, 'spent'],
  [head('Content-Length: 0', 'Transfer-Encoding: chunked'), 200, 'spent'],
  [head('Content-Length: 0', 'Connection: Close'), 200, 'spent'],
  [head('Content-Length: 0', 'Keep-Alive: timeout=1'), 200, 'spent'],
  [head('Content-Length: 0', 'Keep-Alive: timeout=15'), 200, 'complete'],
  [head('X-Content-Length: 0'), 200, 'spent'],
  [`${CHUNKED}2\r\nok\r\n0\r\n\r\n`, 200, 'complete'],
  [`${CHUNKED}5\r\n0\r\n\r\n`, 200, 'reading'],
  [`${CHUNKED}0\r\n\r\nHTTP/1.1 200 OK\r\n\r\n`, 200, 'spent'],
  ['HTTP/1.1 204\r\n\r\n', 204, 'complete'],
  ['\r\n\r\n\r\nHTTP/1.1 204\r\n\r\n', 204, 'spent'],
  ['HTTP/1.1 200 OK\nContent-Length: 0\n\n', 200, 'spent'],
  ['HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n', 200, 'spent'],
  [
    `HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n${head('Content-Length: 0')}`,
    200,
    'complete',
  ],
  ['HTTP/1.1 101 Switching Protocols\r\n\r\n', 101, 'spent'],
  ['HTTP/1.1 200 OK\r\nX: y\r\n', undefined, 'reading'],
  ['HTTP/1.1 2000 OK\r\n\r\n', undefined, 'spent'],
  ['SSH-2.0-OpenSSH\r\n\r\n', undefined, 'spent'],
])('%j has status %s and is %s, wherever its packets are cut', (text, status, progress) => {
  const property = fc.property(fc.array(fc.nat(), { maxLength: 40 }), (cuts) => {
    expect(read(text, cuts)).toEqual([status, progress]);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test('headers may total 64 KiB, interim answers included', () => {
  const sized = (bytes) => head(`X: ${'x'.repeat(bytes - head('X: ').length)}`);
  expect(read(sized(65536))[0]).toBe(200);
  expect(read(sized(65537))).toEqual([undefined, 'spent']);
  expect(read('HTTP/1.1 102 Processing\r\n\r\n'.repeat(3000))).toEqual([undefined, 'spent']);
});

function retryAfterMs(...fields) {
  const reader = new ResponseReader();
  reader.read(Buffer.from(head(...fields)));
  return reader.retryAfterMs;
}

test.each([
  ['7', 7_000],
  ['\t0 ', 0],
  ['1.5', 1_500],
  ['Sun, 06 Nov 1994 08:49:37 GMT', 30_000],
  ['Sunday, 06-Nov-94 08:49:37 GMT', 30_000],
  ['Sun Nov  6 08:49:37 1994', 30_000],
  ['Sun, 06 Nov 1994 08:49:06 GMT', undefined],
  ['Sun, 66 Nov 1994 08:49:37 GMT', undefined],
  ['-5', undefined],
  ['5 minutes', undefined],
  ['1e3', undefined],
  ['May 2999', undefined],
  ['', undefined],
])('Retry-After: %j asks for %s ms, by the clock of the server', (value, expected) => {
  expect(retryAfterMs('Date: Sun, 06 Nov 1994 08:49:07 GMT', `Retry-After: ${value}`)).toBe(expected);
});

test('a date in Retry-After is measured by our clock when the server gives none', () => {
  const inAnHour = new Date(Date.now() + 3_600_000).toUTCString();
  expect(retryAfterMs(`retry-after:${inAnHour}`) / 60_000).toBeCloseTo(60, 0);
  expect(retryAfterMs('X-Retry-After: 5')).toBeUndefined();
});
