import type { z } from 'zod';
import {
  endpointRequestSchema,
  integrationsQuerySchema,
  integrationsSchema,
  receiptSchema,
  webhookStatusSchema,
} from '../api/endpoints.ts';
import { batchSchema, deliveredEventSchema, publishResultsSchema } from '../api/events.ts';
import {
  deliveriesQuerySchema,
  deliveriesSchema,
  deliverySchema,
  missedQuerySchema,
  missedSchema,
  pageQuerySchema,
  resendReceiptSchema,
  resendRequestSchema,
  resendSchema,
  resendsSchema,
  revisionSchema,
  revisionsSchema,
  testReceiptSchema,
  testRequestSchema,
} from '../api/history.ts';
import { keysetSchema } from '../api/keyset.ts';
import { problemSchema } from '../api/problems.ts';
import type { RouteName } from '../api/routes.ts';

/** The schemas that the OpenAPI document names. */
export const SCHEMAS = {
  Integrations: integrationsSchema,
  WebhookStatus: webhookStatusSchema,
  EndpointRequest: endpointRequestSchema,
  Receipt: receiptSchema,
  Delivery: deliverySchema,
  Deliveries: deliveriesSchema,
  Revision: revisionSchema,
  Revisions: revisionsSchema,
  Missed: missedSchema,
  Resend: resendSchema,
  Resends: resendsSchema,
  RedeliveryRequest: resendRequestSchema,
  RedeliveryReceipt: resendReceiptSchema,
  TestRequest: testRequestSchema,
  TestReceipt: testReceiptSchema,
  Batch: batchSchema,
  PublishResults: publishResultsSchema,
  Keyset: keysetSchema,
  Event: deliveredEventSchema,
  Problem: problemSchema,
};
export type SchemaName = keyof typeof SCHEMAS;

export const REFUSALS = {
  400: '`invalid_request`: a malformed path, query, header or JSON text.',
  401: '`unauthenticated`: no valid session.',
  403: '`forbidden`; on writes also `cross_origin`, `preview_read_only` or `step_up_required`.',
  404: '`not_found`: the scope has no such endpoint or event.',
  409: '`idempotency_key_reused`, `endpoint_limit`, `endpoint_disabled` or `event_voided`.',
  412: '`version_mismatch`: If-Match is not the current version.',
  413: '`invalid_request`: the body is too large.',
  415: '`invalid_request`: the body is not plain application/json.',
  422: '`validation_failed`, with `errors`.',
  428: '`precondition_required`: If-Match is missing.',
  429: '`rate_limited`: more than 10 tests a minute in the scope. See Retry-After.',
  503: '`unavailable`: the database or the identity provider cannot be reached. Send the request again unchanged.',
};

export interface Operation {
  summary: string;
  description: string;
  query?: z.ZodObject;
  request?: SchemaName;
  response: SchemaName;
  successes: Record<number, string>;
  /** Beyond 400 and 503, which every route can answer. */
  refusals: (keyof typeof REFUSALS)[];
}

const READER =
  'Needs the permissions `settings:read` and `webhooks:read`, and the contracts `settings` and `webhooks`.';
const WRITER = 'Needs the role `merchant_owner`, the permission `webhooks:manage` and the contract `webhooks`.';

export const OPERATIONS: Record<RouteName, Operation> = {
  readIntegrations: {
    summary: "Read the sender's health and the scope's endpoints",
    description: READER,
    query: integrationsQuerySchema,
    response: 'Integrations',
    successes: { 200: 'Hosts and counts, never URLs.' },
    refusals: [401, 403],
  },
  readWebhookStatus: {
    summary: 'Read whether the platform has paused or closed the scope, and its limits',
    description: READER,
    query: integrationsQuerySchema,
    response: 'WebhookStatus',
    successes: { 200: "Never an operator's name or reason." },
    refusals: [401, 403],
  },
  putEndpoint: {
    summary: 'Create or replace an endpoint',
    description: `Changing a URL or disabling the endpoint cancels its pending deliveries. ${WRITER}`,
    request: 'EndpointRequest',
    response: 'Receipt',
    successes: { 200: 'A new revision.', 201: 'A new endpoint.' },
    refusals: [401, 403, 409, 412, 413, 415, 422, 428],
  },
  listDeliveries: {
    summary: "List an endpoint's deliveries and their attempts",
    description: READER,
    query: deliveriesQuerySchema,
    response: 'Deliveries',
    successes: { 200: 'One page.' },
    refusals: [401, 403, 404],
  },
  listRevisions: {
    summary: 'List who changed an endpoint, when and why',
    description: READER,
    query: pageQuerySchema,
    response: 'Revisions',
    successes: { 200: 'One page.' },
    refusals: [401, 403, 404],
  },
  readMissed: {
    summary: 'Count what a resend would send',
    description: `Without \`since\`, it counts the events that were sent here, are not pending, and were never accepted. ${READER}`,
    query: missedQuerySchema,
    response: 'Missed',
    successes: { 200: 'The count, and when the oldest of those events was published.' },
    refusals: [401, 403, 404],
  },
  listResends: {
    summary: "List an endpoint's resends and how far each has come",
    description: READER,
    query: pageQuerySchema,
    response: 'Resends',
    successes: { 200: 'One page.' },
    refusals: [401, 403, 404],
  },
  redeliver: {
    summary: 'Send an event, the missed events, those from while it was disabled, or a range',
    description: `A range takes each event that is neither accepted nor pending on this endpoint. ${WRITER}`,
    request: 'RedeliveryRequest',
    response: 'RedeliveryReceipt',
    successes: { 202: 'The events will be sent to the current revision, with their first bytes.' },
    refusals: [401, 403, 404, 409, 412, 413, 415, 422, 428],
  },
  sendTest: {
    summary: 'Send a signed test event',
    description: `One attempt, to this endpoint alone. ${WRITER}`,
    request: 'TestRequest',
    response: 'TestReceipt',
    successes: { 202: "Its result will appear among the endpoint's deliveries." },
    refusals: [401, 403, 404, 409, 413, 415, 422, 429],
  },
  publishEvents: {
    summary: 'Publish events',
    description: 'Each event is judged on its own, so read every result. Sending a batch again is safe.',
    request: 'Batch',
    response: 'PublishResults',
    successes: { 200: 'The accepted events are committed.' },
    refusals: [413, 415, 422],
  },
  readKeyset: {
    summary: 'Read the public keys that verify deliveries',
    description: 'Cacheable for 5 minutes.',
    response: 'Keyset',
    successes: { 200: 'The keys, and a signature to try a verifier on.' },
    refusals: [],
  },
};
