import { expect, onTestFinished, test } from 'vitest';
import { configure } from '../../lib/deploy/installation.ts';
import { migrate } from '../../lib/deploy/migrate.ts';
import { callsOn } from '../../lib/deploy/owner-session.ts';
import { SCHEMA_FINGERPRINT } from '../../lib/store/schema-fingerprint.ts';
import { startTestStack } from '../support/stack.ts';
import { DESCRIBE_SCHEMA, databaseAt, KILL_DEPLOY, treeWith } from './support.ts';

const OTHER_BUILD = { 'functions/sample.sql': '-- Any change to the SQL gives it another fingerprint.' };
const FITS = `webhooks.schema_fits('${SCHEMA_FINGERPRINT}')`;

test('a deploy of other SQL waits for calls that were told they fit, and its death lets work go on', async () => {
  const database = await databaseAt('today');
  const caller = await database.connect();
  await caller.query(`begin; select ${FITS}`);
  const killed = expect(database.deploy(OTHER_BUILD)).rejects.toThrow();
  await expect.poll(() => database.value(FITS)).toBe(false);
  await database.rows(KILL_DEPLOY);
  await killed;
  await expect.poll(() => database.value(FITS)).toBe(true);

  await caller.query('commit');
  await database.deploy(OTHER_BUILD);
  expect(await database.value(FITS)).toBe(false);
});

test('a deploy of the same SQL neither waits for delivery nor stops it', async () => {
  const database = await databaseAt('today');
  const caller = await database.connect();
  await caller.query(`begin; select ${FITS}`);
  // It could not have had the lock that stops delivery, since the caller shares it all along.
  expect(await database.deploy()).toEqual([]);
  expect(await database.value(FITS)).toBe(true);
});

test('a deploy and its rollback under traffic lose, repeat and refuse nothing', async () => {
  const stack = await startTestStack();
  onTestFinished(() => stack.stop());
  const endpoint = await stack.endpoint(() => new Promise((resolve) => setTimeout(resolve, 200, 204)));
  const published = [];
  let isDeploying = true;
  const traffic = (async () => {
    while (isDeploying) {
      published.push(await endpoint.publish());
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  })();

  try {
    await endpoint.received(2);
    for (const tree of [treeWith(OTHER_BUILD), 'migrations'])
      await migrate({ connectionString: stack.databaseUrl }, tree);
  } finally {
    isDeploying = false;
    await traffic;
  }
  const counts = async () => (await endpoint.merchant.integrations()).endpoints[0].deliveries;
  await expect.poll(counts).toMatchObject({ pending: 0, delivered: published.length });
  const arrived = endpoint.arrivals.map(({ eventId, attempt }) => `${eventId} ${attempt}`);
  expect(arrived.sort()).toEqual(published.map((id) => `${id} 1`).sort());
});

/** Plays 0.1.0's scheduler and sender, by the functions that the fixture holds, up to a request that is on its way. */
async function format1WithAnAttemptRunning() {
  const database = await databaseAt('format 1');
  await database.rows('delete from webhooks.pauses where scope_id is null');
  await database.rows('update webhooks.evidence set confirmed_at = now()');
  const pointers = (await database.value('webhooks.dispatch_due()')).map(({ pointer }) => pointer);
  const { key, leases } = await database.value('webhooks.take_leases($1)', pointers);
  const lease = leases.find(({ bindings }) => bindings[0].eventId === 'retry');
  const [binding] = lease.bindings;
  const begin = () => database.value('webhooks.begin_attempts($1, $2, $3)', key.kid, [lease.id], [binding.id]);
  const heartbeatThenBegin = () => database.value('webhooks.record_heartbeat(1000)').then(begin);
  expect(await begin()).toEqual([lease.id]);

  const result = { binding: binding.id, attempt: binding.attempt, age: 0, ms: 1, status: 204 };
  const reports = leases.map(({ id, endpointKey }) => ({
    endpoint: endpointKey,
    lease: id,
    close: true,
    results: id === lease.id ? [result] : [],
  }));
  const finish = () => database.value('webhooks.finish_attempts($1)', JSON.stringify(reports));
  return { database, lease, heartbeatThenBegin, finish };
}

test('an upgrade stops the fence of 0.1.0, and waits until its running attempt is recorded', async () => {
  const { database, heartbeatThenBegin, finish } = await format1WithAnAttemptRunning();
  const deployed = database.deploy();
  const isWaiting = `exists (select from pg_stat_activity
    where application_name = 'deploy' and datname = current_database() and query like '%from leases%')`;
  await expect.poll(() => database.value(isWaiting)).toBe(true);
  expect(await heartbeatThenBegin()).toEqual([]);
  await finish();
  await deployed;
  const { events } = await database.as('operator').call('trace_event', 'retry', null);
  expect(events[0].deliveries).toMatchObject([
    { state: 'delivered', attempts: [{ http_status: 503 }, { http_status: 204 }] },
  ]);
});

test('an upgrade that dies or fails leaves 0.1.0 as it was, and delivering', async () => {
  const { database, lease, heartbeatThenBegin, finish } = await format1WithAnAttemptRunning();
  const before = await database.rows(DESCRIBE_SCHEMA);
  const killed = expect(database.deploy()).rejects.toThrow();
  await expect.poll(heartbeatThenBegin).toEqual([]);
  await database.rows(KILL_DEPLOY);
  await killed;
  await expect.poll(heartbeatThenBegin).toEqual([lease.id]);

  await finish();
  await expect(database.deploy({ 'tables/901_broken.sql': 'select 1 / 0;' })).rejects.toThrow('division by zero');
  const outage = () =>
    database.value('webhooks.record_heartbeat(1000)').then(() => database.value('webhooks.read_gauges()'));
  await expect.poll(outage).toMatchObject({ outage: null });
  expect(await database.rows(DESCRIBE_SCHEMA)).toEqual(before);
  expect(await database.value('count(*)::int from webhooks.migrations')).toBe(14);
});

test('an upgrade that fails at its last step leaves 0.2.0 as it was, and delivering', async () => {
  const database = await databaseAt('format 2');
  await database.rows('delete from webhooks.pauses where scope_id is null');
  const fingerprint = await database.value('fingerprint from webhooks.installation');
  const round = () => database.value('webhooks.run_round(1000, $1, 10, true)', fingerprint);
  const before = await database.rows(DESCRIBE_SCHEMA);

  // By this step delivery has stopped, and every table and function has changed.
  const prepare = async (client) => () => configure(callsOn(client), { limits: { retentionDays: 1 } });
  await expect(migrate({ connectionString: database.url }, 'migrations', undefined, { prepare })).rejects.toThrow(
    'violates check constraint',
  );
  expect(await database.rows(DESCRIBE_SCHEMA)).toEqual(before);

  // We play 0.2.0's scheduler and sender, by the functions that the fixture holds.
  await expect.poll(round).toMatchObject({ standing: 'working' });
  await database.rows('update webhooks.evidence set confirmed_at = now()');
  const pointer = await database.value(
    "pointer from webhooks.senders where state = 'offered' and not is_probe limit 1",
  );
  const { key, largeKey } = await database.value('webhooks.admit_sender($1, $2)', pointer, fingerprint);
  const sender = { fingerprint, kid: `${key.kid} ${largeKey.kid}`, is_open: true, first_read: 10, most_bytes: 2 ** 20 };
  const tick = (number, call?) =>
    database.value('webhooks.tick($1, $2)', pointer, { ...sender, number, answered: number - 1, ...call });
  const { wakeUps, taken } = await tick(1);
  const [position, id, , , attempt] = taken.bindings[0];
  const fence = {
    fence_endpoints: [wakeUps.endpoint_keys[position - 1]],
    fence_bindings: [id],
    fence_numbers: [attempt],
  };
  expect(await tick(2, fence)).toMatchObject({ begun: [1] });
});
