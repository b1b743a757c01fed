import { afterAll, expect, test } from 'vitest';
import { bodyOf, LocalMerchant } from '../../lib/local/merchant.ts';
import { runCli } from '../support/cli.ts';
import { parseLines } from '../support/export.ts';
import { startTestStack } from '../support/stack.ts';

// The incidents that the runbook opens with, each played through the real command.

const stack = await startTestStack({ settings: { evidence_seconds: 3_600 } });
afterAll(() => stack.stop());
const cli = (...args) => runCli([...args, '--origin', stack.origin], { PAYGATE_OPERATOR_ACTOR: 'on-call' });

async function output(...args) {
  const { code, stdout, stderr } = await cli(...args);
  expect(code, stderr).toBe(0);
  expect(stdout).not.toMatch(/\/hooks\b|"1\.10"/);
  return stdout;
}

/** A merchant whose server answers with `status`, which a test can change. */
async function merchantThatAnswers(status) {
  const server = { status };
  const endpoint = await stack.endpoint(() => server.status);
  const { merchant, webhookId } = endpoint;
  const states = async () => (await merchant.deliveries(webhookId)).map(({ state }) => state);
  return Object.assign(server, endpoint, {
    scope: ['--scope', merchant.scopeId],
    reaches: (...expected) => expect.poll(states).toEqual(expected),
    save: (fields, version) => merchant.saveEndpoint(webhookId, { deposit_url: { keep: true }, ...fields }, version),
    /** Publishes an event, and waits until its first attempt is on record. */
    async attempted() {
      const id = await endpoint.publish();
      await expect
        .poll(async () => (await merchant.deliveries(webhookId))[0])
        .toMatchObject({ event_id: id, attempts: [{}] });
      return id;
    },
  });
}

const noticesOf = (type) => stack.eventBus.events.filter((notice) => notice.type === type).map(({ detail }) => detail);

test('a merchant has had nothing, and only its scope is known', async () => {
  const shop = await merchantThatAnswers(410);
  const id = await shop.attempted();
  bodyOf(await shop.save({ enabled: false }, 1));

  const screen = await output('scope', shop.merchant.scopeId);
  for (const text of ['no enabled endpoint', shop.host, 'Missed: 1 event', 'Last change: disabled'])
    expect(screen).toContain(text);
  expect(screen).toMatch(new RegExp(`${id} .+ failed \\(gone\\) +1 +410`));
});

test('a fault of ours failed deliveries for many merchants', async () => {
  const since = ['--since', new Date().toISOString()];
  const shops = [await merchantThatAnswers(410), await merchantThatAnswers(410)];
  for (const shop of shops) await shop.attempted();
  for (const shop of shops) shop.status = 204;

  expect(JSON.parse(await output('resend', '--all', ...since, '--json'))).toMatchObject({ count: 2, started: false });
  for (const shop of shops) await shop.reaches('failed');
  const resend = () => output('resend', '--all', ...since, '--reason', 'Our proxy was wrong', '--yes');
  expect(await resend()).toContain('Resending 2 events to 2 endpoints');
  for (const shop of shops) await shop.reaches('delivered', 'failed');
  expect(await resend()).toMatch(/nothing to resend.+wait for a retry.+--include-pending/s);
});

test("a merchant's server is back, and its retries are hours away", async () => {
  const shop = await merchantThatAnswers(500);
  await shop.attempted();
  await stack.database.owner.query("update webhooks.open_bindings set due_at = due_at + interval '1 day'");
  shop.status = 204;
  await output('resend', ...shop.scope, '--include-pending', '--reason', 'It is back', '--yes');
  await shop.reaches('delivered', 'cancelled');
});

test('events were published before the merchant had an endpoint', async () => {
  const since = ['--since', new Date().toISOString()];
  const merchant = new LocalMerchant(stack.origin, crypto.randomUUID());
  await merchant.publish({ id: 'early', type: 'deposit.settled', data: {} });
  await expect.poll(() => output('status')).toMatch(new RegExp(`${merchant.scopeId} +1 .+mistyped +early`));

  const webhookId = crypto.randomUUID();
  bodyOf(await merchant.saveEndpoint(webhookId, { deposit_url: 'https://hooks.merchant.co/hooks' }));
  const resend = (...more) => output('resend', '--scope', merchant.scopeId, ...since, ...more);
  expect(await resend()).toMatch(/--undelivered .+ 1 more event/);
  expect(await resend('--undelivered', '--reason', 'Signed up late', '--yes')).toContain('Resending 1 event');
  await expect.poll(() => merchant.deliveries(webhookId)).toMatchObject([{ event_id: 'early', state: 'delivered' }]);
});

test('the ledger published a wrong amount', async () => {
  const shop = await merchantThatAnswers(500);
  const id = await shop.attempted();
  const mistyped = await cli('void', 'evt_other', ...shop.scope, '--reason', 'Wrong amount');
  expect(mistyped).toMatchObject({ code: 1, stderr: expect.stringContaining('has no event evt_other') });

  expect(await output('void', id, ...shop.scope, '--reason', 'Wrong amount')).toMatch(
    /cancelled 1 pending.+No endpoint has.+may have kept it.+Do not publish/s,
  );
  await shop.reaches('cancelled');
  expect(await output('resend', ...shop.scope, '--include-pending')).toContain('nothing to resend');
  await expect.poll(() => noticesOf('event.voided')).toMatchObject([{ event_id: id, is_safe_to_replace: false }]);
});

test('one endpoint is abused, and someone asks why its event is stuck', async () => {
  const shop = await merchantThatAnswers(204);
  const sibling = crypto.randomUUID();
  bodyOf(await shop.merchant.saveEndpoint(sibling, { deposit_url: `https://${shop.host}/hooks` }));
  await shop.attempted();
  const endpoint = [...shop.scope, '--endpoint', shop.webhookId];
  await output('pause', ...endpoint, '--reason', 'Abuse');
  bodyOf(await shop.save({ label: 'Renamed' }, 1));
  const id = await shop.publish();
  await expect
    .poll(async () => (await shop.merchant.deliveries(sibling))[0])
    .toMatchObject({ event_id: id, state: 'delivered' });

  expect(await output('trace', id)).toMatch(new RegExp(`To ${shop.host}\n.+pause of this endpoint .+ Abuse`));
  await output('resume', ...endpoint);
  await shop.reaches('delivered', 'delivered');
  expect(shop.arrivals.map(({ attempt }) => attempt)).toEqual([1, 1, 1, 1]);
});

test('a merchant leaves, and an auditor wants its history', async () => {
  const shop = await merchantThatAnswers(410);
  await shop.attempted();
  await stack.operator({ command: 'resend', scope_id: shop.merchant.scopeId, reason: 'Asked for', yes: true });
  await shop.reaches('failed', 'failed');
  const offboard = ['offboard', ...shop.scope, '--reason', 'Contract ended'];
  expect(await cli(...offboard)).toMatchObject({ code: 1, stderr: expect.stringContaining('--yes') });
  expect(await output(...offboard, '--yes')).toContain('disabled 1 endpoint');
  expect((await shop.save({ enabled: true }, 2)).status).toBe(403);
  await expect.poll(() => noticesOf('scope.offboarded')).toMatchObject([{ scope_id: shop.merchant.scopeId }]);

  expect(await output('export', ...shop.scope)).not.toMatch(/on-call|Contract ended|Asked for|Our proxy/);
  expect(await output('export', '--platform')).toContain('Our proxy was wrong');
  expect(parseLines(await output('export', ...shop.scope, '--with-notes'))).toMatchObject([
    { type: 'act', command: 'resend' },
    { type: 'act', command: 'offboard', actor: 'on-call', reason: 'Contract ended' },
    { type: 'revision', version: 1 },
    { type: 'revision', reason_code: 'OFFBOARDED', changed: ['enabled'] },
    { type: 'resend', by_operator: true, reason: 'Asked for', resent: 1 },
    ...[false, true].flatMap((is_resend) => [
      { type: 'delivery', is_resend },
      { type: 'attempt', http_status: 410 },
    ]),
  ]);
});

test('13 events were rejected', async () => {
  const { merchant, scope } = await merchantThatAnswers(204);
  await merchant.publish(
    ...Array.from({ length: 13 }, (_, n) => ({ id: `bad_${n}`, type: 'deposit.settled', data: [] })),
  );
  const first = await output('rejections', ...scope, '--limit', '10');
  const rest = await output('rejections', ...scope, '--cursor', /--cursor (\d+)/.exec(first)[1]);
  expect(new Set((first + rest).match(/bad_\d+(?= .+ data must be a JSON object)/g)).size).toBe(13);
});
