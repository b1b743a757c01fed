import { expect, test } from 'vitest';
import { SigningQueue } from '../../../lib/sender/signing/signing-queue.ts';
import { withVirtualClock } from '../../simulation/clock.ts';

const log = { warn() {} };

test('a scope with nothing waiting goes ahead of 200 backlogs, which use fewer sockets than the SDK has', () =>
  withVirtualClock(async (clock) => {
    let [atOnce, mostAtOnce] = [0, 0];
    async function sign() {
      mostAtOnce = Math.max(mostAtOnce, ++atOnce);
      await clock.sleep(20);
      atOnce--;
    }
    const queue = new SigningQueue(sign, log);
    for (let event = 0; event < 4_000; event++) queue.sign(`backlog ${event % 200}`, 'arn', 'body');
    await clock.sleep(200);
    await queue.sign('neighbour', 'arn', 'body');
    expect(performance.now()).toBeLessThanOrEqual(240);
    expect(mostAtOnce).toBeLessThan(50);
  }));

test.for([
  ['ThrottlingException', 4],
  ['AccessDeniedException', 1],
])('a call that always meets %s is made %s times', async ([name, times]) => {
  let calls = 0;
  const queue = new SigningQueue(() => Promise.reject(Object.assign(new Error(`${++calls}`), { name })), log);
  await expect(queue.sign('scope', 'arn', 'body')).rejects.toMatchObject({ name });
  expect(calls).toBe(times);
});

test('a KMS that only fails gets few calls', () =>
  withVirtualClock(async (clock) => {
    let calls = 0;
    const queue = new SigningQueue(() => clock.sleep(1).then(() => Promise.reject(new Error(`${++calls}`))), log);
    for (let event = 0; event < 500; event++) queue.sign(`scope ${event}`, 'arn', 'body').catch(() => {});
    await clock.sleep(5_000);
    expect(calls).toBeLessThan(100);
  }));
