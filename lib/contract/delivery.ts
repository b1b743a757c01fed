export const API_VERSION = '2026-08-01';

/** The types that every installation accepts. Its `eventTypes` setting adds others. */
export const EVENT_TYPES = ['deposit.settled', 'withdrawal.partial_fill', 'withdrawal.terminal'] as const;
export type StandardEventType = (typeof EVENT_TYPES)[number];
// The intersection keeps the standard types apart, so that editors still suggest them.
export type EventType = StandardEventType | (`${Route}.${string}` & {});

export const ROUTES = ['deposit', 'withdrawal', 'account'] as const;
export type Route = (typeof ROUTES)[number];

export const BINDING_STATES = ['pending', 'delivered', 'failed', 'cancelled'] as const;
export type BindingState = (typeof BINDING_STATES)[number];

/**
 * Why an attempt failed. `no_ipv4` means that the host has only AAAA records and IPv6 did not reach it. `interrupted`
 * means that the sender stopped after the request may have left.
 */
export const FAILURES = [
  'dns',
  'refused_address',
  'no_ipv4',
  'connection',
  'certificate',
  'timeout',
  'redirect',
  'status',
  'interrupted',
] as const;
export type Failure = (typeof FAILURES)[number];

/** Why the sender is unavailable, in order of precedence. */
export const OUTAGES = [
  'database_function_unavailable',
  'scheduler_composition_unavailable',
  'queue_binding_unavailable',
  'signing_key_mismatch',
  'dns_policy_unavailable',
] as const;
export type Outage = (typeof OUTAGES)[number];

/** What the stack deploys and the local poller imitates. */
export const SENDER_LIMITS = { timeoutSeconds: 600, concurrency: 50 };

export const MOST_ATTEMPTS = 11;

export const ATTEMPT_DEADLINE_MS = 15_000;

export const KEYSET_CACHE_SECONDS = 300;

/** The test vector's body is not JSON, so its published signature can never pass for an event's. */
export const TEST_VECTOR_BODY = 'paygate-webhooks test vector: this is not an event';

export const DELIVERY_HEADERS = {
  id: 'X-Webhook-Id',
  attempt: 'X-Webhook-Attempt',
  keyId: 'X-Webhook-Key-Id',
  signature: 'X-Webhook-Signature',
} as const;

/** The `source` of every notice on the event bus. */
export const NOTICE_SOURCE = 'paygate.webhooks';
