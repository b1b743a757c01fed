import { expect, vi } from 'vitest';
import { kmsSigner } from '../../lib/sender/signing/signer.ts';
import { SigningQueue } from '../../lib/sender/signing/signing-queue.ts';
import { gate } from '../support/receiver.ts';
import { intercept, test } from '../support/rig.ts';

const FIRST_TIME = { state: 'delivered', attempts: 1, requests: 1 };

/** A database that goes away between committing the first fence and answering, until the test brings it back. */
function awayAfterFence(rig) {
  const away = { isAway: false, hasLeft: false, failures: 0 };
  away.database = intercept(rig.driver.sender, 'tick', async (call, _pointer, text) => {
    if (!away.hasLeft && text.includes('fences')) {
      await call();
      away.isAway = away.hasLeft = true;
    }
    if (!away.isAway) return call();
    away.failures++;
    throw new Error('away');
  });
  return away;
}

/** Gives whatever is still open every chance to be recorded and attempted. */
async function finish(rig) {
  await rig.driver.watch();
  await rig.driver.forgetLapsed();
  await rig.driver.chores();
  await rig.driver.advance(10);
  await rig.deliver();
}

test('a fence whose answer is lost in a failover spends no attempt, though the sender has nothing out', async ({
  rig,
}) => {
  const merchant = await rig.merchant({});
  const away = awayAfterFence(rig);
  const shift = await rig.start({ database: away.database });
  let hasEnded = false;
  shift.ended.then(() => (hasEnded = true));
  await expect.poll(() => hasEnded || away.failures > 10).toBe(true);
  away.isAway = false;
  await shift.stop();

  await finish(rig);
  expect(await merchant.outcome()).toMatchObject(FIRST_TIME);
});

test('nor does it when the scheduler finds the database first, so that the sender lapses', async ({ rig }) => {
  const merchant = await rig.merchant({});
  const away = awayAfterFence(rig);
  const shift = await rig.start({ database: away.database });
  await expect.poll(() => away.failures).toBeGreaterThan(0);
  await rig.driver.watch();
  away.isAway = false;
  await shift.ended;

  await finish(rig);
  expect(await merchant.outcome()).toMatchObject(FIRST_TIME);
});

test('a signature that comes near the end of its time is not used, since the result could not be kept', async ({
  rig,
}) => {
  const merchant = await rig.merchant({});
  const [asked, slow] = [gate(), gate()];
  const sign = async (arn, text) => {
    if (text.includes(merchant.endpoint.scopeId)) {
      asked.open();
      await slow;
    }
    return kmsSigner(rig.kms.client)(arn, text);
  };
  const shift = await rig.start({ sign });
  await asked;
  const ended = shift.stop(10_000);
  await expect.poll(() => rig.driver.sql('select is_open from webhooks.senders')).toEqual([{ is_open: false }]);
  slow.open();
  await ended;
  expect(merchant.requests().length).toBe(0);

  await rig.deliver();
  expect(await merchant.outcome()).toMatchObject(FIRST_TIME);
});

test('signing is back at full pace a few seconds after KMS is', async ({ onTestFinished }) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  let isDown = true;
  let signed = 0;
  const sign = async () => (isDown ? Promise.reject(new Error('down')) : `${++signed}`);
  const queue = new SigningQueue(sign, { warn() {} });
  for (let event = 0; event < 500; event++) queue.sign(`scope ${event}`, 'arn', 'body').catch(() => {});

  await vi.advanceTimersByTimeAsync(5_000);
  isDown = false;
  await vi.advanceTimersByTimeAsync(5_000);
  expect(signed).toBeGreaterThan(400);
});
