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
