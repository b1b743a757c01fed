import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { outcome, startApi } from './harness.ts';

const api = await startApi();
const sql = (text, ...values) => api.driver.database.owner.query(text, values);

async function statusOf(merchant, { scopeId = merchant.scopeId, session = {} } = {}) {
  const headers = { Cookie: await merchant.cookie(session) };
  return api.send({ method: 'GET', path: '/v1/bo/webhook-status', query: { scope_id: scopeId }, headers });
}

test("it tells a scope of its own pauses, closing and limits, and never the operator's reason", async () => {
  const [owner, neighbour] = [api.merchant(), api.merchant()];
  await Promise.all([owner.put(), neighbour.put()]);
  await sql('update webhooks.settings set max_enabled_endpoints = 3');
  const untouched = {
    closed: false,
    paused: false,
    paused_endpoints: [],
    limits: { endpoints: 100, enabled_endpoints: 3 },
  };

  await sql("select webhooks.pause_delivery($1, 'fraud review', $2)", owner.scopeId, owner.id);
  expect((await statusOf(owner)).body).toEqual({ ...untouched, scope_id: owner.scopeId, paused_endpoints: [owner.id] });
  await sql("select webhooks.pause_delivery($1, 'fraud review')", owner.scopeId);
  expect((await statusOf(owner)).body).toMatchObject({ paused: true, closed: false });
  await sql('select webhooks.offboard_scope($1, $2)', owner.scopeId, { actor: 'on-call', reason: 'fraud review' });
  const { body } = await statusOf(owner);
  expect(body).toMatchObject({ closed: true });
  expect(JSON.stringify(body)).not.toMatch(/fraud|on-call/);

  await sql("select webhooks.pause_delivery(null, 'maintenance')");
  onTestFinished(() => sql('select webhooks.resume_delivery(null)'));
  expect((await statusOf(neighbour)).body).toEqual({ ...untouched, scope_id: neighbour.scopeId });
});

test('it needs what any read needs', async () => {
  const owner = api.merchant();
  expect(outcome(await statusOf(owner, { scopeId: randomUUID() }))).toBe('403 forbidden');
  expect(outcome(await statusOf(owner, { session: { permissions: ['settings:read'] } }))).toBe('403 forbidden');
  expect(outcome(await statusOf(owner, { session: { exp: 1 } }))).toBe('401 unauthenticated');
});
