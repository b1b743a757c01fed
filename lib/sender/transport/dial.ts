import { isIPv6, type Socket } from 'node:net';
import { connect, type TLSSocket } from 'node:tls';
import { checkedAddresses } from './address-policy.ts';
import { AttemptFailure, before } from './failure.ts';
import type { Network } from './network.ts';
import type { Sockets } from './sockets.ts';

const NEXT_ADDRESS_AFTER_MS = 1_000;
const MAX_ADDRESSES = 8;
const OUT_OF_RESOURCES = new Set(['EMFILE', 'ENFILE', 'ENOBUFS', 'ENOMEM']);
const TLS_OPTIONS = { rejectUnauthorized: true, ALPNProtocols: ['http/1.1'] };

/**
 * A TLS connection to the first checked address that finishes a handshake, verified against the host's name now or in
 * the earlier `session`. Node's own fallback abandons an address when it starts the next, which fails a distant merchant.
 */
export async function dialTls(
  sockets: Sockets,
  host: string,
  addresses: string[],
  deadline: number,
  session?: Buffer,
): Promise<{ socket: TLSSocket; address: string }> {
  const untried = addresses.slice(0, MAX_ADDRESSES);
  const racing = new Map<Socket, string>();
  const putAside: string[] = [];
  let nextTimer: NodeJS.Timeout | undefined;
  // Until something answers on IPv6, the likeliest cause of a failure is that the sender has none.
  let cause: 'no_ipv4' | 'certificate' | undefined = addresses.every(isIPv6) ? 'no_ipv4' : undefined;

  const race = new Promise<{ tcp: Socket; socket: TLSSocket; address: string }>((resolve, reject) => {
    function tryNext(): unknown {
      clearTimeout(nextTimer);
      const address = untried.shift() ?? (racing.size === 0 ? putAside.shift() : undefined);
      if (address === undefined) return racing.size === 0 ? reject(new AttemptFailure('connection')) : undefined;
      // Only the oldest and the newest race, and only the newest if the sender has no socket to spare.
      const [oldest, newest] = racing;
      const dropped = newest ?? (sockets.room > 0 ? undefined : oldest);
      if (dropped && racing.delete(dropped[0].destroy())) putAside.push(dropped[1]);
      if (sockets.room <= 0) return reject(new Error('The sender has no socket to spare'));
      nextTimer = setTimeout(tryNext, NEXT_ADDRESS_AFTER_MS);
      return dial(address);
    }

    function dial(address: string): void {
      const tcp = sockets.dial(address);
      let socket: TLSSocket | undefined;
      racing.set(tcp, address);
      tcp.on('error', fail).once('connect', () => {
        if (cause === 'no_ipv4') cause = undefined;
        const options = { socket: tcp.setNoDelay(), servername: host, session, secureContext: sockets.trust };
        const secure = connect({ ...options, ...TLS_OPTIONS }).on('error', fail);
        socket = secure.once('secureConnect', () => resolve({ tcp, socket: secure, address }));
      });

      // This also hears the winner's errors. Each is followed by `close`, which is what the socket's users act on.
      function fail({ code = '' }: NodeJS.ErrnoException): void {
        if (!racing.delete(tcp)) return;
        tcp.destroy();
        if (code === 'ECONNREFUSED' && cause === 'no_ipv4') cause = undefined;
        if (socket?.authorizationError) cause = 'certificate';
        else if (socket && session) {
          // Some servers abort every handshake that offers a session.
          session = undefined;
          untried.unshift(address);
        }
        if (OUT_OF_RESOURCES.has(code)) reject(new Error(`The sender could not dial: ${code}`));
        else tryNext();
      }
    }
    tryNext();
  });

  try {
    const { tcp, ...winner } = await before(deadline, race);
    racing.delete(tcp);
    return winner;
  } catch (error) {
    throw error instanceof AttemptFailure && cause ? new AttemptFailure(cause) : error;
  } finally {
    clearTimeout(nextTimer);
    for (const loser of racing.keys()) racing.delete(loser.destroy());
  }
}

/** Looks the host up, shakes hands and hangs up, without a request. It rejects as a merchant's attempt would. */
export async function shakeHands(network: Network, sockets: Sockets, host: string, deadline: number): Promise<void> {
  const { addresses } = await before(deadline, checkedAddresses(network, host));
  (await dialTls(sockets, host, addresses, deadline)).socket.destroy();
}
