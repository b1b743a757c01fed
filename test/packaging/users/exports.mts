import type { Stack } from 'aws-cdk-lib';
import { createBackOffice } from 'paygate-webhooks/back-office';
import type { Notice } from 'paygate-webhooks/notices';
import { mountPortal } from 'paygate-webhooks/portal';
import { createSqlPublisher, type StandardEventType, type Transaction } from 'paygate-webhooks/publish';
import { PaygateWebhooks } from 'paygate-webhooks/stack';
import { startWebhooks } from 'paygate-webhooks/testing';
import { createVerifier } from 'paygate-webhooks/verify';

// Each expected error shows that a type arrived whole, and not as `any`.
export async function useAll(stack: Stack, transaction: Transaction, scopeId: string): Promise<void> {
  const event = await createVerifier({ keysUrl: 'https://api.example.com/v1/webhook-keys', scopeId })('', {});
  // @ts-expect-error
  event.type = 'unheard.of';

  if (event.type === 'account.frozen') await createSqlPublisher({ onRejected: () => {} })(transaction, event);
  if (event.type === 'webhook.test') event.data.route.toUpperCase();

  const publish = createSqlPublisher<StandardEventType | 'account.frozen'>({ onRejected: () => {} });
  await publish(transaction, { scope_id: scopeId, id: event.id, type: 'deposit.settled', data: {} });
  // @ts-expect-error
  await publish(transaction, { scope_id: scopeId, id: event.id, type: 'deposit.unheard_of', data: {} });

  const merchant = await (await startWebhooks()).addMerchant();
  // @ts-expect-error
  (await merchant.events())[0].type = 'unheard.of';

  const { sender } = await createBackOffice({ scopeId }).integrations();
  // @ts-expect-error
  sender.status = 'fine';

  mountPortal(document.body, { scopeId, words: { title: 'Webhooks' } });
  // @ts-expect-error
  mountPortal(document.body, { scopeId, words: { titel: 'Webhooks' } });

  const identity = { issuer: 'i', audience: 'a', jwksUrl: 'https://example.com', stepUp: { audience: 's' } };
  new PaygateWebhooks(stack, 'Right', { identity, origins: [], limits: { retentionDays: 90 } });
  // @ts-expect-error
  new PaygateWebhooks(stack, 'Wrong', { identity: { ...identity, claims: { role: 'roles' } }, origins: [] });
}

export function hostOf(notice: Notice): string {
  if (notice['detail-type'] === 'endpoint.failing') return notice.detail.routes.deposit.host;
  // @ts-expect-error
  return notice.detail.failing_since;
}
