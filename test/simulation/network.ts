import { EventEmitter } from 'node:events';
import tls from 'node:tls';
import { DELIVERY_HEADERS } from '../../lib/contract/delivery.ts';
import { KEEP_ANSWERS_MS } from '../../lib/sender/transport/network.ts';
import { dnsError, PUBLIC_A } from '../support/receiver.ts';
import { replace } from './clock.ts';

const EVENT_ID = new RegExp(`${DELIVERY_HEADERS.id}: (.*)\r`);

/**
 * Sockets that exist only in memory, and lead to the model servers. `costs` gives the CPU time of a request and of a
 * handshake. Nothing is dialled.
 */
export function modelNetwork(clock, world, { requestMs = 0, handshakeMs = 0 } = {}) {
  const seen = { handshakes: 0, open: 0, mostOpen: 0 };

  class Socket extends EventEmitter {
    destroyed = false;
    setNoDelay = () => this;
    _write = (_chunk, _encoding, done) => done();

    write(text) {
      this._write(text, 'utf8', () => {});
      clock.spend(requestMs);
      const { ms, status, retryAfter } = world.arrive(EVENT_ID.exec(text)[1]);
      const head = `HTTP/1.1 ${status} X\r\n${retryAfter ? `Retry-After: ${retryAfter}\r\n` : ''}Content-Length: 0\r\n\r\n`;
      if (Number.isFinite(ms)) clock.after(ms, () => this.destroyed || this.emit('data', Buffer.from(head)));
    }

    destroy() {
      if (this.destroyed) return this;
      this.destroyed = true;
      seen.open--;
      clock.after(0, () => this.emit('close'));
      return this;
    }
  }

  function connect({ socket }) {
    seen.handshakes++;
    clock.spend(handshakeMs);
    clock.after(4, () => socket.destroyed || socket.emit('secureConnect'));
    return socket;
  }

  const network = {
    keepAnswersMs: KEEP_ANSWERS_MS,
    resolve: async (_host, family) => (family === 4 ? [PUBLIC_A] : dnsError('ENODATA')),
    dial() {
      const socket = new Socket();
      seen.mostOpen = Math.max(seen.mostOpen, ++seen.open);
      clock.after(2, () => socket.destroyed || socket.emit('connect'));
      return socket;
    },
  };
  return { network, seen, restore: replace([[tls, { connect }]]) };
}
