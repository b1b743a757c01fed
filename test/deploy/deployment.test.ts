import { randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import pg from 'pg';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { applyDeployment } from '../../lib/deploy/deployment.ts';
import { startKms } from '../../lib/local/aws/kms.ts';
import { createCertificateAuthority } from '../../lib/local/network/certificates.ts';
import { createOperator } from '../../lib/operator/operator.ts';
import { createLog } from '../../lib/runtime/log.ts';
import { openDatabase, ROLES } from '../../lib/store/database.ts';
import { startInstance } from '../stack/rds.ts';
import { treeWith } from './support.ts';

const [instance, kms] = await Promise.all([startInstance(await createCertificateAuthority()), startKms()]);
afterAll(() => Promise.all([instance.stop(), kms.stop()]));

const owner = await instance.createDatabase('deployed');
const firstKey = kms.createKey();
const wrappingKeyArn = kms.createWrappingKey();
const logged = [];
const log = createLog('migrate', { write: (line) => logged.push(JSON.parse(line)) });

const deploy = ({
  migrations = 'migrations',
  keyArns = [firstKey],
  limits = {},
  signing = 'kms-only',
  ...others
} = {}) =>
  applyDeployment({ owner, migrations, kms: kms.client, log }, { keyArns, limits, signing, wrappingKeyArn, ...others });

async function connect(connection = owner) {
  const client = new pg.Client(connection);
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}
const rowsOf = async (sql) => (await (await connect()).query(sql)).rows;
const publish = (client) => client.query(`select webhooks.publish($1, $1, 'deposit.settled', '{}')`, [randomUUID()]);

await Promise.all([deploy(), deploy(), deploy()]);

test('of three first deploys at once, as a master who is no superuser, one applies every migration', async () => {
  expect(await rowsOf('select rolsuper from pg_roles where rolname = current_user')).toEqual([{ rolsuper: false }]);
  const counts = logged.slice(0, 3).map((line) => line.migrations.length);
  expect(counts.sort()).toEqual([0, 0, readdirSync('migrations/tables').length]);
  expect(await rowsOf('select arn, state from webhooks.signing_keys')).toEqual([{ arn: firstKey, state: 'active' }]);
});

describe.each(ROLES)('the role %s', (role) => {
  const user = `webhooks_${role}`;
  const logIn = () => connect({ ...owner, user, ssl: false });

  test('logs in through rds_iam and gives up on a statement before its client does', async () => {
    const { rows } = await (await logIn()).query(
      `select setting::int from pg_settings where name = 'statement_timeout'`,
    );
    expect(rows[0].setting).toBeGreaterThan(0);
    expect(rows[0].setting).toBeLessThan(10_000);
  });

  test('can read no table', async () => {
    const client = await logIn();
    const tables = await rowsOf(`select tablename from pg_tables where schemaname = 'webhooks'`);
    expect(tables.length).toBeGreaterThan(10);
    for (const { tablename } of tables) {
      await expect(client.query(`table webhooks.${tablename}`)).rejects.toThrow('permission denied for table');
    }
  });

  test("can call no function but its own, and shares none with another Lambda's role", async () => {
    const client = await logIn();
    const others = await rowsOf(`
      select format('select webhooks.%I(%s)', proname, (
        select string_agg('null::' || type::regtype, ',' order by n) from unnest(proargtypes) with ordinality a (type, n))) as sql
      from pg_proc where pronamespace = 'webhooks'::regnamespace and prokind = 'f' and not proisstrict
        and oid not in (
          select function_name::regprocedure from webhooks.entry_points group by 1 having every(role_name = '${user}'))`);
    expect(others.length).toBeGreaterThan(30);
    for (const { sql } of others)
      await expect(client.query(sql), sql).rejects.toThrow('permission denied for function');
  });
});

test("a deploy that would disable the master's password is refused and changes nothing", async () => {
  const session = await connect();
  await instance.administer(`revoke rds_iam from webhooks_sender cascade; grant webhooks_sender to ${owner.user}`);
  await session.query('revoke rds_iam from webhooks_sender');
  const refused = applyDeployment(
    { owner: { ...owner, ssl: false }, migrations: 'migrations', kms: kms.client, log },
    {},
  );
  await expect(refused).rejects.toThrow('The owner is a member of webhooks_sender');
  const { rows } = await session.query(`select pg_has_role('webhooks_sender', 'rds_iam', 'member') as granted`);
  expect(rows).toEqual([{ granted: false }]);
  await instance.administer(`revoke webhooks_sender from ${owner.user}`);
});

test("a deploy puts a role's settings back, or logs the statement where PostgreSQL does not let the owner", async () => {
  const timeout = async () => {
    const client = await connect({ ...owner, user: 'webhooks_sender', ssl: false });
    return (await client.query('show statement_timeout')).rows[0].statement_timeout;
  };
  await deploy();
  const wanted = await timeout();
  await instance.administer(`alter role webhooks_sender set statement_timeout = '1h'`);
  await deploy();
  const [{ version }] = await rowsOf(`select current_setting('server_version_num')::int as version`);
  const statements = logged.flatMap((line) => line.statements ?? []);
  expect(statements).toHaveLength(version < 160_000 ? 0 : 1);
  for (const sql of statements) await (await connect({ ...owner, user: 'webhooks_sender', ssl: false })).query(sql);
  expect(await timeout()).toBe(wanted);
});

test('limits follow the latest deploy, and one that is left out returns to its default', async () => {
  const limits = {
    retentionDays: 90,
    maxEnabledEndpoints: 2,
    maxEndpoints: 3,
    backlogPending: 4,
    backlogOverdueSeconds: 5,
    evidenceSeconds: 60,
  };
  await deploy({ limits });
  expect(Object.values((await rowsOf('table webhooks.settings'))[0])).toEqual(
    expect.arrayContaining(Object.values(limits)),
  );
  await deploy({ limits: { maxEndpoints: 7 } });
  expect(await rowsOf('table webhooks.settings')).toMatchObject([{ retention_days: 30, max_endpoints: 7 }]);
});

test('event types follow the latest deploy', async () => {
  const added = async () => (await rowsOf('select added_event_types from webhooks.settings'))[0].added_event_types;
  await deploy({ eventTypes: ['account.frozen'] });
  expect(await added()).toEqual(['account.frozen']);
  await deploy();
  expect(await added()).toEqual([]);
});

test('an added key is published as the next, and the active one cannot be left out', async () => {
  const nextKey = kms.createKey();
  await expect(deploy({ keyArns: [nextKey] })).rejects.toThrow(`The active signing key ${firstKey} is not among`);
  await deploy({ keyArns: [nextKey, firstKey] });
  expect(await rowsOf('select arn, state from webhooks.signing_keys order by key')).toEqual([
    { arn: firstKey, state: 'active' },
    { arn: nextKey, state: 'next' },
  ]);
});

test('deploys make one wrapped key between them, and publishing accepts what the mode can sign', async () => {
  const limit = async () => (await rowsOf('select max_event_bytes from webhooks.settings'))[0].max_event_bytes;
  expect(await limit()).toBe(4_096);
  for (const [signing, bytes] of [
    ['kms', 262_144],
    ['kms-only', 4_096],
    ['wrapped', 262_144],
  ]) {
    await deploy({ signing });
    expect(await limit()).toBe(bytes);
  }
  expect(await rowsOf('select arn, state from webhooks.signing_keys where wrapped_private_key is not null')).toEqual([
    { arn: wrappingKeyArn, state: 'active' },
  ]);
  expect(kms.calls.Decrypt).toBe(0);
});

test('a second database is refused until it has a prefix, and then gets log-ins of its own', async () => {
  const second = await instance.createDatabase('sandbox');
  const deployThere = (rolePrefix?) =>
    applyDeployment(
      { owner: second, migrations: 'migrations', kms: kms.client, log },
      { keyArns: [firstKey], limits: {}, signing: 'kms', wrappingKeyArn, rolePrefix },
    );
  await expect(deployThere()).rejects.toThrow(/rights in the database deployed.*`rolePrefix`/);
  await deployThere('sandbox');
  const readKeys = async (login) =>
    (await connect({ ...login, user: 'sandbox_webhooks_read_api', ssl: false })).query('select webhooks.read_keyset()');
  expect((await readKeys(second)).rows[0].read_keyset).toHaveLength(2);
  await expect(readKeys(owner)).rejects.toThrow('permission denied for schema webhooks');
});

test('a failed migration fails the deploy and undoes those before it', async () => {
  await publish(await connect());
  const migrations = treeWith({
    'tables/901_destructive.sql': 'drop table webhooks.events cascade;',
    'tables/902_broken.sql': 'select 1 / 0;',
  });
  await expect(deploy({ migrations })).rejects.toThrow('division by zero');
  expect(await rowsOf('select from webhooks.events')).toHaveLength(1);
  expect(await rowsOf(`select from webhooks.migrations where name like '9%'`)).toEqual([]);
});

test("a migration gives way to a ledger's open transaction, and the older build is refused after it", async () => {
  const [ledger, otherLedger] = [await connect(), await connect()];
  await ledger.query('begin');
  await publish(ledger);
  const deployed = deploy({
    migrations: treeWith({ 'tables/901_column.sql': 'alter table webhooks.events add note text;' }),
  });
  const waiting = `select from pg_locks where relation = 'webhooks.events'::regclass and not granted`;
  await expect.poll(async () => (await otherLedger.query(waiting)).rowCount).toBe(1);

  // Queued behind a migration that kept waiting, this would never return.
  await publish(otherLedger);
  await ledger.query('commit');
  await deployed;
  expect(await rowsOf('select note from webhooks.events')).toHaveLength(3);
  await expect(deploy()).rejects.toThrow('table changes that this version does not know: 901_column.');
});

test.each([
  ['kms', false, 2],
  ['kms', true, 2],
  ['kms-only', false, 1],
])(
  'after a theft in %s mode, only keys from the deploy of a new KMS key onwards are trusted (an earlier deploy: %s)',
  async (signing, deploysEarly, count) => {
    const rolePrefix = `theft_${count}_${deploysEarly}`;
    const own = await instance.createDatabase(rolePrefix);
    const deployWith = (key) =>
      applyDeployment(
        { owner: own, migrations: 'migrations', kms: kms.client, log },
        { keyArns: [key], limits: {}, signing, wrappingKeyArn, rolePrefix },
      );
    await deployWith(firstKey);
    const database = openDatabase(own);
    onTestFinished(() => database.close());
    const operator = createOperator({ database, kms: kms.client });
    const { retired } = await operator({ command: 'keys.revoke', reason: 'Theft', yes: true });
    // This deploy could be the one that mends the way in. The thief still has a session, and can read its wrapped key.
    if (deploysEarly) await deployWith(firstKey);
    const stolen = (await operator({ command: 'keys.list' })).map(({ kid }) => kid);
    expect(stolen).toHaveLength(retired.length + Number(deploysEarly));
    await deployWith(kms.createKey());

    const { waits_for, keys } = await operator({ command: 'keys.recover' });
    expect([waits_for, keys.length]).toEqual(['proof', count]);
    for (const { kid } of keys) await database.call('record_proof', kid, 'signature');
    expect(await operator({ command: 'keys.recover' })).toMatchObject({
      waits_for: null,
      keys: Array(count).fill({ state: 'active', signs_from: null, kid: expect.not.toBeOneOf(stolen) }),
    });
  },
);
