-- One meaning of what an endpoint is still owed, and one word for sending it again.

alter table webhooks.redeliveries rename to resends;
alter table webhooks.resends rename constraint redeliveries_pkey to resends_pkey;
alter table webhooks.resends rename constraint redelivery_has_an_endpoint to resend_has_an_endpoint;
alter table webhooks.resends rename constraint redelivery_state_is_known to resend_state_is_known;
alter table webhooks.resends drop constraint redelivery_kind_is_known,
  add constraint resend_kind_is_known check (kind in ('event', 'range', 'missed', 'while_disabled'));
alter index webhooks.redeliveries_by_turn rename to resends_by_turn;
drop index webhooks.ranges_by_endpoint;
create index resends_of_periods on webhooks.resends (endpoint_key, through_seq)
  where kind in ('range', 'while_disabled');
comment on table webhooks.resends is 'Who asked for which events to be sent again, and how far that has come.';

alter table webhooks.endpoints rename redelivered_through to bind_late_through;
comment on column webhooks.endpoints.bind_late_through is
  'Events up to this place on the timeline may have been resent or voided before they were bound, so binding checks each.';

-- An event used to count as missed whenever its newest binding had failed or been cancelled. It no longer does if the
-- endpoint has accepted it, or if an earlier binding of it is still pending.
delete from webhooks.missed_events m
where exists (
  select from (
      select endpoint_key, id, false as is_open from webhooks.ended_bindings where event_seq = m.event_seq
      union all
      select endpoint_key, id, true from webhooks.open_bindings where event_seq = m.event_seq offset 0) b
  where b.endpoint_key = m.endpoint_key and (
    is_open and b.id > (select cancelled_through from webhooks.endpoints where key = m.endpoint_key)
    or exists (
      select from webhooks.attempts
      where endpoint_key = m.endpoint_key and binding_id = b.id and failure is null offset 0)
    or exists (
      select from webhooks.late_results
      where endpoint_key = m.endpoint_key and binding_id = b.id and failure is null offset 0))
  offset 0);
comment on table webhooks.missed_events is
  'Each event whose standing with the endpoint is missed, once a binding of it has been moved to history.';

-- Notices reach people outside the operators' team, so those that still wait lose the operator's reason.
update webhooks.notices set detail = detail - 'reason' where type in ('event.voided', 'scope.offboarded');

create table webhooks.unaddressed_events (
  minute timestamptz not null,
  scope_id uuid not null,
  count integer not null,
  last_event_id text not null,
  primary key (minute, scope_id)
) with (fillfactor = 70);
comment on table webhooks.unaddressed_events is
  'How many events went to no endpoint, because their scope had none that was enabled. A row is kept for a day.';
comment on column webhooks.unaddressed_events.minute is 'The minute in which the scheduler came to bind them.';
comment on column webhooks.unaddressed_events.scope_id is 'The scope that they were published for.';
comment on column webhooks.unaddressed_events.count is 'How many they were.';
comment on column webhooks.unaddressed_events.last_event_id is 'The id of the last of them, by which to trace one.';
