import { z } from 'zod';
import { BINDING_STATES, FAILURES, MOST_ATTEMPTS, ROUTES } from '../delivery.ts';
import { count, eventId, rangeBound, sentEventType, utcTime, uuid, version } from '../fields.ts';
import { routesSchema } from './endpoints.ts';

/** Why a delivery ended without being delivered. `resent` means that a resend took over from its waiting retry. */
export const END_REASONS = [
  'gone',
  'attempts_exhausted',
  'url_changed',
  'endpoint_disabled',
  'voided',
  'resent',
] as const;

/** The fields of an endpoint that a revision can change. */
export const REVISED_FIELDS = [
  'label',
  'api_version',
  'deposit_url',
  'withdrawal_url',
  'account_url',
  'enabled',
] as const;

// A query string turns the unescaped plus sign of an offset into a space.
const queryTime = z
  .string()
  .meta({ format: 'date-time' })
  .overwrite((text) => text.replace(/(:\d\d:\d\d(?:\.\d+)?) (?=\d\d(:?\d\d)?$)/, '$1+'))
  .pipe(rangeBound);

interface Period {
  since?: string | null;
  until?: string | null;
}

export const isInOrder = ({ since, until }: Period): boolean => !since || !until || since <= until;
export const OUT_OF_ORDER = { error: 'Must not be before since.', path: ['until'], params: { rule: 'range' } };

const periodQuery = z.strictObject({ scope_id: uuid, since: queryTime.optional(), until: queryTime.optional() });

const DELIVERY_NUMBER = /^[1-9]\d{0,17}$/;

const pageQuery = periodQuery.extend({
  cursor: z.string().regex(DELIVERY_NUMBER, 'Must be the next_cursor of an earlier page.').optional(),
  limit: z
    .string()
    .regex(/^([1-9]\d?|100)$/, 'Must be a whole number from 1 to 100.')
    .prefault('50')
    .transform(Number),
});
export const pageQuerySchema = pageQuery.refine(isInOrder, OUT_OF_ORDER);
export type PageQuery = z.output<typeof pageQuerySchema>;

export const deliveriesQuerySchema = pageQuery
  .extend({ state: z.enum(BINDING_STATES).optional(), event_id: eventId.optional() })
  .refine(isInOrder, OUT_OF_ORDER);
export type DeliveriesQuery = z.output<typeof deliveriesQuerySchema>;

export const missedQuerySchema = periodQuery
  .extend({
    include_pending: z
      .enum(['true', 'false'], 'Must be true or false.')
      .prefault('false')
      .transform((text) => text === 'true'),
  })
  .refine(isInOrder, OUT_OF_ORDER)
  .refine(({ since, until }) => since || !until, { error: 'A range needs since too.', path: ['until'] });
export type MissedQuery = z.output<typeof missedQuerySchema>;

const counted = {
  count: count.describe('Counting stops at 10,000.'),
  capped: z.boolean().describe('There are more than `count`. A resend takes them all.'),
};

export const missedSchema = z.object({
  ...counted,
  oldest_created_at: utcTime.nullable(),
  while_disabled: count.describe('The events that passed the endpoint by while it was disabled, and are still unsent.'),
  while_disabled_capped: z.boolean(),
  waiting: count.describe('The events that wait for a retry, which `include_pending` adds to `count`.'),
  waiting_capped: z.boolean(),
});
export type Missed = z.output<typeof missedSchema>;

export interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

function pageOf<Item>(item: z.ZodType<Item>): z.ZodType<Page<Item>> {
  return z.object({ items: z.array(item).describe('Newest first.'), next_cursor: z.string().nullable() });
}

const attemptSchema = z.object({
  number: z.int().min(1).max(MOST_ATTEMPTS),
  started_at: utcTime,
  duration_ms: count.nullable(),
  http_status: z.int().nullable(),
  failure: z.enum(FAILURES).nullable(),
});
export type Attempt = z.output<typeof attemptSchema>;

export const deliverySchema = z.object({
  id: z.string(),
  event_id: eventId,
  event_type: sentEventType,
  created_at: utcTime.describe('When the event was published.'),
  state: z.enum(BINDING_STATES),
  reason: z.enum(END_REASONS).nullable().describe('Why it failed or was cancelled.'),
  bound_at: utcTime.describe('When this delivery was made.'),
  ended_at: utcTime.nullable(),
  next_attempt_at: utcTime.nullable(),
  is_resend: z.boolean(),
  replaced_by: z.string().nullable().describe("The id of the event's next delivery to this endpoint."),
  voided: z.boolean().describe('An operator has withdrawn the event, so it cannot be resent.'),
  event_accepted: z.boolean().describe('The endpoint has accepted the event, in this delivery or another.'),
  attempts: z.array(attemptSchema),
});
export type Delivery = z.output<typeof deliverySchema>;
export const deliveriesSchema = pageOf(deliverySchema);

export const revisionSchema = z.object({
  version,
  label: z.string(),
  api_version: z.string(),
  enabled: z.boolean(),
  routes: routesSchema,
  changed: z
    .array(z.enum(REVISED_FIELDS))
    .describe('The fields that differ from the revision before, if only in the path of a URL. Empty in the first.'),
  cancellation: z.enum(['url_changed', 'endpoint_disabled']).nullable(),
  cancelled_deliveries: count,
  imported: z.boolean().describe("The platform created the endpoint for the merchant. No session's save can set this."),
  actor: z.string(),
  reason_code: z.string(),
  correlation_id: z.string(),
  created_at: utcTime,
});
export type Revision = z.output<typeof revisionSchema>;
export const revisionsSchema = pageOf(revisionSchema);

export const resendRequestSchema = z
  .strictObject({
    scope_id: uuid,
    event_id: eventId.nullish(),
    delivery_id: z
      .string()
      .regex(DELIVERY_NUMBER, 'Must be the id of a delivery.')
      .nullish()
      .describe(
        "With `event_id`: the event's newest delivery that the person saw. If it has a newer, nothing is sent.",
      ),
    since: rangeBound.nullish(),
    until: rangeBound.nullish(),
    missed: z.boolean().nullish(),
    while_disabled: z.boolean().nullish(),
    include_pending: z.boolean().nullish(),
  })
  .refine(
    ({ event_id, since, until, missed, while_disabled }) =>
      [event_id, since, missed, while_disabled].filter(Boolean).length === 1 && (since || !until),
    {
      error: 'Give one of event_id, missed: true, while_disabled: true, or since with an optional until.',
      params: { rule: 'event_or_range' },
    },
  )
  .refine(({ event_id, delivery_id }) => event_id || !delivery_id, {
    error: 'Goes only with event_id.',
    path: ['delivery_id'],
    params: { rule: 'event_or_range' },
  })
  .refine(({ event_id, while_disabled, include_pending }) => !(event_id || while_disabled) || !include_pending, {
    error: 'Goes only with missed or since.',
    path: ['include_pending'],
    params: { rule: 'event_or_range' },
  })
  .refine(isInOrder, OUT_OF_ORDER)
  .describe(
    'One of `event_id`, `missed: true`, `while_disabled: true`, or `since` with an optional, exclusive `until`.',
  );
export type ResendRequest = z.output<typeof resendRequestSchema>;

export const resendReceiptSchema = z.object({
  webhook_id: uuid,
  version,
  event_id: eventId.nullable(),
  since: utcTime.nullable(),
  until: utcTime.nullable(),
  resend_id: z.string().optional().describe('Its id among the resends. A receipt of 0.1.0 lacks this and the count.'),
  count: count.optional().describe('The events that will be sent, up to 10,000. It is 0 if someone was first.'),
  capped: counted.capped.optional(),
  previous_delivery: z
    .object({ id: z.string(), state: z.enum(BINDING_STATES), is_resend: z.boolean() })
    .nullish()
    .describe("With `event_id`: the event's newest delivery to this endpoint, as the request found it."),
  correlation_id: z.string(),
  created_at: utcTime,
});
export type ResendReceipt = z.output<typeof resendReceiptSchema>;

export const resendSchema = z.object({
  id: z.string(),
  kind: z.enum(['event', 'range', 'missed', 'while_disabled']),
  event_id: eventId.nullable(),
  since: utcTime.nullable(),
  until: utcTime.nullable(),
  include_pending: z.boolean(),
  state: z
    .enum(['running', 'done', 'cancelled'])
    .describe('A change that cancels deliveries cancels a running resend.'),
  count: count.nullable().describe('The events that it covered when it was asked for. 0.1.0 kept no count.'),
  capped: counted.capped,
  resent: count.nullable().describe('The new deliveries that it has made so far.'),
  by_operator: z.boolean(),
  actor: z.string().nullable(),
  correlation_id: z.string().nullable(),
  created_at: utcTime,
});
export type Resend = z.output<typeof resendSchema>;
export const resendsSchema = pageOf(resendSchema);

export const testRequestSchema = z.strictObject({ scope_id: uuid, route: z.enum(ROUTES) });
export type TestRequest = z.output<typeof testRequestSchema>;

export const testReceiptSchema = z.object({ event_id: eventId });
export type TestReceipt = z.output<typeof testReceiptSchema>;
