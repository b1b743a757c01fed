import { openSync } from 'node:fs';
import { connect } from 'node:net';
import { devNull } from 'node:os';
import { createSecureContext } from 'node:tls';
import { KMSClient } from '@aws-sdk/client-kms';
import { destination } from 'pino';
import { localClientConfig } from '../../../lib/local/aws/service.ts';
import { LOOPBACK } from '../../../lib/local/network/loopback.ts';
import { createLog } from '../../../lib/runtime/log.ts';
import { kmsSigner, kmsUnwrapper } from '../../../lib/sender/signing/signer.ts';
import { KEEP_ANSWERS_MS } from '../../../lib/sender/transport/network.ts';

export const kmsClient = (world) => new KMSClient(localClientConfig(world.aws.kms));

/** Every name has one public address, as a value only: the socket goes to a receiver on loopback. */
function networkFor(world) {
  return {
    trust: createSecureContext({ ca: world.authority }),
    keepAnswersMs: KEEP_ANSWERS_MS,
    resolve: async (host, family) => (family === 6 ? [] : [host.startsWith('mute') ? '8.8.4.4' : '8.8.8.8']),
    dial: (address) => connect(address === '8.8.4.4' ? world.mutePort : world.receiverPort, LOOPBACK),
  };
}

export const log = createLog('bench', destination(openSync(process.env.BENCH_LOG ?? devNull, 'a')));

export const sendingParts = (world) => ({
  sign: kmsSigner(kmsClient(world)),
  unwrap: kmsUnwrapper(kmsClient(world)),
  network: networkFor(world),
  controlHosts: ['control.merchant.co'],
  log,
});
