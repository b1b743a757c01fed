import { expect } from 'vitest';
import { voidView } from '../../lib/cli/views/acts.ts';
import { scopeView } from '../../lib/cli/views/scope.ts';
import { statusView } from '../../lib/cli/views/status.ts';
import { createOperator } from '../../lib/operator/operator.ts';
import { test } from '../support/driver.ts';
import { resultOf } from '../support/sql-sender.ts';

const run = (driver, command, fields = {}) =>
  createOperator({ database: driver.operator, kms: undefined })({
    command,
    ...(command !== 'status' && { scope_id: driver.scopeId }),
    ...fields,
  });
const screen = async (driver) => scopeView(await run(driver, 'scope'));

test('events that go to no endpoint are counted, listed by scope for a day, and owed until they are sent', async ({
  driver,
}) => {
  const [served, mistyped] = [crypto.randomUUID(), crypto.randomUUID()];
  const since = (await driver.now()).toISOString();
  await driver.create({}, served);
  await driver.create({ enabled: false }, served);
  await driver.publishMany(5, served);
  await driver.publish('typo', { scopeId: mistyped });
  await driver.publish('first');
  await driver.bind();
  await driver.publish('second');
  await driver.create();
  await driver.bind();

  const status = await run(driver, 'status');
  expect(status.gauges.unaddressed_events).toBe(3);
  expect(statusView(status)).toMatch(new RegExp(`2 scopes[^]+${mistyped} +1 .+mistyped +typo .+\n\\S+ +2 .+ second`));
  await driver.publish('not-bound-yet');
  expect(await screen(driver)).toContain(`Sent to no endpoint: 2 events, from ${since} on`);
  await driver.bind();

  expect(await run(driver, 'resend', { since })).toMatchObject({ count: 0, more_undelivered: { count: 2 } });
  const sending = { since, undelivered: true, reason: 'Signed up late', yes: true };
  expect(await run(driver, 'resend', sending)).toMatchObject({ count: 2, more_undelivered: { count: 0 } });
  await driver.chores();
  expect(await driver.answer(200)).toBe(5 + 1 + 2);
  expect(await screen(driver)).not.toContain('Sent to no endpoint');

  await driver.advance(6 * 60);
  await driver.chores();
  expect(await run(driver, 'status')).toMatchObject({ gauges: { unaddressed_events: 0 }, unaddressed: { scopes: 2 } });
  await driver.advance(24 * 3600);
  await driver.chores();
  expect((await run(driver, 'status')).unaddressed).toEqual({ scopes: 0, items: [] });
});

test('resend says that it leaves out a disabled endpoint which events have passed by', async ({ driver }) => {
  const endpoint = await driver.create();
  await driver.put(endpoint, { enabled: false });
  expect(await run(driver, 'resend')).toMatchObject({ count: 0, disabled_endpoints: 0 });
  await driver.publish();
  await driver.bind();
  expect(await run(driver, 'resend')).toMatchObject({ count: 0, disabled_endpoints: 1 });
});

test("scope opens with the merchant's own state, and not the sender's", async ({ driver }) => {
  const opening = async () => /^Scope \S+ (.+)/.exec(await screen(driver))[1];
  const endpoint = await driver.create();
  expect(await opening()).toBe('healthy');
  await driver.publish();
  await driver.answer(410);
  expect(await opening()).toBe('failing, owed events');
  await run(driver, 'pause');
  await driver.put(endpoint, { enabled: false });
  await driver.publish();
  expect(await opening()).toBe('no enabled endpoint, paused');
  expect(await screen(driver)).toMatch(/Passed by while it was disabled: 1 event\nLast change: disabled/);
  await run(driver, 'offboard', { reason: 'Left', yes: true });
  expect(await opening()).toBe('offboarded');
});

test('void advises a new id only for an event that no endpoint has or may have', async ({ driver }) => {
  const safe = /may publish the correction under a new id/;
  const ask = /Do not publish.+ Ask the merchant/;
  const cases = {
    accepted: [{ status: 200 }, /has received it.+Do not publish.+ Tell the merchant/s],
    gone: [{ status: 410, failure: 'status' }, safe],
    redirected: [{ status: 301, failure: 'redirect' }, safe],
    unresolved: [{ failure: 'dns' }, safe],
    untrusted: [{ failure: 'certificate' }, safe],
    unattempted: [undefined, safe],
    crashed: [{ status: 500, failure: 'status' }, ask],
    odd_success: [{ status: 203, failure: 'status' }, ask],
    slow: [{ failure: 'timeout' }, ask],
    cut_off: [{ failure: 'connection' }, ask],
    in_flight: [null, /Do not publish.+ again in a minute/],
  };
  await driver.create();
  for (const id in cases) await driver.publish(id);
  const lease = await driver.lease();
  const begun = await lease.begin(lease.bindings.filter(({ eventId }) => cases[eventId][0] !== undefined));
  const results = begun
    .filter(({ eventId }) => cases[eventId][0])
    .map((binding) => ({ ...resultOf(binding, 200), status: null, ...cases[binding.eventId][0] }));
  await lease.tick({ results });

  for (const [event_id, [, advice]] of Object.entries(cases)) {
    const told = voidView(await run(driver, 'void', { event_id, reason: 'Wrong amount' }));
    expect(told, event_id).toMatch(advice);
    expect(safe.test(told), event_id).toBe(advice === safe);
  }
});

test('scope stops counting at 1,000 what passes a disabled endpoint by, and goes on once it is enabled', async ({
  driver,
}) => {
  const endpoint = await driver.create();
  await driver.put(endpoint, { enabled: false });
  await driver.publishMany(1001);
  const missed = async () => (await run(driver, 'scope')).endpoints[0].missed;
  expect(await missed()).toMatchObject({ while_disabled: 1000, while_disabled_capped: true });
  await driver.put(endpoint, { enabled: true });
  expect(await missed()).toMatchObject({ while_disabled: 1001, while_disabled_capped: false });
});

test('a resend for every scope stops counting at 200,000, says so, and still leaves no endpoint out', async ({
  driver,
}) => {
  for (let made = 0; made < 22; made++) await driver.create({}, crypto.randomUUID());
  await driver.sql('update webhooks.endpoints set failed = 10000');
  await driver.sql(`insert into webhooks.missed_events (endpoint_key, event_seq, binding_id, created_at)
    select key, n, n, now() from webhooks.endpoints, generate_series(1, 10000) n`);
  const outcome = await run(driver, 'resend', { scope_id: null, reason: 'An outage', yes: true });
  expect(outcome).toMatchObject({ count: 200_002, capped: true, endpoints: 22 });
  expect(await driver.sql('select from webhooks.resends')).toHaveLength(22);
});
