import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { SQSClient } from '@aws-sdk/client-sqs';
import { startSchedule } from '../../../lib/local/aws/schedule.ts';
import { localClientConfig } from '../../../lib/local/aws/service.ts';
import { roleConnection } from '../../../lib/local/postgres/owner.ts';
import { createScheduler } from '../../../lib/scheduler/scheduler.ts';
import { openDatabase } from '../../../lib/store/database.ts';
import { serve } from '../child.ts';
import { log } from '../contenders/parts.ts';

serve({
  start({ databaseUrl, aws }, queueUrl) {
    const scheduler = createScheduler({
      database: openDatabase({ ...roleConnection(databaseUrl, 'scheduler'), max: 4 }),
      sqs: new SQSClient({ ...localClientConfig(aws.sqs), useQueueUrlAsEndpoint: false }),
      queueUrl,
      eventBridge: new EventBridgeClient(localClientConfig(aws.eventBridge)),
      eventBusName: aws.eventBusName,
      log,
    });
    startSchedule(scheduler, log);
  },
});
