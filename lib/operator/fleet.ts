import { z } from 'zod';
import { testRequestSchema } from '../contract/api/history.ts';
import { eventId, uuid } from '../contract/fields.ts';
import { listScopes, listScopesWithoutEndpoint, readEvidence, sendOperatorTest } from '../store/fleet.ts';
import { administering, changing, looking, unlessRefused } from './command.ts';
import { CommandRefused } from './command-refused.ts';
import { reason } from './fields.ts';

// With the longest hosts, a page of 5,000 lines is half of the 6 MB that a Lambda may answer.
const page = { cursor: uuid.optional(), limit: z.int().min(1).max(5_000).default(5_000) };

const testInput = z.strictObject({
  scope_id: uuid,
  webhook_id: uuid,
  route: testRequestSchema.shape.route.default('deposit'),
  reason: reason.optional(),
});

/** The commands that find the merchants in trouble, and settle what one of them was sent. */
export const FLEET = {
  scopes: looking(z.strictObject({ failing: z.boolean().default(false), ...page }), (input, { database }) =>
    listScopes(database, input),
  ),

  'scopes.without-endpoint': looking(z.strictObject(page), (input, { database }) =>
    listScopesWithoutEndpoint(database, input),
  ),

  test: changing(testInput, async (input, { database, act }) => {
    const answer = await sendOperatorTest(database, input, act);
    if ('retry_after' in answer) {
      throw new CommandRefused(`This scope has had all its tests for this minute. Wait ${answer.retry_after} seconds.`);
    }
    return unlessRefused<{ event_id: string }>(Promise.resolve(answer), input);
  }),

  evidence: administering(
    z.strictObject({ scope_id: uuid, event_id: eventId, reason: reason.optional() }),
    (input, { database, act }) => unlessRefused(readEvidence(database, input.scope_id, input.event_id, act), input),
  ),
};
