import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createHttpPublisher } from 'paygate-webhooks/publish';
import { startWebhooks } from 'paygate-webhooks/testing';

test('the merchant hears once of a frozen account', async (context) => {
  const webhooks = await startWebhooks({ eventTypes: ['account.frozen'] });
  context.after(webhooks.stop);
  const merchant = await webhooks.addMerchant();

  // Your ledger's code goes here.
  const publish = createHttpPublisher({ url: webhooks.publishUrl, onRejected: console.error });
  const event = { scope_id: merchant.scopeId, id: 'freeze_7', type: 'account.frozen', data: {} };
  await publish([event, event]);

  const ids = (await merchant.events()).map(({ id }) => id);
  assert.deepEqual(ids, ['freeze_7']);
});
