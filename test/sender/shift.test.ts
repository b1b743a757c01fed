import { expect } from 'vitest';
import { gate, OK, status } from '../support/receiver.ts';
import { HOST, intercept, test } from '../support/rig.ts';

const delivered = (rig, merchant, count) =>
  expect.poll(() => rig.driver.counts(merchant.endpoint)).toMatchObject({ delivered: count, pending: 0 });
const senders = (rig) => rig.driver.sql('select is_open from webhooks.senders');

test('a sender stays for new events and retries, and sends them on the connection that it has', async ({ rig }) => {
  const answers = [status(500, 'Keep-Alive: timeout=60\r\n')];
  const merchant = await rig.merchant({ respond: () => answers.shift() ?? OK });
  await rig.start();
  await expect.poll(merchant.outcome).toMatchObject({ attempts: 1 });
  await rig.driver.advance(10);
  await delivered(rig, merchant, 1);
  await rig.more(merchant);
  await delivered(rig, merchant, 2);
  expect(new Set(merchant.requests().map(({ socket }) => socket)).size).toBe(1);
});

test('a sender with nothing to do leaves, with no lease and no connection behind it', async ({ rig }) => {
  const merchant = await rig.merchant({});
  await rig.deliver(rig.newSender({ idleMs: 200 }));
  expect(await rig.driver.sql('select from webhooks.leases union all select from webhooks.senders')).toEqual([]);
  await expect.poll(() => merchant.requests()[0].socket.destroyed).toBe(true);
});

test('near the end of its time a sender calls for a successor, and hands over all but the requests that it has out', async ({
  rig,
}) => {
  const held = gate();
  const slow = await rig.merchant({ respond: () => held.then(() => OK) }, 20);
  const quick = await rig.merchant({});
  const first = await rig.start();
  await delivered(rig, quick, 1);
  await expect.poll(slow.requests).toHaveLength(8);

  first.remainingMs = 153_000;
  await expect.poll(() => senders(rig)).toEqual([{ is_open: false }]);
  expect((await rig.driver.round()).pointers).toHaveLength(1);
  await rig.start();
  first.remainingMs = 149_000;
  await rig.more(quick);
  await delivered(rig, quick, 2);
  await expect.poll(slow.requests).toHaveLength(16);

  held.open();
  await first.ended;
  await delivered(rig, slow, 20);
  expect(slow.requests()).toHaveLength(20);
});

test('results outlast two minutes without the database, and no request is sent again', async ({ rig }) => {
  const held = gate();
  const merchant = await rig.merchant({ respond: () => held.then(() => OK) }, 20);
  let isAway = false;
  const database = intercept(rig.driver.sender, 'tick', (call) =>
    isAway ? Promise.reject(new Error('away')) : call(),
  );
  const shift = await rig.start({ database });
  await expect.poll(merchant.requests).toHaveLength(8);

  isAway = true;
  // The worst moment: the sender had just stopped taking work.
  shift.remainingMs = 150_000 - 15_000 - 120_000;
  held.open();
  await expect.poll(() => rig.lines.filter(({ message }) => message === 'tick failed').length).toBeGreaterThan(9);
  await rig.driver.advance(120);
  await rig.driver.watch(9);
  isAway = false;
  await shift.ended;
  await rig.deliver();

  await delivered(rig, merchant, 20);
  expect(merchant.requests()).toHaveLength(20);
});

test("a hanging deposit URL holds up neither the endpoint's withdrawals nor the URL that replaces it", async ({
  rig,
}) => {
  const { driver, receiver } = rig;
  const endpoint = await driver.create({ withdrawal_url: 'https://payouts.merchant.co' });
  receiver.hosts[HOST] = { respond: gate };
  await driver.publishMany(50);
  await rig.start();
  await expect.poll(() => receiver.requests).toHaveLength(8);

  await driver.publish('payout', { type: 'withdrawal.terminal' });
  await driver.bind();
  await expect.poll(() => driver.counts(endpoint)).toMatchObject({ delivered: 1 });
  await driver.put(endpoint, { deposit_url: 'https://mended.merchant.co' });
  await rig.more({ endpoint });
  await expect.poll(() => driver.counts(endpoint)).toMatchObject({ delivered: 2, cancelled: 50 });
  expect(rig.lines.filter(({ outcome }) => outcome === 'timeout')).toEqual([]);
});

test('what one sender has learned of a server, the next starts with', async ({ rig }) => {
  const merchant = await rig.merchant({ respond: status(429) }, 8);
  await rig.deliver();
  rig.receiver.hosts[merchant.host] = { respond: gate };
  await rig.more(merchant, 8);
  const neighbour = await rig.merchant({ respond: gate }, 8);
  await rig.start();
  await expect.poll(neighbour.requests).toHaveLength(8);
  expect(merchant.requests()).toHaveLength(8 + 1);
});
