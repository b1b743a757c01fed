import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { AttemptFailure } from './failure.ts';
import type { Network } from './network.ts';

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR('2000::/3');

export function isPublicAddress(address: string): boolean {
  // ipaddr.js also reads octal, hexadecimal and short forms, which a socket might read differently.
  if (isIP(address) === 0 || address.includes('%')) return false;
  const parsed = ipaddr.parse(address);
  return parsed.range() === 'unicast' && (parsed instanceof ipaddr.IPv4 || parsed.match(GLOBAL_UNICAST));
}

export interface CheckedAddresses {
  /** IPv4 first. */
  addresses: string[];
  /** When the look-up began, by `performance.now()`. */
  lookedUpAt: number;
}

/** Every A and AAAA answer. One address that is not public, or one failed look-up, refuses them all. */
export async function checkedAddresses(network: Network, host: string): Promise<CheckedAddresses> {
  const lookedUpAt = performance.now();
  const lookUps = [network.resolve(host, 4).catch(noAddresses), network.resolve(host, 6).catch(noAddresses)];
  const addresses = (await Promise.all(lookUps)).flat();
  if (addresses.length === 0) throw new AttemptFailure('dns');
  if (!addresses.every(isPublicAddress)) throw new AttemptFailure('refused_address');
  return { addresses, lookedUpAt };
}

function noAddresses({ code }: NodeJS.ErrnoException): string[] {
  // Some name servers answer NXDOMAIN, which Node calls ENOTFOUND, for a name that lacks only this family.
  if (code === 'ENODATA' || code === 'ENOTFOUND') return [];
  throw new AttemptFailure('dns');
}
