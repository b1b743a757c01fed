import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { rawJson } from '../../lib/client/publish.ts';
import { createTestSigner } from '../../lib/client/verify.ts';
import { freePort } from '../../lib/local/network/loopback.ts';
import { createTestDatabase } from '../support/database.ts';
import { assertDocumentedEvent } from '../support/openapi.ts';
import { merchantOn, recorder } from './merchant.ts';
import { serve } from './serve.ts';

const MAX_BODY_BYTES = 256 * 1024;

/** Runs a recipe that listens on PORT until the test ends, and gives the port. */
export async function runServer(commandFor, env) {
  const port = await freePort();
  const [program, ...args] = commandFor(port);
  const child = spawn(program, args, {
    env: { ...process.env, ...env, PORT: port },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let errors = '';
  child.stderr.on('data', (chunk) => {
    errors += chunk;
  });
  onTestFinished(async () => child.kill() && (await once(child, 'exit')));
  await expect
    .poll(() => child.exitCode !== null || fetch(`http://127.0.0.1:${port}/`), { timeout: 50_000 })
    .toBeTruthy();
  expect(child.exitCode, errors).toBeNull();
  return port;
}

/** An empty database for a recipe's inbox, until the test ends. */
export async function postgresInbox() {
  const database = await createTestDatabase({ empty: true });
  onTestFinished(database.drop);
  const inbox = async () => (await database.owner.query('select body from inbox')).rows.map(({ body }) => body);
  return { url: database.url, inbox };
}

/** Anyone can send a request, so no answer may show the server's files or a stack trace. */
async function statusOf(port, request) {
  const response = await fetch(`http://127.0.0.1:${port}/hooks`, request);
  expect(await response.text()).not.toContain(process.cwd());
  return response.status;
}

/** `start(env)` gives the recipe's port, and `inbox()` the text of each event that it has stored. */
export async function expectRecipeToReceive(origin, { start, inbox }) {
  const [merchant, other, copies] = await Promise.all([merchantOn(origin), merchantOn(origin), recorder()]);
  const port = await start({
    WEBHOOK_KEYS_URL: `${origin}/v1/webhook-keys`,
    WEBHOOK_SCOPE_ID: merchant.scopeId.toUpperCase(),
  });
  const [id] = await Promise.all([
    merchant.receiveAt(port),
    merchant.receiveAt(copies.port),
    other.receiveAt(copies.port),
  ]);
  const answers = async () =>
    (await merchant.backOffice.deliveries(id)).items.map(({ attempts }) => attempts[0]?.http_status);

  await merchant.publish('dep_1', rawJson('{"amount": 1234567890123456789, "fee": 1.10, "payer": "Zoë \\u00e9"}'));
  await other.publish('dep_of_another');
  await expect.poll(answers).toEqual([204]);
  await merchant.backOffice.redeliver({ id, version: 1, event_id: 'dep_1' }, merchant.stepUp);
  await merchant.backOffice.sendTest(id, 'deposit');
  await expect.poll(answers).toEqual([204, 204, 204]);

  await expect.poll(() => copies.received.length).toBe(2);
  const [genuine, foreign] = ['dep_1', 'dep_of_another'].map((id) =>
    copies.received.find(({ body }) => body.includes(id)),
  );
  assertDocumentedEvent(genuine.body.toString());
  const { test_vector } = await (await fetch(`${origin}/v1/webhook-keys`)).json();
  const post = async ({ headers, body }, changed = {}) => {
    const signed = Object.entries(headers).filter(([name]) => /^(x-webhook|content-type)/.test(name));
    return statusOf(port, { method: 'POST', body, headers: { ...Object.fromEntries(signed), ...changed } });
  };
  expect({
    repeatedUnderAnotherHeaderId: await post(genuine, { 'x-webhook-id': 'dep_2' }),
    tampered: await post({ ...genuine, body: genuine.body.toString().replace('dep_1', 'dep_2') }),
    unsigned: await post(genuine, { 'x-webhook-signature': '' }),
    unknownKey: await post(genuine, { 'x-webhook-key-id': 'unknown' }),
    anotherMerchants: await post(foreign),
    testVector: await post({ ...genuine, body: test_vector.body }, { 'x-webhook-signature': test_vector.signature }),
  }).toEqual({
    repeatedUnderAnotherHeaderId: 204,
    tampered: 400,
    unsigned: 400,
    unknownKey: 400,
    anotherMerchants: 400,
    testVector: 400,
  });
  expect(await inbox()).toEqual([genuine.body.toString()]);
}

/** Valid JSON that some parser refuses, or changes when it writes it again. */
const AWKWARD_DATA = {
  decimals: '{"fee": 1.10, "rate":0.00000001,"total":12345678901234567.10}',
  cut_emoji: '{"name":"Zo\\ud83d"}',
  nul: '{"\\u0000":"\\u0000"}',
  deep: `{"a":${'['.repeat(12_000)}${']'.repeat(12_000)}}`,
  long_integer: `{"amount":${'9'.repeat(5_000)}}`,
  many_lines: '\n{\r\n  "payer": "Zoë 🎉"\n}\n',
  own_envelope: '{"id":"other","type":"webhook.test","scope_id":"other","data":{}}',
};

/** Serves a signer's keys like a CDN that refuses requests with no User-Agent, or with a library's default one. */
async function keysBehindCdn(signer) {
  const keyset = await (await fetch(signer.keysUrl)).text();
  const cdn = await serve(({ headers }, response) =>
    /^($|Python-urllib|Java|Go-http|curl)/.test(headers['user-agent'] ?? '')
      ? response.writeHead(403).end()
      : response.end(keyset),
  );
  onTestFinished(cdn.close);
  return cdn.origin;
}

/** Sends events that are signed here, all at once. `limitsSize` is for recipes that read the request themselves. */
export async function expectRecipeToStoreAnyEvent({ start, inbox, limitsSize = false }) {
  const signer = await createTestSigner();
  const port = await start({ WEBHOOK_KEYS_URL: await keysBehindCdn(signer), WEBHOOK_SCOPE_ID: signer.scopeId });
  const sign = (id, data) => signer.sign({ type: 'withdrawal.terminal', id, data });
  const ofSize = async (id, bytes) => {
    const room = bytes - (await sign(id, { note: '' })).body.length;
    return sign(id, { note: 'ก'.repeat(Math.floor(room / 3)) + 'a'.repeat(room % 3) });
  };
  const inChunks = ({ body, ...request }) => {
    const bytes = Buffer.from(body);
    const chunks = [bytes.subarray(0, 1_000), bytes.subarray(1_000, 70_000), bytes.subarray(70_000)];
    return { ...request, body: ReadableStream.from(chunks), duplex: 'half' };
  };

  const events = await Promise.all([
    ...Object.entries(AWKWARD_DATA).map(([id, data]) => sign(id, data)),
    ofSize('largest', MAX_BODY_BYTES),
  ]);
  const chunked = await ofSize('chunked', MAX_BODY_BYTES);
  expect(Buffer.byteLength(chunked.body)).toBe(MAX_BODY_BYTES);
  const requests = [...events, inChunks(chunked), events[0], events[0]];
  expect(await Promise.all(requests.map((request) => statusOf(port, request)))).toEqual(requests.map(() => 204));
  if (limitsSize) expect(await statusOf(port, await ofSize('too_large', MAX_BODY_BYTES + 1))).toBe(413);
  expect((await inbox()).sort()).toEqual([...events, chunked].map(({ body }) => body).sort());
}

export async function expectRecipeToWaitForKeys({ start, inbox }) {
  const [signer, keys] = await Promise.all([createTestSigner(), recorder(() => 500)]);
  const port = await start({ WEBHOOK_KEYS_URL: keys.origin, WEBHOOK_SCOPE_ID: signer.scopeId });
  const request = await signer.sign({ type: 'deposit.settled' });
  expect([await statusOf(port, request), await statusOf(port, request), await inbox()]).toEqual([503, 503, []]);
}
