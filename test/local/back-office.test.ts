import { randomUUID } from 'node:crypto';
import { afterAll, expect, test } from 'vitest';
import { createBackOffice } from '../../lib/client/back-office.ts';
import { merchantOn, newEndpoint } from '../client/merchant.ts';
import { startTestStack } from '../support/stack.ts';

const DEV_SERVER = 'http://localhost:5173';
const stack = await startTestStack({ allowOrigin: [DEV_SERVER] });
afterAll(() => stack.stop());

test('an allowed origin may write and get tokens, and nothing more', async () => {
  const { scopeId, headers, stepUp } = await merchantOn(stack.origin);
  const saveFrom = (Origin) =>
    createBackOffice({ scopeId, baseUrl: stack.origin, headers: { ...headers, Origin } }).saveEndpoint(
      newEndpoint('https://hooks.merchant.co'),
      stepUp,
    );
  expect(await saveFrom(DEV_SERVER)).toMatchObject({ version: 1 });
  await expect(saveFrom('http://localhost:5174')).rejects.toMatchObject({ code: 'cross_origin' });

  const post = async (path, Origin) =>
    (await fetch(stack.origin + path, { method: 'POST', headers: { Origin }, body: '{"kind":"session"}' })).status;
  expect(await post('/_local/tokens', DEV_SERVER)).toBe(200);
  expect(await post('/_local/tokens', 'http://localhost:5174')).toBe(403);
  expect(await post('/_local/keys', DEV_SERVER)).toBe(403);
});

test.each(['expired', 'wrong_name', 'untrusted', 'incomplete_chain'])(
  'a host can serve a certificate that is %s, and then a good one again',
  async (certificate) => {
    const { backOffice, stepUp } = await merchantOn(stack.origin);
    const host = `hooks-${randomUUID()}.merchant.co`;
    const { webhook_id: id } = await backOffice.saveEndpoint(newEndpoint(`https://${host}`), stepUp);
    async function failureWith(settings) {
      await fetch(`${stack.origin}/_local/hosts/${host}`, { method: 'PUT', body: JSON.stringify(settings) });
      const { event_id } = await backOffice.sendTest(id, 'deposit');
      const attempt = async () => (await backOffice.deliveries(id, { event_id })).items[0]?.attempts[0];
      await expect.poll(attempt).toBeDefined();
      return (await attempt()).failure;
    }
    expect(await failureWith({})).toBeNull();
    expect(await failureWith({ certificate })).toBe('certificate');
    expect(await failureWith({})).toBeNull();
  },
);
