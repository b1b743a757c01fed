-- A sender's two calls: one to be admitted, and then one for each turn of its loop.

-- A pointer admits one sender, once. Null for any other, and for a sender that was built with other SQL.
create or replace function webhooks.admit_sender(p_pointer uuid, p_fingerprint text)
returns json language plpgsql as $$
declare
  v_is_probe boolean;
  v_main signing_keys := key_for_bodies(false);
  v_large signing_keys := key_for_bodies(true);
begin
  if not schema_fits(p_fingerprint) then
    return null;
  end if;
  update senders set state = 'running', silent_checks = 0, key_choice = key_choice_of(v_main.key, v_large.key)
  where pointer = p_pointer and state = 'offered'
  returning is_probe into v_is_probe;
  return case when found then json_build_object('isProbe', v_is_probe,
    'key', key_for_sender(v_main), 'largeKey', key_for_sender(v_large))
  end;
end $$;

-- Records results, fences the requests that are ready, takes new work, and by doing so renews the sender's leases.
-- `lib/store/tick.ts` describes the call and the answer. A step whose part of the call is null is skipped. A probe
-- runs them all the same, so that a step that cannot run keeps the evidence from being renewed.
create or replace function webhooks.tick(p_pointer uuid, p_call json) returns json language plpgsql as $$
declare
  v_call tick_call := json_populate_record(null::tick_call, p_call);
  -- The sender has reported every request that it sent after a fence in a tick before this one.
  v_settled_before integer := case when v_call.is_last then v_call.number + 1 else v_call.oldest_unsettled end;
  v_has_fences boolean := (v_call.fences).binding_ids is not null;
  v_sender senders;
  v_doubted integer[];
  v_live bigint[];
  v_key smallint;
  v_may_work boolean;
  v_begun integer[];
  v_work json;
begin
  -- If the database has no record of a tick that the sender saw answered, it has gone back to an older copy, in which
  -- the sender's ids may belong to other events. So the sender is turned away, as is a tick that arrives after a later
  -- one.
  update senders set ticks = v_call.number, silent_checks = 0, is_open = v_call.is_open and not is_probe
  where pointer = p_pointer and state <> 'offered' and ticks >= v_call.last_answered and ticks < v_call.number
  returning * into v_sender;
  if not found then
    return json_build_object('standing', 'dismissed');
  end if;

  perform pg_advisory_xact_lock_shared(pause_lock());
  -- Every endpoint whose bindings this tick may change is locked here, so that they are all locked in key order.
  if v_settled_before is not null then
    select array_agg(endpoint_key) into v_doubted from doubtful_attempts
    where sender_key = v_sender.key and tick < v_settled_before;
  end if;
  v_live := lock_endpoints(
    (v_call.results).endpoint_keys || (v_call.fences).endpoint_keys || (v_call.in_flight).endpoint_keys || v_doubted);

  if (v_call.results).binding_ids is not null or v_sender.is_probe then
    if v_sender.state = 'lapsed' then
      perform keep_late_results(v_call.results);
    end if;
    perform record_attempts(v_live, clock(), v_call.results, v_sender.key_choice);
  end if;
  if v_doubted is not null then
    perform withdraw_doubts(v_sender.key, v_settled_before);
  end if;

  v_key := main_key_if_current(v_call.kids);
  if v_call.signed_seqs is not null and v_key is not null then
    perform store_signatures(v_key, v_call.signed_seqs, v_call.signatures);
  end if;

  v_may_work := v_sender.state = 'running' and v_key is not null and schema_fits(v_call.fingerprint)
    and sender_outage(null, v_has_fences or v_call.oldest_unsettled is not null) is null;
  if v_may_work and (v_has_fences or v_sender.is_probe) then
    v_begun := begin_attempts(v_sender, v_call.fences);
  end if;
  if v_may_work and (v_call.skips_wake_ups is not true or (v_call.wants).generations is not null) then
    v_work := take_work(v_sender, v_key, v_call);
  end if;

  -- The sender got no answer to an earlier tick. That tick may still have committed, and taken wake-ups that the sender
  -- never saw, so they are written again.
  if v_call.number > v_call.last_answered + 1 then
    perform wake_scopes(array(select scope_id from leases where sender_key = v_sender.key));
  end if;
  if v_call.windows is not null and v_sender.state = 'running' then
    perform store_windows(v_call.windows);
  end if;
  if (v_call.in_flight).binding_ids is not null then
    perform hold_back_in_flight(v_sender.key, v_call.in_flight);
  end if;
  if v_call.released_scopes is not null then
    perform end_leases(v_sender.key, v_call.released_scopes);
  end if;
  if v_settled_before is not null then
    delete from begun_attempts where sender_key = v_sender.key and tick < v_settled_before;
  end if;
  if v_call.is_last then
    perform end_leases(v_sender.key, null);
    delete from senders where key = v_sender.key;
  end if;

  return json_build_object(
    'standing', case when v_may_work then 'working' else 'halted' end, 'begun', v_begun, 'work', v_work,
    'upkeep', case when v_call.oldest_unsettled is not null then keep_up(v_sender, v_call.limited_endpoints) end);
end $$;

-- The upkeep: the part of a tick that is needed only a few times a second.
create or replace function webhooks.keep_up(p_sender webhooks.senders, p_limited_endpoints integer[])
returns json language plpgsql as $$
begin
  perform record_evidence('consumer', true);
  if p_limited_endpoints is not null then
    perform note_limited(p_limited_endpoints);
  end if;
  return (
    select json_build_object(
      'checkDue', take_turn('check', 0.5), 'hasRelief', coalesce(bool_or(has_room(s)), false))
    from senders s where state = 'running' and not is_probe and key <> p_sender.key);
end $$;

call webhooks.expose('admit_sender', 'sender');
call webhooks.expose('tick', 'sender');
