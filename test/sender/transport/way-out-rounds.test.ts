import { expect, test } from 'vitest';
import { WayOut } from '../../../lib/sender/transport/way-out.ts';
import { withVirtualClock } from '../../simulation/clock.ts';
import { modelNetwork } from '../../simulation/network.ts';
import { dnsError } from '../../support/receiver.ts';

const WITNESSES = ['w1', 'w2', 'w3', 'w4', 'w5', 'w6'];

/** On the virtual clock. `hosts` may say that one is `down` or `silent`, and `check` returns the hosts that it asked. */
function withWayOut(play) {
  return withVirtualClock(async (clock) => {
    const { network, restore } = modelNetwork(clock, {});
    const [hosts, asked] = [{}, []];
    async function resolve(host, family) {
      if (family === 4) asked.push(host);
      if (hosts[host] === 'silent') await clock.sleep(60_000);
      return hosts[host] ? dnsError('ETIMEOUT') : network.resolve(host, family);
    }
    const wayOut = new WayOut({
      network: { ...network, resolve },
      controlHosts: ['c1', 'c2'],
      log: { warn() {} },
      witnesses: async () => [...WITNESSES],
      onClosed() {},
    });
    async function check() {
      await clock.sleep(2_000);
      expect(await wayOut.isOpenSince(performance.now())).toBe(true);
      return asked.splice(0).sort();
    }
    const set = (names, state) => Object.assign(hosts, ...names.map((name) => ({ [name]: state })));
    await play({ wayOut, clock, set, check }).finally(restore);
  });
}

test.for(['down', 'silent'])('one merchant is asked while the control hosts are %s, and none otherwise', (state) =>
  withWayOut(async ({ wayOut, set, check }) => {
    expect(await check()).toEqual(['c1']);
    set(['c1', 'c2', 'w1', 'w2', 'w3'], state);
    expect(await check()).toContain('w4');
    expect(await check()).toEqual(['c1', 'w4']);
    set(['c1', 'c2'], undefined);
    await check();
    expect(await check()).toEqual(['c1']);
    expect(wayOut.closedAt).toBeLessThan(0);
  }),
);

test('a way out that is silent for a few seconds is remembered to have been closed', () =>
  withWayOut(async ({ wayOut, clock, set }) => {
    const all = ['c1', 'c2', ...WITNESSES];
    set(all, 'silent');
    clock.after(2_500, () => set(all, undefined));
    expect(await wayOut.isOpenSince(0)).toBe(true);
    expect(wayOut.closedAt).toBeGreaterThan(0);
  }));
