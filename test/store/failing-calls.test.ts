import { randomUUID } from 'node:crypto';
import { expect, vi } from 'vitest';
import { freePort, LOOPBACK } from '../../lib/local/network/loopback.ts';
import { openDatabase } from '../../lib/store/database.ts';
import { noteSenderFailure } from '../../lib/store/failing-calls.ts';
import { admitSender, tick } from '../../lib/store/tick.ts';
import { test } from '../support/driver.ts';

const HEALTHY = { status: 'healthy', reason: null };
const UNAVAILABLE = { status: 'unavailable', reason: 'database_function_unavailable' };

const breakRecording = (driver, condition = 'true') =>
  driver.sql(`
    create function public.broken() returns trigger language plpgsql as 'begin raise ''secret''; end';
    create trigger broken before insert on webhooks.attempts for each row when (${condition})
      execute function public.broken()`);

/** A new merchant, and a sender that has sent all that is due and has yet to record it. */
async function sendToNewMerchant(driver) {
  const { scopeId } = await driver.create({}, randomUUID());
  await driver.publishMany(1, scopeId);
  const sender = await driver.lease();
  expect(await sender.begin(sender.bindings)).not.toEqual([]);
  const record = () => sender.finish(sender.bindings, 200);
  const fail = () => expect(record()).rejects.toThrow('P0001');
  /** It fails now, and again after each of these waits. */
  async function failAfter(...waits) {
    for (const seconds of [0, ...waits]) await driver.advance(seconds).then(fail);
  }
  return { scopeId, record, failAfter };
}

test('ticks that have failed for ten seconds close the fence, are named, and need no one to recover', async ({
  driver,
}) => {
  const merchant = await sendToNewMerchant(driver);
  await breakRecording(driver);
  await merchant.failAfter(4, 5);
  expect(await driver.health()).toEqual(HEALTHY);
  await merchant.failAfter(1);
  expect(await driver.health()).toEqual(UNAVAILABLE);
  expect((await (await driver.admit()).tick()).standing).toBe('halted');

  const { failing_calls } = (await driver.operator.call('read_status')).gauges;
  expect(failing_calls).toMatchObject([
    { call: 'tick', error: expect.stringMatching(/^P0001 in [\w.]*broken, line 1$/) },
  ]);
  expect(JSON.stringify(failing_calls)).not.toContain('secret');

  await driver.advance(9);
  expect(await driver.health()).toEqual(UNAVAILABLE);
  await driver.advance(1);
  expect(await driver.health()).toEqual(HEALTHY);
  // The first failure after that trial is an outage again.
  await merchant.failAfter();
  expect(await driver.health()).toEqual(UNAVAILABLE);
});

test('two failures are no outage, and nor are three that are a minute apart', async ({ driver }) => {
  const merchant = await sendToNewMerchant(driver);
  await breakRecording(driver);
  await merchant.failAfter(0, 0, 30);
  expect(await driver.health()).toEqual(HEALTHY);
  await merchant.failAfter(60);
  expect(await driver.health()).toEqual(HEALTHY);
  expect((await driver.operator.call('read_status')).gauges.failing_calls).toEqual([]);
});

test("a fault in one merchant's rows does not stop the others", async ({ driver }) => {
  const troubled = await sendToNewMerchant(driver);
  await breakRecording(driver, 'new.endpoint_key = 1');
  await troubled.failAfter(5, 5);
  // Nothing says yet that the fault is one merchant's, and no one else is waiting.
  expect(await driver.health()).toEqual(UNAVAILABLE);

  const other = await driver.create();
  await driver.publish();
  await driver.bind();
  await troubled.failAfter(1);
  expect(await driver.answer(200)).toBe(1);
  await troubled.failAfter(4, 5);
  expect([await driver.health(), await driver.counts(other)]).toMatchObject([HEALTHY, { delivered: 1 }]);
});

test('once three senders in a row have failed, no more merchants are tried', async ({ driver }) => {
  await breakRecording(driver);
  const first = await sendToNewMerchant(driver);
  const second = await sendToNewMerchant(driver);
  await first.failAfter(10);
  await second.failAfter();
  const third = await sendToNewMerchant(driver);
  await third.failAfter();
  expect(await driver.health()).toEqual(UNAVAILABLE);
});

test('a sender that the database does not know, as after a restore, cannot report an outage', async ({ driver }) => {
  const error = await driver.sender.call('tick', randomUUID(), '[]').catch((caught) => caught);
  await noteSenderFailure(driver.sender, error, randomUUID());
  expect(await driver.sql('select from webhooks.failing_calls')).toEqual([]);
  await noteSenderFailure(driver.sender, error, await driver.offer());
  expect(await driver.sql('select from webhooks.failing_calls')).toHaveLength(1);
});

test('a tick that times out is reported, and one that the database did not answer is not', async ({ driver }) => {
  const pointer = await driver.offer();
  const call = { number: 1, answered: 0, kids: undefined, isOpen: false };
  const unreachable = openDatabase({ host: LOOPBACK, port: await freePort() });
  const calls = vi.spyOn(unreachable, 'call');
  await expect(tick(unreachable, pointer, call)).rejects.toThrow('ECONNREFUSED');
  expect(calls).toHaveBeenCalledOnce();
  await unreachable.close();

  await driver.sql(`
    create function public.slow() returns trigger language plpgsql as 'begin raise query_canceled; end';
    create trigger slow before update on webhooks.senders execute function public.slow()`);
  await expect(admitSender(driver.sender, pointer)).rejects.toThrow('57014');
  await expect(tick(driver.sender, pointer, call)).rejects.toThrow('57014');
  expect(await driver.sql('select call from webhooks.failing_calls order by call')).toEqual([
    { call: 'admit_sender' },
    { call: 'tick' },
  ]);
});
