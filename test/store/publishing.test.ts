import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { EVENT_TYPES } from '../../lib/contract/delivery.ts';
import { counts, test, URL_B } from '../support/driver.ts';

const bodyOf = async (driver, id) =>
  (await driver.sql('select body from webhooks.events where id = $1', id))[0].body.toString();

async function openLedgerTransaction(driver, id, data = '{}') {
  const ledger = await driver.database.owner.connect();
  await ledger.query('begin');
  await ledger.query('set local role webhooks_publisher');
  const publishing = ledger.query(`select webhooks.publish($1::uuid, $2, 'deposit.settled', $3) as status`, [
    driver.scopeId,
    id,
    data,
  ]);
  const end = (how) => ledger.query(how).finally(() => ledger.release());
  return { status: publishing.then(({ rows }) => rows[0].status), end };
}

test('the body wraps the data untouched', async ({ driver }) => {
  const data = '{ "z": 1.10, "a": 9223372036854775807, "ชื่อ": "💸 \\u00e9\\u0000" }';
  expect(await driver.publish('evt_1', { data, scopeId: driver.scopeId.toUpperCase() })).toBe('accepted');
  expect(await bodyOf(driver, 'evt_1')).toBe(
    `{"id":"evt_1","type":"deposit.settled","api_version":"2026-08-01","scope_id":"${driver.scopeId}",` +
      `"created_at":"${(await driver.now()).toISOString()}","data":${data}}`,
  );
});

test('by default, exactly three event types are accepted', async ({ driver }) => {
  for (const type of ['deposit.settled', 'withdrawal.partial_fill', 'withdrawal.terminal']) {
    expect(await driver.publish(randomUUID(), { type })).toBe('accepted');
  }
  for (const type of ['deposit.pending', 'account.updated', 'webhook.test', 'Deposit.Settled', '']) {
    expect(await driver.publish(randomUUID(), { type })).toBe('unsupported_event_type');
  }
});

test('the database and the code have the same standard types', async ({ driver }) => {
  expect(await driver.sql('select webhooks.event_types() as types')).toEqual([{ types: EVENT_TYPES }]);
});

test.for(['refund.made', 'webhook.test', 'deposit.', 'deposit.a"b', 'deposit.a,deposit.b', null])(
  'the database refuses to add the type %j',
  async (type, { driver }) => {
    const configuring = driver.sql('select webhooks.configure($1)', JSON.stringify({ added_event_types: [type] }));
    await expect(configuring).rejects.toThrow('event_types_name_their_route');
  },
);

test('a body of 4,096 bytes is accepted and one of 4,097 is refused by name', async ({ driver }) => {
  await driver.publish('a', { data: '{"x":""}' });
  const room = 4096 - Buffer.byteLength(await bodyOf(driver, 'a'));
  expect(await driver.publish('b', { data: `{"x":"${'x'.repeat(room - 3)}ก"}` })).toBe('accepted');
  expect(Buffer.byteLength(await bodyOf(driver, 'b'))).toBe(4096);
  expect(await driver.publish('c', { data: `{"x":"${'x'.repeat(room - 2)}ก"}` })).toBe('event_too_large');
});

test('a bad event raises nothing, is kept apart and shows in the gauges', async ({ driver }) => {
  const bad = [
    ['has space'],
    ['line\n'],
    [''],
    ['x'.repeat(129)],
    ['é'],
    [null],
    ['a', { data: '[]' }],
    ['a', { data: 'null' }],
    ['a', { data: null }],
    ['a', { type: null }],
    ['a', { scopeId: 'merchant-7' }],
    ['a', { scopeId: `${driver.scopeId.slice(0, -1)}-` }],
    ['a', { scopeId: null }],
  ];
  for (const [id, fields] of bad) expect(await driver.publish(id, fields)).toBe('invalid_event');
  expect(await driver.sql('select from webhooks.events')).toHaveLength(0);
  expect((await driver.scheduler.call('read_gauges')).rejected_events).toBe(bad.length);
});

test('an id is a duplicate when its type and JSON value are the same, and a conflict otherwise', async ({ driver }) => {
  const pairs = [
    ['{"a":1,"b":[1,2]}', '{ "b": [1, 2], "a": 1 }', 'duplicate'],
    ['{"a":"\\u0000","b":"\\ud800"}', '{"b":"\\ud800","a":"\\u0000"}', 'duplicate'],
    ['{"a":"\\ud83d\\ude00\\udc00"}', '{"a":"😀\\udc00"}', 'duplicate'],
    ['{"a":1e999999}', '{"a":1e999999}', 'duplicate'],
    ['{"a":1e999999}', '{"a":2e999999}', 'event_id_conflict'],
    ['{"a":"\\u0000"}', '{"a":"\\\\u0000"}', 'event_id_conflict'],
    ['{"a":"\\u0000"}', '{"a":"\\u00010000"}', 'event_id_conflict'],
    ['{"a":9223372036854775807}', '{"a":9223372036854775806}', 'event_id_conflict'],
    ['{"a":[1,2]}', '{"a":[2,1]}', 'event_id_conflict'],
  ];
  for (const [first, second, status] of pairs) {
    const id = randomUUID();
    expect(await driver.publish(id, { data: first })).toBe('accepted');
    await driver.advance(1);
    expect(await driver.publish(id, { data: second }), second).toBe(status);
  }
  await driver.publish('same');
  expect(await driver.publish('same', { type: 'withdrawal.terminal' })).toBe('event_id_conflict');
  expect(await driver.publish('same', { scopeId: randomUUID() })).toBe('accepted');
});

test('an event rolls back with its payment', async ({ driver }) => {
  const endpoint = await driver.create();
  const payment = await openLedgerTransaction(driver, 'evt_1');
  expect(await payment.status).toBe('accepted');
  await payment.end('rollback');
  expect(await driver.bind()).toBe(0);
  expect(await driver.counts(endpoint)).toEqual(counts());
});

test('a long transaction holds up no write or delivery, and its event is delivered when it commits', async ({
  driver,
}) => {
  const endpoint = await driver.create();
  const payment = await openLedgerTransaction(driver, 'late');
  await payment.status;
  await driver.put(endpoint, { deposit_url: URL_B });
  await driver.publish('later');
  expect(await driver.answer(200)).toBe(1);
  await driver.advance(60);
  await payment.end('commit');

  const lease = await driver.lease();
  expect(lease.bindings.map((binding) => binding.eventId)).toEqual(['late']);
  expect(lease.bindings[0].url).toBe(URL_B);
});

test('publishing waits for no lock that a write or a sender holds', async ({ driver }) => {
  await driver.create();
  const holder = await driver.database.owner.connect();
  await holder.query('begin');
  await holder.query('lock webhooks.endpoints, webhooks.revisions, webhooks.leases, webhooks.open_bindings');
  expect(await driver.publish()).toBe('accepted');
  await holder.query('rollback');
  holder.release();
});

test('one event published by two callers at once gets one binding for each endpoint', async ({ driver }) => {
  const endpoints = [await driver.create(), await driver.create()];
  const first = await openLedgerTransaction(driver, 'evt_1');
  expect(await first.status).toBe('accepted');
  const second = await openLedgerTransaction(driver, 'evt_1');
  await first.end('commit');
  expect(await second.status).toBe('duplicate');
  await second.end('commit');

  await driver.bind();
  for (const endpoint of endpoints) expect(await driver.counts(endpoint)).toEqual(counts({ pending: 1 }));
});

test("the collation of a ledger's own columns changes nothing", async ({ driver }) => {
  await driver.sql("create collation any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false)");
  for (const collation of ['"POSIX"', 'any_case']) {
    const publish = async (id) => {
      const text = (n) => `$${n}::text collate ${collation}`;
      const call = `select webhooks.publish(${text(1)}, ${text(2)}, ${text(3)}, '{}') as status`;
      return (await driver.sql(call, driver.scopeId, `${id}${collation.length}`, 'deposit.settled'))[0].status;
    };
    expect([await publish('a'), await publish('a'), await publish('A')]).toEqual(['accepted', 'duplicate', 'accepted']);
  }
});
