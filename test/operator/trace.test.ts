import { expect } from 'vitest';
import { traceView } from '../../lib/cli/views/trace.ts';
import { KID, test, URL_B } from '../support/driver.ts';

const traced = async (driver, id) => traceView(await driver.operator.call('trace_event', id, null));

test('trace says that a 200 crossed a cancellation', async ({ driver }) => {
  const endpoint = await driver.create();
  await driver.publish('crossed');
  const lease = await driver.lease();
  await lease.begin(lease.bindings);
  await driver.put(endpoint, { deposit_url: URL_B });
  await lease.finish(lease.bindings, 200);
  expect(await traced(driver, 'crossed')).toContain('cancelled (url_changed), but a request already sent was accepted');
});

test('trace names the host, and what a pending delivery waits for', async ({ driver }) => {
  const endpoint = await driver.create({ withdrawal_url: 'https://payouts.merchant.co/secret' });
  for (const id of ['first', 'second']) await driver.publish(id, { type: 'withdrawal.terminal' });
  await driver.bind();
  expect(await traced(driver, 'second')).toMatch(/To payouts.merchant.co\n.+waits for a sender/);

  const lease = await driver.lease();
  const [first] = await lease.begin(lease.bindings.slice(0, 1));
  await driver.sql(
    `insert into webhooks.windows select key, 'withdrawal', generation, '{"size": 1.4}' from webhooks.endpoints`,
  );
  expect(await traced(driver, 'first')).toContain('A request has left');
  expect(await traced(driver, 'second')).toContain(
    "behind 1 delivery, at the receiver's limit, which last took 1 at once",
  );
  await lease.finish([first], 500);
  expect(await traced(driver, 'first')).toContain('waits for its retry');

  await driver.advance(600, { renew: false });
  expect(await traced(driver, 'first')).toContain('unavailable: scheduler_composition_unavailable');
  await driver.operator.call('pause_delivery', driver.scopeId, 'Abuse', endpoint.id);
  expect(await traced(driver, 'first')).toMatch(/the pause of this endpoint since \S+: Abuse/);
});

test('void says whose request had left, and the fence refuses the one that had not', async ({ driver }) => {
  const [reached] = [await driver.create(), await driver.create()];
  await driver.publish('wrong');
  const lease = await driver.lease();
  const [sent, unsent] = [true, false].map((is) =>
    lease.bindings.filter((one) => (one.webhookId === reached.id) === is),
  );
  await lease.begin(sent);
  const voidIt = () => driver.operator.call('void_event', driver.scopeId, 'wrong', { reason: 'Wrong amount' });
  const destination = { webhook_id: reached.id, host: 'hooks.merchant.co' };
  expect(await voidIt()).toMatchObject({ cancelled_deliveries: 2, received_by: [], in_flight_to: [destination] });
  expect(await lease.begin(unsent)).toEqual([]);
  await lease.finish(sent, 200);
  expect(await voidIt()).toMatchObject({ changed: false, received_by: [destination], in_flight_to: [] });
  expect(await driver.notices('event.voided')).toHaveLength(1);
});

const LARGE = { data: JSON.stringify({ note: 'x'.repeat(4_096) }) };

async function addWrappedKey(driver, kid) {
  await driver.sql("select webhooks.configure_signing('kms', 'wrapping')");
  await driver.operator.call('register_wrapped_key', kid, 'wrapping', 'public', 'ciphertext');
  await driver.sender.call('record_proof', kid, 'signature');
}

test("trace names the wait for a new wrapped key, and each body's own key afterwards", async ({ driver }) => {
  await driver.create();
  await addWrappedKey(driver, 'wrapped-key');
  await driver.publish('large', LARGE);
  await driver.publish('small');
  await driver.bind();
  const signsFrom = new Date((await driver.now()).getTime() + 300_000).toISOString();
  expect(await traced(driver, 'large')).toContain(`That key is new, and signs from ${signsFrom}`);
  expect(await traced(driver, 'large')).not.toContain('doctor');
  expect(await traced(driver, 'small')).toContain('waits for a sender');

  await driver.advance(300);
  await driver.answer(500);
  expect((await driver.trace('large')).deliveries[0].attempts).toMatchObject([{ kid: 'wrapped-key' }]);
  expect((await driver.trace('small')).deliveries[0].attempts).toMatchObject([{ kid: KID }]);

  await driver.operator.call('retire_key', 'wrapped-key', true);
  await driver.advance(10);
  expect(await traced(driver, 'large')).toContain('None is active');
});

test('an attempt keeps the key that its sender had, though that is replaced before it is recorded', async ({
  driver,
}) => {
  const endpoint = await driver.create();
  await driver.put(endpoint, { label: 'Renamed' });
  for (const id of ['reported', 'retried', 'forgotten']) await driver.publish(id);
  const lease = await driver.lease();
  const [reported, retried] = await lease.begin(lease.bindings);
  await driver.operator.call('register_key', 'second-key', 'second', 'public');
  await driver.sender.call('record_proof', 'second-key', 'signature');
  await driver.operator.call('activate_key', 'second-key', true);
  await lease.finish([reported], 200);

  await driver.watch();
  await driver.advance(10);
  const next = await driver.lease();
  await next.finish(await next.begin(next.bindings.filter(({ id }) => id === retried.id)), 200);
  await driver.forgetLapsed();
  await driver.chores();
  const attemptsAt = async (id) => (await driver.trace(id)).deliveries[0].attempts;
  expect(await attemptsAt('reported')).toMatchObject([{ kid: KID, revision: 2 }]);
  expect(await attemptsAt('retried')).toMatchObject([{ kid: KID, failure: 'interrupted' }, { kid: 'second-key' }]);
  expect(await attemptsAt('forgotten')).toMatchObject([{ kid: KID, failure: 'interrupted' }]);
});

test('trace says so when it cuts a list', async ({ driver }) => {
  const publishIn = (scopes) =>
    driver.sql(
      `select webhooks.publish(gen_random_uuid(), 'shared', type, '{}')
       from generate_series(1, $1), unnest('{deposit.settled,unknown}'::text[]) type`,
      scopes,
    );
  await publishIn(100);
  expect(await traced(driver, 'shared')).not.toMatch(/More than|the latest/);
  await publishIn(1);
  expect(await traced(driver, 'shared')).toMatch(/More than these 100 scopes.+the latest 100 rejections/s);
});
