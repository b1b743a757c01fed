import { afterAll, beforeAll, expect, test } from 'vitest';
import { examine } from '../../lib/cli/doctor/examine.ts';
import { lambdaClient } from '../../lib/cli/invoke.ts';
import { doctorView } from '../../lib/cli/views/doctor.ts';
import { statusView } from '../../lib/cli/views/status.ts';
import { localClientConfig } from '../../lib/local/aws/service.ts';
import { readStatus } from '../../lib/store/on-call.ts';
import { startTestStack, type TestStack } from '../support/stack.ts';

let stack: TestStack;
beforeAll(async () => {
  stack = await startTestStack();
});
afterAll(() => stack.stop());

const sql = (text) => stack.database.owner.query(text);
const status = async () => statusView(await readStatus(stack.database.as('operator')));
const doctor = async () =>
  doctorView(await examine(lambdaClient('operator', localClientConfig(`${stack.origin}/_local/doctor`)), 'operator'));
const read = (endpoint) => stack.database.as('read_api').call('read_integrations', endpoint.merchant.scopeId);
const lastFailure = async () =>
  (await sql("select max(last_at) from webhooks.failing_calls where call = 'tick'")).rows[0].max;

test('sequences that are behind are moved on by the scheduler and named, and events go on', async () => {
  await sql("select setval('webhooks.timeline', 5000)");
  const endpoint = await stack.endpoint();
  await endpoint.publish();
  await endpoint.received(1);
  await sql(
    "select setval(format('webhooks.%I', sequencename), 1, false) from pg_sequences where schemaname = 'webhooks'",
  );
  await endpoint.publish();
  await endpoint.received(2);

  await expect.poll(status).toMatch(/SEQUENCE MOVED ON.*\ntimeline /s);
  expect(await doctor()).toMatch(/sequences +ok +timeline was behind/);
  await expect
    .poll(() => stack.logs.find(({ message }) => message === 'sequences moved on')?.sequences)
    .toContain('timeline');
});

test('a trigger that makes recording fail is an outage within 30 s, is named, and ends by itself', async () => {
  const endpoint = await stack.endpoint();
  await sql(`
    create function public.audit() returns trigger language plpgsql as 'begin raise insufficient_privilege; end';
    create trigger audit before insert on webhooks.attempts for each row execute function public.audit()`);
  await endpoint.publish();
  await expect.poll(lastFailure).not.toBeNull();
  for (const seconds of [6, 6]) {
    const before = (await stack.database.advanceClock(seconds).then(() => sql('select webhooks.clock()'))).rows[0]
      .clock;
    await expect.poll(async () => (await lastFailure()) >= before).toBe(true);
  }

  expect((await read(endpoint)).sender).toEqual({ status: 'unavailable', reason: 'database_function_unavailable' });
  expect(await status()).toMatch(
    /unavailable: database_function_unavailable\n\nFAILING CALL.*\ntick +42501 in \S*audit/,
  );
  expect(await doctor()).toMatch(/operator +calls +BROKEN +tick failed at .*42501 in \S*audit/);

  await sql('drop function public.audit cascade');
  await expect.poll(() => read(endpoint)).toMatchObject({ endpoints: [{ deliveries: { delivered: 1 } }] });
  await stack.database.advanceClock(10);
  expect((await read(endpoint)).sender).toEqual({ status: 'healthy', reason: null });
  await endpoint.publish();
  await endpoint.received(2);
});

test('rounds that fail are named, with the merchant whose events stand still', async () => {
  const endpoint = await stack.endpoint();
  await sql('alter function webhooks.next_unbound rename to broken');
  await endpoint.publish();
  await stack.database.advanceClock(45);
  expect((await read(endpoint)).sender.status).toBe('degraded');
  await expect.poll(status).toMatch(/\nrun_round +42883 in bind_events.*STANDING STILL IN.*\nbinding +1 /s);
  expect(await doctor()).toContain(`binding stands still for ${endpoint.merchant.scopeId}`);

  await sql('alter function webhooks.broken rename to next_unbound');
  await endpoint.received(1);
});
