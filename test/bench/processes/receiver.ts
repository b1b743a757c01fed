import { createPublicKey, randomBytes, verify } from 'node:crypto';
import { createServer as createTcpServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer } from 'node:tls';
import { listenOnLoopback } from '../../../lib/local/network/loopback.ts';
import { serve } from '../child.ts';
import { normal } from '../traffic.ts';
import { stampOf, wallClock } from '../workload.ts';

// The receivers share the cores with the contenders, so they read only as much HTTP as these send.
const VERIFY_ONE_IN = 500;
const answer = (status) => Buffer.from(`HTTP/1.1 ${status}\r\nContent-Length: 0\r\nKeep-Alive: timeout=60\r\n\r\n`);
const [OK, UNAVAILABLE] = [answer('200 OK'), answer('503 Service Unavailable')];

/** How long each kind of server takes, given the number in its name. See `merchant`. */
const about = (ms) => ms * (0.5 + Math.random());
const ANSWER_MS = {
  quick: () => 0,
  bulk: () => 0,
  exactly: (ms) => ms,
  about,
  burst: () => about(150),
  flaky: about,
  uneven: (ms) => Math.min(10_000, ms * Math.exp(normal(Math.random))),
};
const FLAKY_SHARE = 0.1;

const keys = new Map();
const sockets = new Set();
let server = null;
let handshakes = 0;
let tally = null;

function accept(socket) {
  handshakes++;
  sockets.add(socket);
  socket.on('error', () => {}).on('close', () => sockets.delete(socket));
  const [, kind, usualMs] = /^([a-z]+)(\d*)/.exec(socket.servername);
  let [text, bodyAt, length] = ['', 0, 0];

  socket.on('data', (chunk) => {
    text += chunk.toString('latin1');
    if (length === 0) {
      bodyAt = text.indexOf('\r\n\r\n') + 4;
      if (bodyAt < 4) return;
      length = bodyAt + Number(/content-length: (\d+)/i.exec(text)[1]);
    }
    if (text.length < length) return;
    if (kind !== 'hang') {
      const response = kind === 'flaky' && Math.random() < FLAKY_SHARE ? UNAVAILABLE : OK;
      const ms = Math.round(ANSWER_MS[kind](Number(usualMs)));
      if (ms > 0) setTimeout(() => socket.write(response), ms);
      else socket.write(response);
      note(text, bodyAt);
    }
    [text, length] = ['', 0];
  });
}

function note(request, bodyAt) {
  const { serial, publishedAt } = stampOf(request);
  if (!tally.latencies.has(serial)) tally.latencies.set(serial, wallClock() - publishedAt);
  if (tally.requests++ % VERIFY_ONE_IN > 0) return;
  const header = (name) => new RegExp(`x-webhook-${name}: (\\S+)`, 'i').exec(request)[1];
  const [body, signature] = [Buffer.from(request.slice(bodyAt), 'latin1'), Buffer.from(header('signature'), 'base64')];
  if (!verify(null, body, keys.get(header('key-id')), signature)) tally.isForged = true;
}

function stayMute(socket) {
  const counted = tally;
  counted.mostMute = Math.max(counted.mostMute, ++counted.mute);
  socket.on('error', () => {}).on('close', () => counted.mute--);
  socket.resume();
}

function refuseForged() {
  if (tally.isForged) throw new Error('A signature did not verify');
}

serve({
  async start(certificate) {
    // Some builds of OpenSSL would choose P-384, which doubles the cost of a handshake.
    server = createServer({ ...certificate, ecdhCurve: 'X25519', noDelay: true }, accept);
    const [receiver, mute] = await Promise.all([server, createTcpServer(stayMute)].map((one) => listenOnLoopback(one)));
    return { receiverPort: receiver.port, mutePort: mute.port };
  },
  trust(keyset) {
    for (const { kid, public_key: x } of keyset)
      keys.set(kid, createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } }));
  },
  /** Forgets what has arrived, and drops every connection and TLS session, so that no contender starts with one. */
  reset() {
    for (const socket of sockets) socket.destroy();
    server.setTicketKeys(randomBytes(48));
    tally = { latencies: new Map(), requests: 0, isForged: false, mute: 0, mostMute: 0 };
  },
  /** Waits for so many events, unless none arrives for `patienceMs`. */
  async arrived(wanted, patienceMs) {
    for (let [seen, seenAt] = [0, performance.now()]; tally.latencies.size < wanted; await sleep(5)) {
      if (tally.latencies.size > seen) [seen, seenAt] = [tally.latencies.size, performance.now()];
      if (performance.now() - seenAt > patienceMs) break;
    }
    refuseForged();
    return { events: tally.latencies.size, requests: tally.requests };
  },
  /** The time until each event's first request arrived. It is infinite for one that has not come after `patienceMs`. */
  async latencies(serials, patienceMs) {
    const end = performance.now() + patienceMs;
    for (let awaited = serials; awaited.length > 0 && performance.now() < end; ) {
      await sleep(50);
      awaited = awaited.filter((serial) => !tally.latencies.has(serial));
    }
    refuseForged();
    return serials.map((serial) => tally.latencies.get(serial) ?? Number.POSITIVE_INFINITY);
  },
  handshakes: () => handshakes,
  mostMute: () => tally.mostMute,
});
