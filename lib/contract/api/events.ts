import { z } from 'zod';
import { API_VERSION } from '../delivery.ts';
import { eventId, eventType, sentEventType, utcTime, uuid } from '../fields.ts';
import { MAX_BATCH_EVENTS } from './routes.ts';

const REJECTIONS = ['event_id_conflict', 'event_too_large', 'unsupported_event_type', 'invalid_event'] as const;
export type Rejection = (typeof REJECTIONS)[number];

const data = z.record(z.string(), z.unknown()).describe('Any JSON object. Its text reaches the merchant untouched.');

function batchOf<Event>(event: z.ZodType<Event>): z.ZodType<{ events: Event[] }> {
  const size = `Must hold 1 to ${MAX_BATCH_EVENTS} events.`;
  return z.object({ events: z.array(event).min(1, size).max(MAX_BATCH_EVENTS, size) });
}

/** What a publisher should send. */
export const batchSchema = batchOf(z.object({ scope_id: uuid, id: eventId, type: eventType, data }));

/** All that a batch needs to be answered with 200: each event is judged on its own. */
export const batchEnvelopeSchema = batchOf(z.unknown());

const publishResultSchema = z.discriminatedUnion('status', [
  z.object({ id: eventId, status: z.enum(['accepted', 'duplicate']) }),
  z.object({
    id: z.string().nullable(),
    status: z.literal('rejected'),
    code: z.enum(REJECTIONS),
    detail: z.string().describe('The field or the size at fault. It never quotes the event.'),
  }),
]);
export type PublishResult = z.output<typeof publishResultSchema>;

export const publishResultsSchema = z.object({ results: z.array(publishResultSchema).describe('In the order given.') });
export type PublishResults = z.output<typeof publishResultsSchema>;

/** The body of a request to a merchant. */
export const deliveredEventSchema = z.object({
  id: eventId,
  type: sentEventType,
  api_version: z.literal(API_VERSION),
  scope_id: uuid,
  created_at: utcTime,
  data,
});
