import type { Page } from '../../contract/api/history.ts';
import type { Pause, RejectedEvent, Status } from '../../store/on-call.ts';
import { amount, paragraphs, table } from '../terminal.ts';
import { keysView } from './keys.ts';

export function statusView(status: Status): string {
  const { gauges, evidence, pauses, resends, keys, backlogs, rejections } = status;
  const paused = pauses.some((pause) => pause.scope_id === null) ? ' (all scopes are paused)' : '';
  const progress = `${resends.resent.toLocaleString('en')} of ${amount(resends.count, 'event', resends)}`;
  return paragraphs(
    gauges.outage === null ? 'The sender is ready.' : `The sender is unavailable: ${gauges.outage}${paused}`,
    table(
      ['FAILING CALL', 'ERROR', 'SINCE', 'LAST'],
      gauges.failing_calls.map(({ call, error, since, last_at }) => [call, error, since, last_at]),
    ),
    table(
      ['STANDING STILL IN', 'SCOPES, AT LEAST', 'SUCH AS'],
      status.stalls.map(({ stage, scopes, scope_id }) => [stage, scopes, scope_id]),
    ),
    table(
      ['SEQUENCE MOVED ON', 'AT', 'WAS BEHIND BY'],
      status.moved_sequences.map(({ name, moved_at, behind_by }) => [name, moved_at, behind_by]),
    ),
    table(
      ['WAITING', 'COUNT', 'OLDEST DUE FOR'],
      [
        ['deliveries', gauges.pending, `${gauges.oldest_due_seconds} s`],
        ['unbound events', gauges.unbound_events, `${gauges.oldest_unbound_seconds} s`],
        ['notices', null, `${gauges.oldest_notice_seconds} s`],
      ],
    ),
    resends.running > 0 ? `${amount(resends.running, 'resend')} running: ${progress} queued so far.` : '',
    table(
      ['CHECK', 'LAST PASSED'],
      Object.entries(evidence)
        .map(([subject, at]) => [subject, at ?? 'not passing'])
        .sort(),
    ),
    pausesTable(pauses),
    keysView(keys),
    table(
      ['BACKLOG IN SCOPE', 'ENDPOINT', 'PENDING', 'FAILING SINCE'],
      backlogs.map((backlog) => [backlog.scope_id, backlog.webhook_id, backlog.pending, backlog.failing_since]),
    ),
    status.backlog_count > backlogs.length
      ? `These are the largest of ${amount(status.backlog_count, 'backlog')}. \`scopes --failing\` lists all who fail or are behind.`
      : '',
    unaddressedView(status.unaddressed),
    rejectionsTable(rejections),
    rejections.length === 10 ? 'These are the latest ten. `rejections` lists them all.' : '',
  );
}

function unaddressedView({ scopes, items }: Status['unaddressed']): string {
  if (scopes === 0) return '';
  const shown = scopes > items.length ? ` These are ${items.length} of them.` : '';
  return `In the last day, events of ${amount(scopes, 'scope')} went to no endpoint.${shown}\n${table(
    ['SCOPE', 'EVENTS', 'CAUSE', 'LAST EVENT', 'AT'],
    items.map(({ scope_id, count, has_endpoint, last_event_id, last_at }) => [
      scope_id,
      count,
      has_endpoint ? 'none was enabled' : 'it has none, or is mistyped',
      last_event_id,
      last_at,
    ]),
  )}`;
}

export function rejectionsView({ items, next_cursor }: Page<RejectedEvent>): string {
  const more = next_cursor ? `For older ones, add --cursor ${next_cursor}` : '';
  return paragraphs(rejectionsTable(items) || 'No rejected event is kept.', more);
}

export function pausesTable(pauses: Pause[]): string {
  return table(
    ['PAUSED SCOPE', 'ENDPOINT', 'SINCE', 'REASON'],
    pauses.map((pause) => [pause.scope_id ?? 'all', pause.webhook_id ?? 'all', pause.paused_at, pause.reason]),
  );
}

export function rejectionsTable(rejections: RejectedEvent[]): string {
  return table(
    ['REJECTED EVENT', 'SCOPE', 'TYPE', 'CODE', 'AT', 'FAULT'],
    rejections.map((event) => [event.id, event.scope_id, event.type, event.code, event.rejected_at, faultOf(event)]),
  );
}

function faultOf({ detail, data_bytes, message_id, source }: RejectedEvent): string | null {
  if (message_id !== null) return `${detail} (message ${message_id}${source ? ` from ${source}` : ''})`;
  // A rejection from 0.1.0 has no detail, so its size is the best clue.
  return detail ?? (data_bytes === null ? null : `${amount(data_bytes, 'byte')} of data`);
}
