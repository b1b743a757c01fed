import type { OffboardOutcome, PauseChange, ResendOutcome, VoidOutcome } from '../../store/acts.ts';
import { amount, paragraphs, table } from '../terminal.ts';
import { pausesTable } from './status.ts';

const deliveries = (count: number): string => amount(count, 'pending delivery', { many: 'pending deliveries' });

export function pauseView({ changed, pauses }: PauseChange): string {
  return paragraphs(changed ? 'Paused.' : 'It was paused already.', pausesTable(pauses));
}

export function resumeView({ changed, pauses }: PauseChange): string {
  const others = pauses.length > 0 ? ' These pauses still hold:' : '';
  return paragraphs((changed ? 'That pause is lifted.' : 'There was no such pause.') + others, pausesTable(pauses));
}

export function resendView(
  { count, capped, endpoints, disabled_endpoints, more_undelivered: more, started }: ResendOutcome,
  includesPending = false,
): string {
  const what = `${amount(count, 'event', { capped })} to ${amount(endpoints, 'endpoint')}`;
  const outcome = started
    ? `Resending ${what}. \`status\` and \`scope\` show how far it has come.`
    : `This would resend ${what}. Nothing was sent: add --reason <text> and --yes.`;
  const nothing = more.count > 0 ? 'No event that was sent is missed.' : 'There is nothing to resend.';
  const neverSent =
    `With --undelivered and --since ${more.oldest_created_at}, it would take ${amount(more.count, 'more event', more)}, ` +
    'from before an endpoint existed or while it was disabled. Another endpoint may have had those.';
  const leftOut = `Left out: ${amount(disabled_endpoints, 'disabled endpoint')} with events to resend.`;
  return paragraphs(
    count === 0 ? nothing : outcome,
    more.count > 0 ? neverSent : '',
    disabled_endpoints > 0 ? leftOut : '',
    includesPending ? '' : 'Events that wait for a retry are left out. To send those now too, add --include-pending.',
  );
}

export function voidView(outcome: VoidOutcome): string {
  const { changed, cancelled_deliveries, received_by, in_flight_to, may_have_reached } = outcome;
  const reached = [
    ...received_by.map(({ webhook_id, host }) => [webhook_id, host, 'has received it']),
    ...in_flight_to.map(({ webhook_id, host }) => [webhook_id, host, 'may yet accept a request that had left']),
    ...may_have_reached.map(({ webhook_id, host }) => [
      webhook_id,
      host,
      'may have kept it, though its attempt failed',
    ]),
  ];
  return paragraphs(
    changed ? `Voided, which cancelled ${deliveries(cancelled_deliveries)}.` : 'It was voided already.',
    received_by.length === 0 ? 'No endpoint has accepted it.' : '',
    table(['ENDPOINT', 'HOST', 'OUTCOME'], reached),
    adviceAfterVoid(outcome),
  );
}

/** A merchant tells events apart by their ids, so it would credit a correction beside the event that it has. */
function adviceAfterVoid({ is_safe_to_replace, received_by, in_flight_to }: VoidOutcome): string {
  if (is_safe_to_replace)
    return 'None can have kept it either, so the ledger may publish the correction under a new id.';
  const warning = 'Do not publish a correction yet: the merchant would take it for a second payment.';
  if (received_by.length > 0) return `${warning} Tell the merchant, and agree how it will reverse or amend this one.`;
  const first =
    in_flight_to.length > 0 ? 'Run this command again in a minute, when the answer is known. If in doubt, ask' : 'Ask';
  return `${warning} ${first} the merchant whether it has this event, and to reverse it if so.`;
}

export function offboardView({ changed, disabled_endpoints, cancelled_deliveries }: OffboardOutcome): string {
  if (!changed) return 'It was offboarded already.';
  return `Offboarded, which disabled ${amount(disabled_endpoints, 'endpoint')} and cancelled ${deliveries(cancelled_deliveries)}.`;
}

export function reinstateView({ changed }: { changed: boolean }): string {
  return changed ? 'Reinstated. Its merchant can save and enable endpoints again.' : 'It was not offboarded.';
}
