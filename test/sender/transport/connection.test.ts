import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createCertificateAuthority } from '../../../lib/local/network/certificates.ts';
import { LOOPBACK, listenOnLoopback } from '../../../lib/local/network/loopback.ts';
import { Connection } from '../../../lib/sender/transport/connection.ts';
import { dialTls } from '../../../lib/sender/transport/dial.ts';
import { Sockets } from '../../../lib/sender/transport/sockets.ts';
import { OK, status } from '../../support/receiver.ts';

const HOST = 'hooks.merchant.co';
const CLOSING = status(200, 'Connection: close\r\n');
const UNFINISHED = 'HTTP/1.1 200 OK\r\nContent-Length: 4000\r\n\r\n';
// On loopback the kernel takes the largest event in one write. A request that it cannot hold stands for a slow link.
const [SHORT, BUFFERED, UNBUFFERED] = [16 * 1024, 256 * 1024, 16 * 1024 * 1024];

const authority = await createCertificateAuthority();
const certificate = await authority.issue(HOST);

/** A connection, and the server's end of it, which reads nothing until the test does. */
async function connected() {
  const server = createServer({ ...certificate, allowHalfOpen: true });
  const { port, stop } = await listenOnLoopback(server);
  const sockets = new Sockets({ trust: authority.trust, dial: () => connect(port, LOOPBACK) }, 1);
  onTestFinished(() => Promise.all([sockets.close(), stop()]));
  const [[tcp], [peer], { socket }] = await Promise.all([
    once(server, 'connection'),
    once(server, 'secureConnection'),
    dialTls(sockets, HOST, ['only'], performance.now() + 15_000),
  ]);
  peer.on('error', () => {});
  const connection = new Connection(socket, HOST, 'only', () => {});
  const send = (bytes, ms = 15_000) =>
    connection.send('x'.repeat(bytes), performance.now() + ms).catch((error) => error.failure);
  const answer = (text) => Promise.all([once(socket, 'data'), peer.write(text)]);
  return { connection, socket, tcp, peer, send, answer };
}

/** Reads in small steps until the sender hangs up, and then hangs up too. */
async function readSlowly(peer, afterEach = () => {}) {
  let bytes = 0;
  peer.on('data', (chunk) => {
    bytes += chunk.length;
    afterEach();
    peer.pause();
    setImmediate(() => peer.resume());
  });
  await new Promise((resolve) => peer.on('end', resolve).on('close', resolve));
  peer.end();
  return bytes;
}

test.each([
  ['says that it will close', (peer) => peer.write(CLOSING)],
  ['keeps connections', (peer) => peer.write(OK)],
  ['shuts its own side', (peer) => peer.end(CLOSING)],
])('a server that answers 200 first and %s gets the whole request', async (_, answer) => {
  const { socket, peer, send } = await connected();
  const outcome = send(UNBUFFERED);
  answer(peer);
  await once(socket, 'data');
  expect(await readSlowly(peer)).toBe(UNBUFFERED);
  expect(await outcome).toBe(200);
});

test.each([CLOSING, UNFINISHED])(
  'what the kernel still holds reaches a server that goes on writing after %j',
  async (head) => {
    const { connection, socket, peer, send, answer } = await connected();
    const outcome = send(BUFFERED).finally(() => connection.close());
    await expect.poll(() => socket.writableLength).toBe(0);
    await answer(head);
    // A byte that reaches a closed socket resets the connection.
    peer.write('.');
    await sleep(20);
    expect(await readSlowly(peer, () => peer.write('.'.repeat(500)))).toBe(BUFFERED);
    expect(await outcome).toBe(200);
  },
);

test('an early 200 does not count if the server then resets the connection', async () => {
  const { tcp, send, answer } = await connected();
  const outcome = send(UNBUFFERED);
  await answer(OK);
  tcp.resetAndDestroy();
  expect(await outcome).toBe('connection');
});

test('an early 200 counts if the server reads the whole request, and closes with our goodbye unread', async () => {
  const { tcp, peer, send, answer } = await connected();
  const outcome = send(UNBUFFERED);
  await answer(CLOSING);
  let bytes = 0;
  peer.on('data', (chunk) => {
    bytes += chunk.length;
    if (bytes === UNBUFFERED) setImmediate(() => tcp.resetAndDestroy());
  });
  expect(await outcome).toBe(200);
});

test('an early 200 times out if the server never reads the request', async () => {
  const { send, answer } = await connected();
  const outcome = send(UNBUFFERED, 500);
  await answer(OK);
  expect(await outcome).toBe('timeout');
});

test('an early 200 counts if the server reads the whole request, and then is too busy to hang up', async () => {
  const { socket, peer, send, answer } = await connected();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const outcome = send(UNBUFFERED);
  await answer(OK);
  await Promise.all([once(peer.resume(), 'end'), once(socket, 'finish')]);
  vi.runAllTimers();
  expect(await outcome).toBe(200);
});

test('an early refusal counts at once, and the rest is not written', async () => {
  const { connection, send, answer } = await connected();
  const outcome = send(UNBUFFERED);
  await answer(status(413, 'Retry-After: 2\r\n'));
  expect(await outcome).toBe(413);
  expect(connection).toMatchObject({ isClosed: true, retryAfterMs: 2_000 });
});

test.each([
  [410, BUFFERED, 410],
  [413, BUFFERED, 413],
  [410, SHORT, 410],
  [200, BUFFERED, 'connection'],
  [200, SHORT, 'connection'],
])('a %i that is still unread when a write of %i bytes fails gives %s', async (code, bytes, expected) => {
  const { tcp, peer, send } = await connected();
  await new Promise((resolve) => tcp.setNoDelay() && peer.write('', resolve));
  // All three happen in one turn of the event loop, so the write fails before anything is read.
  peer.write(status(code));
  tcp.resetAndDestroy();
  expect(await send(bytes)).toBe(expected);
});

test('a long request that is answered in the usual order leaves its connection fit for another', async () => {
  const { connection, socket, peer, send, answer } = await connected();
  peer.resume();
  for (const _ of [1, 2]) {
    const outcome = send(BUFFERED);
    await expect.poll(() => socket.writableLength).toBe(0);
    await answer(OK);
    expect(await outcome).toBe(200);
  }
  expect(connection).toMatchObject({ isClosed: false, answers: 2 });
});

test('the answer to a short request counts without its body', async () => {
  const { connection, send, answer } = await connected();
  const outcome = send(SHORT);
  await answer(UNFINISHED);
  expect(await outcome).toBe(200);
  expect(connection.isClosed).toBe(false);
});

test('a 200 that follows a long request counts, though the server never finishes it', async () => {
  const { socket, send, answer } = await connected();
  const outcome = send(BUFFERED, 1_000);
  while (socket.writableLength > 0) await new Promise(setImmediate);
  await answer(UNFINISHED);
  expect(await outcome).toBe(200);
});

test('an endless answer to a long request is not read for long', async () => {
  const { socket, peer, send, answer } = await connected();
  const outcome = send(BUFFERED);
  await expect.poll(() => socket.writableLength).toBe(0);
  await answer('HTTP/1.1 200 OK\r\n\r\n');
  let written = 0;
  for (; !peer.destroyed; written += BUFFERED) await new Promise((done) => peer.write('x'.repeat(BUFFERED), done));
  expect(await outcome).toBe(200);
  expect(written).toBeLessThan(2 * UNBUFFERED);
});
