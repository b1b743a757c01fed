-- Asking for a resend. A resend makes new bindings, and ended ones stay as they are. owed.sql says which events it
-- takes. One event is resent at once, and steps.sql works off the rest.

-- Gives each event a new binding on the endpoint, which the caller has locked.
create or replace function webhooks.resend_events(p_endpoint_key integer, p_seqs bigint[])
returns void language plpgsql as $$
begin
  perform forget_missed(array_fill(p_endpoint_key, array[coalesce(cardinality(p_seqs), 0)]), p_seqs);
  perform bind_to_endpoint(p_endpoint_key, p_seqs, p_is_resend => true);
end $$;

-- Resends one event, in place of its retry if it waits for one, and returns whether it did. It does not if the event
-- has had a binding since `p_seen_binding`, or if one is about to be sent anyway. A first binding whose request is out
-- does not stop it, because whoever asks may just have seen that request arrive.
create or replace function webhooks.resend_one(p_endpoint_key integer, p_seq bigint, p_seen_binding bigint)
returns boolean language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_pending record;
begin
  select array_agg(pending_id) filter (where waits_for_retry(b, v_now)) as waiting_ids,
         bool_or(not waits_for_retry(b, v_now) and (is_resend or not is_in_flight(p_endpoint_key, pending_id)))
           as is_on_its_way
  into v_pending
  from (select id as pending_id from bindings_of(p_seq) where endpoint_key = p_endpoint_key and state = 'pending') one,
    lateral (
      select b, is_resend from open_bindings b where endpoint_key = p_endpoint_key and id = pending_id offset 0) found;
  if v_pending.is_on_its_way or (select last_binding from standing_of(p_endpoint_key, p_seq)) > p_seen_binding then
    return false;
  end if;
  perform cancel_bindings(p_endpoint_key, v_pending.waiting_ids, 'resent');
  perform resend_events(p_endpoint_key, array[p_seq]);
  return true;
end $$;

-- Records a resend to an endpoint that the caller has locked. `p_asked` has the columns that describe the request.
create or replace function webhooks.start_resend(p_endpoint_key integer, p_asked jsonb, p_count json)
returns webhooks.resends language plpgsql as $$
declare
  v_asked resends := jsonb_populate_record(null::resends, p_asked);
  v_count integer := p_count ->> 'count';
  v_is_done boolean := v_asked.kind = 'event';
  v_started resends;
begin
  insert into resends (
    endpoint_key, number, kind, event_id, since, until, include_pending, by_operator, actor, reason, correlation_id,
    expected, is_capped, resent, state, through_seq, through_binding, cursor_at)
  select key, coalesce((select max(number) from resends where endpoint_key = p_endpoint_key), 0) + 1,
         v_asked.kind, v_asked.event_id, coalesce(v_asked.since, '-infinity'), coalesce(v_asked.until, 'infinity'),
         v_asked.include_pending is true, v_asked.by_operator is true, v_asked.actor, v_asked.reason,
         v_asked.correlation_id, v_count, (p_count ->> 'capped')::boolean, case when v_is_done then v_count else 0 end,
         case when v_is_done then 'done' else 'running' end, nextval('timeline'), last_binding,
         coalesce(v_asked.since, '-infinity')
  from endpoints where key = p_endpoint_key
  returning * into v_started;

  -- The resend may reach an event before `bind_events` does, and `bind_late_events` checks for that.
  update endpoints set bind_late_through = v_started.through_seq where key = p_endpoint_key;
  return v_started;
end $$;

-- A merchant's resend. `p_asked` has the fields of the request's body. Answers like `put_endpoint`.
create or replace function webhooks.request_resend(p_request json, p_asked json) returns json language plpgsql as $$
declare
  v_request write_request := json_populate_record(null::write_request, p_request);
  v_asked record;
  v_kind text;
  v_count json;
  v_endpoint endpoints;
  v_replay json;
  v_event events;
  v_previous json;
  v_is_resent boolean;
  v_job resends;
begin
  select * into v_asked from json_to_record(p_asked) as (
    event_id text, delivery_id bigint, since timestamptz, until timestamptz, while_disabled boolean,
    include_pending boolean);
  v_kind := case when v_asked.event_id is not null then 'event' when v_asked.since is not null then 'range'
    when v_asked.while_disabled then 'while_disabled' else 'missed' end;
  -- Counted before the endpoint is locked, so that its deliveries do not wait for the count.
  select count_owed(e, parts_of(v_kind, v_asked.include_pending), period_of(v_asked.since, v_asked.until))
  into v_count from endpoints e where v_kind <> 'event' and scope_id = v_request.scope_id and id = v_request.webhook_id;

  perform pg_advisory_xact_lock_shared(retention_lock());
  v_endpoint := lock_endpoint_for_write(v_request.scope_id, v_request.webhook_id);
  v_replay := replay(v_request);
  if v_replay is not null then
    return v_replay;
  elsif v_endpoint.key is null or v_count is null and v_kind <> 'event' then
    return refusal('unknown_endpoint');
  elsif v_request.expected_version <> v_endpoint.version then
    return refusal('version_mismatch');
  elsif not v_endpoint.enabled then
    return refusal('endpoint_disabled');
  end if;

  if v_kind = 'event' then
    v_event := find_event(v_request.scope_id, v_asked.event_id);
    if v_event.seq is null or v_event.type = 'webhook.test' then
      return refusal('unknown_event');
    elsif exists (select from voided_events where event_seq = v_event.seq) then
      return refusal('event_voided');
    end if;
    select json_build_object('id', last_binding::text, 'state', b.state, 'is_resend', b.is_resend) into v_previous
    from standing_of(v_endpoint.key, v_event.seq), binding_at(v_endpoint.key, last_binding) b;
    v_is_resent := resend_one(v_endpoint.key, v_event.seq, v_asked.delivery_id);
    v_count := json_build_object('count', v_is_resent::integer, 'capped', false);
  end if;
  v_job := start_resend(v_endpoint.key, to_jsonb(v_asked) || jsonb_build_object(
    'kind', v_kind, 'actor', v_request.actor, 'correlation_id', v_request.correlation_id), v_count);

  return issue_receipt(v_request, 202, v_endpoint.version, (
    select to_json(receipt) from (
      select v_request.webhook_id, v_endpoint.version, v_asked.event_id, rfc3339(v_asked.since) as since,
             rfc3339(v_asked.until) as until, v_job.number::text as resend_id, v_job.expected as count,
             v_job.is_capped as capped, v_previous as previous_delivery, v_request.correlation_id,
             rfc3339(v_job.created_at) as created_at) receipt));
end $$;

-- An operator's resend of the kind 'missed' or 'range': on one endpoint, in one scope or, with a null scope,
-- everywhere. Without `p_act` it only counts. A disabled endpoint gets nothing, and is counted apart if it is owed
-- anything. `more_undelivered` is what a range would take beyond the missed events.
create or replace function webhooks.resend_for_operator(
  p_scope_id uuid, p_webhook_id uuid, p_kind text, p_since timestamptz, p_until timestamptz,
  p_include_pending boolean, p_act json
) returns json language plpgsql as $$
declare
  -- So that counting for every scope takes only seconds: past this total it asks only whether an endpoint has any.
  c_most_in_all constant integer := 200000;
  v_refusal json := unknown_target(p_scope_id, p_webhook_id);
  v_period tstzrange := period_of(p_since, p_until);
  v_endpoint endpoints;
  v_count json;
  v_keys integer[] := '{}';
  v_counts json[] := '{}';
  v_more jsonb := sum_counts('{}');
  v_total integer := 0;
  v_disabled integer := 0;
begin
  if v_refusal is not null then
    return v_refusal;
  end if;
  for v_endpoint in
    select * from endpoints where scope_id = p_scope_id and id = coalesce(p_webhook_id, id)
    union all
    select * from endpoints where p_scope_id is null
  loop
    if not v_endpoint.enabled then
      if p_webhook_id is not null then
        return refusal('endpoint_disabled');
      end if;
      v_disabled := v_disabled
        + (count_owed(v_endpoint, parts_of('range', p_include_pending), v_period, 1) ->> 'count')::integer;
      continue;
    end if;
    if p_kind = 'missed' and v_more ->> 'capped' = 'false' then
      v_more := sum_counts(array[v_more::json, count_owed(
        v_endpoint, '{never_bound}', v_period, most_counted() - (v_more ->> 'count')::integer)]);
    end if;
    v_count := count_owed(
      v_endpoint, parts_of(p_kind, p_include_pending), v_period, case when v_total >= c_most_in_all then 1 end);
    continue when v_count ->> 'count' = '0';
    v_keys := v_keys || v_endpoint.key;
    v_counts := v_counts || v_count;
    v_total := v_total + (v_count ->> 'count')::integer;
  end loop;

  if p_act is not null then
    perform lock_endpoints(v_keys);
    perform start_resend(owed.key, jsonb_build_object(
      'kind', p_kind, 'since', p_since, 'until', p_until, 'include_pending', p_include_pending, 'by_operator', true,
      'actor', p_act ->> 'actor', 'reason', p_act ->> 'reason'), owed.count)
    from unnest(v_keys, v_counts) as owed (key, count)
    where (select enabled from endpoints where key = owed.key);
    perform record_act('resend', p_scope_id, p_act, jsonb_build_object(
      'webhook_id', p_webhook_id, 'since', rfc3339(p_since), 'until', rfc3339(p_until),
      'include_pending', p_include_pending, 'undelivered', p_kind = 'range'));
  end if;
  return sum_counts(v_counts) || jsonb_build_object(
    'endpoints', cardinality(v_keys), 'disabled_endpoints', v_disabled, 'more_undelivered', v_more,
    'started', p_act is not null);
end $$;

call webhooks.expose('request_resend', 'write_api');
call webhooks.expose('resend_for_operator', 'operator');
