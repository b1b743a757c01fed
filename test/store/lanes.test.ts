import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { test } from '../support/driver.ts';

const ROOM = { mostRows: 1000, mostBytes: 1e9 };
const idsOf = ({ bindings }) => bindings.map((binding) => binding.eventId);
const wantOf = (lane, limit = 100) => ({ ...lane, after: { dueAt: 0, id: 0 }, limit, needsDetails: false });
const summary = ({ bindings, isExhausted }) => [bindings.length, isExhausted];

/** A sender that has been woken for one lane of each size, each in a scope of its own. */
async function lanesOf(driver, sizes) {
  for (const size of sizes) await driver.publishMany(size, (await driver.create({}, randomUUID())).scopeId);
  await driver.bind();
  const sender = await driver.admit();
  return { sender, lanes: (await sender.tick()).wakeUps.toSorted((a, b) => a.endpointKey - b.endpointKey) };
}

test('retries and resends are woken and read apart from first attempts', async ({ driver }) => {
  const endpoint = await driver.create();
  await driver.publish('resent');
  await driver.answer(200);
  await driver.publish('retried');
  await driver.answer(500);
  await driver.advance(11);
  await driver.redeliver(endpoint, { eventId: 'resent' });
  await driver.publish('new');
  await driver.bind();

  const sender = await driver.admit();
  const { wakeUps } = await sender.tick(ROOM);
  const lanes = wakeUps.toSorted((a, b) => a.isRepeat - b.isRepeat);
  expect(lanes.map(({ isRepeat }) => isRepeat)).toEqual([false, true]);
  expect(lanes[1].taken.bindings.map(({ isResend }) => isResend)).toEqual([false, true]);
  const expected = [['new'], ['retried', 'resent']];
  expect(lanes.map(({ taken }) => idsOf(taken))).toEqual(expected);
  expect((await sender.tick({ ...ROOM, wants: lanes.map((lane) => wantOf(lane)) })).taken.map(idsOf)).toEqual(expected);
});

test("a wake-up brings the route's details only while its lease is new", async ({ driver }) => {
  await driver.create();
  const sender = await driver.admit();
  for (const details of [{ isShared: false, window: null }, undefined]) {
    await driver.publish();
    await driver.bind();
    expect((await sender.tick(ROOM)).wakeUps).toMatchObject([{ taken: { details } }]);
  }
});

test('wants are charged for the rows that they return, in order, and only those that are cut are unfinished', async ({
  driver,
}) => {
  const { sender, lanes } = await lanesOf(driver, [2, 3, 9, 1]);
  const read = async (room) =>
    (await sender.tick({ ...ROOM, ...room, wants: lanes.map((lane) => wantOf(lane)) })).taken.map(summary).join(' ');
  expect(await read({ mostRows: 8 })).toBe('2,true 3,true 3,false 0,false');
  expect(await read({ mostRows: 15 })).toBe('2,true 3,true 9,true 1,true');
  expect(await read({ mostBytes: 500 })).toBe('2,true 1,false 0,false 0,false');
});

test('wake-ups and wants share the rows of a tick, and neither starves the other', async ({ driver }) => {
  const { sender, lanes } = await lanesOf(driver, [50, 1]);
  for (const [published, woken] of [
    [2, 2],
    [12, 5],
  ]) {
    await driver.advance(1);
    await driver.publishMany(published, lanes[1].scopeId);
    await driver.bind();
    const { taken, wakeUps } = await sender.tick({ ...ROOM, mostRows: 10, wants: [wantOf(lanes[0])] });
    expect([wakeUps[0].taken.bindings.length, taken[0].bindings.length]).toEqual([woken, 10 - woken]);
  }
});

test('a tick that skips wake-ups leaves them for the next', async ({ driver }) => {
  await driver.create();
  await driver.publish();
  await driver.bind();
  const sender = await driver.admit();
  expect((await sender.tick({ skipsWakeUps: true })).wakeUps).toEqual([]);
  expect((await sender.tick()).wakeUps).toHaveLength(1);
});

test('an endpoint that waits for its own server is left out of the oldest due delivery, while a sender says so', async ({
  driver,
}) => {
  const { sender, lanes } = await lanesOf(driver, [1]);
  const oldest = async () => (await driver.scheduler.call('read_gauges')).oldest_due_seconds;
  await driver.advance(100);
  await driver.create();
  await driver.publish();
  await driver.bind();
  for (const waited of [20, 40]) {
    await sender.tick({ oldestUnsettled: 1, limitedEndpoints: [lanes[0].endpointKey] });
    await driver.advance(20);
    expect(await oldest()).toBe(waited);
  }
  await driver.advance(10);
  expect(await oldest()).toBe(150);
});
