import { z } from 'zod';
import { API_VERSION, OUTAGES } from '../delivery.ts';
import { count, plainText, utcTime, uuid, version } from '../fields.ts';
import { checkUrl, MAX_URL_LENGTH } from './url-policy.ts';

const rawUrl = z.string().meta({ maxLength: MAX_URL_LENGTH, description: 'An https URL that meets the URL policy.' });
const keep = z.strictObject({ keep: z.literal(true) }).describe('On an update: leave this URL as it is.');

function applyUrlPolicy<Field>(field: Field, context: z.RefinementCtx): Field | string {
  if (typeof field !== 'string') return field;
  const verdict = checkUrl(field);
  if (verdict.ok) return verdict.canonical;
  context.addIssue({ code: 'custom', message: verdict.detail, params: { rule: verdict.rule } });
  return z.NEVER;
}

const fallbackUrl = z
  .union([rawUrl, keep, z.null()], 'Must be a URL, null or {"keep": true}.')
  .describe('Null falls back to `deposit_url`.')
  .transform(applyUrlPolicy);

export const endpointRequestSchema = z.strictObject({
  scope_id: uuid,
  label: plainText(100),
  api_version: z.literal(API_VERSION),
  deposit_url: z.union([rawUrl, keep], 'Must be a URL or {"keep": true}.').transform(applyUrlPolicy),
  withdrawal_url: fallbackUrl,
  account_url: fallbackUrl,
  enabled: z.boolean(),
  reason_code: z
    .string()
    .regex(/^[A-Z][A-Z0-9_]{2,63}$/, 'Must be 3 to 64 capitals, digits and underscores, starting with a capital.'),
});
export type EndpointRequest = z.output<typeof endpointRequestSchema>;

export const receiptSchema = z.object({
  webhook_id: uuid,
  version,
  enabled: z.boolean(),
  cancelled_deliveries: count,
  correlation_id: z.string(),
  created_at: utcTime,
});
export type Receipt = z.output<typeof receiptSchema>;

const route = z.strictObject({
  host: z.string(),
  has_path: z.boolean(),
  fallback: z.boolean().describe('True when this route uses the deposit URL because it has none of its own.'),
});
export const routesSchema = z.strictObject({ deposit: route, withdrawal: route, account: route });

const endpointSchema = z.strictObject({
  id: uuid,
  label: z.string(),
  api_version: z.string(),
  enabled: z.boolean(),
  version,
  routes: routesSchema,
  deliveries: z.strictObject({ pending: count, delivered: count, failed: count, cancelled: count }),
});

export const integrationsQuerySchema = z.object({ scope_id: uuid });

export const integrationsSchema = z.strictObject({
  projection: z.literal('integrations_v1'),
  scope_id: uuid,
  sender: z.discriminatedUnion('status', [
    z.strictObject({ status: z.literal('healthy'), reason: z.null() }),
    z.strictObject({ status: z.literal('degraded'), reason: z.literal('delivery_backlog') }),
    z.strictObject({ status: z.literal('unavailable'), reason: z.enum(OUTAGES) }),
  ]),
  endpoints: z.array(endpointSchema),
});
export type Integrations = z.output<typeof integrationsSchema>;

export const webhookStatusSchema = z.object({
  scope_id: uuid,
  closed: z.boolean().describe('The platform has offboarded the scope, so nothing is sent and saves are refused.'),
  paused: z.boolean().describe('The platform has paused this scope. Its events wait, and spend no attempt.'),
  paused_endpoints: z.array(uuid).describe('The endpoints that the platform has paused one by one.'),
  limits: z.object({ endpoints: count, enabled_endpoints: count }),
});
export type WebhookStatus = z.output<typeof webhookStatusSchema>;
