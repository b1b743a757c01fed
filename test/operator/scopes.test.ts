import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { listScopes, listScopesWithoutEndpoint } from '../../lib/store/fleet.ts';
import { test, URL_B } from '../support/driver.ts';

const listed = async (driver, failing = true) => (await listScopes(driver.operator, { failing, limit: 100 })).items;
const now = async (driver) => (await driver.now()).getTime();

/** An attempt's start counts back from its report by real time, so it is a little before the clock's. */
const shortlyBefore = (time) =>
  expect.toSatisfy((text) => time - Date.parse(text) >= 0 && time - Date.parse(text) < 4_000);

test('an endpoint is failing from its first failure to its next success', async ({ driver }) => {
  const { id } = await driver.create();
  await driver.publish();
  await driver.answer(200);
  expect(await listed(driver)).toEqual([]);

  await driver.advance(60);
  const began = await now(driver);
  for (const status of [503, null]) {
    await driver.publish();
    await driver.answer(status);
    await driver.advance(60);
  }
  expect(await listed(driver)).toMatchObject([
    {
      webhook_id: id,
      state: 'failing',
      since: shortlyBefore(began),
      pending: 2,
      last_result: { failure: 'connection' },
    },
  ]);
  await driver.answer(200);
  expect(await listed(driver)).toEqual([]);
  expect(await listed(driver, false)).toMatchObject([{ state: 'ok', since: null, last_result: { http_status: 200 } }]);
});

test.for([
  [410, 'gone'],
  [500, 'failing'],
])(
  'a route that answers %i shows with its own host, though another route succeeds',
  async ([status, state], { driver }) => {
    await driver.create({ withdrawal_url: 'https://payouts.merchant.co/secret' });
    const send = async (type, answer) => {
      await driver.publish(undefined, { type });
      await driver.answer(answer);
    };
    await send('withdrawal.terminal', 200);
    await driver.advance(60);
    const began = await now(driver);
    for (let round = 0; round < 2; round++) {
      await send('withdrawal.terminal', status);
      await send('deposit.settled', 200);
      await driver.advance(4.5);
    }
    expect(await listed(driver)).toMatchObject([
      { state, since: shortlyBefore(began), host: 'payouts.merchant.co', last_result: { http_status: status } },
    ]);
    await send('withdrawal.terminal', 200);
    expect(await listed(driver)).toEqual([]);
  },
);

test('a new URL starts with a clean record, and a test counts for nothing', async ({ driver }) => {
  const endpoint = await driver.create();
  await driver.publish();
  await driver.answer(410);
  await driver.advance(5);
  await driver.sendTest(endpoint, 'deposit');
  await driver.answer(200);
  expect(await listed(driver)).toMatchObject([{ state: 'gone', pending: 0 }]);

  await driver.put(endpoint, { deposit_url: URL_B });
  await driver.sendTest(endpoint, 'deposit');
  await driver.answer(500);
  expect(await listed(driver)).toEqual([]);
  expect(await listed(driver, false)).toMatchObject([{ state: 'ok', last_result: { http_status: 410 } }]);
});

test('an endpoint is behind when its merchant sees a backlog, and a pause is named', async ({ driver }) => {
  await driver.create();
  await driver.publish();
  await driver.bind();
  const due = (await driver.now()).toISOString();
  await driver.advance(299);
  expect(await listed(driver)).toEqual([]);
  await driver.advance(1);
  expect(await listed(driver)).toMatchObject([{ state: 'behind', since: due, pending: 1, paused: false }]);
  await driver.operator.call('pause_delivery', driver.scopeId, 'Abuse');
  expect(await listed(driver)).toMatchObject([{ state: 'behind', paused: true }]);
});

test('pages give every endpoint once, and every scope that has only events', async ({ driver }) => {
  const scopes = Array.from({ length: 9 }, () => randomUUID()).sort();
  const endpoints = [];
  for (const [index, scopeId] of scopes.entries()) {
    for (let n = 0; n < index % 3; n++) endpoints.push(await driver.create({ enabled: n === 0 }, scopeId));
    await driver.publishMany(2, scopeId);
  }
  async function pagesOf(list) {
    const pages = [];
    do pages.push(await list(driver.operator, { failing: false, cursor: pages.at(-1)?.next_cursor, limit: 2 }));
    while (pages.at(-1).next_cursor);
    expect(pages.length).toBeGreaterThan(2);
    return pages.flatMap(({ items }) => items);
  }
  expect((await pagesOf(listScopes)).map(({ webhook_id, state }) => `${webhook_id} ${state}`).sort()).toEqual(
    endpoints.map(({ id, fields }) => `${id} ${fields.enabled ? 'ok' : 'disabled'}`).sort(),
  );
  expect(await pagesOf(listScopesWithoutEndpoint)).toEqual([scopes[0], scopes[3], scopes[6]]);
});
