import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { counts } from '../support/driver.ts';
import { brokenRules, outcome, SECRET, startApi } from './harness.ts';

const api = await startApi();
const { driver } = api;

/** An endpoint whose events, one a second, were each answered once with the given status. */
async function withHistory(statuses = {}) {
  const owner = api.merchant();
  await owner.put();
  const times = {};
  for (const [id, status] of Object.entries(statuses)) {
    times[id] = (await driver.now()).toISOString();
    await driver.publish(id, { scopeId: owner.scopeId, data: `{"note":"${SECRET}"}` });
    await driver.answer(status);
    await driver.advance(1);
  }
  const list = async (query) => (await owner.deliveries({ query })).body.items.map((d) => `${d.event_id} ${d.state}`);
  return { ...owner, times, list };
}

test('deliveries come newest first with their attempts, and can be filtered', async () => {
  const owner = await withHistory({ a: 200, b: 410, c: 500 });
  expect(await owner.list()).toEqual(['c pending', 'b failed', 'a delivered']);
  expect(await owner.list({ state: 'failed' })).toEqual(['b failed']);
  expect(await owner.list({ event_id: 'a', state: 'failed' })).toEqual([]);
  expect(await owner.list({ event_id: 'unknown' })).toEqual([]);
  expect((await owner.deliveries({ query: { event_id: 'c' } })).body.items).toEqual([
    {
      id: '3',
      event_id: 'c',
      event_type: 'deposit.settled',
      created_at: owner.times.c,
      state: 'pending',
      reason: null,
      bound_at: owner.times.c,
      ended_at: null,
      next_attempt_at: expect.any(String),
      is_resend: false,
      replaced_by: null,
      voided: false,
      event_accepted: false,
      attempts: [{ number: 1, started_at: expect.any(String), duration_ms: 1, http_status: 500, failure: 'status' }],
    },
  ]);
});

test('pages hold 50 by default, and cursors count only within the endpoint', async () => {
  const owner = await withHistory();
  await driver.publishMany(51, owner.scopeId);
  await driver.bind();
  const first = (await owner.deliveries()).body;
  expect([first.items.length, first.next_cursor]).toEqual([50, '2']);
  expect((await owner.deliveries({ query: { cursor: '2' } })).body).toMatchObject({
    items: [{ id: '1' }],
    next_cursor: null,
  });
  expect(await owner.list({ limit: '100', cursor: '9'.repeat(18) })).toHaveLength(51);
});

test('revisions say who changed what, when and why', async () => {
  const owner = await withHistory({ a: 500 });
  await owner.put({
    version: 1,
    session: { sub: 'partner' },
    fields: { deposit_url: 'https://b.co', reason_code: 'MOVED' },
  });
  const { items, next_cursor } = (await owner.revisions({ query: { limit: '1' } })).body;
  expect(items).toMatchObject([
    {
      version: 2,
      actor: 'partner',
      reason_code: 'MOVED',
      correlation_id: 'cfg_1',
      cancellation: 'url_changed',
      cancelled_deliveries: 1,
      routes: { deposit: { host: 'b.co', has_path: false } },
    },
  ]);
  const last = await owner.revisions({ query: { cursor: next_cursor } });
  expect(last.body).toMatchObject({ items: [{ version: 1, actor: 'owner' }], next_cursor: null });
});

test.each([
  ['limit', ['0', '101', '1.5', '-1', '', 'ten', ['1', '2']]],
  ['cursor', ['0', 'x', '9'.repeat(19), '1\0', '\ud800']],
  ['state', ['lost', '']],
  ['since', ['yesterday', '2026-08-01']],
  ['status', ['failed']],
  ['event_id', ['a b', '\0', 'e'.repeat(129)]],
])('a bad %s is a 400 that names it', async (name, values) => {
  for (const value of values) {
    const { body } = await api.merchant().deliveries({ query: { [name]: value } });
    expect(body).toMatchObject({ code: 'invalid_request', detail: expect.stringContaining(name) });
  }
});

test("another merchant's endpoint or event is unknown", async () => {
  const other = await withHistory({ theirs: 200 });
  const owner = await withHistory();
  for (const route of ['deliveries', 'revisions', 'missed', 'resends', 'sendTest']) {
    expect(outcome(await owner[route]({ id: other.id }))).toBe('404 not_found');
  }
  const fields = { event_id: 'theirs' };
  expect(outcome(await owner.redeliver({ id: other.id, fields }))).toBe('404 not_found');
  expect(outcome(await owner.redeliver({ fields }))).toBe('404 not_found');
  expect(await owner.list(fields)).toEqual([]);
});

test('a delivered event is resent by its id, once for a key, and the version stays', async () => {
  const owner = await withHistory({ a: 200 });
  const options = { key: 'k', fields: { event_id: 'a' } };
  const [first, replay] = [await owner.redeliver(options), await owner.redeliver(options)];
  expect([first.status, first.headers.get('etag'), first.body.event_id]).toEqual([202, '"1"', 'a']);
  expect([replay.status, replay.text, replay.headers.get('idempotent-replayed')]).toEqual([202, first.text, 'true']);
  expect(await owner.list()).toEqual(['a pending', 'a delivered']);
  expect(outcome(await owner.put({ key: 'k', version: 1 }))).toBe('409 idempotency_key_reused');
});

test('a redelivery needs step-up and the current version', async () => {
  const owner = await withHistory({ a: 200 });
  const fields = { event_id: 'a' };
  const challenge = await owner.redeliver({ fields, headers: { 'X-Step-Up-Token': undefined } });
  expect(challenge.body).toMatchObject({ code: 'step_up_required', request_digest: challenge.nonce });
  expect(outcome(await owner.redeliver({ fields, version: 2 }))).toBe('412 version_mismatch');
  expect(outcome(await owner.redeliver({ fields, headers: { 'If-Match': undefined } }))).toBe(
    '428 precondition_required',
  );
  expect(await owner.list()).toEqual(['a delivered']);
});

test('a range takes what is neither delivered nor pending, from `since` up to but not `until`', async () => {
  const owner = await withHistory({ early: 410, first: 410, done: 200, waiting: 500, late: 410 });
  await owner.redeliver({ fields: { since: owner.times.first, until: owner.times.late } });
  await driver.chores();
  expect(await owner.list({ state: 'pending' })).toEqual(['first pending', 'waiting pending']);
});

test.each([
  ['2026-08-01T07:00:00+07:00', '2026-08-01T00:00:00.000Z'],
  ['2026-08-01T05:30:00+0530', '2026-08-01T00:00:00.000Z'],
  ['2026-08-01 07:00:00+07', '2026-08-01T00:00:00.000Z'],
  ['2026-08-01t00:00:00z', '2026-08-01T00:00:00.000Z'],
  ['2026-08-01 00:00:00.5+00:00', '2026-08-01T00:00:00.500Z'],
  ['2026-08-01T00:00:00.123000001Z', '2026-08-01T00:00:00.124Z'],
  ['2026-08-01T23:59:00+23:59', '2026-08-01T00:00:00.000Z'],
  ['0001-01-01T00:00:00Z', '0001-01-01T00:00:00.000Z'],
])('the time %s is read as %s', async (since, read) => {
  expect((await (await withHistory()).redeliver({ fields: { since } })).body.since).toBe(read);
});

test.each([
  [{}, ' event_or_range'],
  [{ event_id: 'a', since: '2026-08-01T00:00:00Z' }, ' event_or_range'],
  [{ event_id: 'a', until: '2026-08-01T00:00:00Z' }, ' event_or_range'],
  [{ missed: false }, ' event_or_range'],
  [{ missed: true, since: '2026-08-01T00:00:00Z' }, ' event_or_range'],
  [{ missed: true, until: '2026-08-01T00:00:00Z' }, ' event_or_range'],
  [{ event_id: 'a', include_pending: true }, '/include_pending event_or_range'],
  [{ while_disabled: true, missed: true }, ' event_or_range'],
  [{ while_disabled: true, include_pending: true }, '/include_pending event_or_range'],
  [{ missed: true, delivery_id: '1' }, '/delivery_id event_or_range'],
  [{ event_id: 'a', delivery_id: '9'.repeat(19) }, '/delivery_id format'],
  [{ event_id: 'a\0' }, '/event_id format'],
  [{ since: '2026-08-01' }, '/since format'],
  [{ since: '2026-08-01T00:00:00' }, '/since format'],
  [{ since: '2026-02-30T00:00:00Z' }, '/since format'],
  [{ since: '2026-08-01T00:00:00+99:00' }, '/since format'],
  [{ since: '0000-01-01T00:00:00Z' }, '/since range'],
  [{ since: '9999-12-31T23:59:59-23:59' }, '/since range'],
  [{ since: '2026-08-02T00:00:00Z', until: '2026-08-01T00:00:00Z' }, '/until range'],
])('the redelivery %j is refused as%s', async (fields, rule) => {
  expect(brokenRules(await api.merchant().redeliver({ fields }))).toEqual([rule]);
});

test('the missed events are counted, resent once, and then told apart from their originals', async () => {
  const owner = await withHistory({ gone: 410, done: 200, cancelled: 500 });
  await owner.put({ version: 1, fields: { deposit_url: 'https://b.co' } });
  expect((await owner.missed()).body).toMatchObject({ count: 2, capped: false, oldest_created_at: owner.times.gone });
  expect((await owner.deliveries()).body.items[0]).toMatchObject({ state: 'cancelled', reason: 'url_changed' });

  const resend = () => owner.redeliver({ version: 2, fields: { missed: true } });
  expect((await resend()).body).toMatchObject({ resend_id: '1', count: 2, capped: false });
  expect((await owner.resends()).body.items).toMatchObject([{ kind: 'missed', state: 'running', resent: 0 }]);
  await driver.chores();
  expect((await resend()).body.count).toBe(0);
  await driver.chores();

  expect((await owner.missed()).body).toMatchObject({ count: 0, capped: false, oldest_created_at: null });
  expect((await owner.resends()).body.items[1]).toMatchObject({ state: 'done', count: 2, resent: 2, actor: 'owner' });
  expect((await owner.deliveries()).body.items).toMatchObject([
    { id: '5', event_id: 'cancelled', is_resend: true, bound_at: (await driver.now()).toISOString() },
    { id: '4', event_id: 'gone', is_resend: true, replaced_by: null },
    { reason: 'url_changed', is_resend: false, replaced_by: '5' },
    { reason: null, replaced_by: null },
    { reason: 'gone', replaced_by: '4', ended_at: owner.times.gone },
  ]);
});

test('include_pending replaces a waiting retry with a delivery that starts at once', async () => {
  const owner = await withHistory({ early: 500, waiting: 500 });
  const since = owner.times.waiting;
  const countOf = async (query) => (await owner.missed({ query })).body.count;
  expect([await countOf({ since }), await countOf({ since, include_pending: 'true' })]).toEqual([0, 1]);
  await owner.redeliver({ fields: { since, include_pending: true } });
  await driver.chores();
  await driver.answer(200);
  expect(await owner.list()).toEqual(['waiting delivered', 'waiting cancelled', 'early pending']);
});

test('the events that passed a disabled endpoint by are counted apart, and resent once', async () => {
  const owner = await withHistory({ gone: 410 });
  await owner.put({ version: 1, fields: { enabled: false } });
  await driver.publish('passed', { scopeId: owner.scopeId });
  await owner.put({ version: 2 });
  expect((await owner.missed()).body).toMatchObject({ count: 1, while_disabled: 1 });
  for (const count of [1, 0]) {
    expect((await owner.redeliver({ version: 3, fields: { while_disabled: true } })).body.count).toBe(count);
    await driver.chores();
  }
  expect(await owner.list()).toEqual(['passed pending', 'gone failed']);
  expect((await owner.resends()).body.items[1]).toMatchObject({ kind: 'while_disabled', resent: 1 });
});

test('of two people who resend one failed event, the second is told, even once the copy has arrived', async () => {
  const owner = await withHistory({ gone: 410 });
  const resend = async (fields) => (await owner.redeliver({ fields: { event_id: 'gone', ...fields } })).body;
  const both = await Promise.all([resend(), resend()]);
  expect(both.toSorted((left, right) => right.count - left.count)).toMatchObject([
    { count: 1, previous_delivery: { id: '1', state: 'failed', is_resend: false } },
    { count: 0, previous_delivery: { id: '2', state: 'pending', is_resend: true } },
  ]);
  await driver.answer(200);
  expect(await resend({ delivery_id: '1' })).toMatchObject({ count: 0, previous_delivery: { state: 'delivered' } });
  expect(await owner.list()).toEqual(['gone delivered', 'gone failed']);
  expect(await resend({ delivery_id: '2' })).toMatchObject({ count: 1 });
});

test('a voided event cannot be resent, and an offboarded scope cannot save', async () => {
  const owner = await withHistory({ wrong: 410 });
  await driver.operator.call('void_event', owner.scopeId, 'wrong', { reason: 'Wrong amount' });
  expect(outcome(await owner.redeliver({ fields: { event_id: 'wrong' } }))).toBe('409 event_voided');
  expect((await owner.deliveries()).body.items).toMatchObject([{ state: 'failed', voided: true }]);
  await driver.operator.call('offboard_scope', owner.scopeId, { reason: 'Left' });
  expect([outcome(await owner.put({ id: randomUUID() })), outcome(await owner.put({ version: 2 }))]).toEqual([
    '403 forbidden',
    '403 forbidden',
  ]);
});

test('lists are filtered by since and until, and an unescaped plus sign is understood', async () => {
  const owner = await withHistory({ a: 200, b: 410, c: 500, d: 200 });
  const { b, d } = owner.times;
  expect(await owner.list({ since: b.replace('Z', ' 00:00'), until: d })).toEqual(['c pending', 'b failed']);
  expect(await owner.list({ since: '2999-01-01T00:00:00Z' })).toEqual([]);
  expect((await owner.revisions({ query: { since: b } })).body.items).toEqual([]);
  for (const query of [{ since: d, until: b }, { until: b }]) {
    expect((await owner.missed({ query })).body).toMatchObject({
      status: 400,
      detail: expect.stringContaining('until'),
    });
  }
});

test('a revision names the fields that changed, even if only a path did', async () => {
  const owner = await withHistory();
  const changes = [
    { deposit_url: `https://b.co/${SECRET}` },
    { deposit_url: `https://b.co/${SECRET}2` },
    { label: 'New', enabled: false },
    {},
  ];
  const fields = {};
  for (const [index, change] of changes.entries())
    await owner.put({ version: index + 1, fields: Object.assign(fields, change) });
  const { body, text } = await owner.revisions();
  expect(body.items.map(({ changed }) => changed).reverse()).toEqual([
    [],
    ['deposit_url'],
    ['deposit_url'],
    ['label', 'enabled'],
    [],
  ]);
  expect(text).not.toContain(SECRET);
});

test('a null field of a redelivery counts as left out', async () => {
  const owner = await withHistory({ a: 200 });
  for (const given of [{ event_id: 'a' }, { since: owner.times.a }]) {
    const fields = { event_id: null, since: null, until: null, ...given };
    expect((await owner.redeliver({ fields })).body).toMatchObject(fields);
  }
});

test('a disabled endpoint takes neither a redelivery nor a test', async () => {
  const owner = await withHistory({ a: 200 });
  await owner.put({ version: 1, fields: { enabled: false } });
  expect(outcome(await owner.redeliver({ version: 2, fields: { event_id: 'a' } }))).toBe('409 endpoint_disabled');
  expect(outcome(await owner.sendTest())).toBe('409 endpoint_disabled');
});

test('a test has one attempt on one endpoint, and is in history but in no count or redelivery', async () => {
  const owner = await withHistory();
  const sibling = randomUUID();
  await owner.put({ id: sibling });
  expect(brokenRules(await owner.sendTest({ fields: { route: 'refund' } }))).toEqual(['/route value']);
  const { status, body } = await owner.sendTest({ fields: { route: 'account' } });
  await driver.answer(500);

  expect([status, await owner.list()]).toEqual([202, [`${body.event_id} failed`]]);
  expect((await owner.deliveries({ id: sibling })).body.items).toEqual([]);
  expect((await owner.integrations()).body.endpoints[0].deliveries).toEqual(counts());
  expect(outcome(await owner.redeliver({ fields: body }))).toBe('404 not_found');
});

test('a scope may send 10 tests a minute', async () => {
  const owner = await withHistory();
  const answers = await Promise.all(Array.from({ length: 11 }, () => owner.sendTest()));
  const refusals = answers.filter(({ status }) => status !== 202);
  expect(refusals.map((answer) => [outcome(answer), answer.headers.get('retry-after')])).toEqual([
    ['429 rate_limited', '60'],
  ]);
  expect(outcome(await (await withHistory()).sendTest())).toBe('202');
  await driver.advance(60);
  expect(outcome(await owner.sendTest())).toBe('202');
});
