import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test as plainTest, vi } from 'vitest';
import { Connection } from '../../../lib/sender/transport/connection.ts';
import { Connector } from '../../../lib/sender/transport/connector.ts';
import { dialTls } from '../../../lib/sender/transport/dial.ts';
import { Sockets } from '../../../lib/sender/transport/sockets.ts';
import { WayOut } from '../../../lib/sender/transport/way-out.ts';
import { dnsError, gate, OK, PUBLIC_A } from '../../support/receiver.ts';
import { CONTROL_ADDRESS, CONTROL_HOST, createRig, HOST } from '../../support/rig.ts';

const HEALTHY = { status: 'healthy', reason: null };
const CUT_OFF = { status: 'unavailable', reason: 'dns_policy_unavailable' };
const stall = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const outages = (rig) => rig.driver.sql("select from webhooks.evidence where failed_at > '-infinity'");

/** These mostly wait for the clock, so they run side by side. */
function test(name, body, run = plainTest.concurrent) {
  run(name, async () => {
    const rig = await createRig();
    await body({ rig }).finally(rig.stop);
  });
}

async function nextProbe(rig) {
  await rig.driver.advance(15, { renew: false });
  await rig.probe();
}

for (const part of ['resolver', 'way out']) {
  test(`dns_policy_unavailable: our ${part} is down, which spends no attempt and ends by itself`, async ({ rig }) => {
    const { hosts, addresses } = rig.receiver;
    const merchant = await rig.merchant({});
    const set = (isDown) => {
      for (const [host, address] of [
        [merchant.host, PUBLIC_A],
        [CONTROL_HOST, CONTROL_ADDRESS],
      ]) {
        hosts[host].a = isDown && part === 'resolver' ? () => dnsError('ETIMEOUT') : [address];
        addresses[address] = isDown ? 'refused' : 0;
      }
    };
    set(true);
    await rig.deliver();
    expect(await rig.driver.health()).toEqual(CUT_OFF);
    set(false);
    await nextProbe(rig);
    expect(await rig.driver.health()).toEqual(HEALTHY);
    await rig.deliver();
    expect(await merchant.outcome()).toMatchObject({ state: 'delivered', attempts: 1, requests: 1 });
  });
}

test('a request that is cut off with the whole way out spends no attempt', async ({ rig }) => {
  const merchant = await rig.merchant({
    respond({ socket }) {
      Object.assign(rig.receiver.addresses, { [PUBLIC_A]: 'refused', [CONTROL_ADDRESS]: 'refused' });
      socket.destroy();
    },
  });
  await rig.deliver();
  expect(await merchant.outcome()).toMatchObject({ state: 'pending', attempts: 0 });
  expect(await rig.driver.health()).toEqual(CUT_OFF);
});

test('a request that is cut off with the way out for only a moment spends no attempt, and is no outage', async ({
  rig,
}) => {
  const { addresses, hosts } = rig.receiver;
  const merchant = await rig.merchant({
    respond({ socket }) {
      Object.assign(addresses, { [PUBLIC_A]: 'refused', [CONTROL_ADDRESS]: 'refused' });
      hosts[merchant.host] = {};
      socket.destroy();
    },
  });
  const delivering = rig.deliver();
  await vi.waitUntil(() => rig.lines.some(({ host }) => host === merchant.host), 14_000);
  Object.assign(addresses, { [PUBLIC_A]: 0, [CONTROL_ADDRESS]: 0 });
  await delivering;
  expect(await merchant.outcome()).toMatchObject({ state: 'delivered', attempts: 1 });
  expect(await outages(rig)).toEqual([]);
});

test('with every control host down, an idle service stays healthy and failures are still judged', async ({ rig }) => {
  rig.receiver.addresses[CONTROL_ADDRESS] = 'refused';
  const working = await rig.merchant({});
  await rig.deliver();
  await rig.driver.sql("update webhooks.evidence set confirmed_at = null where subject = 'dns'");
  await nextProbe(rig);
  expect(await rig.driver.health()).toEqual(HEALTHY);
  const later = await rig.merchant({});
  await rig.deliver();
  expect(await later.outcome()).toMatchObject({ state: 'delivered', attempts: 1 });

  const broken = await rig.merchant({ a: () => dnsError('ENOTFOUND') });
  await rig.deliver();
  expect(await broken.outcome()).toMatchObject({ attempts: 1, failure: 'dns' });
  expect(await outages(rig)).toEqual([]);
  expect(working.requests()).toHaveLength(1);
});

test('one control host of several is enough', async ({ rig }) => {
  rig.receiver.hosts['down.paygate.co'] = { a: () => dnsError('ESERVFAIL') };
  const broken = await rig.merchant({ a: [] });
  await rig.deliver(rig.newSender({ controlHosts: ['down.paygate.co', CONTROL_HOST] }));
  expect(await broken.outcome()).toMatchObject({ attempts: 1, failure: 'dns' });
  expect(await outages(rig)).toEqual([]);
});

// A dropped handshake holds up whoever waits for it, so only a host that answers shows how often it would be asked.
for (const manner of ['drops some handshakes', 'answers at once']) {
  test(`200 merchants without DNS cost a control host that ${manner} one a second`, async ({ rig }) => {
    let asked = 0;
    const isDropping = manner === 'drops some handshakes';
    rig.receiver.hosts[CONTROL_HOST].beforeHandshake = () => (asked++ % 3 === 1 && isDropping ? gate() : undefined);
    for (let count = 0; count < 200; count++) await rig.merchant({ a: () => dnsError('ENOTFOUND') });
    const startedAt = performance.now();
    await rig.deliver();

    expect(asked).toBeLessThanOrEqual((performance.now() - startedAt) / 1_000 + 1);
    expect(await outages(rig)).toEqual([]);
    expect(await rig.driver.sql("select from webhooks.attempts where failure = 'dns'")).toHaveLength(200);
  });
}

test('a fault of ours that is over before the control host is asked costs no attempt either', async ({ rig }) => {
  let lookUps = 0;
  const merchant = await rig.merchant({ a: () => (lookUps++ === 0 ? dnsError('ECONNREFUSED') : [PUBLIC_A]) }, 100);
  await rig.deliver();
  expect(await rig.driver.counts(merchant.endpoint)).toMatchObject({ delivered: 100 });
});

test('a way out that is broken while a connection hangs, and mended before that fails, spends no attempt', async ({
  rig,
}) => {
  const mended = gate();
  const merchant = await rig.merchant({ a: () => mended.then(() => dnsError('ETIMEOUT')) });
  rig.receiver.addresses[CONTROL_ADDRESS] = 'refused';
  const delivering = rig.deliver();
  await vi.waitUntil(async () => (await outages(rig)).length > 0, 14_000);
  rig.receiver.addresses[CONTROL_ADDRESS] = 0;
  await rig.driver.renewEvidence();
  rig.receiver.hosts[merchant.host] = {};
  mended.open();
  await delivering;
  await rig.deliver();
  expect(await merchant.outcome()).toMatchObject({ state: 'delivered', attempts: 1 });
});

test('a check that began before an outage was recorded does not end it', async ({ rig }) => {
  rig.receiver.hosts[CONTROL_HOST].beforeHandshake = () => rig.driver.sender.call('record_check', 'dns', false);
  await nextProbe(rig);
  expect(await rig.driver.health()).toEqual(CUT_OFF);

  rig.receiver.hosts[CONTROL_HOST].beforeHandshake = undefined;
  await nextProbe(rig);
  expect(await rig.driver.health()).toEqual(HEALTHY);
});

test('a host with only an AAAA record that IPv6 cannot reach is told to add an A record', async ({ rig }) => {
  Object.assign(rig.receiver.addresses, { '2606:4700::1': 'no-route', '2606:4700::2': 'refused' });
  const unrouted = await rig.merchant({ a: [], aaaa: ['2606:4700::1'] });
  const refusing = await rig.merchant({ a: [], aaaa: ['2606:4700::2'] });
  await rig.deliver();
  expect(await unrouted.outcome()).toMatchObject({ attempts: 1, failure: 'no_ipv4' });
  expect(await refusing.outcome()).toMatchObject({ attempts: 1, failure: 'connection' });
});

test(
  'a deadline that passes while the sender is stalled spends no attempt if nothing was written',
  async ({ rig }) => {
    const { network } = rig.receiver;
    const wayOut = new WayOut({ network, controlHosts: [CONTROL_HOST], log: rig.log });
    const connector = new Connector(network, wayOut);
    rig.receiver.addresses[PUBLIC_A] = 'silent';
    const connecting = connector.open(HOST);
    await sleep(50);
    const now = performance.now.bind(performance);
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 17_000);
    const outcome = await connecting.finally(() => clock.mockRestore());
    connector.close();
    expect(outcome).toBe('way_out');
  },
  plainTest,
);

test(
  'an answer that arrived while the sender was stalled is read before its deadline is judged',
  async ({ rig }) => {
    const { socket } = await dialTls(
      new Sockets(rig.receiver.network, 1),
      HOST,
      [PUBLIC_A],
      performance.now() + 15_000,
    );
    const deadline = performance.now() + 500;
    rig.receiver.hosts[HOST] = {
      respond(request) {
        request.socket.write(OK);
        stall(deadline + 10 - performance.now());
      },
    };
    const connection = new Connection(socket, HOST, PUBLIC_A, () => {});
    expect(await connection.send('POST / HTTP/1.1\r\nContent-Length: 0\r\n\r\n', deadline)).toBe(200);
  },
  plainTest,
);
