import { createPublicKey, verify } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { listenOnLoopback } from '../../../lib/local/network/loopback.ts';
import { isBad, KINDS, kindOf, SECRET } from '../merchants.ts';
import { serve, settings, tell } from './parent.ts';

const HOLD_MS = 2_000;

const keys = new Map(
  settings.keyset.map(({ kid, public_key: x }) => [
    kid,
    createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } }),
  ]),
);
let seen = [];
let onNextRequest = null;
let mayHang = true;
let silence = Promise.resolve();
const loads = new Map();

/** Whether a server with a limit takes this request. If it does, the request counts in `load.atOnce`. */
function admits({ atOnce = Number.POSITIVE_INFINITY, perSecond, quota }, load) {
  if (quota) {
    if (Date.now() >= load.renewsAt) [load.used, load.renewsAt] = [0, Date.now() + quota.seconds * 1_000];
    if (load.used++ >= quota.requests) return false;
  }
  if (perSecond) {
    const now = performance.now();
    load.recent = load.recent.filter((at) => now - at < 1_000);
    if (load.recent.length >= perSecond) return false;
    load.recent.push(now);
  }
  if (load.atOnce >= atOnce) return false;
  load.atOnce++;
  return true;
}

async function answerTo({ host, eventId, attempt, wrongSignature, body }, sender) {
  if (wrongSignature !== undefined) return 401;
  const kind = KINDS[kindOf(host)];
  const load = loads.get(host) ?? { atOnce: 0, recent: [], used: 0, renewsAt: 0 };
  loads.set(host, load);
  if (!admits(kind, load)) return 429;

  const isHeld = onNextRequest !== null && kind === KINDS.steady;
  if (isHeld) onNextRequest({ sender, host });
  if (isHeld) onNextRequest = null;
  const serial = Number(eventId.split('_')[1]);
  if (isHeld || kind.delayMs) await sleep(isHeld ? HOLD_MS : kind.delayMs(serial));
  load.atOnce--;
  const [, type] = /"type":"([^"]+)/.exec(body);
  const isMended = kind.onBad === 'hang' && !mayHang;
  return isBad(kindOf(host), type) && !isMended ? kind.onBad : kind.answer(serial, attempt);
}

async function receive(sender, freeSince, request, response, body) {
  const { headers, socket } = request;
  const { remotePort } = socket;
  const key = keys.get(headers['x-webhook-key-id']);
  const signature = headers['x-webhook-signature'];
  const isSigned = key !== undefined && verify(null, body, key, Buffer.from(signature, 'base64'));
  const record = {
    sender,
    host: headers.host,
    path: request.url,
    eventId: headers['x-webhook-id'],
    attempt: Number(headers['x-webhook-attempt']),
    // The sender passes the fence on a connection that is ready, so it cannot have done so before this.
    notBefore: freeSince.get(remotePort),
    arrivedAt: Date.now(),
    body: body.toString(),
    wrongSignature: isSigned ? undefined : signature,
  };
  const answer = await answerTo(record, sender);
  if (answer !== 'hang') await silence;
  else if (!socket.destroyed) await once(response, 'close');
  seen.push({ ...record, answer, answeredAt: Date.now() });
  if (answer === 'reset' || answer === 'hang') return socket.destroy();
  if (!socket.destroyed) freeSince.set(remotePort, Date.now());
  response.statusCode = answer;
  if (answer === 307) response.setHeader('Location', `/${SECRET}/redirected`);
  if (answer === 429) {
    const seconds = Math.ceil((loads.get(record.host).renewsAt - Date.now()) / 1_000);
    response.setHeader('Retry-After', Math.max(1, seconds));
  }
  response.end(SECRET);
}

serve({
  /** Each sender has a port of its own, so that a repeat can be traced to the process that crashed. */
  async listen(sender) {
    const freeSince = new Map();
    const server = createServer({ ...settings.certificate, keepAliveTimeout: 0 }, (request, response) => {
      const chunks = [];
      request.on('data', (chunk) => chunks.push(chunk));
      request.on('end', () => receive(sender, freeSince, request, response, Buffer.concat(chunks)));
    });
    server.on('connection', (socket) => freeSince.set(socket.remotePort, Date.now()));
    return (await listenOnLoopback(server)).port;
  },
  /** Keeps the next request to a steady merchant waiting, and names its sender and host. */
  holdNext: () =>
    new Promise((resolve) => {
      onNextRequest = resolve;
    }),
  /** Keeps every answer back for this long, and then resolves. */
  async holdAnswers(ms) {
    silence = sleep(ms);
    await silence;
  },
  /** A hang takes 15 s of real time, which moving the database's clock cannot shorten. */
  stopHanging() {
    mayHang = false;
  },
  flush,
});

function flush() {
  if (seen.length > 0) tell(seen);
  seen = [];
}
setInterval(flush, 25);
