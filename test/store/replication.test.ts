import { expect } from 'vitest';
import { counts, test } from '../support/driver.ts';

test('every table has a replica identity', async ({ driver }) => {
  await driver.sql('drop table webhooks.test_clock');
  const tables = await driver.sql(`
    select relname, relreplident = 'f' or pg_get_replica_identity_index(oid) is not null as has_identity
    from pg_class where relnamespace = 'webhooks'::regnamespace and relkind in ('r', 'p')`);
  expect(tables.length).toBeGreaterThan(20);
  expect(tables.filter((table) => !table.has_identity)).toEqual([]);
});

test('events are delivered, paused and resumed under a publication of all tables', async ({ driver }) => {
  await driver.asSuperuser((root) => root.query('create publication capture for all tables'));
  const endpoint = await driver.create();
  await driver.operator.call('pause_delivery', driver.scopeId, 'test');
  await driver.publish();
  await driver.operator.call('resume_delivery', driver.scopeId);
  await driver.answer(200);
  await driver.chores();
  expect(await driver.counts(endpoint)).toEqual(counts({ delivered: 1 }));
});
