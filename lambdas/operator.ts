import { KMSClient } from '@aws-sdk/client-kms';
import { createOperator, type Operator } from '../lib/operator/operator.ts';
import { operatorSelfCheck } from '../lib/operator/self-check.ts';
import { AWS_CLIENT_LIMITS } from '../lib/runtime/aws.ts';
import { createLog, withLogsWritten } from '../lib/runtime/log.ts';
import { databaseSettings, proxyConnection } from '../lib/runtime/rds.ts';
import { openForSelfCheck, type SelfChecking, withSelfCheck } from '../lib/runtime/self-check.ts';
import { readSettings } from '../lib/runtime/settings.ts';
import { openDatabase } from '../lib/store/database.ts';

const settings = readSettings(databaseSettings);
const kms = new KMSClient(AWS_CLIENT_LIMITS);
const login = proxyConnection(settings, 'operator');

export const handler: SelfChecking<Operator> = withLogsWritten(
  withSelfCheck(
    createOperator({
      database: openDatabase(login),
      kms,
      log: createLog('operator'),
    }),
    operatorSelfCheck({ database: openForSelfCheck(login), kms }),
  ),
);
