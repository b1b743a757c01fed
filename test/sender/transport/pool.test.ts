import { once } from 'node:events';
import { expect, onTestFinished, vi } from 'vitest';
import { Connector } from '../../../lib/sender/transport/connector.ts';
import { WayOut } from '../../../lib/sender/transport/way-out.ts';
import { gate, OK, PUBLIC_A, status } from '../../support/receiver.ts';
import { CONTROL_ADDRESS, CONTROL_HOST, test } from '../../support/rig.ts';

const keptFor = (seconds) => status(200, `Keep-Alive: timeout=${seconds}\r\n`);
const dialled = (rig) => rig.receiver.dialled.filter((address) => address !== CONTROL_ADDRESS);

/** Waits until a staying sender has attempted one more event, and returns the socket of the last request. */
async function another(rig, merchant) {
  const attempts = async () => (await rig.driver.deliveries(merchant.endpoint)).flatMap((one) => one.attempts).length;
  const before = await attempts();
  await rig.more(merchant);
  await expect.poll(attempts).toBe(before + 1);
  return merchant.requests().at(-1).socket;
}

test('a connection is used again, but not after the server closed it', async ({ rig }) => {
  const merchant = await rig.merchant({ respond: keptFor(60) }, 0);
  await rig.start();
  const first = await another(rig, merchant);
  expect(await another(rig, merchant)).toBe(first);
  await once(first.end(), 'close');
  await another(rig, merchant);
  expect(await rig.driver.counts(merchant.endpoint)).toMatchObject({ delivered: 3, pending: 0 });
  expect(dialled(rig)).toHaveLength(2);
});

test('a connection is kept for as long as its server says, and given up before that ends', async ({ rig }) => {
  const [brief, long] = [
    await rig.merchant({ respond: keptFor(2) }, 0),
    await rig.merchant({ respond: keptFor(60) }, 0),
  ];
  await rig.start();
  const kept = await another(rig, long);
  const dropped = await another(rig, brief);
  await expect.poll(() => dropped.destroyed).toBe(true);
  expect(await another(rig, long)).toBe(kept);
});

test('a kept connection is not used once its address has left the answers, or they hold a private one', async ({
  rig,
}) => {
  const answers = [[PUBLIC_A], ['8.8.4.4'], ['8.8.4.4', '10.0.0.1']];
  const merchant = await rig.merchant({ a: () => answers.shift(), respond: keptFor(60) }, 0);
  await rig.start();
  for (const _ of [1, 2, 3]) await another(rig, merchant);
  expect(dialled(rig)).toEqual([PUBLIC_A, '8.8.4.4']);
  expect(merchant.requests()).toHaveLength(2);
});

test('checked answers are used for a while, and then looked up again', async ({ rig }) => {
  let lookUps = 0;
  const network = { ...rig.receiver.network, keepAnswersMs: 600_000 };
  const merchant = await rig.merchant({ a: () => ++lookUps && [PUBLIC_A] }, 0);
  await rig.start({ network });
  for (const _ of [1, 2]) await another(rig, merchant);
  expect(lookUps).toBe(1);
  network.keepAnswersMs = 1;
  await another(rig, merchant);
  expect(lookUps).toBe(2);
});

test('a server that closes after every answer, without saying so, costs no attempt', async ({ rig }) => {
  const merchant = await rig.merchant({ respond: ({ socket }) => socket.end(OK) }, 100);
  await rig.deliver();
  expect(await rig.driver.counts(merchant.endpoint)).toMatchObject({ delivered: 100 });
  expect(merchant.requests()).toHaveLength(100);
});

test('a server that drops a second request on a connection costs one attempt, and is not sent another', async ({
  rig,
}) => {
  const answered = new Set();
  const respond = ({ socket }) => (answered.has(socket) ? socket.destroy() : answered.add(socket) && keptFor(60));
  const merchant = await rig.merchant({ respond }, 0);
  await rig.start();
  for (const _ of [1, 2]) await another(rig, merchant);
  await rig.more(merchant, 20);
  await expect.poll(() => rig.driver.counts(merchant.endpoint)).toMatchObject({ delivered: 21, pending: 1 });
});

test('a server that finishes only two handshakes gets every request on those connections', async ({ rig }) => {
  let handshakes = 0;
  const merchant = await rig.merchant({ beforeHandshake: () => (++handshakes > 2 ? gate() : undefined) }, 50);
  await rig.deliver();
  expect(await rig.driver.counts(merchant.endpoint)).toMatchObject({ delivered: 50 });
});

test('behind a proxy, a server with a worker for each connection has idle ones closed for the requests that wait', async ({
  rig,
}) => {
  const served = new Set();
  const waiting = [];
  const allThere = gate();
  async function respond({ socket }) {
    if (rig.receiver.requests.length === 8) allThere.open();
    if (!served.has(socket) && served.size >= 2) await new Promise((resolve) => waiting.push(resolve));
    if (!served.has(socket)) socket.once('close', () => served.delete(socket) && waiting.shift()?.());
    served.add(socket);
    return allThere.then(() => keptFor(60));
  }
  const merchant = await rig.merchant({ respond }, 8);
  await rig.deliver();
  expect(await rig.driver.counts(merchant.endpoint)).toMatchObject({ delivered: 8 });
});

test('one reset does not stop the reuse of connections to a server that has shown that it keeps them', async ({
  rig,
}) => {
  let requests = 0;
  const merchant = await rig.merchant(
    { respond: ({ socket }) => (++requests === 3 ? socket.destroy() : keptFor(60)) },
    0,
  );
  await rig.start();
  for (const _ of [1, 2, 3]) await another(rig, merchant);
  expect(await another(rig, merchant)).toBe(await another(rig, merchant));
});

/** A server that takes one connection, which is in use, and two requests that are waiting for it. */
async function waitingInTurn(rig) {
  const { network, addresses } = rig.receiver;
  const { host } = await rig.merchant({ respond: keptFor(60) }, 0);
  const wayOut = new WayOut({
    network,
    controlHosts: [CONTROL_HOST],
    log: rig.log,
    witnesses: async () => [],
    onClosed() {},
  });
  const connector = new Connector(network, wayOut);
  const { connection } = await connector.open(host);
  addresses[PUBLIC_A] = 'refused';
  const waiters = [connector.open(host), connector.open(host)];
  await connection.send(`POST / HTTP/1.1\r\nHost: ${host}\r\nContent-Length: 0\r\n\r\n`, performance.now() + 15_000);

  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, 'now');
  onTestFinished(() => {
    clock.mockRestore();
    connector.close();
    wayOut.close();
  });
  const moveClockTo = (ms) => clock.mockImplementation(() => now() + ms);
  return { waiters, moveClockTo, release: () => connector.release(connection) };
}

test("waiting for a kept connection takes nothing from the merchant's 15 seconds", async ({ rig }) => {
  const { waiters, moveClockTo, release } = await waitingInTurn(rig);
  moveClockTo(10_000);
  release();
  expect((await waiters[0]).spentMs).toBeLessThan(1_000);
});

test('a request whose turn never came at a server that answers spends no attempt', async ({ rig }) => {
  const { waiters, moveClockTo, release } = await waitingInTurn(rig);
  release();
  moveClockTo(15_000);
  expect(await waiters[1]).toBe('no_connection');
});

test("a host's second connection resumes the session of its first", async ({ rig }) => {
  const second = gate();
  const merchant = await rig.merchant({ respond: keptFor(60) }, 0);
  await rig.start();
  await another(rig, merchant);
  rig.receiver.hosts[merchant.host].respond = () => second.then(() => keptFor(60));
  await rig.more(merchant, 2);
  await expect.poll(() => merchant.requests().length).toBe(3);
  second.open();
  expect(merchant.requests().map(({ socket }) => socket.isSessionReused())).toContain(true);
});
