import type { Api } from '../lib/api/http/serve.ts';
import { writeApiSelfCheck } from '../lib/api/self-check.ts';
import { createWriteApi } from '../lib/api/write-api.ts';
import { writeApiEnvironment } from '../lib/contract/settings/identity.ts';
import { createLog, withLogsWritten } from '../lib/runtime/log.ts';
import { databaseSettings, proxyConnection } from '../lib/runtime/rds.ts';
import { openForSelfCheck, type SelfChecking, withSelfCheck } from '../lib/runtime/self-check.ts';
import { readSettings } from '../lib/runtime/settings.ts';
import { openDatabase } from '../lib/store/database.ts';

const settings = readSettings(databaseSettings.extend(writeApiEnvironment.shape));
const login = proxyConnection(settings, 'write_api');

export const handler: SelfChecking<Api> = withLogsWritten(
  withSelfCheck(
    createWriteApi({
      database: openDatabase(login),
      log: createLog('write-api'),
      identity: settings.IDENTITY,
      origins: settings.BACK_OFFICE_ORIGINS,
    }),
    writeApiSelfCheck(openForSelfCheck(login), settings.IDENTITY),
  ),
);
