-- Voiding an event and offboarding a scope, and what every act of an operator shares. An act is given as
-- `{actor, request_id, reason}`, and is recorded in the transaction that carries it out.

create or replace function webhooks.record_act(p_command text, p_scope_id uuid, p_act json, p_detail jsonb)
returns void language sql as $$
  insert into webhooks.operator_acts (command, scope_id, actor, request_id, reason, detail)
  values (p_command, p_scope_id, p_act ->> 'actor', p_act ->> 'request_id', p_act ->> 'reason', p_detail)
$$;

-- Cancels the event's open bindings and keeps it from getting new ones. The answer says who has it already, whose
-- request had left and may yet be accepted, and who may have it without having said so.
create or replace function webhooks.void_event(p_scope_id uuid, p_event_id text, p_act json)
returns json language plpgsql as $$
declare
  v_keys integer[];
  v_event events;
  v_is_new boolean;
  v_outcome jsonb;
begin
  perform pg_advisory_xact_lock_shared(retention_lock());
  v_event := find_event(p_scope_id, p_event_id);
  if v_event.seq is null then
    return coalesce(unknown_target(p_scope_id, null), refusal('unknown_event'));
  end if;
  v_keys := lock_whole_scope(p_scope_id);

  select jsonb_build_object(
    'event_id', p_event_id, 'cancelled_deliveries', count(*) filter (where b.state = 'pending'),
    'received_by', coalesce(jsonb_agg(distinct target) filter (where was_accepted(b.endpoint_key, b.id)), '[]'),
    'in_flight_to', coalesce(jsonb_agg(distinct target) filter (where is_in_flight(b.endpoint_key, b.id)), '[]'),
    'may_have_reached',
      coalesce(jsonb_agg(distinct target) filter (where may_have_reached(b.endpoint_key, b.id)), '[]'))
  into v_outcome
  from bindings_of(v_event.seq) b, destination_of(b.endpoint_key, b.id) target;
  v_outcome := v_outcome || jsonb_build_object('is_safe_to_replace',
    (v_outcome -> 'received_by') || (v_outcome -> 'in_flight_to') || (v_outcome -> 'may_have_reached') = '[]');

  insert into voided_events (event_seq, reason) values (v_event.seq, p_act ->> 'reason') on conflict do nothing;
  v_is_new := found;
  if v_is_new then
    perform cancel_bindings(endpoint_key, array_agg(id), 'voided')
    from bindings_of(v_event.seq) where state = 'pending' group by endpoint_key;
    delete from missed_events where event_seq = v_event.seq;
    -- The event may not have been bound yet. This makes `bind_events` pass it to `bind_late_events`, which skips voided
    -- events.
    update endpoints set bind_late_through = v_event.seq
    where key = any(v_keys) and bind_late_through < v_event.seq;
    perform record_act('void', p_scope_id, p_act, v_outcome);
    perform notify_of_scope(p_scope_id, 'event.voided', v_outcome);
  end if;
  return v_outcome || jsonb_build_object('changed', v_is_new);
end $$;

create or replace function webhooks.offboarding_of(p_scope_id uuid) returns json language sql stable as $$
  select json_build_object(
    'offboarded_at', webhooks.rfc3339(offboarded_at), 'reason', reason, 'erased_at', webhooks.rfc3339(erased_at))
  from webhooks.offboarded_scopes where scope_id = p_scope_id
$$;

-- Disables the scope's endpoints, each with a revision of its own, and has `put_endpoint` refuse the scope from now on.
create or replace function webhooks.offboard_scope(p_scope_id uuid, p_act json) returns json language plpgsql as $$
declare
  v_refusal json := unknown_target(p_scope_id, null);
  v_endpoint endpoints;
  v_old revisions;
  v_outcome jsonb;
begin
  if v_refusal is not null then
    return v_refusal;
  end if;
  perform lock_whole_scope(p_scope_id);
  select jsonb_build_object('disabled_endpoints', count(*), 'cancelled_deliveries', coalesce(sum(pending), 0))
  into v_outcome from endpoints where scope_id = p_scope_id and enabled;
  insert into offboarded_scopes (scope_id, reason) values (p_scope_id, p_act ->> 'reason') on conflict do nothing;
  if not found then
    return v_outcome || '{"changed": false}';
  end if;

  for v_endpoint in select * from endpoints where scope_id = p_scope_id and enabled loop
    select * into v_old from revisions where endpoint_key = v_endpoint.key and version = v_endpoint.version;
    perform add_revision(v_endpoint, v_old, jsonb_populate_record(v_old,
      '{"enabled": false, "actor": "operator", "reason_code": "OFFBOARDED", "correlation_id": "offboard"}'));
  end loop;
  perform record_act('offboard', p_scope_id, p_act, v_outcome);
  perform notify_of_scope(p_scope_id, 'scope.offboarded', v_outcome);
  return v_outcome || '{"changed": true}';
end $$;

-- Undoes an offboarding, for a merchant that returns or was named by mistake. Its endpoints stay disabled until it
-- enables them.
create or replace function webhooks.reinstate_scope(p_scope_id uuid, p_act json) returns json language plpgsql as $$
begin
  perform lock_scope(p_scope_id);
  delete from offboarded_scopes where scope_id = p_scope_id;
  if not found then
    return coalesce(unknown_target(p_scope_id, null), '{"changed": false}');
  end if;
  perform record_act('reinstate', p_scope_id, p_act, '{}');
  return '{"changed": true}';
end $$;

call webhooks.expose('record_act', 'operator');
call webhooks.expose('void_event', 'operator');
call webhooks.expose('offboard_scope', 'operator');
call webhooks.expose('reinstate_scope', 'operator');
