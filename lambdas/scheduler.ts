import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { SQSClient } from '@aws-sdk/client-sqs';
import { z } from 'zod';
import { AWS_CLIENT_LIMITS } from '../lib/runtime/aws.ts';
import { createLog, withLogsWritten } from '../lib/runtime/log.ts';
import { databaseSettings, proxyConnection } from '../lib/runtime/rds.ts';
import { openForSelfCheck, type SelfChecking, withSelfCheck } from '../lib/runtime/self-check.ts';
import { readSettings } from '../lib/runtime/settings.ts';
import { createScheduler, type Scheduler } from '../lib/scheduler/scheduler.ts';
import { schedulerSelfCheck } from '../lib/scheduler/self-check.ts';
import { openDatabase } from '../lib/store/database.ts';

const settings = readSettings(databaseSettings.extend({ QUEUE_URL: z.url(), EVENT_BUS_NAME: z.string().min(1) }));
const login = proxyConnection(settings, 'scheduler');
const links = {
  // Otherwise the queue URL would override a VPC endpoint's address.
  sqs: new SQSClient({ ...AWS_CLIENT_LIMITS, useQueueUrlAsEndpoint: false }),
  queueUrl: settings.QUEUE_URL,
  eventBridge: new EventBridgeClient(AWS_CLIENT_LIMITS),
  eventBusName: settings.EVENT_BUS_NAME,
};

export const handler: SelfChecking<Scheduler> = withLogsWritten(
  withSelfCheck(
    createScheduler({
      database: openDatabase({ ...login, max: 4 }),
      ...links,
      log: createLog('scheduler'),
    }),
    schedulerSelfCheck({ database: openForSelfCheck(login), ...links }),
  ),
);
