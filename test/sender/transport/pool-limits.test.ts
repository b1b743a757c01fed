import { expect, test, vi } from 'vitest';
import { MOST_SOCKETS } from '../../../lib/sender/load/limits.ts';
import { withVirtualClock } from '../../simulation/clock.ts';
import { modelNetwork } from '../../simulation/network.ts';
import { PUBLIC_A } from '../../support/receiver.ts';

/** A pool on the virtual clock. `dials.next` says what becomes of each new socket: `connect`, `error` or `nothing`. */
async function withPool(play) {
  // The sender keeps its figures of the CPU for the whole process, and each run's clock starts again.
  vi.resetModules();
  const { ConnectionPool } = await import('../../../lib/sender/transport/pool.ts');
  await withVirtualClock(async (clock) => {
    const { network, restore } = modelNetwork(clock, {});
    const dials = { count: 0, next: 'connect' };
    function dial() {
      const [socket, { next }] = [network.dial(), dials];
      const emit = socket.emit.bind(socket);
      dials.count++;
      return Object.assign(socket, { emit: (event) => emit(event === 'connect' ? next : event, {}) });
    }
    const pool = new ConnectionPool({ ...network, dial }, () => {});
    const open = (host) => pool.open(host, { addresses: [PUBLIC_A], lookedUpAt: 0 }, performance.now() + 15_000);
    await play({ pool, open, clock, dials }).finally(restore);
  });
}

const openOthers = (open, count) => Promise.all(Array.from({ length: count }, (_, index) => open(`host ${index}`)));

test('a server that refuses one more connection is asked again once a second', () =>
  withPool(async ({ open, clock, dials }) => {
    await open('small');
    Object.assign(dials, { count: 0, next: 'error' });
    open('small');
    await clock.sleep(4_500);
    expect(dials.count).toBe(5);
  }));

test('out of sockets, a connection that has just been used makes way only for a host that has none', () =>
  withPool(async ({ pool, open, clock }) => {
    const [first, second] = await openOthers(open, MOST_SOCKETS);
    pool.release(first);
    pool.release(second);
    const another = open('host 2');
    await open('newcomer');
    await clock.sleep(500);
    expect([first.isClosed, second.isClosed]).toEqual([true, false]);
    await another;
    expect(performance.now()).toBeLessThan(1_100);
  }));

test('the last socket goes to the request that has waited longest', () =>
  withPool(async ({ open, clock }) => {
    const [first] = await openOthers(open, MOST_SOCKETS);
    const earlier = open('host 2');
    await clock.sleep(1);
    const later = open('host 1');
    first.close();
    expect((await Promise.race([earlier, later])).host).toBe('host 2');
  }));

test('a dial that times out does not fail a later request, whose own time is not up', () =>
  withPool(async ({ pool, open, clock, dials }) => {
    const kept = await open('host');
    dials.next = 'nothing';
    const served = open('host');
    await clock.sleep(10_000);
    pool.release(kept);
    (await served).close();
    dials.next = 'connect';
    expect(await open('host')).toMatchObject({ isClosed: false });
  }));

test('a connection that is never idle is closed for a first request that gets no worker', () =>
  withPool(async ({ pool, open, clock }) => {
    const [busy, starving] = await Promise.all([open('proxy'), open('proxy')]);
    starving.sentAt = performance.now();
    await clock.sleep(3_000);
    const next = open('proxy');
    pool.release(busy);
    expect(await next).not.toBe(busy);
    expect(busy.isClosed).toBe(true);
  }));
