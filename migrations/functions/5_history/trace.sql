-- Did the merchant get an event, and if not yet, what is it waiting for?

-- Why a pending binding is not being sent at this moment. `lib/store/on-call.ts` describes the answers.
create or replace function webhooks.wait_of(p_endpoint_key integer, p_id bigint) returns json language plpgsql as $$
declare
  v_endpoint endpoints := (select e from endpoints e where key = p_endpoint_key);
  v_binding open_bindings := (select b from open_bindings b where endpoint_key = p_endpoint_key and id = p_id);
  v_outage text := sender_outage(null);
  v_pause json := (
    select to_json(p) from all_pauses() p
    where p.scope_id is null
      or p.scope_id = v_endpoint.scope_id and coalesce(p.webhook_id, v_endpoint.id) = v_endpoint.id
    order by p.scope_id nulls first, p.webhook_id nulls first limit 1);
  v_ahead integer;
begin
  if not isfinite(v_binding.due_at) or is_in_flight(p_endpoint_key, p_id) and not is_in_doubt(p_endpoint_key, p_id) then
    return json_build_object('for', 'answer');
  elsif v_pause is not null then
    return json_build_object('for', 'pause', 'pause', v_pause);
  elsif v_outage is not null then
    return json_build_object('for', 'outage', 'outage', v_outage);
  elsif v_binding.due_at > clock() and v_binding.attempts > 0 and v_binding.postponed_from is null then
    return json_build_object('for', 'retry');
  elsif v_binding.due_at > clock()
    or (key_for_bodies(true)).key is null and (select is_large(body) from events where seq = v_binding.event_seq)
  then
    return json_build_object('for', 'key', 'key', (
      select listed from json_array_elements(list_keys()) as listed
      where listed ->> 'state' = 'active' and listed ->> 'wrapped' = 'true'));
  end if;

  select count(*) into v_ahead from (
    select from lane_bindings(v_binding.generation, v_binding.route, is_repeat(v_binding))
    where (due_at, id + 0) < (v_binding.due_at, p_id)
    limit 10000) earlier;
  if v_ahead = 0 or not exists (select from leases where scope_id = v_endpoint.scope_id) then
    return json_build_object('for', 'sender');
  end if;
  return json_build_object('for', 'receiver', 'ahead', v_ahead, 'window', (
    select state -> 'size' from windows
    where endpoint_key = p_endpoint_key and route = v_binding.route and generation = v_binding.generation));
end $$;

-- A binding as the merchant's history shows it, with what only an operator sees. All its attempts go to the URL of the
-- revision that it was made on, since a change of URL cancels it.
create or replace function webhooks.traced_delivery(p_event webhooks.events, p_endpoint_key integer, p_id bigint)
returns jsonb language plpgsql as $$
begin
  return (
    select delivery_json(p_endpoint_key, p_id)::jsonb || destination_of(p_endpoint_key, p_id) || jsonb_build_object(
      'accepted', was_accepted(p_endpoint_key, p_id),
      'waiting', case when b.state = 'pending' then wait_of(p_endpoint_key, p_id) end,
      'attempts', array(
        select attempt_json(a)::jsonb
          || jsonb_build_object('kid', (key_of_attempt(a.key_choice, p_event.body)).kid, 'revision', b.version)
        from attempts a where endpoint_key = p_endpoint_key and binding_id = p_id order by number),
      'late_results', array(
        select attempt_json(late) from late_results late
        where endpoint_key = p_endpoint_key and binding_id = p_id order by number))
    from binding_at(p_endpoint_key, p_id) b);
end $$;

create or replace function webhooks.traced_event(p_event webhooks.events) returns jsonb language plpgsql as $$
begin
  return jsonb_build_object(
    'scope_id', p_event.scope_id, 'id', p_event.id, 'type', p_event.type, 'created_at', rfc3339(p_event.created_at),
    'body_bytes', octet_length(p_event.body), 'body_sha256', encode(sha256(p_event.body), 'hex'),
    'bound', not exists (
      select from unbound_events
      where scope_id in (p_event.scope_id, '00000000-0000-0000-0000-000000000000') and p_event.seq = any(seqs)),
    'voided', (
      select json_build_object('voided_at', rfc3339(voided_at), 'reason', reason) from voided_events
      where event_seq = p_event.seq),
    'deliveries', array(
      select traced_delivery(p_event, b.endpoint_key, b.id) from bindings_of(p_event.seq) b
      order by b.endpoint_key, b.id));
end $$;

-- An id is unique only within a scope, so without one there may be several events. `capped` says that a list was cut.
create or replace function webhooks.trace_event(p_event_id text, p_scope_id uuid) returns json language plpgsql as $$
declare
  c_most constant integer := 100;
  v_events json[] := array(
    select traced_event(event) from events event
    where event.id = p_event_id and event.scope_id = coalesce(p_scope_id, event.scope_id) limit c_most + 1);
  v_rejections json[] := array(
    select rejection_json(r) from rejected_events r
    where id = p_event_id and (p_scope_id is null or lower(scope_id) = p_scope_id::text)
    order by rejected_at desc limit c_most + 1);
begin
  return coalesce(
    case when cardinality(v_events || v_rejections) = 0 then unknown_target(p_scope_id, null) end,
    json_build_object('events', v_events[:c_most], 'rejections', v_rejections[:c_most], 'capped', json_build_object(
      'events', cardinality(v_events) > c_most, 'rejections', cardinality(v_rejections) > c_most)));
end $$;

-- An event's trace with its body, and the public keys that its attempts name. The body leaves the database only if the
-- act that records who read it commits.
create or replace function webhooks.read_evidence(p_scope_id uuid, p_event_id text, p_act json)
returns json language plpgsql as $$
declare
  v_event events := find_event(p_scope_id, p_event_id);
  v_trace jsonb;
begin
  if v_event.seq is null then
    return coalesce(unknown_target(p_scope_id, null), refusal('unknown_event'));
  end if;
  v_trace := traced_event(v_event);
  perform record_act('evidence', p_scope_id, p_act, jsonb_build_object(
    'event_id', p_event_id, 'body_sha256', v_trace -> 'body_sha256'));
  return v_trace || jsonb_build_object('body', convert_from(v_event.body, 'UTF8'), 'keys', array(
    select listed from json_array_elements(list_keys()) as listed
    where jsonb_path_query_array(v_trace, '$.deliveries[*].attempts[*].kid') ? (listed ->> 'kid')));
end $$;

call webhooks.expose('trace_event', 'operator');
call webhooks.expose('read_evidence', 'operator');
