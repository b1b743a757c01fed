import { expect } from 'vitest';
import { isPublicAddress } from '../../../lib/sender/transport/address-policy.ts';
import { dnsError, PUBLIC_A } from '../../support/receiver.ts';
import { CONTROL_ADDRESS, test } from '../../support/rig.ts';
// Model-labelled.
import cases from './addresses.json' with { type: 'json' };

const PUBLIC_AAAA = '2606:4700::1111';
const ALSO_REFUSED = [
  '240.0.0.1',
  '192.88.99.1',
  '64:ff9b:1::1',
  '100::1',
  '010.8.8.8',
  '8.8',
  '0x8.8.8.8',
  '2606:4700::1%eth0',
  'a.co',
  '',
];

test('public addresses pass, and private, reserved, embedded and oddly written ones do not', () => {
  expect(cases.public.filter((address) => !isPublicAddress(address))).toEqual([]);
  expect([...cases.refused, ...ALSO_REFUSED].filter(isPublicAddress)).toEqual([]);
});

test('both families are checked, and one bad answer or failed look-up refuses them all undialled', async ({ rig }) => {
  const table = [
    [{ a: ['10.0.0.1'] }, 'refused_address'],
    [{ a: [PUBLIC_A, '169.254.0.1'] }, 'refused_address'],
    [{ aaaa: ['fd00::1'] }, 'refused_address'],
    [{ aaaa: ['64:ff9b::a00:1'] }, 'refused_address'],
    [{ a: ['100.64.0.1'], aaaa: [PUBLIC_AAAA] }, 'refused_address'],
    [{ aaaa: () => dnsError('ESERVFAIL') }, 'dns'],
    [{ a: () => dnsError('ETIMEOUT'), aaaa: [PUBLIC_AAAA] }, 'dns'],
    [{ a: () => dnsError('ENOTFOUND'), aaaa: ['fd00::1'] }, 'refused_address'],
    [{ a: () => dnsError('ENOTFOUND'), aaaa: () => dnsError('ENOTFOUND') }, 'dns'],
    [{ a: [] }, 'dns'],
  ];
  const merchants = await Promise.all(table.map(([behaviour]) => rig.merchant(behaviour)));
  await rig.deliver();

  for (const [index, merchant] of merchants.entries()) {
    expect(await merchant.outcome()).toMatchObject({
      state: 'pending',
      attempts: 1,
      failure: table[index][1],
      requests: 0,
    });
  }
  expect(rig.receiver.dialled.filter((address) => address !== CONTROL_ADDRESS)).toEqual([]);
});

test('a name that turns private is dialled only at the address that was checked, and then not at all', async ({
  rig,
}) => {
  const answers = [[PUBLIC_A], ['10.0.0.1']];
  const merchant = await rig.merchant({ a: () => answers.shift() });
  await rig.deliver();
  await rig.driver.publish('second', { scopeId: merchant.endpoint.scopeId });
  await rig.deliver();

  expect(rig.receiver.dialled.filter((address) => address !== CONTROL_ADDRESS)).toEqual([PUBLIC_A]);
  expect(merchant.requests()).toHaveLength(1);
  expect((await rig.driver.trace('second')).deliveries[0].attempts).toMatchObject([{ failure: 'refused_address' }]);
});

test('one address that works is enough, however far away', async ({ rig }) => {
  Object.assign(rig.receiver.addresses, {
    [PUBLIC_AAAA]: 'refused',
    '9.9.9.1': 'refused',
    '9.9.9.2': 'silent',
    '9.9.9.3': 600,
    '9.9.9.4': 1300,
  });
  const merchants = await Promise.all(
    [
      { aaaa: [PUBLIC_AAAA] },
      { aaaa: () => dnsError('ENOTFOUND') },
      { a: [], aaaa: ['2001:4860:4860::8888'] },
      { a: ['9.9.9.1', PUBLIC_A] },
      { a: ['9.9.9.2', PUBLIC_A] },
      { a: ['9.9.9.3'], aaaa: [PUBLIC_AAAA] },
      { a: ['9.9.9.4'], aaaa: [PUBLIC_AAAA] },
    ].map((behaviour) => rig.merchant(behaviour)),
  );
  await rig.deliver();
  for (const merchant of merchants) expect(await merchant.outcome()).toMatchObject({ state: 'delivered', requests: 1 });
});

test('however many addresses stay silent, a connection races two sockets at most', async ({ rig }) => {
  const silent = ['9.9.9.1', '9.9.9.2', '9.9.9.3'];
  for (const address of silent) rig.receiver.addresses[address] = 'silent';
  const sockets = [];
  const openAtEachDial = [];
  const dial = (address) => {
    if (address === CONTROL_ADDRESS) return rig.receiver.network.dial(address);
    sockets.push(rig.receiver.network.dial(address));
    openAtEachDial.push(sockets.filter((socket) => !socket.destroyed).length);
    return sockets.at(-1);
  };
  const merchant = await rig.merchant({ a: [...silent, PUBLIC_A] });
  await rig.deliver(rig.newSender({ network: { ...rig.receiver.network, dial } }));
  expect(openAtEachDial).toEqual([1, 2, 2, 2]);
  expect(await merchant.outcome()).toMatchObject({ state: 'delivered' });
});
