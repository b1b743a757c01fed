import type { Api } from '../lib/api/http/serve.ts';
import { createPublishApi } from '../lib/api/publish-api.ts';
import { publishingSelfCheck } from '../lib/api/self-check.ts';
import { createLog, withLogsWritten } from '../lib/runtime/log.ts';
import { databaseSettings, proxyConnection } from '../lib/runtime/rds.ts';
import { openForSelfCheck, type SelfChecking, withSelfCheck } from '../lib/runtime/self-check.ts';
import { readSettings } from '../lib/runtime/settings.ts';
import { openDatabase } from '../lib/store/database.ts';

const settings = readSettings(databaseSettings);
const login = proxyConnection(settings, 'publish_api');

export const handler: SelfChecking<Api> = withLogsWritten(
  withSelfCheck(
    createPublishApi({
      database: openDatabase(login),
      log: createLog('publish'),
    }),
    publishingSelfCheck(openForSelfCheck(login)),
  ),
);
