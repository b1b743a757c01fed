import type { Api } from '../lib/api/http/serve.ts';
import { createReadApi } from '../lib/api/read-api.ts';
import { readApiSelfCheck } from '../lib/api/self-check.ts';
import { readApiEnvironment } from '../lib/contract/settings/identity.ts';
import { createLog, withLogsWritten } from '../lib/runtime/log.ts';
import { databaseSettings, proxyConnection } from '../lib/runtime/rds.ts';
import { openForSelfCheck, type SelfChecking, withSelfCheck } from '../lib/runtime/self-check.ts';
import { readSettings } from '../lib/runtime/settings.ts';
import { openDatabase } from '../lib/store/database.ts';

const settings = readSettings(databaseSettings.extend(readApiEnvironment.shape));
const login = proxyConnection(settings, 'read_api');

export const handler: SelfChecking<Api> = withLogsWritten(
  withSelfCheck(
    createReadApi({
      database: openDatabase(login),
      log: createLog('read-api'),
      identity: settings.IDENTITY,
    }),
    readApiSelfCheck(openForSelfCheck(login), settings.IDENTITY),
  ),
);
