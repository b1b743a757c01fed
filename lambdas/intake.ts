import { createIntake, type Intake } from '../lib/api/intake.ts';
import { publishingSelfCheck } from '../lib/api/self-check.ts';
import { INTAKE_LIMITS } from '../lib/contract/settings/intake.ts';
import { createLog, withLogsWritten } from '../lib/runtime/log.ts';
import { databaseSettings, proxyConnection } from '../lib/runtime/rds.ts';
import { openForSelfCheck, type SelfChecking, withSelfCheck } from '../lib/runtime/self-check.ts';
import { readSettings } from '../lib/runtime/settings.ts';
import { openDatabase } from '../lib/store/database.ts';

const settings = readSettings(databaseSettings);
const login = proxyConnection(settings, 'publish_api');

export const handler: SelfChecking<Intake> = withLogsWritten(
  withSelfCheck(
    createIntake({
      // When messages are tried alone, each has a connection, so that one that waits for a lock holds up no other.
      database: openDatabase({ ...login, max: INTAKE_LIMITS.messagesPerInvocation }),
      log: createLog('intake'),
    }),
    publishingSelfCheck(openForSelfCheck(login)),
  ),
);
