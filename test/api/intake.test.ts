import { randomUUID } from 'node:crypto';
import { afterAll, expect, inject, onTestFinished, test } from 'vitest';
import { createIntake } from '../../lib/api/intake.ts';
import { rejectionsView } from '../../lib/cli/views/status.ts';
import { roleConnection, withClient } from '../../lib/local/postgres/owner.ts';
import { createLog } from '../../lib/runtime/log.ts';
import { openDatabase } from '../../lib/store/database.ts';
import { listRejections } from '../../lib/store/on-call.ts';
import { createTestDatabase } from '../support/database.ts';

const database = await createTestDatabase();
const publisher = openDatabase({ ...roleConnection(database.url, 'publish_api'), lock_timeout: 200 });
afterAll(async () => {
  await publisher.close();
  await database.drop();
});

const logs = [];
const log = createLog('intake', { write: (line) => logs.push(line) });
const scope = randomUUID();
const DATA = '{ "z": 1.10, "a": 9007199254740993123, "detail": "secret 💸 \\u0000" }';

const rowsOf = async (text, ...values) => (await database.owner.query(text, values)).rows;
const storedBody = async (id) =>
  (await rowsOf('select body from webhooks.events where id = $1', id))[0]?.body.toString();
const event = (id, more = '"type":"deposit.settled",') => `{"scope_id":"${scope}","id":"${id}",${more}"data":${DATA}}`;
const envelope = (detail, type = 'Ledger Event') =>
  `{"version":"0","id":"put-1","detail-type":"${type}","source":"ledger","resources":[],"detail":${detail}}`;
const TOPIC = 'arn:aws:sns:eu-west-1:111122223333:ledger';
const notification = (Message, Type = 'Notification') =>
  JSON.stringify({ Type, MessageId: 'sns-1', TopicArn: TOPIC, Message, SignatureVersion: '1' }, null, 2);

/** Answers with the places of the messages that SQS is to offer again. */
async function consume(bodies, through = publisher) {
  const Records = bodies.map((body, index) => ({
    messageId: String(index),
    body,
    attributes: { SenderId: 'AROA:ledger' },
  }));
  const { batchItemFailures } = await createIntake({ database: through, log })({ Records });
  return batchItemFailures.map((failure) => Number(failure.itemIdentifier)).sort();
}

test.each([
  ['a plain event', (id) => event(id), 'deposit.settled'],
  ['one with a byte-order mark and line ends', (id) => `\uFEFF\r\n${event(id)}\n`, 'deposit.settled'],
  [
    'one with fields named as in an envelope',
    (id) => event(id, '"type":"deposit.settled","detail-type":"","detail":{},'),
    'deposit.settled',
  ],
  ['an envelope', (id) => envelope(event(id), 'withdrawal.terminal'), 'deposit.settled'],
  [
    'an envelope whose detail-type is the type',
    (id) => envelope(event(id, ''), 'withdrawal.terminal'),
    'withdrawal.terminal',
  ],
  ["SNS's envelope", (id) => notification(event(id)), 'deposit.settled'],
  [
    "EventBridge's envelope in SNS's",
    (id) => notification(envelope(event(id, ''), 'deposit.settled')),
    'deposit.settled',
  ],
])('%s is stored once, with the text of its data', async (_, messageOf, type) => {
  const id = randomUUID();
  expect(await consume([messageOf(id), messageOf(id)])).toEqual([]);
  const body = await storedBody(id);
  expect(JSON.parse(body)).toMatchObject({ id, type, scope_id: scope });
  expect(body.slice(body.indexOf('"data":'))).toBe(`"data":${DATA}}`);
  expect(await rowsOf('select from webhooks.rejected_events where id = $1', id)).toEqual([]);
});

test.each([
  ['text', 'secret \0', 'the message is not valid JSON'],
  ['a list', `[${event('bad')}]`, 'an event must be a JSON object'],
  ['an envelope around a string', envelope('"secret"'), 'an event must be a JSON object'],
  ['an envelope with two details', envelope(`${event('bad')},"detail":{}`), 'a field of the envelope is given twice'],
  ['an envelope whose event has no id', envelope(`{"scope_id":"${scope}","data":{}}`), 'id is missing'],
  ['an envelope of another type', envelope(event('bad', '')), 'type must be one of'],
  ['an event with a bad id', event('bad id'), 'id must be 1 to 128'],
])('%s is kept for the operator, is not tried again, and holds up no other', async (_, poison, detail) => {
  await rowsOf('delete from webhooks.rejected_events');
  const [before, after] = [randomUUID(), randomUUID()];
  expect(await consume([event(before), poison, event(after)])).toEqual([]);
  expect(await rowsOf('select from webhooks.events where id in ($1, $2)', before, after)).toHaveLength(2);
  const [kept, ...others] = await rowsOf('select detail, data from webhooks.rejected_events');
  expect([kept.detail, others]).toEqual([expect.stringContaining(detail), []]);
  expect(poison.replace('\0', '\uFFFD')).toContain(kept.data);
  expect(JSON.parse(logs.at(-1))).toMatchObject({ message: 'event rejected', detail: kept.detail });
  expect(logs.join()).not.toContain('secret');
});

test('each rejected message is shown with the id that its sender was given, and with where it came from', async () => {
  await rowsOf('delete from webhooks.rejected_events');
  const messages = [
    ['{}', 'scope_id is missing', '0', 'AROA:ledger'],
    [envelope('{}'), 'scope_id is missing', 'put-1', 'ledger'],
    [notification('text'), 'the message is not valid JSON', 'sns-1', TOPIC],
    [notification(envelope(event('bad id'))), 'id must be 1 to 128', 'put-1', 'ledger'],
    [notification('Visit…', 'SubscriptionConfirmation'), 'SNS wants the subscription confirmed', 'sns-1', TOPIC],
    [envelope('{}').replace('ledger', '\\u0000'), 'scope_id is missing', 'put-1', '\uFFFD'],
  ];
  expect(await consume([...messages.map(([body]) => body), event(randomUUID())])).toEqual([]);

  const view = rejectionsView(await listRejections(database.as('operator'), { limit: 10 }));
  expect(view.split('\n').slice(1).reverse()).toEqual(
    messages.map(([, fault, id, source]) => expect.stringMatching(`${fault}.* \\(message ${id} from ${source}\\)$`)),
  );
  expect(JSON.parse(logs.at(-2))).toMatchObject({ message: 'event rejected', message_id: 'sns-1', source: TOPIC });
});

test('a message that fails the statement is the only one to be offered again', async () => {
  const ledger = await database.owner.connect();
  onTestFinished(() => ledger.release(true));
  await ledger.query('begin');
  await ledger.query("select webhooks.publish($1, 'held', 'deposit.settled', '{}')", [scope]);
  expect(await consume([event('first'), event('held'), event('last')])).toEqual([1]);
  expect(await rowsOf("select from webhooks.events where id in ('first', 'last')")).toHaveLength(2);

  await ledger.query('rollback');
  expect(await consume([event('held')])).toEqual([]);
  expect(await storedBody('held')).toContain(DATA);
});

test('while the database refuses, every message is offered again, bad ones included', async () => {
  expect(await consume([event('a'), 'text', event('b')], database.as('read_api'))).toEqual([0, 1, 2]);
});

test('a lone message whose connection breaks is tried again at once', async () => {
  const [id, ledger] = [randomUUID(), await database.owner.connect()];
  onTestFinished(() => ledger.release(true));
  await ledger.query('begin; lock table webhooks.events');
  const consumed = consume([event(id)], database.as('publish_api'));
  const endWaiting = `select pg_terminate_backend(pid) from pg_stat_activity
    where datname = '${new URL(database.url).pathname.slice(1)}' and wait_event_type = 'Lock'`;
  await expect
    .poll(async () => (await withClient(inject('superuserUrl'), (it) => it.query(endWaiting))).rowCount)
    .toBe(1);
  await ledger.query('rollback');
  expect(await consumed).toEqual([]);
  expect(await storedBody(id)).toContain(DATA);
});
