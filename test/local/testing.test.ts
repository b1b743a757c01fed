import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import pg from 'pg';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { createHttpPublisher, createSqlPublisher, rawJson } from '../../lib/client/publish.ts';
import { localClientConfig } from '../../lib/local/aws/service.ts';
import { startWebhooks } from '../../lib/local/testing.ts';
import { createTestDatabase } from '../support/database.ts';

const database = await createTestDatabase();
const webhooks = await startWebhooks({ databaseUrl: database.url, sharesRoles: true, eventTypes: ['account.frozen'] });
afterAll(() => webhooks.stop().finally(database.drop));

const overHttp = createHttpPublisher({ url: webhooks.publishUrl, onRejected: () => {} });
const eventFor = ({ scopeId }, id, fields) => ({ scope_id: scopeId, id, type: 'account.frozen', data: {}, ...fields });

test('each merchant reads its own events, in the order of publishing', async () => {
  const [busy, quiet] = await Promise.all([webhooks.addMerchant(), webhooks.addMerchant()]);
  const ids = Array.from({ length: 100 }, (_, index) => `evt_${100 - index}`);
  await overHttp(ids.map((id) => eventFor(busy, id)));
  await overHttp(eventFor(quiet, 'evt_1', { data: { fee: rawJson('1.10') } }));
  expect((await busy.events()).map(({ id }) => id)).toEqual(ids);
  expect(await quiet.bodies()).toEqual([expect.stringContaining('"data":{"fee":1.10}')]);
});

test('an event arrives only if its payment commits', async () => {
  const merchant = await webhooks.addMerchant('5F6DCFF9-4463-4908-ADCE-5FC6BC3B4B25');
  const ledger = new pg.Client(webhooks.databaseUrl);
  await ledger.connect();
  onTestFinished(() => ledger.end());
  for (const ending of ['rollback', 'commit']) {
    await ledger.query('begin');
    await createSqlPublisher({ onRejected: () => {} })(ledger, eventFor(merchant, ending));
    expect(await merchant.events()).toEqual([]);
    await ledger.query(ending);
  }
  expect(await merchant.events()).toMatchObject([{ id: 'commit' }]);
});

test('messages in the intake queue are waited for, and a rejected one is shown', async () => {
  const merchant = await webhooks.addMerchant();
  const sqs = new SQSClient(localClientConfig(webhooks.sqsEndpoint));
  const send = (event, DelaySeconds) =>
    sqs.send(
      new SendMessageCommand({ QueueUrl: webhooks.intakeQueueUrl, MessageBody: JSON.stringify(event), DelaySeconds }),
    );
  await send(eventFor(merchant, 'misspelt', { type: 'account.frzen' }), 0);
  expect(await webhooks.rejections()).toMatchObject([{ id: 'misspelt', code: 'unsupported_event_type' }]);
  await send(eventFor(merchant, 'delayed'), 1);
  expect(await merchant.events()).toMatchObject([{ id: 'delayed' }]);
});

test.for([{ eventTypes: ['refund.created'] }, { eventTypes: 'deposit.refunded' }])(
  '%j is refused with the rule',
  async (options) => {
    await expect(startWebhooks(options)).rejects.toThrow(/^eventTypes: .*(deposit, withdrawal or account|array)/);
  },
);

test('waiting for events that cannot settle ends with the likely causes', async () => {
  const merchant = await webhooks.addMerchant();
  const body = JSON.stringify({ command: 'pause', scope_id: merchant.scopeId });
  await fetch(`${webhooks.origin}/_local/lambda`, { method: 'POST', body });
  await overHttp(eventFor(merchant, 'held'));
  const now = performance.now.bind(performance);
  const startedAt = now();
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + (now() - startedAt) * 100);
  onTestFinished(() => clock.mockRestore());
  await expect(webhooks.settled()).rejects.toThrow(/after 30 s. Delivery may be paused/);
});
