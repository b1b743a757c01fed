import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { catchUpSequences } from '../../lib/store/sequences.ts';
import { counts, test, URL_B } from '../support/driver.ts';

/** As a move by logical replication leaves them. */
const rewindAll = (driver) =>
  driver.sql(
    "select setval(format('webhooks.%I', sequencename), 1, false) from pg_sequences where schemaname = 'webhooks'",
  );

test('every sequence can be checked, and a sound one is left alone', async ({ driver }) => {
  await driver.create();
  await driver.publish();
  await driver.answer(200);
  const places = () => driver.sql('select sequencename, last_value from pg_sequences order by 1');
  const before = await places();
  expect(await catchUpSequences(driver.scheduler)).toEqual([]);
  expect(await places()).toEqual(before);
});

test('each sequence that is behind its rows is named and moved past them, once', async ({ driver }) => {
  await driver.create();
  await driver.publish();
  await driver.publish('bad id');
  await driver.operator.call('pause_delivery', driver.scopeId, 'test');
  await driver.lease();
  await rewindAll(driver);

  const moved = await catchUpSequences(driver.scheduler);
  const tables = [
    'endpoints',
    'notices',
    'operator_acts',
    'rejected_events',
    'retention_queue',
    'senders',
    'signing_keys',
  ];
  const ofKeys = tables.map((table) => `${table}_key_seq`);
  expect(moved).toEqual(expect.arrayContaining(['timeline', 'generations', 'migrations_id_seq', ...ofKeys]));
  expect(await catchUpSequences(driver.scheduler)).toEqual([]);
  // Far enough that a batch which drew its numbers at the same moment cannot have them too.
  expect(await driver.sql('select from webhooks.timeline where last_value > 10000')).toHaveLength(1);
});

test.for(['read committed', 'serializable'])(
  'a %s payment commits with its good and bad events although their numbers are in use',
  async (isolation, { driver }) => {
    const endpoint = await driver.create();
    await driver.publishMany(5);
    await driver.publish('bad id');
    await rewindAll(driver);
    await driver.sql("select setval('webhooks.timeline', 2)");

    const publish = (id) => `webhooks.publish('${driver.scopeId}'::uuid, '${id}', 'deposit.settled', '{}')`;
    const [, answers] = await driver.database.owner.query(
      `begin isolation level ${isolation}; select ${publish('good')} as good, ${publish('not good')} as bad; commit`,
    );
    expect(answers.rows).toEqual([{ good: 'accepted', bad: 'invalid_event' }]);
    expect(await driver.sql('select from webhooks.rejected_events')).toHaveLength(2);
    await driver.answer(200);
    expect(await driver.counts(endpoint)).toEqual(counts({ delivered: 6 }));
  },
);

test('a batch whose numbers are partly in use is accepted whole', async ({ driver }) => {
  const endpoint = await driver.create();
  await driver.publishMany(5);
  await driver.sql("select setval('webhooks.timeline', 4)");
  const each = (value) => Array.from({ length: 4 }, () => value ?? randomUUID());
  const answers = await driver.database
    .as('publish_api')
    .call('publish_batch', each(driver.scopeId), each(), each('deposit.settled'), each('{}'));
  expect(answers).toEqual(each('accepted'));
  await driver.answer(200);
  expect(await driver.counts(endpoint)).toEqual(counts({ delivered: 9 }));
});

test("a save before the scheduler has looked takes no other endpoint's generation, and no earlier place", async ({
  driver,
}) => {
  await driver.create({}, randomUUID());
  const moving = await driver.create();
  await driver.sql("select setval('webhooks.generations', 1, false), setval('webhooks.timeline', 1, false)");
  await driver.put(moving, { deposit_url: URL_B });
  expect(await driver.sql('select distinct generation from webhooks.endpoints')).toHaveLength(2);
  expect(await driver.sql('select distinct seq from webhooks.revisions')).toHaveLength(3);
});

test('events that were numbered from a sequence far behind go to the endpoints that were enabled', async ({
  driver,
}) => {
  await driver.sql("select setval('webhooks.timeline', 5000)");
  const [enabled, disabled] = [await driver.create(), await driver.create()];
  await driver.put(disabled, { enabled: false });
  await driver.advance(1);
  await rewindAll(driver);
  expect(await driver.publish()).toBe('accepted');
  await driver.advance(1);
  await catchUpSequences(driver.scheduler);
  const later = await driver.create();

  await driver.answer(200);
  expect(await Promise.all([enabled, disabled, later].map(driver.counts))).toEqual([
    counts({ delivered: 1 }),
    counts({}),
    counts({}),
  ]);
  expect((await driver.operator.call('read_status')).moved_sequences).toContainEqual(
    expect.objectContaining({ name: 'timeline', behind_by: 5002 }),
  );
});
