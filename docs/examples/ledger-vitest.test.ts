import { createHttpPublisher } from 'paygate-webhooks/publish';
import { startWebhooks } from 'paygate-webhooks/testing';
import { afterAll, expect, test } from 'vitest';

const webhooks = await startWebhooks();
afterAll(webhooks.stop);

test('the merchant hears of a settled deposit', async () => {
  const merchant = await webhooks.addMerchant();

  // Your ledger's code goes here.
  const publish = createHttpPublisher({ url: webhooks.publishUrl, onRejected: console.error });
  await publish({ scope_id: merchant.scopeId, id: 'dep_81:settled', type: 'deposit.settled', data: { amount: 1250 } });

  expect(await merchant.events()).toMatchObject([{ type: 'deposit.settled', data: { amount: 1250 } }]);
});
