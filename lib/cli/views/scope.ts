import type { Delivery, Revision } from '../../contract/api/history.ts';
import type { EndpointReport, EventCount, ScopeReport } from '../../store/on-call.ts';
import { amount, type Cell, paragraphs, printable, table } from '../terminal.ts';
import { pausesTable, rejectionsTable } from './status.ts';

export function scopeView(report: ScopeReport): string {
  const { scope_id, sender, pauses, offboarded, unaddressed, last_event_at, endpoints, rejections } = report;
  const erased = offboarded?.erased_at ? `, and erased at ${offboarded.erased_at}` : '';
  return paragraphs(
    lines(
      `Scope ${scope_id}: ${troublesOf(report).join(', ') || 'healthy'}`,
      offboarded && `Offboarded at ${offboarded.offboarded_at}${erased}: ${offboarded.reason}`,
      sender.reason && `Its back-office shows the sender as ${sender.status} (${sender.reason}).`,
      last_event_at ? `Its last event was published at ${last_event_at}.` : 'No event of it is kept.',
      unaddressed.count > 0 && `Sent to no endpoint: ${eventsInWords(unaddressed)}`,
    ),
    pausesTable(pauses),
    ...endpoints.map(endpointView),
    rejectionsTable(rejections),
    rejections.length > 0 ? `These are the latest. \`rejections --scope ${scope_id}\` lists them all.` : '',
  );
}

/** Whatever keeps the merchant from getting its events. The sender's own health is only one of these. */
function troublesOf({ sender, pauses, offboarded, endpoints }: ScopeReport): string[] {
  if (offboarded) return ['offboarded'];
  const enabled = endpoints.filter((endpoint) => endpoint.enabled);
  const troubles = {
    'no enabled endpoint': enabled.length === 0,
    paused: pauses.length > 0,
    'sender unavailable': sender.status === 'unavailable' && pauses.every(({ webhook_id }) => webhook_id !== null),
    failing: enabled.some(({ failing_since }) => failing_since),
    behind: sender.status === 'degraded',
    'owed events': enabled.some(({ missed }) => missed.count + missed.while_disabled > 0),
  };
  return Object.entries(troubles).flatMap(([trouble, holds]) => (holds ? trouble : []));
}

function eventsInWords({ count, capped, oldest_created_at }: EventCount): string {
  return `${amount(count, 'event', { capped })}${count > 0 ? `, from ${oldest_created_at} on` : ''}`;
}

function endpointView(endpoint: EndpointReport): string {
  const { id, label, enabled, routes, deliveries, failing_since, missed, last_change, last_resend } = endpoint;
  const hosts = Object.entries(routes).filter(([, route]) => !route.fallback);
  const summary = lines(
    `Endpoint ${id} "${label}": ${enabled ? 'enabled' : 'disabled'}${failing_since ? `, failing since ${failing_since}` : ''}`,
    `Hosts: ${hosts.map(([name, { host }]) => `${host} (${name})`).join(', ')}`,
    `Deliveries: ${Object.entries(deliveries)
      .map(([state, count]) => `${count} ${state}`)
      .join(', ')}`,
    `Missed: ${eventsInWords(missed)}`,
    missed.while_disabled > 0 &&
      `Passed by while it was disabled: ${amount(missed.while_disabled, 'event', { capped: missed.while_disabled_capped })}`,
    `Last change: ${changeInWords(last_change)}`,
    last_resend && `Last resend: ${resendInWords(last_resend)}`,
  );
  const latest = table(
    ['EVENT', 'MADE', 'STATE', 'ATTEMPTS', 'HTTP', 'RESULT'],
    endpoint.latest_deliveries.map(deliveryRow),
  );
  return [summary, latest && `Its latest deliveries (\`export\` gives them all):\n${latest}`].join('\n').trimEnd();
}

function changeInWords({ version, changed, enabled, created_at, actor, reason_code }: Revision): string {
  const changes = changed.map((field) => (field === 'enabled' && !enabled ? 'disabled' : field));
  const what = version === 1 ? 'created' : changes.join(', ') || 'saved unchanged';
  return `${what}, at ${created_at} by ${actor} (${reason_code})`;
}

function resendInWords({
  state,
  resent,
  count,
  capped,
  created_at,
  actor,
}: NonNullable<EndpointReport['last_resend']>): string {
  const progress = count === null ? '' : `, ${resent} of ${amount(count, 'event', { capped })}`;
  return `${state}${progress}, asked at ${created_at}${actor ? ` by ${actor}` : ''}`;
}

function deliveryRow({ event_id, bound_at, state, reason, attempts }: Delivery): Cell[] {
  const last = attempts.at(-1);
  const result = last ? (last.failure ?? 'ok') : null;
  return [
    event_id,
    bound_at,
    reason ? `${state} (${reason})` : state,
    attempts.length,
    last?.http_status ?? null,
    result,
  ];
}

function lines(...texts: (string | false | null)[]): string {
  return texts.flatMap((text) => (text ? printable(text) : [])).join('\n');
}
