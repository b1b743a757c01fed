import { randomUUID } from 'node:crypto';
import { test as base, inject } from 'vitest';
import { withClient } from '../../lib/local/postgres/owner.ts';
import { recordProof } from '../../lib/store/evidence.ts';
import * as scheduling from '../../lib/store/scheduling.ts';
import { SCHEMA_FINGERPRINT } from '../../lib/store/schema-fingerprint.ts';
import { createTestDatabase } from './database.ts';
import { sqlSender } from './sql-sender.ts';

export const URL_A = 'https://hooks.merchant.co/secret-a';
export const URL_B = 'https://hooks.merchant.co/secret-b';
export const KID = 'test-key';

/** Takes the place of every Lambda, one SQL function at a time and under its own role, on a clock that stands still. */
export async function createDriver({ registerKey = true, frozen = true } = {}) {
  const database = await createTestDatabase();
  const [scheduler, sender, reader, writer, operator] = [
    'scheduler',
    'sender',
    'read_api',
    'write_api',
    'operator',
  ].map((role) => database.as(role));
  const sql = async (text, ...values) => (await database.owner.query(text, values)).rows;

  await sql("create table webhooks.test_clock as select now() as frozen_at, interval '0' as ahead");
  await sql(`update webhooks.test_clock set frozen_at = date_trunc('second', frozen_at)`);
  await sql(`create or replace function webhooks.clock() returns timestamptz language sql as
    'select ${frozen ? 'frozen_at' : 'clock_timestamp()'} + ahead from webhooks.test_clock'`);
  if (registerKey) {
    await operator.call('register_key', KID, 'arn', 'public');
    await recordProof(sender, KID, 'signature');
  }

  const writeRequest = (endpoint) =>
    JSON.stringify({
      scope_id: endpoint.scopeId,
      webhook_id: endpoint.id,
      actor: 'owner',
      idempotency_key: randomUUID(),
      correlation_id: 'test',
      fingerprint: 'test',
      expected_version: endpoint.version,
    });

  const driver = {
    database,
    scheduler,
    sender,
    operator,
    sql,
    writeRequest,
    scopeId: randomUUID(),
    now: async () => (await sql('select webhooks.clock() as now'))[0].now,
    asSuperuser: (work) => withClient(new URL(new URL(database.url).pathname, inject('superuserUrl')).href, work),
    waitingForLocks: async () =>
      (await sql("select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"))
        .length,
    renewEvidence: () => sql('update webhooks.evidence set confirmed_at = webhooks.clock()'),

    async advance(seconds, { renew = true } = {}) {
      await sql("update webhooks.test_clock set ahead = ahead + $1 * interval '1 second'", seconds);
      if (renew) await driver.renewEvidence();
    },

    async create(fields = {}, scopeId = driver.scopeId) {
      const defaults = { label: 'Events', api_version: '2026-08-01', enabled: true, reason_code: 'TEST' };
      const urls = { deposit_url: URL_A, withdrawal_url: null, account_url: null };
      const endpoint = { scopeId, id: randomUUID(), version: 0, fields: { ...defaults, ...urls } };
      await driver.put(endpoint, fields);
      return endpoint;
    },

    async put(endpoint, fields) {
      const changed = { ...endpoint.fields, ...fields };
      const answer = await writer.call('put_endpoint', writeRequest(endpoint), JSON.stringify(changed));
      if (answer.refusal) throw new Error(answer.refusal);
      Object.assign(endpoint, { version: answer.version, fields: changed });
      return JSON.parse(answer.body);
    },

    async publish(id = randomUUID(), { type = 'deposit.settled', data = '{}', scopeId = driver.scopeId } = {}) {
      return (await sql('select webhooks.publish($1, $2, $3, $4) as status', scopeId, id, type, data))[0].status;
    },

    publishMany: (count, scopeId = driver.scopeId, prefix = randomUUID()) =>
      sql(
        `select count(webhooks.publish($1::uuid, $2 || n, 'deposit.settled', '{}')) from generate_series(1, $3) n`,
        scopeId,
        prefix,
        count,
      ),

    redeliver: (endpoint, { eventId, deliveryId, since, until, whileDisabled, includePending }) =>
      writer.call('request_resend', writeRequest(endpoint), {
        event_id: eventId,
        delivery_id: deliveryId,
        since,
        until,
        while_disabled: whileDisabled,
        include_pending: includePending,
      }),
    missed: (endpoint, { since = null, until = null, includePending = false } = {}) =>
      reader.call('read_missed', endpoint.scopeId, endpoint.id, since, until, includePending),
    /** The newest hundred, newest first. */
    resends: async (endpoint) =>
      (await reader.call('list_resends', endpoint.scopeId, endpoint.id, null, 100, null, null)).items,
    sendTest: (endpoint, route) => writer.call('send_test', endpoint.scopeId, endpoint.id, route),

    /** Binds all that is waiting, and returns how many events that was. It makes no pointer. */
    async bind() {
      let total = 0;
      for (;;) {
        const bound = (await scheduler.call('run_round', Number.MAX_SAFE_INTEGER, SCHEMA_FINGERPRINT, 0, false)).bound;
        total += bound.count;
        if (!bound.hasMore) return total;
      }
    },
    /** A round of a scheduler that no other has superseded. */
    round: (isBeat = false) => scheduling.runRound(scheduler, Number.MAX_SAFE_INTEGER, isBeat),
    chore: (name) => scheduling.runChore(scheduler, name),
    async chores() {
      for (const name of scheduling.CHORES) while (await driver.chore(name));
    },
    /** The scheduler looks at the senders, by default often enough for all that stay silent to lapse. */
    async watch(times = 10) {
      const [{ running }] = await sql("select count(*)::int as running from webhooks.senders where state = 'running'");
      for (let check = 0; check < times + (times >= 10 ? running : 0); check++)
        await scheduling.watchSenders(scheduler);
    },
    /** As a quarter of an hour's checks would. */
    async forgetLapsed() {
      await sql("update webhooks.senders set silent_checks = 1800 where state = 'lapsed'");
      await driver.watch(1);
    },
    /** A pointer, whether or not the scheduler would make one now. */
    offer: async (isProbe = false) =>
      (await sql('insert into webhooks.senders (is_probe, is_open) values ($1, not $1) returning pointer', isProbe))[0]
        .pointer,
    admit: async () => sqlSender(sender, await driver.offer()),
    /** A new sender, and all the due bindings that it can get. */
    async lease() {
      await driver.bind();
      const admitted = await driver.admit();
      return Object.assign(admitted, { bindings: await admitted.take() });
    },
    /** One attempt at all that is due, and how many bindings that was. */
    async answer(status) {
      const lease = await driver.lease();
      if ((await lease.begin(lease.bindings)).length < lease.bindings.length) throw new Error('The fence refused');
      await lease.finish(lease.bindings, status);
      await lease.leave();
      return lease.bindings.length;
    },

    integrations: (scopeId = driver.scopeId) => reader.call('read_integrations', scopeId),
    health: async (scopeId) => (await driver.integrations(scopeId)).sender,
    counts: async (endpoint) =>
      (await driver.integrations(endpoint.scopeId)).endpoints.find(({ id }) => id === endpoint.id).deliveries,
    /** Oldest first. */
    async deliveries(endpoint) {
      const items = [];
      for (let cursor = null; ; ) {
        const page = await reader.call('list_deliveries', endpoint.scopeId, endpoint.id, null, null, cursor, 100);
        items.push(...page.items);
        cursor = page.next_cursor;
        if (cursor === null) return items.reverse();
      }
    },
    trace: async (eventId) => (await operator.call('trace_event', eventId, null)).events[0],
    notices: async (type) =>
      (await sql('select detail from webhooks.notices where type = $1 order by key', type)).map((row) => row.detail),
  };
  await driver.renewEvidence();
  return driver;
}

export const counts = (some) => ({ pending: 0, delivered: 0, failed: 0, cancelled: 0, ...some });

/** Each test gets a database of its own, since dispatch and the clock are global. */
export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads the pattern to learn which fixtures are needed
  driver: async ({}, use) => {
    const driver = await createDriver();
    await use(driver);
    await driver.database.drop();
  },
});
