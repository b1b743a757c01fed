import type { Log } from '../runtime/log.ts';
import type { Binding } from '../store/tick.ts';
import type { Destination, Outcome } from './attempt.ts';

// We build the envelope ourselves, so these fields come in this order, before the ledger's data.
const ENVELOPE = /"type":"([^"]+)".*?"created_at":"([^"]+)"/;

/** One line for each attempt and each deferral. The platform's metrics are made from them. */
export function logOutcome(log: Log, to: Destination, binding: Binding, outcome: Outcome): void {
  if (outcome === 'withheld') return;
  if (typeof outcome === 'string') {
    log.warn({ scope_id: to.scopeId, event_id: binding.eventId, cause: outcome, count: 1 }, 'deferred');
    return;
  }
  const [, type, createdAt = ''] = ENVELOPE.exec(binding.body) ?? [];
  const ageMs = Date.now() - Date.parse(createdAt);
  const line = {
    scope_id: to.scopeId,
    webhook_id: to.webhookId,
    event_id: binding.eventId,
    event_type: type,
    event_age_ms: ageMs,
    attempt: binding.attempt,
    host: to.host,
    outcome: outcome.failure ?? 'delivered',
    http_status: outcome.status,
    duration_ms: outcome.durationMs,
    // A resend's age says nothing of how quick the service is.
    first_attempt_ms: !binding.isResend && binding.attempt === 1 ? Math.max(0, ageMs - outcome.durationMs) : undefined,
    accepted_ms: !binding.isResend && outcome.failure === null ? ageMs : undefined,
  };
  log.info(line, 'attempt');
}
