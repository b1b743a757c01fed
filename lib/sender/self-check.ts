import type { Finding, SelfCheck } from '../contract/operator/doctor.ts';
import { BrokenLink, checkDatabase, needsDatabase, tryLink } from '../runtime/self-check.ts';
import { readActiveKeys } from '../store/self-check.ts';
import type { SigningKey } from '../store/signing-keys.ts';
import type { SenderDependencies } from './sender.ts';
import { proveKey } from './signing/signer.ts';
import { shakeHands } from './transport/dial.ts';
import { AttemptFailure } from './transport/failure.ts';
import type { Network } from './transport/network.ts';
import { Sockets } from './transport/sockets.ts';

const HANDSHAKE_MS = 5_000;
// Two of a host's addresses may be dialled at once.
const SOCKETS_A_HOST = 2;

type Dependencies = Omit<SenderDependencies, 'log'>;

/** Unlike the checks in readiness.ts, these record nothing, so they can neither stop delivery nor start it. */
export function senderSelfCheck(dependencies: Dependencies): SelfCheck {
  return async () => {
    const checks = [checkDatabase(dependencies.database, 'sender'), checkKeys(dependencies), checkWayOut(dependencies)];
    return (await Promise.all(checks)).flat();
  };
}

async function checkKeys({ database, sign, unwrap }: Dependencies): Promise<Finding[]> {
  const active = await readActiveKeys(database).catch(() => null);
  if (active === null) return needsDatabase('signing key', 'wrapped key');

  async function prove(key: SigningKey | undefined): Promise<string> {
    if (key === undefined) throw new BrokenLink('missing', 'no key is active');
    if (await proveKey(key, { sign, unwrap })) return `signed with ${key.kid}`;
    throw new BrokenLink('mismatch', `the signature of ${key.kid} does not verify`);
  }

  const inKms = active.keys.find((key) => key.wrappedPrivateKey === null);
  const wrapped = active.keys.find((key) => key.wrappedPrivateKey !== null);
  const nameWait = (found: Finding): Finding =>
    found.state === 'ok' && wrapped?.waitsUntil
      ? {
          ...found,
          state: 'waiting',
          detail: `large events wait until ${wrapped.waitsUntil}, when receivers have the new key`,
        }
      : found;
  // A key that the mode does not need is tried while it is active, because it may still sign after a change of mode.
  return Promise.all([
    ...(inKms || active.mode !== 'wrapped' ? [tryLink('signing key', () => prove(inKms))] : []),
    ...(wrapped || active.mode !== 'kms-only' ? [tryLink('wrapped key', () => prove(wrapped)).then(nameWait)] : []),
  ]);
}

/** One control host that answers is enough, as it is for delivery. */
function checkWayOut({ network, controlHosts }: Dependencies): Promise<Finding> {
  return tryLink('way out', async () => {
    const outcomes = await Promise.all(controlHosts.map((host) => tryHost(network, host)));
    const detail = controlHosts.map((host, index) => `${host}: ${outcomes[index]}`).join(', ');
    if (outcomes.includes('reached')) return detail;
    if (outcomes.includes('certificate')) throw new BrokenLink('mismatch', detail);
    throw new BrokenLink(outcomes.includes('refused_address') ? 'denied' : 'unreachable', detail);
  });
}

async function tryHost(network: Network, host: string): Promise<AttemptFailure['failure'] | 'reached'> {
  const sockets = new Sockets(network, SOCKETS_A_HOST);
  try {
    await shakeHands(network, sockets, host, performance.now() + HANDSHAKE_MS);
    return 'reached';
  } catch (error) {
    return error instanceof AttemptFailure ? error.failure : 'connection';
  } finally {
    sockets.close();
  }
}
