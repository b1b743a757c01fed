import { createPublicKey, randomUUID, verify } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:https';
import { connect, createServer as createTcpServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { registerKmsKey } from '../../../lib/deploy/register-key.ts';
import { startKms } from '../../../lib/local/aws/kms.ts';
import { Teardown } from '../../../lib/local/lifecycle.ts';
import { createCertificateAuthority } from '../../../lib/local/network/certificates.ts';
import { createDriver } from '../../support/driver.ts';
import { CONTROL_HOST } from '../../support/rig.ts';
import { startDeployedSender } from './deployed-sender.ts';
import { startDnsServer } from './dns-server.ts';
import { ADDRESS, furnishNamespace, HOSTS_FILE_NAMES, SEARCH_DOMAIN } from './hosts.ts';

const teardown = new Teardown();
const requests = [];
const privateConnections = [];
let driver = null;
let dns = null;
let sender = null;
let publicKey = null;

async function listen(server, address) {
  await once(server.listen(443, address), 'listening');
  teardown.add({ stop: async () => server.close() });
}

beforeAll(async () => {
  const folder = mkdtempSync(join(tmpdir(), 'paygate-namespace-'));
  teardown.add({ stop: async () => rmSync(folder, { recursive: true }) });
  furnishNamespace(folder);
  dns = teardown.add(await startDnsServer(ADDRESS.dns));
  dns.zone[CONTROL_HOST] = { A: [ADDRESS.receiver], ttl: 0 };

  const authority = await createCertificateAuthority();
  for (const address of [ADDRESS.receiver, ADDRESS.receiver6]) {
    const receiver = createServer(await authority.issue('*.merchant.co'), async (request, response) => {
      requests.push({ address, url: request.url, headers: request.headers, body: await buffer(request) });
      response.end();
    });
    receiver.addContext(CONTROL_HOST, await authority.issue(CONTROL_HOST));
    await listen(receiver, address);
  }
  const trap = createTcpServer((socket) => {
    privateConnections.push(socket.remoteAddress);
    socket.destroy();
  });
  await listen(trap, ADDRESS.private);

  const kms = teardown.add(await startKms());
  driver = await createDriver({ registerKey: false });
  teardown.add({ stop: () => driver.database.drop() });
  const arn = kms.createKey();
  publicKey = createPublicKey(kms.keys.get(arn));
  await registerKmsKey(driver.operator, kms.client, arn);

  const databaseUrl = driver.database.url;
  sender = teardown.add(await startDeployedSender({ folder, authority, databaseUrl, kmsEndpoint: kms.endpoint }));
  await sender.invoke(await driver.offer(true));
  expect(await driver.health(), sender.log).toEqual({ status: 'healthy', reason: null });
});

afterEach(() => expect(privateConnections.splice(0)).toEqual([]));
afterAll(() => teardown.run());

/** Sends one event to a new merchant on this host. The clock stands still, so no earlier one is retried. */
async function deliverTo(host) {
  const endpoint = await driver.create({ deposit_url: `https://${host}/secret` }, randomUUID());
  await driver.publish(randomUUID(), { scopeId: endpoint.scopeId, data: '{"name":"ร้านค้า 🧾","amount":1.10}' });
  await driver.bind();
  const before = requests.length;
  const isDecided = async () =>
    (await driver.deliveries(endpoint))[0].attempts.length > 0 || (await driver.health()).status === 'unavailable';
  await sender.invoke(await driver.offer(), () => expect.poll(isDecided, { timeout: 25_000 }).toBe(true));
  const [{ state, attempts }] = await driver.deliveries(endpoint);
  const reached = requests.slice(before).map(({ address }) => address);
  return { state, failures: attempts.map(({ failure }) => failure), reached };
}

function hostWith(entry) {
  const host = `m${Object.keys(dns.zone).length}.merchant.co`;
  dns.zone[host] = entry;
  return host;
}

const deliveredAt = (address) => ({ state: 'delivered', failures: [null], reached: [address] });
const refused = (failure) => ({ state: 'pending', failures: [failure], reached: [] });

test('the bundle delivers signed bytes over IPv4, and logs no path or payload', async () => {
  expect(await deliverTo(hostWith({ A: [ADDRESS.receiver] }))).toEqual(deliveredAt(ADDRESS.receiver));

  const { url, headers, body } = requests.at(-1);
  expect(url).toBe('/secret');
  expect(body.toString()).toContain('"data":{"name":"ร้านค้า 🧾","amount":1.10}}');
  expect(verify(null, body, publicKey, Buffer.from(headers['x-webhook-signature'], 'base64'))).toBe(true);
  await expect.poll(() => sender.log).toContain('"outcome":"delivered"');
  expect(sender.log).not.toMatch(/secret|amount/);
});

test.for([
  ['a public AAAA with no IPv6 route beside the A', { A: [ADDRESS.receiver], AAAA: [ADDRESS.unrouted6] }],
  ['NXDOMAIN for AAAA', { A: [ADDRESS.receiver], AAAA: 'NXDOMAIN' }],
  ['a first address that never answers', { A: [ADDRESS.silent, ADDRESS.receiver] }],
  ['a first address with no route', { A: ['93.184.217.1', ADDRESS.receiver] }],
  ['a CNAME to a public address', { CNAME: CONTROL_HOST }],
])('a host with %s is delivered to', async ([, entry]) => {
  expect(await deliverTo(hostWith(entry))).toEqual(deliveredAt(ADDRESS.receiver));
});

test('a host with only an AAAA is delivered to where there is a route', async () => {
  expect(await deliverTo(hostWith({ AAAA: [ADDRESS.receiver6] }))).toEqual(deliveredAt(ADDRESS.receiver6));
});

test.for([
  ['a private address', { A: [ADDRESS.private] }, 'refused_address'],
  ['a public and a private address', { A: [ADDRESS.receiver, ADDRESS.private] }, 'refused_address'],
  ['a private address inside an AAAA', { A: [ADDRESS.receiver], AAAA: ['::ffff:a00:7'] }, 'refused_address'],
  ['SERVFAIL for AAAA', { A: [ADDRESS.receiver], AAAA: 'SERVFAIL' }, 'dns'],
  ['SERVFAIL for A', { A: 'SERVFAIL', AAAA: [ADDRESS.receiver6] }, 'dns'],
  ['no address of either family', {}, 'dns'],
  ['only an AAAA with no route', { AAAA: [ADDRESS.unrouted6] }, 'no_ipv4'],
])('a host with %s is sent nothing', async ([, entry, failure]) => {
  expect(await deliverTo(hostWith(entry))).toEqual(refused(failure));
});

test('a CNAME to a private address is refused', async () => {
  const CNAME = hostWith({ A: [ADDRESS.private] });
  expect(await deliverTo(hostWith({ CNAME }))).toEqual(refused('refused_address'));
});

test('a name that does not exist fails as dns', async () => {
  expect(await deliverTo('unknown.merchant.co')).toEqual(refused('dns'));
});

test('a name that is public first and private next is reached only at the address that was checked', async () => {
  let asked = 0;
  const host = hostWith({ A: () => [asked++ === 0 ? ADDRESS.receiver : ADDRESS.private], ttl: 0 });
  expect(await deliverTo(host)).toEqual(deliveredAt(ADDRESS.receiver));
  expect(await deliverTo(host)).toEqual(refused('refused_address'));
});

test('a truncated answer is asked for again over TCP, and judged whole', async () => {
  const host = hostWith({ A: [ADDRESS.receiver], truncated: true });
  expect(await deliverTo(host)).toEqual(deliveredAt(ADDRESS.receiver));
  expect(dns.questions).toContainEqual({ name: host, type: 'A', transport: 'tcp' });

  const hiding = hostWith({ A: [ADDRESS.receiver, ADDRESS.private], truncated: true });
  expect(await deliverTo(hiding)).toEqual(refused('refused_address'));
});

test('the hosts file is not consulted', async () => {
  const { toPrivate, toReceiver } = HOSTS_FILE_NAMES;
  expect((await lookup(toPrivate)).address).toBe(ADDRESS.private);
  dns.zone[toPrivate] = { A: [ADDRESS.receiver] };

  expect(await deliverTo(toPrivate)).toEqual(deliveredAt(ADDRESS.receiver));
  expect(await deliverTo(toReceiver)).toEqual(refused('dns'));
});

test('search domains are not consulted', async () => {
  const host = 'searched.merchant.co';
  dns.zone[`${host}.${SEARCH_DOMAIN}`] = { A: [ADDRESS.receiver] };
  expect(await deliverTo(host)).toEqual(refused('dns'));
  expect(dns.questions.filter(({ name }) => name.endsWith(SEARCH_DOMAIN))).toEqual([]);
  expect((await lookup(host, 4)).address).toBe(ADDRESS.receiver);
});

test('the listener on the private address would have seen a connection', async () => {
  await once(connect(443, ADDRESS.private).resume(), 'close');
  expect(privateConnections.splice(0)).toHaveLength(1);
});

test('a resolver that fails every name spends no attempt, and makes the sender unavailable', async () => {
  const host = hostWith({ A: 'SERVFAIL' });
  for (const name of Object.keys(dns.zone)) dns.zone[name] = { A: 'SERVFAIL' };
  expect(await deliverTo(host)).toEqual({ state: 'pending', failures: [], reached: [] });
  expect(await driver.health()).toEqual({ status: 'unavailable', reason: 'dns_policy_unavailable' });
});
