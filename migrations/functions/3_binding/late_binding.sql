-- Binding an event to an endpoint that has changed since the event was published: it has been created, enabled,
-- disabled or resent to, or one of its scope's events has been voided.

-- Records that these events were owed to the endpoint, and that it was disabled before they could be bound.
create or replace function webhooks.add_cancelled_bindings(
  p_endpoint_key integer, p_seqs bigint[], p_versions integer[]
) returns void language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_count integer := cardinality(p_seqs);
  v_last_before bigint;
begin
  update endpoints set last_binding = last_binding + v_count, cancelled = cancelled + v_count where key = p_endpoint_key
  returning last_binding - v_count into v_last_before;
  insert into ended_bindings (id, event_seq, bound_at, ended_at, endpoint_key, version, state, is_test, reason)
  select v_last_before + position, seq, v_now, v_now, p_endpoint_key, version, 'cancelled', false, 'endpoint_disabled'
  from unnest(p_seqs, p_versions) with ordinality as given (seq, version, position);
  perform note_missed(array_fill(p_endpoint_key, array[v_count]), p_seqs);
end $$;

-- Decides which of these events the endpoint gets. An event became owed to it when it was published, if the endpoint
-- was enabled then. It also became owed when someone asked for a resend that covers it, because that resend could not
-- see an event whose ledger had yet to commit. The event is sent unless the endpoint has been disabled since the later
-- of those two moments. The caller has locked the endpoint.
create or replace function webhooks.bind_late_events(p_endpoint_key integer, p_seqs bigint[])
returns void language plpgsql as $$
declare
  v_enabled_since bigint := (select enabled_since from endpoints where key = p_endpoint_key);
  v_disabled int8multirange := disabled_spans(p_endpoint_key);
  v_events record;
begin
  select array_agg(seq) filter (where place > v_enabled_since) as ordinary,
         array_agg(seq) filter (where place <= v_enabled_since and owed_from > v_enabled_since) as resent,
         array_agg(seq) filter (where (owed_from > v_enabled_since) is not true) as cancelled,
         array_agg(version) filter (where (owed_from > v_enabled_since) is not true) as cancelled_versions
  into v_events
  from unnest(p_seqs) as given (seq),
    standing_of(p_endpoint_key, given.seq) event,
    -- An event that was published while the sequence was behind has too low a number, and its time then places it.
    lateral (
      select greatest(given.seq, max(r.seq) + 1) as place from revisions r
      where r.endpoint_key = p_endpoint_key and r.created_at < event.created_at) timeline,
    lateral (
      select coalesce(max(through_seq), place) as owed_from from resends r
      where r.endpoint_key = p_endpoint_key and kind in ('range', 'while_disabled') and through_seq > place
        and (kind = 'range' or v_disabled @> place) and since <= event.created_at and event.created_at < until) claim,
    lateral (
      select version, enabled from revisions r
      where r.endpoint_key = p_endpoint_key and r.seq < owed_from order by version desc limit 1) revision
  -- The event may have been voided, or a resend may have got to it first.
  where revision.enabled and event.standing = 'never_bound';

  if v_events.cancelled is not null then
    perform add_cancelled_bindings(p_endpoint_key, v_events.cancelled, v_events.cancelled_versions);
  end if;
  perform resend_events(p_endpoint_key, v_events.resent);
  perform bind_to_endpoint(p_endpoint_key, v_events.ordinary, p_is_resend => false);
end $$;
