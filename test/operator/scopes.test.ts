import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { listScopes, listScopesWithoutEndpoint } from '../../lib/store/fleet.ts';
import { test, URL_B } from '../support/driver.ts';

const listed = async (driver, failing = true) => (await listScopes(driver.operator, { failing, limit: 100 })).items;
const now = async (driver) => (await driver.now()).getTime();

/** An attempt's start counts back from its report by real time, so it is a little before the clock's. */
const shortlyBefore = (time) =>
  expect.toSatisfy((text) => time - Date.parse(text) >= 0 && time - Date.parse(text) < 4_000);

/** Publishes one event on the route, and gives the answer to all that is due. */
async function send(driver, route, answer) {
  await driver.publish(undefined, { type: route === 'deposit' ? 'deposit.settled' : 'withdrawal.terminal' });
  await driver.answer(answer);
}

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
    await send(driver, 'withdrawal', 200);
    await driver.advance(60);
    const began = await now(driver);
    for (let round = 0; round < 2; round++) {
      await send(driver, 'withdrawal', status);
      await send(driver, 'deposit', 200);
      await driver.advance(4.5);
    }
    expect(await listed(driver)).toMatchObject([
      { state, since: shortlyBefore(began), host: 'payouts.merchant.co', last_result: { http_status: status } },
    ]);
    await send(driver, 'withdrawal', 200);
    expect(await listed(driver)).toEqual([]);
  },
);

test('a route that is gone still shows after another has failed and recovered', async ({ driver }) => {
  await driver.create({ withdrawal_url: 'https://payouts.merchant.co' });
  await send(driver, 'withdrawal', 410);
  await driver.advance(1);
  await send(driver, 'deposit', 410);
  expect(await listed(driver)).toMatchObject([{ state: 'gone' }]);
  await driver.advance(1);
  await send(driver, 'deposit', 200);
  expect(await listed(driver)).toMatchObject([{ state: 'gone', host: 'payouts.merchant.co' }]);
});

test('a route recovers when an older event is accepted on its retry', async ({ driver }) => {
  await driver.create();
  await send(driver, 'deposit', 500);
  await send(driver, 'deposit', 200);
  await driver.advance(5);
  await send(driver, 'deposit', 410);
  await driver.advance(6);
  expect(await driver.answer(200)).toBe(1);
  expect(await listed(driver)).toEqual([]);
});

test('a route recovers however many events the others have had since it failed', async ({ driver }) => {
  const { id } = await driver.create();
  await send(driver, 'withdrawal', 410);
  await driver.advance(1);
  await driver.sql('update webhooks.endpoints set last_binding = last_binding + 5000 where id = $1', id);
  await send(driver, 'withdrawal', 200);
  expect(await listed(driver)).toEqual([]);
});

test('a failure that was recorded without its route, as before an upgrade, still shows', async ({ driver }) => {
  await driver.create();
  await send(driver, 'deposit', 410);
  await driver.sql('update webhooks.endpoints set failing_routes = null');
  expect(await listed(driver)).toMatchObject([{ state: 'gone', since: (await driver.now()).toISOString() }]);
});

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
