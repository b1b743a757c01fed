import { expect } from 'vitest';
import { createOperator } from '../../lib/operator/operator.ts';
import { test, URL_B } from '../support/driver.ts';
import { exportedPages, parseLines } from '../support/export.ts';

const operatorOf = (driver) => createOperator({ database: driver.operator, kms: undefined });
const exported = async (driver, asked = {}) =>
  (await exportedPages(operatorOf(driver), { scope_id: driver.scopeId, ...asked })).map(parseLines);

test('an export gives each delivery of the scope once', async ({ driver }) => {
  const [first] = [await driver.create(), await driver.create(), await driver.create({}, crypto.randomUUID())];
  await driver.publishMany(600);
  await driver.answer(200);
  await driver.publishMany(400);
  await driver.bind();
  await driver.put(first, { deposit_url: URL_B });

  const pages = await exported(driver);
  const idsOf = (type) => pages.flat().flatMap((line) => (line.type === type ? `${line.webhook_id} ${line.id}` : []));
  expect([idsOf('delivery').length, new Set(idsOf('delivery')).size]).toEqual([2000, 2000]);
  expect([idsOf('attempt').length, idsOf('revision').length]).toEqual([1200, 3]);
});

test("a period has the attempts that were made in it, even an older event's", async ({ driver }) => {
  await driver.create();
  await driver.publish('before');
  await driver.answer(200);
  await driver.publish('retried');
  await driver.answer(500);
  await driver.advance(10);
  const since = (await driver.now()).toISOString();
  await driver.advance(1);
  await driver.answer(500);
  await driver.advance(60);
  const until = (await driver.now()).toISOString();
  await driver.advance(1);
  await driver.publish('after');
  await driver.answer(200);

  expect((await exported(driver, { since, until })).flat()).toMatchObject([
    { type: 'delivery', event_id: 'retried', state: 'delivered' },
    { type: 'attempt', event_id: 'retried', number: 2, http_status: 500 },
  ]);
});

test("a page stays within a Lambda's answer, however many attempts each delivery has", async ({ driver }) => {
  await driver.create();
  await driver.publishMany(1500, driver.scopeId, 'e'.repeat(120));
  await driver.bind();
  await driver.sql(`insert into webhooks.attempts (endpoint_key, binding_id, number, started_at, http_status, failure)
    select endpoint_key, id, number, bound_at, 500, 'status' from webhooks.open_bindings, generate_series(1, 10) number`);

  const pages = await exportedPages(operatorOf(driver), { scope_id: driver.scopeId });
  expect(Math.max(...pages.map((text) => JSON.stringify(text).length))).toBeLessThan(4e6);
  const lines = pages.flatMap(parseLines).slice(1);
  expect(lines.map((line) => line.id ?? line.delivery_id).join()).toBe(
    Array.from({ length: 1500 * 11 }, (_, index) => Math.floor(index / 11) + 1).join(),
  );
});

test("a scope's export holds only its own facts, and operators' notes only if they are asked for", async ({
  driver,
}) => {
  const operator = operatorOf(driver);
  const [scope_id, other] = [driver.scopeId, crypto.randomUUID()];
  for (const scope of [scope_id, other]) {
    await driver.create({}, scope);
    for (const id of ['gone', 'wrong']) await driver.publish(id, { scopeId: scope });
  }
  await driver.answer(410);
  const noted = { actor: 'NOTE-name', reason: 'NOTE-reason' };
  await operator({ command: 'void', scope_id, event_id: 'wrong', ...noted }, { awsRequestId: 'NOTE-request' });
  await operator({ command: 'resend', scope_id: null, yes: true, ...noted });
  await operator({ command: 'pause', scope_id: null, ...noted });
  await operator({ command: 'pause', scope_id: other, ...noted });
  await operator({ command: 'offboard', scope_id, yes: true, ...noted });

  const acts = (pages) => pages.flat().filter(({ type }) => type === 'act' || type === 'resend');
  const plain = await exported(driver);
  expect(acts(plain)).toMatchObject([{ command: 'void' }, { command: 'offboard' }, { by_operator: true }]);
  expect(JSON.stringify(plain)).not.toMatch(new RegExp(`NOTE|${other}`));
  expect(acts(await exported(driver, { with_notes: true }))).toMatchObject([noted, noted, noted]);
  expect((await exported(driver, { scope_id: null })).flat()).toMatchObject([
    { command: 'resend', ...noted },
    { command: 'pause', scope_id: null, ...noted },
  ]);

  const [endpoint] = (await driver.integrations()).endpoints;
  const toldOthers = [
    await driver.sql('select detail from webhooks.notices'),
    await driver.resends({ scopeId: scope_id, id: endpoint.id }),
    await driver.database.as('read_api').call('list_revisions', scope_id, endpoint.id, null, 50),
  ];
  expect(JSON.stringify(toldOthers)).toMatch(/is_safe_to_replace.+by_operator.+OFFBOARDED/);
  expect(JSON.stringify(toldOthers)).not.toContain('NOTE');
});

test('a page passes over at most 50,000 earlier deliveries, and the next goes on from there', async ({ driver }) => {
  await driver.create();
  await driver.publish('before');
  await driver.answer(200);
  await driver.advance(1);
  const since = (await driver.now()).toISOString();
  // The numbers that are left out stand for deliveries that ended before the period.
  await driver.sql('update webhooks.endpoints set last_binding = 53999');
  for (const id of ['last-of-a-page', 'first-of-the-next']) await driver.publish(id);
  await driver.bind();

  const pages = (await exported(driver, { since })).filter((lines) => lines.length > 0);
  expect(pages).toMatchObject([[{ event_id: 'last-of-a-page' }], [{ event_id: 'first-of-the-next' }]]);
});
