import { expect, onTestFinished, test, vi } from 'vitest';
import { trigger } from '../../lib/cli/trigger.ts';
import { bodyOf } from '../../lib/local/merchant.ts';
import { startTestStack } from '../support/stack.ts';

test('an added type goes to its route, and removing it strands no stored event', async () => {
  const stack = await startTestStack({ eventTypes: ['deposit.refunded', 'account.frozen'] });
  onTestFinished(() => stack.stop());
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  const { merchant, webhookId, host, received } = await stack.endpoint();
  const urls = { deposit_url: `https://${host}/deposits`, account_url: `https://${host}/accounts` };
  bodyOf(await merchant.saveEndpoint(webhookId, urls, 1));
  const run = (type, id) => trigger(type, { origin: stack.origin, scope: merchant.scopeId, id });
  const arrived = async (count) =>
    (await received(count)).map(({ path, body, isVerified }) => [JSON.parse(body).type, path, isVerified]).sort();

  await run('account.frozen', 'frozen');
  expect(await arrived(1)).toEqual([['account.frozen', '/accounts', true]]);
  await expect(run('account.closed')).rejects.toThrow(/terminal, deposit.refunded, account.frozen. .* --event-types/);

  await stack.operator({ command: 'pause', scope_id: merchant.scopeId });
  const [refund, another] = ['refund', 'another'].map((id) => ({ id, type: 'deposit.refunded', data: {} }));
  const settled = { id: 'settled', type: 'deposit.settled', data: {} };
  expect(await merchant.publish(refund, settled)).toMatchObject([{ status: 'accepted' }, { status: 'accepted' }]);
  await stack.database.owner.query(`select webhooks.configure('{"probe_seconds": 2}')`);
  expect(await merchant.publish(refund, another, { ...refund, data: { changed: true } })).toMatchObject([
    { status: 'duplicate' },
    { code: 'unsupported_event_type' },
    { code: 'unsupported_event_type' },
  ]);
  await stack.operator({ command: 'resume', scope_id: merchant.scopeId });
  await run('account.frozen', 'frozen');

  expect(await arrived(4)).toEqual([
    ['account.frozen', '/accounts', true],
    ['account.frozen', '/accounts', true],
    ['deposit.refunded', '/deposits', true],
    ['deposit.settled', '/deposits', true],
  ]);
  expect((await merchant.deliveries(webhookId)).map((delivery) => delivery.event_type)).toContain('deposit.refunded');
});
