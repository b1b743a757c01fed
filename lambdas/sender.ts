import { KMSClient } from '@aws-sdk/client-kms';
import { z } from 'zod';
import { AWS_CLIENT_LIMITS } from '../lib/runtime/aws.ts';
import { createLog, withLogsWritten } from '../lib/runtime/log.ts';
import { databaseSettings, proxyConnection } from '../lib/runtime/rds.ts';
import { openForSelfCheck, type SelfChecking, withSelfCheck } from '../lib/runtime/self-check.ts';
import { readSettings } from '../lib/runtime/settings.ts';
import { senderSelfCheck } from '../lib/sender/self-check.ts';
import { createSender, type Sender } from '../lib/sender/sender.ts';
import { kmsSigner, kmsUnwrapper } from '../lib/sender/signing/signer.ts';
import { internet } from '../lib/sender/transport/network.ts';
import { openDatabase } from '../lib/store/database.ts';

const settings = readSettings(
  databaseSettings.extend({
    CONTROL_HOSTS: z
      .string()
      .transform((list) => list.split(','))
      .pipe(z.array(z.hostname())),
  }),
);

const kms = new KMSClient(AWS_CLIENT_LIMITS);
const login = proxyConnection(settings, 'sender');
const links = {
  sign: kmsSigner(kms),
  unwrap: kmsUnwrapper(kms),
  network: internet(),
  controlHosts: settings.CONTROL_HOSTS,
};

export const handler: SelfChecking<Sender> = withLogsWritten(
  withSelfCheck(
    createSender({
      // The role's statements end after 5 s, and a sender must soon try again if its connection died in a failover.
      database: openDatabase({ ...login, query_timeout: 6_000 }),
      ...links,
      log: createLog('sender'),
    }),
    senderSelfCheck({ database: openForSelfCheck(login), ...links }),
  ),
);
