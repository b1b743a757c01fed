import { createPublicKey, verify } from 'node:crypto';
import { expect } from 'vitest';
import { counts, URL_B } from '../support/driver.ts';
import { OK, status } from '../support/receiver.ts';
import { HOST, intercept, PLENTY_OF_TIME, sqsEvent, test } from '../support/rig.ts';

test('each attempt carries the same bytes and their signature, to the route for its type', async ({ rig }) => {
  const { driver, receiver } = rig;
  const data = '{"note":"ฝากเงิน 💸","amount":1.10,"ref":9223372036854775807,"e":"\\u00e9\\n"}';
  await driver.create({ deposit_url: `https://${HOST}/A/b'c;d=e:@/`, withdrawal_url: 'https://payouts.merchant.co' });
  await driver.publish('evt_1', { data });
  await driver.publish('evt_2', { type: 'withdrawal.partial_fill' });
  receiver.hosts[HOST] = { respond: status(500) };
  await rig.deliver();
  await driver.advance(10);
  await rig.deliver();

  const [first, second] = receiver.requests.filter((request) => request.host === HOST);
  expect(first.line).toBe("POST /A/b'c;d=e:@/ HTTP/1.1");
  expect(first.body.toString()).toContain(`"data":${data}}`);
  expect(first.headers).toEqual({
    Host: HOST,
    'User-Agent': 'paygate-webhooks',
    Accept: '*/*',
    'Content-Type': 'application/json',
    'Content-Length': String(first.body.length),
    'X-Webhook-Id': 'evt_1',
    'X-Webhook-Attempt': '1',
    'X-Webhook-Key-Id': rig.kid,
    'X-Webhook-Signature': expect.any(String),
  });
  const signature = Buffer.from(first.headers['X-Webhook-Signature'], 'base64');
  expect(verify(null, first.body, createPublicKey(rig.kms.keys.get(rig.keyArn)), signature)).toBe(true);
  expect(second.body).toEqual(first.body);
  expect(second.headers).toEqual({ ...first.headers, 'X-Webhook-Attempt': '2' });
  expect(receiver.requests.filter((request) => request.host !== HOST)).toMatchObject([
    { host: 'payouts.merchant.co', line: 'POST / HTTP/1.1' },
  ]);
});

test('a withdrawal with no URL of its own goes to the deposit URL, and a body of 4,096 bytes is delivered', async ({
  rig,
}) => {
  await rig.driver.create();
  await rig.driver.publish('a', { type: 'withdrawal.terminal', data: '{"x":""}' });
  await rig.deliver();
  const room = 4096 - rig.receiver.requests[0].body.length;
  await rig.driver.publish('b', { type: 'withdrawal.terminal', data: `{"x":"${'x'.repeat(room)}"}` });
  await rig.deliver();
  expect(rig.receiver.requests[1]).toMatchObject({ line: 'POST /secret-a HTTP/1.1', body: { length: 4096 } });
});

test.for([
  ['before the lease', 0],
  ['while signing', 0],
  ['during the handshake', 0],
  ['after the write', 1],
])('a URL change that commits %s lets %s requests out, and none is retried', async ([moment, sent], { rig }) => {
  const { driver, receiver } = rig;
  const endpoint = await driver.create();
  await driver.publish();
  await driver.bind();
  const changeIf = async (now) => now === moment && driver.put(endpoint, { deposit_url: URL_B });
  rig.kms.beforeCall = () => endpoint.version === 1 && changeIf('while signing');
  receiver.hosts[HOST] = {
    beforeHandshake: () => changeIf('during the handshake'),
    respond: () => changeIf('after the write').then(() => status(500)),
  };

  await changeIf('before the lease');
  await rig.deliver();
  await driver.advance(86400);
  await driver.chores();
  await rig.deliver();

  expect(receiver.requests).toHaveLength(sent);
  expect(await driver.deliveries(endpoint)).toMatchObject([
    { state: 'cancelled', next_attempt_at: null, attempts: { length: sent } },
  ]);
  expect(await driver.counts(endpoint)).toEqual(counts({ cancelled: 1 }));
});

test('a success that arrives after a disabling is history, and what waits behind it is not sent', async ({ rig }) => {
  const endpoint = await rig.driver.create();
  await rig.driver.publishMany(100);
  let disabling = null;
  rig.receiver.hosts[HOST] = {
    respond: () => {
      disabling ??= rig.driver.put(endpoint, { enabled: false });
      return disabling.then(() => OK);
    },
  };
  await rig.deliver();

  const attempts = (await rig.driver.deliveries(endpoint)).flatMap((delivery) => delivery.attempts);
  expect(attempts).toMatchObject(rig.receiver.requests.map(() => ({ http_status: 200 })));
  expect(attempts.length).toBeLessThanOrEqual(8);
  expect(await rig.driver.counts(endpoint)).toEqual(counts({ cancelled: 100 }));
});

test('each attempt writes one log line, with its event id and host and never its path or payload', async ({ rig }) => {
  await rig.driver.create();
  await rig.driver.publish('evt_1', { data: '{"card":"secret"}' });
  await rig.deliver();
  expect(rig.lines).toMatchObject([{ message: 'attempt', event_id: 'evt_1', host: HOST, outcome: 'delivered' }]);
  expect(JSON.stringify(rig.lines)).not.toContain('secret');
});

test('a malformed message is given back, and a pointer that comes twice admits one sender', async ({ rig }) => {
  await rig.merchant({});
  const [pointer] = (await rig.driver.round()).pointers;
  expect(await rig.sender(sqsEvent(['{"url":"https://secret"}', pointer, pointer, '']), PLENTY_OF_TIME)).toEqual({
    batchItemFailures: [{ itemIdentifier: 'message-0' }, { itemIdentifier: 'message-3' }],
  });
  expect(rig.receiver.requests).toHaveLength(1);
  expect(JSON.stringify(rig.lines)).not.toContain('secret');
});

const lost = () => Promise.reject(new Error('connection lost'));

/** The first ticks that carry this column fail: one before its commit, and one after. */
function failingTicks(rig, column) {
  const faults = [lost, (call) => call().then(lost)];
  const around = (call, _pointer, text) => (text.includes(column) && faults.shift()?.(call)) || call();
  return { faults, sender: rig.newSender({ database: intercept(rig.driver.sender, 'tick', around) }) };
}

test.for(['wants', 'fences', 'results', 'released_scopes'])(
  'a tick with %s that fails, before or after its commit, loses and repeats nothing',
  async (column, { rig }) => {
    const merchant = await rig.merchant({ respond: status(500) }, 13);
    const { faults, sender } = failingTicks(rig, column);
    await rig.deliver(sender);
    expect(faults).toEqual([]);
    expect(await merchant.outcome()).toMatchObject({ attempts: 1, http_status: 500, requests: 13 });
    expect(await rig.driver.sql('select from webhooks.attempts')).toHaveLength(13);
    expect(await rig.driver.sql('select from webhooks.leases')).toEqual([]);
  },
);

test('a pointer that meets a database that is away is dropped, and the next one delivers', async ({ rig }) => {
  const merchant = await rig.merchant({});
  const faults = [lost];
  const database = intercept(rig.driver.sender, 'admit_sender', (call) => faults.shift()?.() ?? call());
  const sender = rig.newSender({ database });
  expect(await rig.deliver(sender)).toEqual({ batchItemFailures: [] });
  expect(rig.lines).toContainEqual(expect.objectContaining({ message: 'admission failed' }));
  await rig.deliver(sender);
  expect(await merchant.outcome()).toMatchObject({ state: 'delivered' });
});
