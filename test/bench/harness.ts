import { generateKeyPairSync } from 'node:crypto';
import { calculateJwkThumbprint } from 'jose';
import pg from 'pg';
import { Teardown } from '../../lib/local/lifecycle.ts';
import { createCertificateAuthority } from '../../lib/local/network/certificates.ts';
import { startCluster } from '../../lib/local/postgres/cluster.ts';
import { startChild } from './child.ts';
import { bundleOurs, startOurs } from './contenders/ours.ts';
import { startPeer } from './contenders/peers.ts';
import { cpuMicros, familyCpuMicros } from './cpu.ts';

export const PEERS = ['graphile_worker', 'pg_boss'];
export const CONTENDERS = ['ours', ...PEERS];

const IN_MEMORY = { shared_buffers: '1GB', max_wal_size: '8GB', checkpoint_timeout: '1h' };
const start = (name) => startChild(new URL(`processes/${name}.ts`, import.meta.url));

/** What all contenders share: one PostgreSQL with durable commits, one receiver, one key. */
export async function startHarness({ profile, peers }, settings = IN_MEMORY) {
  const teardown = new Teardown();
  const [cluster, receiver, aws, bundles] = (
    await Promise.all([startCluster({ durable: true, settings }), start('receiver'), start('aws'), bundleOurs()])
  ).map((part) => teardown.add(part));
  const superuser = await connect(cluster.superuserUrl, teardown);
  const administer = async (sql) => (await superuser.query(sql)).rows;
  const [{ pid, version }] = await administer(
    "select split_part(pg_read_file('postmaster.pid'), E'\\n', 1) as pid, current_setting('server_version') as version",
  );

  const authority = await createCertificateAuthority();
  const keys = generateKeyPairSync('ed25519');
  const publicKey = keys.publicKey.export({ format: 'jwk' });
  const privateKey = keys.privateKey.export({ type: 'pkcs8', format: 'pem' });
  const shared = {
    privateKey,
    kid: await calculateJwkThumbprint(publicKey),
    authority: authority.certificate,
    ...(await receiver.call('start', await authority.issue('*.merchant.co'))),
    aws: await aws.call('start', privateKey),
  };
  await receiver.call('trust', [{ kid: shared.kid, public_key: publicKey.x }]);
  const nodeFlags = profile ? ['--cpu-prof', `--cpu-prof-dir=${profile}`] : [];

  /** What has been used so far: microseconds of CPU by each kind of process, and other counts. */
  async function metersOf(contender, ledger) {
    const processes = { ledger: [ledger], ...contender.processes, receivers: [receiver], stand_ins: [aws] };
    const total = (children) => children.reduce((sum, child) => sum + cpuMicros(child.pid), 0);
    return {
      postgres_us: familyCpuMicros(pid),
      ...Object.fromEntries(Object.entries(processes).map(([kind, children]) => [`${kind}_us`, total(children)])),
      wal_bytes: (await administer("select (pg_current_wal_insert_lsn() - '0/0')::float8 as bytes"))[0].bytes,
      handshakes: await receiver.call('handshakes'),
    };
  }

  /** Runs `work` on a contender with new processes, a new database and a ledger of its own. */
  async function withContender(name, { merchants = [], ...options }, work) {
    const url = new URL('/bench', cluster.url);
    const world = { ...shared, ...options, tuning: { ...options.tuning, ...peers }, name, databaseUrl: url.href };
    const run = new Teardown();
    await administer(`create database bench owner ${url.username}`);
    run.add({ stop: () => administer('drop database bench with (force)') });
    try {
      await receiver.call('reset');
      const client = await connect(world.databaseUrl, run);
      const parts = { world, client, merchants, bundles, nodeFlags, teardown: run };
      const [contender, ledger] = await Promise.all([
        name === 'ours' ? startOurs(parts) : startPeer(parts),
        start('ledger').then((child) => run.add(child)),
      ]);
      await Promise.all([ledger.call('start', world), receiver.call('trust', contender.keyset ?? [])]);
      return await work({ ...contender, client, ledger, world, meters: () => metersOf(contender, ledger) });
    } finally {
      await run.run();
    }
  }

  return { administer, receiver, aws, postgresVersion: version, withContender, stop: () => teardown.run() };
}

async function connect(url, teardown) {
  const client = new pg.Client(url);
  await client.connect();
  teardown.add({ stop: () => client.end() });
  return client;
}

/** What was used between two readings of the meters, for each of so many events. */
export const usedForEach = (events, start, end) =>
  Object.fromEntries(Object.keys(end).map((meter) => [meter, (end[meter] - start[meter]) / events]));
