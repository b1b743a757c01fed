import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { databaseAt } from '../deploy/support.ts';

test('after an upgrade from 0.1.0, the missed events and past resends are known', async () => {
  const database = await databaseAt('format 1');
  await database.deploy();
  const counted = await database.rows(`
    select (webhooks.read_missed(scope_id, id, null, null, false) ->> 'count')::int as count, (
      select count(*)::int from webhooks.events event
      where event.type <> 'webhook.test' and (
        select state from webhooks.bindings_of(event.seq) where endpoint_key = e.key order by id desc limit 1
      ) in ('failed', 'cancelled')) as recount
    from webhooks.endpoints e`);
  expect(counted.map(({ count }) => count)).toEqual(counted.map(({ recount }) => recount));
  expect(await database.value('count(*)::int from webhooks.missed_events')).toBeGreaterThan(0);

  const actorsOf = (rows) => database.value(`array_agg(actor order by actor) from webhooks.${rows}`);
  expect(await actorsOf("resends where state = 'done'")).toEqual(await actorsOf('receipts where status = 202'));
});

test("after an upgrade from 0.2.0, no accepted event is missed, and no notice holds an operator's reason", async () => {
  const database = await databaseAt('format 2');
  const stored = () =>
    database.value('array_agg(id order by id) from webhooks.missed_events join webhooks.events on seq = event_seq');
  const reasons = "count(*)::int from webhooks.notices where type <> 'delivery.failed' and detail ? 'reason'";
  const wrong = ['accepted_1', 'accepted_2', 'accepted_3', 'copy_failed'];
  const before = await stored();
  expect(before).toEqual(expect.arrayContaining(wrong));
  await database.rows(`insert into webhooks.notices (type, detail) values ('event.voided', '{"reason": "A note"}')`);

  await database.deploy();
  expect(await stored()).toEqual(before.filter((id) => !wrong.includes(id)));
  expect(await database.value(reasons)).toBe(0);
  const owedTo = (scope) =>
    database.value(
      `webhooks.read_missed(scope_id, id, null, null, false) from webhooks.endpoints where scope_id::text like '%${scope}'`,
    );
  expect(await owedTo('07')).toMatchObject({ count: 1, while_disabled: 0 });
  expect(await owedTo('08')).toMatchObject({ count: 0, while_disabled: 4 });
});

test('after an upgrade from 0.2.0, trace hashes old bodies, and claims no key for an old attempt', async () => {
  const database = await databaseAt('format 2');
  await database.deploy();
  const { events } = await database.value("webhooks.trace_event('accepted_1', null)");
  const body = await database.value("body from webhooks.events where id = 'accepted_1'");
  expect(events[0].body_sha256).toBe(createHash('sha256').update(body).digest('hex'));
  expect(events[0].deliveries[0].attempts[0]).toMatchObject({ kid: null, revision: expect.any(Number) });
});
