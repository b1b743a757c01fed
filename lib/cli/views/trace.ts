import type { Attempt } from '../../contract/api/history.ts';
import type {
  Evidence,
  KeyStatus,
  Pause,
  Trace,
  TracedAttempt,
  TracedDelivery,
  TracedEvent,
  Wait,
} from '../../store/on-call.ts';
import { amount, type Cell, paragraphs, printable, table } from '../terminal.ts';
import { publicKeysTable } from './keys.ts';
import { rejectionsTable } from './status.ts';

export function traceView({ events, rejections, capped }: Trace): string {
  const view = paragraphs(
    ...events.map(eventView),
    capped.events ? `More than these ${events.length} scopes have an event with this id. Add --scope <uuid>.` : '',
    rejectionsTable(rejections),
    capped.rejections ? `These are the latest ${rejections.length} rejections. \`rejections\` lists them all.` : '',
  );
  return view || 'No event has this id: it was not published, or its retention has ended.';
}

export function evidenceView(evidence: Evidence): string {
  const shown = printable(evidence.body);
  const note =
    shown === evidence.body ? '' : ', with its line breaks and controls spelt out. --body-file gives the bytes';
  return paragraphs(eventView(evidence), publicKeysTable(evidence.keys), `The body${note}:\n${shown}`);
}

export function testView(delivery: TracedDelivery): string {
  const { event_id, state } = delivery;
  const later = state === 'pending' ? `It has no result yet. \`trace ${event_id}\` will show it.` : '';
  // A test has one attempt, so "attempts_exhausted" would only suggest retries that never were.
  const reason = delivery.reason === 'attempts_exhausted' ? null : delivery.reason;
  return paragraphs(`Test event ${event_id}\n${deliveryView({ ...delivery, reason })}`, later);
}

function eventView(event: TracedEvent): string {
  const { id, type, scope_id, created_at, body_bytes, body_sha256, bound, voided, deliveries } = event;
  const heading =
    `${printable(`${id}: ${type} for scope ${scope_id}, published at ${created_at}`)}\n` +
    `Its body has ${amount(body_bytes, 'byte')} and the SHA-256 ${body_sha256}`;
  if (voided) {
    const note = printable(`Voided at ${voided.voided_at}: ${voided.reason}`);
    return paragraphs(`${heading}\n${note}`, ...deliveries.map(deliveryView));
  }
  if (deliveries.length > 0) return paragraphs(heading, ...deliveries.map(deliveryView));
  return `${heading}\nNot sent: ${bound ? 'the scope had no enabled endpoint' : 'the scheduler has yet to bind it'}.`;
}

function deliveryView(delivery: TracedDelivery): string {
  const { webhook_id, host, is_resend, bound_at, waiting } = delivery;
  const rows = [
    ...delivery.attempts.map((attempt) => attemptRow(attempt, '')),
    ...delivery.late_results.map((attempt) => attemptRow(attempt, ' (late)')),
  ];
  return [
    `Endpoint ${webhook_id}: ${verdictOf(delivery)}`,
    `To ${host}${is_resend ? `, resent at ${bound_at}` : ''}`,
    waiting && printable(waitInWords(waiting)),
    table(['ATTEMPT', 'STARTED', 'TOOK', 'HTTP', 'RESULT', 'REVISION', 'KEY'], rows),
  ]
    .filter(Boolean)
    .join('\n');
}

function verdictOf({ state, reason, next_attempt_at, accepted }: TracedDelivery): string {
  if (state === 'delivered') return state;
  const due = next_attempt_at ? `, next attempt due at ${next_attempt_at}` : '';
  return `${state}${due}${reason ? ` (${reason})` : ''}${accepted ? ', but a request already sent was accepted' : ''}`;
}

function waitInWords(wait: Wait): string {
  switch (wait.for) {
    case 'answer':
      return 'A request has left, and its answer has not been recorded yet.';
    case 'key':
      return `It is too large for KMS to sign, and waits for the wrapped key. ${keyWaitInWords(wait.key)}`;
    case 'retry':
      return 'It waits for its retry. `resend --include-pending` sends it at once.';
    case 'sender':
      return 'It is due, and waits for a sender to take it.';
    case 'pause':
      return `It is held by ${pauseInWords(wait.pause)}`;
    case 'outage':
      return `It is held because the sender is unavailable: ${wait.outage}`;
    case 'receiver': {
      const ahead = amount(wait.ahead, 'delivery', { many: 'deliveries' });
      const limit = wait.window === null ? '' : `, which last took ${Math.max(1, Math.floor(wait.window))} at once`;
      return `It waits its turn behind ${wait.ahead >= 10_000 ? 'at least ' : ''}${ahead}, at the receiver's limit${limit}.`;
    }
  }
}

function keyWaitInWords(key: KeyStatus | null): string {
  if (key === null) return 'None is active: activate one that `keys list` shows, or run `keys add --wrapped`.';
  if (key.signs_from === null)
    return 'If it still waits after its next due time, `doctor` says why that key cannot be used.';
  return (
    `That key is new, and signs from ${key.signs_from}, when every receiver has had time to fetch it. ` +
    `Nothing is broken. To skip the wait, run \`keys activate ${key.kid} --force\`.`
  );
}

function pauseInWords({ scope_id, webhook_id, paused_at, reason }: Pause): string {
  const whom = webhook_id ? 'this endpoint' : scope_id ? 'this scope' : 'all scopes';
  return `the pause of ${whom} since ${paused_at}${reason ? `: ${reason}` : '.'}`;
}

function attemptRow(attempt: Attempt & Partial<TracedAttempt>, note: string): Cell[] {
  const { number, started_at, duration_ms, http_status, failure, revision = null, kid = null } = attempt;
  const took = duration_ms === null ? null : `${duration_ms} ms`;
  return [number, started_at, took, http_status, (failure ?? 'ok') + note, revision, kid];
}
