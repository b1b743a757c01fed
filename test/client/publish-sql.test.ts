import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import pg from 'pg';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { createSqlPublisher, rawJson } from '../../lib/client/publish.ts';
import { roleConnection } from '../../lib/local/postgres/owner.ts';
import { createTestDatabase } from '../support/database.ts';

const database = await createTestDatabase();
const ledger = new pg.Client(roleConnection(database.url, 'publisher'));
await ledger.connect();
afterAll(async () => {
  await ledger.end();
  await database.drop();
});

const publish = createSqlPublisher({ onRejected: () => {} });
async function commit(event, publisher = publish) {
  await ledger.query('begin');
  return publisher(ledger, event).finally(() => ledger.query('commit'));
}
const eventWith = (fields = {}) => ({
  scope_id: randomUUID(),
  id: 'dep_1',
  type: 'deposit.settled',
  data: {},
  ...fields,
});

async function storedData({ scope_id }) {
  const { rows } = await database.owner.query('select body from webhooks.events where scope_id = $1', [scope_id]);
  return rows[0]?.body.toString().match(/"data":(.*)\}$/s)[1];
}

test('an event commits and rolls back with the transaction, and a repeat is a duplicate', async () => {
  const event = eventWith();
  for (const [ending, stored] of [
    ['rollback', undefined],
    ['commit', '{}'],
  ]) {
    await ledger.query('begin');
    expect((await publish(ledger, event)).status).toBe('accepted');
    await ledger.query(ending);
    expect(await storedData(event)).toBe(stored);
  }
  expect(await commit(event)).toEqual({ id: 'dep_1', scope_id: event.scope_id, status: 'duplicate' });
});

test.each([
  [{ z: 9007199254740993123n, a: [rawJson('1.10')], gone: undefined }, '{"z":9007199254740993123,"a":[1.10]}'],
  [{ at: new Date(0), note: '\0\ud800' }, '{"at":"1970-01-01T00:00:00.000Z","note":"\\u0000\\ud800"}'],
  [rawJson('{ "b": 1e400, "a": "\\u00e9" }'), '{ "b": 1e400, "a": "\\u00e9" }'],
])('data keeps its digits, order and escapes (%#)', async (data, text) => {
  const event = eventWith({ data });
  await commit(event);
  expect(await storedData(event)).toBe(text);
});

test('ordinary data is written as JSON.stringify would', async () => {
  const scalar = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.double({ min: -1e15, max: 1e15, noNaN: true }),
    fc.boolean(),
  );
  const data = fc.object({ values: [scalar, fc.constant(null)], maxDepth: 2, maxKeys: 3 });
  const property = fc.asyncProperty(data, async (data) => {
    const event = eventWith({ data });
    await commit(event);
    expect(await storedData(event)).toBe(JSON.stringify(data));
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test('3,750 bytes of data fit with the longest id and standard type', async () => {
  const event = eventWith({ id: 'x'.repeat(128), type: 'withdrawal.partial_fill', data: { n: 'x'.repeat(3742) } });
  expect((await commit(event)).status).toBe('accepted');
});

test('data of nearly 256 KiB is stored whole where the limit allows it, and the deepest does not raise', async () => {
  await database.owner.query('update webhooks.settings set max_event_bytes = 262144');
  onTestFinished(() => database.owner.query('update webhooks.settings set max_event_bytes = default'));
  for (const text of [`{"n":"${'\\"['.repeat(87_000)}"}`, `${'{"a":'.repeat(4_096)}1${'}'.repeat(4_096)}`]) {
    const event = eventWith({ data: rawJson(text) });
    expect((await commit(event)).status).toBe('accepted');
    expect(await storedData(event)).toBe(text);
  }
  expect(await commit(eventWith({ data: { n: 'x'.repeat(2e6) } }))).toMatchObject({ code: 'event_too_large' });
});

test('raw JSON cannot be mangled by JSON.stringify on its way to an outbox', () => {
  expect(() => JSON.stringify({ amount: rawJson('1.10') })).toThrow(/rawJson/);
});

const circular = {};
circular.self = circular;

test.each([
  ['a rounded number', { data: { fees: [2 ** 60] } }, 'invalid_event', /data\.fees\[0\].*bigint/],
  ['NaN', { data: { amount: Number.NaN } }, 'invalid_event', /data\.amount is NaN/],
  ['a Map', { data: { by: new Map([[1, 2]]) } }, 'invalid_event', /data\.by has no JSON form/],
  ['an invalid date', { data: { at: new Date('') } }, 'invalid_event', /invalid date/],
  ['a cycle', { data: circular }, 'invalid_event', /circular/],
  ['raw text that adds a member', { data: { a: rawJson('1,"b":2') } }, 'invalid_event', /not valid JSON/],
  ['no id', { id: undefined }, 'invalid_event', /id must be 1 to 128/],
  ['a NUL in the id', { id: 'a\0' }, 'invalid_event', /id must be 1 to 128/],
  ['a scope that is no UUID', { scope_id: 'shop' }, 'invalid_event', /UUID/],
  ['an unknown type', { type: 'deposit.created' }, 'unsupported_event_type', /deposit\.settled/],
  ['deep nesting', { data: { a: rawJson('['.repeat(1e5) + ']'.repeat(1e5)) } }, 'invalid_event', /nested too deeply/],
  ['JSON in a string', { data: '{}' }, 'invalid_event', /data must be a JSON object/],
  ['a large note', { data: { note: '[€'.repeat(50_000) } }, 'event_too_large', /200,175 bytes.* 4,096/],
  ['a huge note', { data: { note: '€'.repeat(1e6) } }, 'event_too_large', /3,000,011 bytes/],
])('%s is reported to the ledger and the operator, and the payment commits', async (_name, fields, code, detail) => {
  const rejected = async () => (await database.owner.query('select from webhooks.rejected_events')).rowCount;
  const [event, onRejected, before] = [eventWith(fields), vi.fn(), await rejected()];
  await ledger.query('begin');
  const result = await createSqlPublisher({ onRejected })(ledger, event);
  expect((await ledger.query('commit')).command).toBe('COMMIT');
  expect(result).toMatchObject({ status: 'rejected', code, detail: expect.stringMatching(detail) });
  expect(onRejected).toHaveBeenCalledExactlyOnceWith(result, event);
  expect(await rejected()).toBe(before + 1);
});

test.each([
  ['NaN', { amount: Number.NaN }, /told the ledger why/],
  ['a huge note', { note: '€'.repeat(1e6) }, /told the ledger why/],
  ['an array', [1], /data must be a JSON object/],
])('the operator is given no false cause for %s', async (_name, data, detail) => {
  const event = eventWith({ data });
  await commit(event);
  const stored = 'select detail from webhooks.rejected_events where scope_id = $1';
  expect((await database.owner.query(stored, [event.scope_id])).rows).toEqual([
    { detail: expect.stringMatching(detail) },
  ]);
});

test('a publisher needs onRejected, and throws what that throws', async () => {
  expect(() => createSqlPublisher({})).toThrow(/onRejected/);
  const strict = createSqlPublisher({ onRejected: async ({ code }) => Promise.reject(new Error(code)) });
  await expect(commit(eventWith({ id: '' }), strict)).rejects.toThrow('invalid_event');
});

test("pg's pool is refused even when its next connection happens to be in a transaction", async () => {
  const event = eventWith();
  const pool = new pg.Pool({ ...roleConnection(database.url, 'publisher'), max: 1 });
  onTestFinished(() => pool.end());
  await pool.query('begin');
  await expect(publish(pool, event)).rejects.toThrow(/not a pool/);
});

test('a connection that is in no transaction is refused too', async () => {
  const event = eventWith();
  await expect(publish(ledger, event)).rejects.toThrow(/your open transaction/);
  expect(await storedData(event)).toBeUndefined();
});

test('an event takes one query once its transaction has written, and two before that', async () => {
  const counted = { query: vi.fn((text, values) => ledger.query(text, values)) };
  await ledger.query('begin; savepoint nested');
  onTestFinished(() => ledger.query('rollback'));
  for (const total of [2, 3, 4]) {
    expect((await publish(counted, eventWith())).status).toBe('accepted');
    expect(counted.query).toHaveBeenCalledTimes(total);
  }
});
