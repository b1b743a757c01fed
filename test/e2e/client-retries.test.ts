import { randomUUID } from 'node:crypto';
import { Hash } from '@smithy/core/serde';
import { SignatureV4 } from '@smithy/signature-v4';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { createBackOffice } from '../../lib/client/back-office.ts';
import { createHttpPublisher } from '../../lib/client/publish.ts';
import { merchantOn, newEndpoint, recorder } from '../client/merchant.ts';
import { serve } from '../client/serve.ts';
import { documentedFetch } from '../support/openapi.ts';
import { startTestStack } from '../support/stack.ts';

const stack = await startTestStack();
afterAll(() => stack.stop());

/** Passes requests on to the stack. `fate` may give 'lose', to drop the stack's answer, or an answer to give instead. */
async function proxy(fate = (_request, _count) => undefined) {
  const seen = [];
  const server = await serve(async (request, response, body) => {
    const { method, url, headers } = request;
    const outcome = fate(request, seen.push({ url, headers, body }));
    if (Array.isArray(outcome)) return response.writeHead(outcome[0]).end(outcome[1]);
    const answer = await documentedFetch(stack.origin + url, { method, headers, body: body.length ? body : undefined });
    if (outcome === 'lose') return response.destroy();
    response.writeHead(answer.status).end(await answer.text());
  });
  onTestFinished(server.close);
  return { origin: server.origin, seen };
}

describe('the back-office client', () => {
  async function behind(fate = undefined) {
    const [merchant, { origin, seen }] = await Promise.all([merchantOn(stack.origin), proxy(fate)]);
    const backOffice = createBackOffice({
      scopeId: merchant.scopeId,
      baseUrl: `${origin}/`,
      headers: merchant.headers,
    });
    return { ...merchant, backOffice, seen, stepUp: vi.fn(merchant.stepUp) };
  }
  const change = (fields = {}) => newEndpoint('https://hooks.merchant.co/in', fields);

  test('retries a lost answer with the same bytes and key, after one step-up', async () => {
    const { backOffice, stepUp, seen } = await behind((_request, count) => (count === 2 ? 'lose' : undefined));
    expect(await backOffice.saveEndpoint(change({ label: '本番 🎉' }), stepUp)).toMatchObject({ version: 1 });
    expect(stepUp).toHaveBeenCalledOnce();
    expect(seen).toHaveLength(3);
    expect(new Set(seen.map(({ headers, body }) => headers['idempotency-key'] + body)).size).toBe(1);
  });

  test('resends once when the person repeats a call that was never answered, and again when they mean it', async () => {
    let isCut = false;
    const merchant = await behind(({ headers }) => (isCut && headers['x-step-up-token'] ? 'lose' : undefined));
    const { backOffice, stepUp } = merchant;
    const { webhook_id: id } = await backOffice.saveEndpoint(change(), stepUp);
    const count = async () => (await backOffice.deliveries(id, { event_id: 'dep_1', cursor: null })).items.length;
    const resend = () => backOffice.redeliver({ id, version: 1, event_id: 'dep_1' }, stepUp);
    await merchant.publish('dep_1');
    // An event that is about to be sent is not copied, so each step waits for the deliveries before it.
    const delivered = async () => (await backOffice.deliveries(id, { state: 'delivered' })).items.length;
    await expect.poll(delivered).toBe(1);

    isCut = true;
    await expect(resend()).rejects.toMatchObject({ name: 'BackOfficeError', code: 'no_answer' });
    isCut = false;
    await resend();
    expect(await count()).toBe(2);
    await expect.poll(delivered).toBe(2);
    await resend();
    expect(await count()).toBe(3);
  });

  test.each([
    ['the missed events', { missed: true }],
    ['a period', { since: '2020-01-01T00:00:00Z' }],
    ['one event', { event_id: 'dep_1' }],
  ])('a resend of %s is sent when an unanswered one has failed since', async (_name, events) => {
    let isCut = false;
    const merchant = await behind(({ headers }) => (isCut && headers['x-step-up-token'] ? 'lose' : undefined));
    const id = await merchant.receiveAt((await recorder(() => 410)).port);
    const failed = async () => (await merchant.endpoints())[0].deliveries.failed;
    const resend = () => merchant.backOffice.redeliver({ id, version: 1, ...events }, merchant.stepUp);
    await merchant.publish('dep_1');
    await expect.poll(failed).toBe(1);

    isCut = true;
    await expect(resend()).rejects.toMatchObject({ code: 'no_answer' });
    isCut = false;
    await expect.poll(failed).toBe(2);
    expect(await resend()).toMatchObject({ resend_id: '2', count: 1 });
    await expect.poll(failed).toBe(3);
  });

  test("the caller's key says what is a retry, and an aborted write is not sent", async () => {
    const { backOffice, stepUp, seen } = await behind();
    const fields = change();
    const save = (options) => backOffice.saveEndpoint(fields, stepUp, options);
    await expect(save({ signal: AbortSignal.abort() })).rejects.toMatchObject({ code: 'no_answer' });
    expect(seen).toEqual([]);
    const receipt = await save({ idempotencyKey: 'first' });
    expect(await save({ idempotencyKey: 'first' })).toEqual(receipt);
    await expect(save({ idempotencyKey: 'second' })).rejects.toMatchObject({ code: 'version_mismatch' });
  });

  test.each([
    [429, '{"code":"rate_limited"}'],
    [401, '{"code":"unauthenticated"}'],
  ])('a %i that follows a lost answer does not pass a stored write off as refused', async (status, text) => {
    const { backOffice, stepUp, endpoints } = await behind((_request, count) =>
      count > 2 ? [status, text] : [undefined, 'lose'][count - 1],
    );
    await expect(backOffice.saveEndpoint(change(), stepUp)).rejects.toMatchObject({ code: 'no_answer' });
    expect(await endpoints()).toHaveLength(1);
    await expect(backOffice.saveEndpoint(change(), stepUp)).rejects.toMatchObject({ status });
  });

  test('an aborted write does not wait to try again', async () => {
    const saving = createBackOffice({ scopeId: randomUUID(), baseUrl: stack.origin })
      .saveEndpoint(change(), vi.fn(), { signal: AbortSignal.abort() })
      .catch(({ code }) => code);
    expect(await Promise.race([saving, new Promise((resolve) => setImmediate(resolve, 'waiting'))])).toBe('no_answer');
  });

  test('names a missing version, and sends nothing', async () => {
    const { backOffice, stepUp, seen } = await behind();
    await expect(backOffice.redeliver({ id: randomUUID(), missed: true }, stepUp)).rejects.toThrow(
      /^version is undefined/,
    );
    expect(seen).toEqual([]);
  });

  test('asks for no step-up while a field is wrong, and writes nothing if step-up is declined', async () => {
    const { backOffice, stepUp, endpoints } = await behind();
    await expect(backOffice.saveEndpoint(change({ account_url: 'https://a.co/?b' }), stepUp)).rejects.toMatchObject({
      code: 'validation_failed',
      errors: [{ pointer: '/account_url', rule: 'query' }],
    });
    expect(stepUp).not.toHaveBeenCalled();
    await expect(backOffice.saveEndpoint(change(), () => Promise.reject(new Error('declined')))).rejects.toThrow(
      'declined',
    );
    expect(await endpoints()).toEqual([]);
  });

  test('names a conflict, and does not take a page of HTML for success', async () => {
    const { backOffice, stepUp } = await behind(({ method }) => (method === 'POST' ? [200, '<html>'] : undefined));
    await expect(backOffice.saveEndpoint(change({ version: 7 }), stepUp)).rejects.toMatchObject({
      code: 'version_mismatch',
      status: 412,
    });
    await expect(backOffice.sendTest(randomUUID(), 'deposit')).rejects.toMatchObject({ code: 'no_answer' });
  });
});

describe('the HTTP publisher', () => {
  async function behind(fate = undefined, options = {}) {
    const { origin, seen } = await proxy(fate);
    const onRejected = vi.fn();
    return { seen, onRejected, publish: createHttpPublisher({ url: `${origin}/v1/events`, onRejected, ...options }) };
  }
  function events(count, data = {}) {
    const scope_id = randomUUID();
    return Array.from({ length: count }, (_, index) => ({
      scope_id,
      id: `dep_${index}`,
      type: 'deposit.settled',
      data,
    }));
  }

  test.each([
    ['500 events', 501, {}],
    ['1 MiB', 300, { note: '€'.repeat(1200) }],
  ])('splits at %s and answers in order', async (_limit, count, data) => {
    const { publish, seen } = await behind();
    const batch = events(count, data);
    expect(await publish(batch)).toEqual(batch.map(({ id, scope_id }) => ({ id, scope_id, status: 'accepted' })));
    expect(seen).toHaveLength(2);
  });

  test('splits the largest events by their bytes, and gives the size of one that is over the limit', async () => {
    const setLimit = (bytes) => stack.database.owner.query(`update webhooks.settings set max_event_bytes = ${bytes}`);
    await setLimit(262_144);
    onTestFinished(() => setLimit('default'));
    const { publish, seen } = await behind();
    const results = await publish([
      ...events(7, { note: '€'.repeat(87_000) }),
      ...events(1, { note: '€'.repeat(333_000) }),
    ]);
    expect(results.map(({ status, detail }) => detail ?? status)).toEqual([
      ...Array(7).fill('accepted'),
      'the body would be 999,175 bytes, and the limit is 262,144',
    ]);
    expect(seen).toHaveLength(4);
  });

  test('reports each bad event once, through a 429 and a lost answer, and stores its neighbours', async () => {
    const { publish, onRejected } = await behind((_request, count) => [[429, ''], 'lose'][count - 1]);
    const [good, huge, rounded] = events(3);
    const results = await publish([
      { ...huge, data: { note: 'x'.repeat(2e6) } },
      good,
      { ...rounded, data: { amount: 1e19 } },
    ]);
    expect(results.map(({ code, status }) => code ?? status)).toEqual([
      'event_too_large',
      'duplicate',
      'invalid_event',
    ]);
    expect(onRejected.mock.calls.map(([rejection]) => rejection)).toEqual([results[0], results[2]]);
  });

  test.each([
    [403, '{"message":"Bad signature.\\nx-amz-security-token:secret"}', /403: Bad signature\.$/, 1],
    [200, '{"results":[]}', /not a result for each event/, 1],
    [503, '', /503/, 2],
  ])('throws on %i %s', async (status, text, message, requests) => {
    const { publish, seen } = await behind(() => [status, text], { tries: 2 });
    await expect(publish(events(1))).rejects.toMatchObject({
      name: 'PublishError',
      status,
      message: expect.stringMatching(message),
    });
    expect(seen).toHaveLength(requests);
  });

  test("signs as the AWS SDK's own signer does", async () => {
    const credentials = { accessKeyId: 'local', secretAccessKey: 'secret', sessionToken: 'session' };
    const { publish, seen } = await behind(undefined, {
      aws: { region: 'eu-west-1', credentials: async () => credentials },
    });
    await publish(events(1, { payer: 'Zoë' }));

    const [{ url, headers, body }] = seen;
    const signer = new SignatureV4({
      credentials,
      region: 'eu-west-1',
      service: 'execute-api',
      sha256: Hash.bind(null, 'sha256'),
      applyChecksum: false,
    });
    const signingDate = new Date(headers['x-amz-date'].replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
    const expected = await signer.sign(
      { method: 'POST', path: url, headers: { host: headers.host }, body },
      { signingDate },
    );
    expect(headers.authorization).toBe(expected.headers.authorization);
  });

  test('cannot be made to send unsigned or in the clear to another machine', () => {
    const onRejected = () => {};
    expect(() => createHttpPublisher({ url: 'https://api.invalid/v1/events', onRejected })).toThrow(/aws/);
    expect(() => createHttpPublisher({ url: 'http://api.invalid/v1/events', onRejected })).toThrow(/https/);
  });
});
