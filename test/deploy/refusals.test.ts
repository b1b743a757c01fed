import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { applyDeployment, prepareSettings } from '../../lib/deploy/deployment.ts';
import { migrate } from '../../lib/deploy/migrate.ts';
import { withConnection } from '../../lib/deploy/owner-session.ts';
import { withWatchdog } from '../../lib/deploy/watchdog.ts';
import { bodyOf, LocalMerchant } from '../../lib/local/merchant.ts';
import { startCluster } from '../../lib/local/postgres/cluster.ts';
import { startStack } from '../../lib/local/stack.ts';
import { createLog } from '../../lib/runtime/log.ts';
import { DESCRIBE_SCHEMA, databaseAt, FORMATS, treeWith } from './support.ts';

// A running service is offered a newer version with a table change. Roles belong to a cluster, so it has its own.
const cluster = await startCluster();
const arrived = [];
const onArrival = ({ eventId }) => void arrived.push(eventId);
const stack = await startStack({ databaseUrl: cluster.url, logLevel: 'silent', onArrival });
const merchant = new LocalMerchant(stack.origin, randomUUID());
bodyOf(await merchant.saveEndpoint(randomUUID(), { deposit_url: 'https://hooks.merchant.co/deposits' }));

// The local stack has made its owner a member of the Lambdas' roles, which a deploy refuses, so another user deploys.
const owner = { connectionString: new URL(new URL(cluster.url).pathname, cluster.superuserUrl).href };
const pool = new pg.Pool({ ...owner, application_name: 'ledger' });
const rowsOf = async (sql) => (await pool.query(sql)).rows;
await rowsOf(`create role rds_iam admin ${new URL(cluster.url).username}`);
afterAll(async () => {
  await Promise.all([pool.end(), stack.stop()]);
  await cluster.stop();
});

const { kms } = stack;
const [keyArn, wrappingKeyArn] = (await rowsOf('select arn from webhooks.signing_keys order by key')).map((k) => k.arn);
const SETTINGS = { keyArns: [keyArn], wrappingKeyArn, signing: 'kms', limits: { maxEndpoints: 7 } };
const CHANGE = { 'tables/901_note.sql': 'alter table webhooks.events add note text;' };
const log = createLog('migrate', { write() {} });

function upgrade({ files = {}, timeLeftMs = () => 60_000, login = owner, ...settings } = {}) {
  const migrations = treeWith({ ...CHANGE, ...files });
  return applyDeployment({ owner: login, migrations, kms: kms.client, log, timeLeftMs }, { ...SETTINGS, ...settings });
}

function deny(action) {
  kms.beforeCall = (name) => {
    if (name === action) throw Object.assign(new Error('not authorized'), { name: 'AccessDeniedException' });
  };
  onTestFinished(() => {
    kms.beforeCall = undefined;
  });
}

/** The upgrade's time runs out once it is seen to wait for this. */
async function upgradeUntil(waitEvent, options?) {
  let left = 60_000;
  const upgraded = upgrade({ ...options, timeLeftMs: () => left }).catch((error) => error);
  await expect.poll(() => rowsOf(`select from pg_stat_activity where wait_event = '${waitEvent}'`)).toHaveLength(1);
  left = 0;
  throw await upgraded;
}

async function lockingSession(table) {
  const session = await pool.connect();
  await session.query(`begin; lock table ${table} in share update exclusive mode`);
  return session;
}

async function after(sql, undo, options) {
  await rowsOf(sql);
  return upgrade(options).finally(() => rowsOf(undo));
}

const CAUSES = {
  'the active key is left out of `keys`': [() => upgrade({ keyArns: [kms.createKey()] }), 'is not among `keys`'],
  'a new key does not exist': [() => upgrade({ keyArns: [keyArn, `${keyArn}0`] }), /0 cannot be used.*NotFound/],
  'a new key is of another kind': [
    () => upgrade({ keyArns: [keyArn, kms.createWrappingKey()] }),
    /cannot be used.*InvalidKeyUsage/,
  ],
  'a new key is a known one under another ARN': [
    () => {
      kms.keys.set(`${keyArn}-replica`, kms.keys.get(keyArn));
      return upgrade({ keyArns: [keyArn, `${keyArn}-replica`] });
    },
    'under another ARN',
  ],
  'KMS will not show a new key': [
    () => {
      deny('GetPublicKey');
      return upgrade({ keyArns: [keyArn, kms.createKey()] });
    },
    /cannot be used.*AccessDenied/,
  ],
  'KMS will not generate a wrapped key': [
    () => {
      deny('GenerateDataKeyPairWithoutPlaintext');
      return upgrade({ keyArns: [keyArn, kms.createKey()], wrappingKeyArn: kms.createWrappingKey() });
    },
    /cannot be used.*AccessDenied/,
  ],
  'the database refuses a limit': [
    () => upgrade({ keyArns: [keyArn, kms.createKey()], limits: { retentionDays: 1 } }),
    'violates check constraint',
  ],
  'a table change does not fit the data': [
    () => upgrade({ files: { 'tables/902_fill.sql': 'alter table webhooks.endpoints add note text not null;' } }),
    /902_fill.sql: .*null values/,
  ],
  'the owner would lose its password': [
    () => upgrade({ login: { connectionString: cluster.url } }),
    'The owner is a member of',
  ],
  'a new prefix would strand the ledger': [
    () => after('create role ledger in role webhooks_publisher', 'drop role ledger', { rolePrefix: 'other' }),
    'would lose the right to publish',
  ],
  'the database is newer': [
    () =>
      after(
        "insert into webhooks.migrations (name, run_on) values ('999_later', now())",
        "delete from webhooks.migrations where name = '999_later'",
      ),
    'does not know: 999_later',
  ],
  'a view depends on a function that is to go': [
    () =>
      after(
        'create function webhooks.old() returns int return 1; create view report as select webhooks.old()',
        'drop function webhooks.old cascade',
      ),
    'other objects depend on it',
  ],
  "someone's lock outlasts its time": [
    async () => {
      const session = await lockingSession('webhooks.events');
      return upgradeUntil('relation').finally(() => session.release(true));
    },
    /ran out of time.* waited for a lock on webhooks.events, held by process \d+ \w+ ledger/,
  ],
  'a table change outlasts its time': [
    () => upgradeUntil('PgSleep', { files: { 'tables/902_slow.sql': 'select pg_sleep(600);' } }),
    /ran out of time.*902_slow.sql/,
  ],
};

const state = () =>
  Promise.all(
    [
      DESCRIBE_SCHEMA,
      'select kid, state from webhooks.signing_keys order by key',
      'table webhooks.settings',
      'table webhooks.installation',
    ].map(rowsOf),
  );

test.each(Object.keys(CAUSES))('an upgrade is refused when %s, and the old version goes on', async (cause) => {
  const [refused, message] = CAUSES[cause];
  const before = await state();
  await expect(refused()).rejects.toThrow(message);
  expect(await rowsOf("select from pg_stat_activity where query like 'select pg_sleep%'")).toEqual([]);
  expect(await state()).toEqual(before);

  const id = randomUUID();
  await merchant.publish({ id, type: 'deposit.settled', data: {} });
  await expect.poll(() => arrived).toContain(id);
});

test('a lock timeout names who held the lock, and the server has limits of its own in case the Lambda dies', async () => {
  const session = await lockingSession('webhooks.pauses');
  onTestFinished(() => session.release(true));
  await withConnection(owner, async (client) => {
    const work = () => client.query("begin; set local lock_timeout = '1s'; lock table webhooks.pauses in share mode");
    await expect(withWatchdog(owner, client, () => 40_000, work)).rejects.toThrow(
      /lock timeout.* lock on webhooks.pauses, held by process \d+ \w+ ledger/,
    );
    const [, ...limits] = await client.query(
      'rollback; show statement_timeout; show idle_in_transaction_session_timeout',
    );
    expect(limits.flatMap(({ rows }) => Object.values(rows[0]))).toEqual(['45s', '30s']);
  });
});

test('with none of those causes, the same upgrade goes through with its keys and limits', async () => {
  await upgrade({ keyArns: [keyArn, kms.createKey()] });
  expect(await rowsOf("select from webhooks.signing_keys where state = 'next'")).toHaveLength(1);
  expect(await rowsOf('select max_endpoints from webhooks.settings')).toEqual([{ max_endpoints: 7 }]);
  expect(await rowsOf('select note from webhooks.events limit 1')).toEqual([{ note: null }]);
});

test.for(FORMATS)('the keys in %s are checked before its tables change, and stored with them', async (format) => {
  const database = await databaseAt(format);
  const deploy = (keyArns) =>
    migrate({ connectionString: database.url }, 'migrations', undefined, {
      prepare: (client) => prepareSettings(client, kms.client, { ...SETTINGS, keyArns }),
    });
  const activeArns = async () =>
    (await database.rows("select arn from webhooks.signing_keys where state = 'active'")).map(({ arn }) => arn);
  const before = await database.rows(DESCRIBE_SCHEMA);
  await expect(deploy([keyArn])).rejects.toThrow('is not among `keys`');
  expect(await database.rows(DESCRIBE_SCHEMA)).toEqual(before);

  const active = await database.value(
    "arn from webhooks.signing_keys k where state = 'active' and to_json(k) ->> 'wrapped_private_key' is null",
  );
  await deploy([active]);
  expect((await activeArns()).sort()).toEqual([active, wrappingKeyArn].sort());
});
