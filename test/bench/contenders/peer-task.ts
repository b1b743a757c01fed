import { createPrivateKey, sign } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { buildConnector, Client } from 'undici';
import { ATTEMPT_DEADLINE_MS } from '../../../lib/contract/delivery.ts';
import { LOOPBACK } from '../../../lib/local/network/loopback.ts';

/** A peer's means of fairness: a burst goes to a queue of its own, with this many workers of its own. */
export const BURST_CONCURRENCY = 128;

/** The peers sign as ours does in each mode: through KMS, or with a key in memory. */
async function signerFor(world) {
  if (world.signer === 'kms') return (await import('./parts.ts')).sendingParts(world).sign;
  const key = createPrivateKey(world.privateKey);
  return async (_arn, text) => sign(null, Buffer.from(text), key).toString('base64');
}

/**
 * The connections to one host. undici's own pool opens one for each request that finds none free, so a moment's delay
 * starts handshakes whose CPU causes more delay. Here only a few handshakes run at once, and the other requests take
 * whichever connection is free first.
 */
function connectionsTo(origin, connect, { connections, handshakes, waitMs }) {
  const [all, dialling, idle, waiting] = [new Set(), new Set(), [], []];

  function open() {
    const client = new Client(origin, { connect, headersTimeout: ATTEMPT_DEADLINE_MS });
    all.add(client);
    dialling.add(client);
    client.on('connect', () => dialling.delete(client) && serveWaiting());
    client.on('disconnect', () => drop(client)).on('connectionError', () => drop(client));
    return client;
  }

  function drop(client) {
    if (!all.delete(client)) return;
    dialling.delete(client);
    if (idle.includes(client)) idle.splice(idle.indexOf(client), 1);
    client.close().catch(() => {});
    serveWaiting();
  }

  function serveWaiting() {
    // Jobs that wait for a host that hangs would otherwise come to hold every worker.
    while (waiting[0]?.giveUpAt < performance.now()) waiting.shift().reject(new Error('No connection became free'));
    while (waiting.length > 0 && (idle.length > 0 || (dialling.size < handshakes && all.size < connections))) {
      waiting.shift().resolve(idle.pop() ?? open());
    }
  }

  return async (request) => {
    const client = await new Promise((resolve, reject) => {
      waiting.push({ resolve, reject, giveUpAt: performance.now() + waitMs });
      serveWaiting();
    });
    try {
      const response = await client.request(request);
      await response.body.dump();
      return response.statusCode;
    } finally {
      if (all.has(client)) idle.push(client);
      serveWaiting();
    }
  };
}

/** A peer's whole task: sign and post, on undici with kept connections. It checks no address and logs nothing. */
export async function peerTask(world) {
  const signer = await signerFor(world);
  const secureContext = createSecureContext({ ca: world.authority });
  const connector = buildConnector({ secureContext, maxCachedSessions: 1_000 });
  const connect = (options, done) =>
    connector({ ...options, servername: options.hostname, hostname: LOOPBACK, port: world.receiverPort }, done);
  const hosts = new Map();

  return async ({ id, origin, body }) => {
    const headers = {
      'content-type': 'application/json',
      'x-webhook-id': id,
      'x-webhook-attempt': '1',
      'x-webhook-key-id': world.kid,
      'x-webhook-signature': await signer(world.aws.keyArn, body),
    };
    if (!hosts.has(origin)) hosts.set(origin, connectionsTo(origin, connect, world.tuning));
    const status = await hosts.get(origin)({ path: '/paygate/events', method: 'POST', headers, body });
    if (status !== 200) throw new Error(`Answered ${status}`);
  };
}
