import { once } from 'node:events';
import { connect, createServer as createTcpServer } from 'node:net';
import { createServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { createCertificateAuthority } from '../../../lib/local/network/certificates.ts';
import { freePort, LOOPBACK, listenOnLoopback } from '../../../lib/local/network/loopback.ts';
import { dialTls } from '../../../lib/sender/transport/dial.ts';
import { Sockets } from '../../../lib/sender/transport/sockets.ts';

const HOST = 'hooks.merchant.co';
const authority = await createCertificateAuthority();
const [certificate, wrongCertificate] = [await authority.issue(HOST), await authority.issue('another.merchant.co')];
const quiet = (socket) => socket.on('error', () => {});

const servers = {
  works: () => createServer(certificate, quiet),
  stalls: () => createTcpServer(quiet),
  closes: () => createTcpServer((socket) => quiet(socket).once('data', () => socket.end())),
  resets: () => createTcpServer((socket) => quiet(socket).once('data', () => socket.resetAndDestroy())),
  'has a wrong certificate': () => createServer(wrongCertificate, quiet),
};

/** Each address is only the name of a server on loopback. Any other is refused. */
async function socketsTo(named, most = 10) {
  const ports = {};
  for (const [address, server] of Object.entries(named)) {
    const { port, stop } = await listenOnLoopback(server);
    ports[address] = port;
    onTestFinished(stop);
  }
  const refused = await freePort();
  const dialled = [];
  function dial(address) {
    dialled.push(address);
    return connect(ports[address] ?? refused, LOOPBACK);
  }
  const sockets = new Sockets({ trust: authority.trust, dial }, most);
  onTestFinished(() => sockets.close());
  const open = (addresses, session, ms = 15_000) => dialTls(sockets, HOST, addresses, performance.now() + ms, session);
  return { sockets, dialled, open };
}

test.each(['stalls', 'closes', 'resets', 'has a wrong certificate'])(
  'the second address wins when the first takes the connection and then %s',
  async (fault) => {
    const { sockets, open } = await socketsTo({ first: servers[fault](), second: servers.works() });
    expect(await open(['first', 'second'])).toMatchObject({ address: 'second' });
    await expect.poll(() => sockets.room).toBe(9);
  },
);

test('with one socket to spare, a slow address makes way for the next, and is dialled again if that fails', async () => {
  const slowAtFirst = servers.works();
  let connections = 0;
  const first = createTcpServer((socket) =>
    connections++ === 0 ? quiet(socket) : slowAtFirst.emit('connection', socket),
  );
  const { dialled, open } = await socketsTo({ first }, 1);
  expect(await open(['first', 'second'])).toMatchObject({ address: 'first' });
  expect(dialled).toEqual(['first', 'second', 'first']);
});

test.each([
  ['certificate', ['closes', 'has a wrong certificate', 'refuses']],
  ['connection', ['closes', 'refuses']],
  ['timeout', ['closes', 'stalls']],
])('the failure is %s when the addresses are %j', async (failure, addresses) => {
  const { sockets, open } = await socketsTo(
    Object.fromEntries(Object.entries(servers).map(([name, make]) => [name, make()])),
  );
  await expect(open(addresses, undefined, failure === 'timeout' ? 200 : 15_000)).rejects.toMatchObject({ failure });
  await expect.poll(() => sockets.room).toBe(10);
});

test.each(['TLSv1.2', 'TLSv1.3'])(
  'a %s server that aborts a resumed session is dialled again without one',
  async (maxVersion) => {
    const tls = createServer({ ...certificate, maxVersion }, quiet);
    let [firstHelloBytes, isAborting] = [undefined, false];
    // A hello that offers a session is longer than one that does not.
    const front = createTcpServer((socket) =>
      quiet(socket).once('data', (hello) => {
        firstHelloBytes ??= hello.length;
        if (isAborting && hello.length > firstHelloBytes) return socket.resetAndDestroy();
        socket.pause().unshift(hello);
        tls.emit('connection', socket);
      }),
    );
    const { dialled, open } = await socketsTo({ front });
    const { socket } = await open(['front']);
    const [session] = maxVersion === 'TLSv1.2' ? [socket.getSession()] : await once(socket.resume(), 'session');
    expect((await open(['front'], session)).socket.isSessionReused()).toBe(true);

    isAborting = true;
    expect((await open(['front'], session)).socket.isSessionReused()).toBe(false);
    expect(dialled).toHaveLength(4);
  },
);
