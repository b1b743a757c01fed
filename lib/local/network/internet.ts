import { randomBytes } from 'node:crypto';
import { connect, type Socket } from 'node:net';
import { createSecureContext, createServer, type SecureContext, type TLSSocket } from 'node:tls';
import { z } from 'zod';
import type { Network } from '../../sender/transport/network.ts';
import { createCertificateAuthority } from './certificates.ts';
import { LOOPBACK, listenOnLoopback } from './loopback.ts';

// This address is only a DNS answer for the address policy to judge. Nothing connects to it.
const PUBLIC_ADDRESS = '93.184.215.14';

const BAD_CERTIFICATES = ['expired', 'wrong_name', 'untrusted', 'incomplete_chain'] as const;

export const hostSchema = z.strictObject({
  a: z.array(z.ipv4()).optional(),
  aaaa: z.array(z.ipv6()).optional(),
  forward_port: z.int().min(1).max(65_535).optional(),
  certificate: z.enum(BAD_CERTIFICATES).optional(),
});
export type HostSettings = z.output<typeof hostSchema>;

export interface LocalInternet {
  network: Network;
  /** Replaces all that was set for the name. */
  setHost(hostname: string, settings: HostSettings): void;
  /** Cuts the sender's way out, open connections included, or mends it. */
  setUp(isUp: boolean): void;
  stop(): Promise<void>;
}

/** DNS from a table, and one TLS server on loopback that answers for every name and address. */
export async function startInternet(defaultPort: number): Promise<LocalInternet> {
  const authority = await createCertificateAuthority();
  const hosts = new Map<string, HostSettings>();
  const certificates = new Map<string, Promise<SecureContext>>();

  const served = new Set<TLSSocket>();
  const dialled = new Set<Socket>();
  let isUp = true;

  async function certificateFor(hostname: string): Promise<SecureContext> {
    const fault = hosts.get(hostname)?.certificate;
    const issuer = fault === 'untrusted' ? await createCertificateAuthority() : authority;
    const pem = await issuer.issue(fault === 'wrong_name' ? `not.${hostname}` : hostname, {
      notAfter: fault === 'expired' ? new Date(Date.now() - 60_000) : undefined,
      intermediate: fault === 'incomplete_chain' ? 'omitted' : undefined,
    });
    return createSecureContext(pem);
  }

  const server = createServer({
    noDelay: true,
    SNICallback(hostname, done) {
      const certificate = certificates.get(hostname) ?? certificateFor(hostname);
      certificates.set(hostname, certificate);
      certificate.then((context) => done(null, context), done);
    },
  });
  server.on('secureConnection', (socket) => {
    served.add(socket.once('close', () => served.delete(socket)));
    forward(socket, () => hosts.get(String(socket.servername))?.forward_port ?? defaultPort);
  });
  const { port, stop } = await listenOnLoopback(server);

  return {
    network: {
      async resolve(hostname, family) {
        if (!isUp) throw Object.assign(new Error('The network is down'), { code: 'ECONNREFUSED' });
        const { a = [PUBLIC_ADDRESS], aaaa = [] } = hosts.get(hostname) ?? {};
        const answers = family === 4 ? a : aaaa;
        if (answers.length > 0) return answers;
        throw Object.assign(new Error(`${hostname} has no IPv${family} address`), { code: 'ENODATA' });
      },
      // A change to the table holds at once.
      keepAnswersMs: 0,
      dial() {
        const socket = connect(port, LOOPBACK).once('close', () => dialled.delete(socket));
        dialled.add(socket);
        return isUp ? socket : socket.destroy(new Error('The network is down'));
      },
      trust: authority.trust,
    },
    setHost(name, settings) {
      const hostname = name.toLowerCase();
      if (settings.certificate !== hosts.get(hostname)?.certificate) {
        certificates.delete(hostname);
        // Neither a resumed session nor a connection that is kept alive would see the new certificate.
        server.setTicketKeys(randomBytes(48));
        for (const socket of served) if (socket.servername === hostname) socket.destroy();
      }
      hosts.set(hostname, settings);
    },
    setUp(up) {
      isUp = up;
      if (!up) for (const socket of dialled) socket.destroy(new Error('The network is down'));
    },
    stop,
  };
}

/** Pipes the bytes unchanged. The port is looked up between requests, so a kept-alive connection follows a change. */
function forward(sender: TLSSocket, currentPort: () => number): void {
  let receiver: { socket: Socket; port: number; hasAnswered: boolean } | undefined;

  function open(port: number): NonNullable<typeof receiver> {
    const opened = { socket: connect({ port, host: LOOPBACK, noDelay: true }), port, hasAnswered: false };
    opened.socket.pipe(sender);
    opened.socket.on('data', () => (opened.hasAnswered = true)).on('error', () => sender.end());
    return opened;
  }

  sender.on('data', (bytes) => {
    if (receiver?.hasAnswered && receiver.port !== currentPort()) {
      receiver.socket.unpipe(sender).destroy();
      receiver = undefined;
    }
    receiver ??= open(currentPort());
    receiver.hasAnswered = false;
    receiver.socket.write(bytes);
  });
  sender.on('error', () => {}).on('close', () => receiver?.socket.destroy());
}
