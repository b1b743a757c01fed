import { MAX_BATCH_BYTES } from '../contract/api/routes.ts';
import type { Log } from '../runtime/log.ts';
import type { Database } from '../store/database.ts';
import { publishBatch } from '../store/events.ts';
import { readBatch } from './batch.ts';
import { readBody } from './http/body.ts';
import { respond } from './http/response.ts';
import { type Api, serve } from './http/serve.ts';

export interface PublishApiDependencies {
  database: Database;
  log: Log;
}

/** API Gateway has checked the caller's IAM signature before this runs. */
export function createPublishApi({ database, log }: PublishApiDependencies): Api {
  return serve(log, {
    async publishEvents(request) {
      const events = readBatch(readBody(request, MAX_BATCH_BYTES));
      const outcomes = await publishBatch(database, events);
      const results = outcomes.map((outcome, index) => {
        const id = events[index]?.id;
        return typeof outcome === 'string' ? { id, status: outcome } : { id, status: 'rejected', ...outcome };
      });
      return respond(200, { results });
    },
  });
}
