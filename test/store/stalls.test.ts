import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { statusView } from '../../lib/cli/views/status.ts';
import { readStatus } from '../../lib/store/on-call.ts';
import { test } from '../support/driver.ts';

const HEALTHY = { status: 'healthy', reason: null };
const DEGRADED = { status: 'degraded', reason: 'delivery_backlog' };

/** Each leaves work standing at one stage. Every piece of evidence stays fresh. */
const STAGES = {
  binding: (driver) => driver.publish(),
  async sending(driver) {
    await driver.publish();
    await driver.bind();
  },
  async resending(driver, endpoint) {
    await driver.publish();
    await driver.answer(410);
    await driver.redeliver(endpoint, { since: '2000-01-01T00:00:00Z' });
  },
};

test.for(Object.keys(STAGES))(
  'work that stands still in %s degrades its own scope, until it moves',
  async (stage, { driver }) => {
    const endpoint = await driver.create();
    const other = await driver.create({}, randomUUID());
    await STAGES[stage](driver, endpoint);
    await driver.advance(44);
    expect(await driver.health()).toEqual(HEALTHY);
    await driver.advance(1);
    expect([await driver.health(), await driver.health(other.scopeId)]).toEqual([DEGRADED, HEALTHY]);
    expect((await driver.operator.call('read_status')).stalls).toEqual([
      { stage, scopes: 1, scope_id: driver.scopeId },
    ]);

    await driver.chores();
    expect(await driver.answer(200)).toBe(1);
    expect(await driver.health()).toEqual(HEALTHY);
  },
);

test('senders that keep dying after the fence degrade the scope, although nothing is overdue', async ({ driver }) => {
  await driver.create();
  await driver.publish();
  for (const seconds of [10, 35]) {
    expect(await driver.health()).toEqual(HEALTHY);
    const lease = await driver.lease();
    expect(await lease.begin(lease.bindings)).toHaveLength(1);
    await driver.watch();
    await driver.advance(seconds);
  }
  expect(await driver.health()).toEqual(DEGRADED);
  expect((await driver.operator.call('read_status')).stalls).toMatchObject([{ stage: 'recording' }]);
  await driver.publish();
  await driver.answer(200);
  expect(await driver.health()).toEqual(HEALTHY);
});

test("work that waits for the merchant's own server is no stall, for as long as a sender says so", async ({
  driver,
}) => {
  await driver.create();
  await driver.publish();
  const lease = await driver.lease();
  await driver.advance(100);
  await lease.tick({ oldestUnsettled: 0, limitedEndpoints: [lease.bindings[0].endpointKey] });
  expect(await driver.health()).toEqual(HEALTHY);
  await driver.advance(45);
  expect(await driver.health()).toEqual(DEGRADED);
});

test('a retry that is not due, a paused endpoint and a disabled one are no stall', async ({ driver }) => {
  await driver.create();
  await driver.publish();
  await driver.answer(500);
  await driver.advance(10);
  await driver.answer(500);
  const paused = await driver.create({}, randomUUID());
  await driver.operator.call('pause_delivery', paused.scopeId, 'test', paused.id);
  await driver.publishMany(1, paused.scopeId);
  await driver.bind();
  const disabled = await driver.create({ enabled: false }, randomUUID());
  await driver.publishMany(1, disabled.scopeId);

  await driver.advance(59);
  for (const scopeId of [driver.scopeId, paused.scopeId, disabled.scopeId]) {
    expect(await driver.health(scopeId)).toEqual(HEALTHY);
  }
});

test('status says when its list of backlogs is cut', async ({ driver }) => {
  async function viewAfterAdding(count) {
    for (let added = 0; added < count; added++) await driver.create();
    await driver.publish();
    await driver.bind();
    return statusView(await readStatus(driver.operator));
  }
  expect(await viewAfterAdding(10)).not.toContain('scopes --failing');
  expect(await viewAfterAdding(1)).toContain('These are the largest of 11 backlogs. `scopes --failing`');
});
