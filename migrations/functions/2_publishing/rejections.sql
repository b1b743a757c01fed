-- Events that publishing does not accept: what the ledger is told, and what the operator can read later.

-- Keeps a rejected event for the operator, and leaves the detail where the caller can read it until its transaction
-- ends. The detail has a default because a ledger's call that began in 0.1.0's `publish`, just before an upgrade,
-- passes none, and an error would abort its payment.
create or replace function webhooks.reject_event(
  p_code text, p_scope_id text, p_id text, p_type text, p_data text, p_detail text default null
) returns text language plpgsql as $$
begin
  -- The second try is for a sequence that was behind the stored rows.
  for try in 1..2 loop
    insert into webhooks.rejected_events (code, detail, scope_id, id, type, data)
    values (p_code, p_detail, left(p_scope_id, 256), left(p_id, 256), left(p_type, 256), left(p_data, 1048576))
    on conflict do nothing;
    exit when found;
    perform webhooks.catch_up_sequence(pg_get_serial_sequence('webhooks.rejected_events', 'key'));
  end loop;
  perform set_config('webhooks.rejection_detail', p_detail, true);
  return p_code;
end $$;

-- Turns an answer of `event_fault` or `compare_event` into a code and a detail. Details reach logs, so none of them
-- quotes the event.
create or replace function webhooks.reject_for(
  p_fault text, p_body_bytes integer, p_scope_id text, p_id text, p_type text, p_data text
) returns text language plpgsql as $$
declare
  v_code text := case
    when p_fault in ('other_type', 'other_data') then 'event_id_conflict'
    when p_fault = 'size' then 'event_too_large'
    when p_fault = 'type' then 'unsupported_event_type'
    else 'invalid_event'
  end;
  v_detail text := case
    when webhooks.uuid_or_null(p_scope_id) is null then 'scope_id must be a UUID'
    when p_fault = 'id' or p_id is null then 'id must be 1 to 128 of A-Z a-z 0-9 _ . : -'
    -- The JavaScript publishers send a stand-in for data that JSON cannot hold exactly, or that is far too large.
    when p_fault in ('data', 'size') and substr(p_data, 2, 29) = '"stand-in from the publisher"'
      then 'the publisher could not send this data, and told the ledger why through onRejected'
    when p_fault = 'data' or p_data is null then 'data must be a JSON object'
    when p_fault = 'type' or p_type is null then 'type must be one of ' || array_to_string(webhooks.event_types(), ', ')
    when p_fault = 'size' then format('the body would be %s bytes, and the limit is %s',
      to_char(p_body_bytes, 'FM9,999,999,999'), to_char(webhooks.max_event_bytes(), 'FM999,999'))
    when p_fault = 'other_type' then 'this id is already stored in this scope with another type'
    when p_fault = 'other_data' then 'this id is already stored in this scope with other data'
  end;
begin
  return webhooks.reject_event(v_code, p_scope_id, p_id, p_type, p_data, v_detail);
end $$;

-- It gives the size of the event's data, and never the data.
create or replace function webhooks.rejection_json(p_rejected webhooks.rejected_events)
returns json language sql stable as $$
  select json_build_object(
    'number', p_rejected.key::text, 'scope_id', p_rejected.scope_id, 'id', p_rejected.id, 'type', p_rejected.type,
    'code', p_rejected.code, 'detail', p_rejected.detail, 'data_bytes', octet_length(p_rejected.data),
    'message_id', p_rejected.message_id, 'source', p_rejected.source,
    'rejected_at', webhooks.rfc3339(p_rejected.rejected_at))
$$;

-- Newest first. A null scope means all.
create or replace function webhooks.list_rejections(p_scope_id uuid, p_cursor bigint, p_limit integer)
returns json language plpgsql as $$
declare
  v_items json[] := array(
    select rejection_json(r) from rejected_events r
    where key < coalesce(p_cursor, 9223372036854775807) and (p_scope_id is null or lower(scope_id) = p_scope_id::text)
    order by key desc limit p_limit + 1);
begin
  -- A scope may be known only from its rejected events.
  return coalesce(
    case when cardinality(v_items) = 0 and p_cursor is null then unknown_target(p_scope_id, null) end,
    page(v_items, p_limit, 'number'));
end $$;

call webhooks.expose('list_rejections', 'operator');
