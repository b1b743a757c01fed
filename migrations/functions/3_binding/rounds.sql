-- The scheduler's round: it binds new events, and says when a pointer is to be queued.

-- Returns this run's number, and supersedes every earlier run. Null for a scheduler that was built with other SQL.
create or replace function webhooks.start_scheduler(p_fingerprint text) returns json language sql as $$
  update webhooks.scheduler_runs set newest = newest + 1 where webhooks.schema_fits(p_fingerprint)
  returning to_json(newest)
$$;

-- Whether a sender can take more scopes. One that has been silent for a second may be dead, and a pointer that has not
-- been taken in three seconds may be lost, so neither counts.
create or replace function webhooks.has_room(p_sender webhooks.senders) returns boolean language sql immutable as $$
  select p_sender.is_open and p_sender.silent_checks <= case when p_sender.state = 'offered' then 6 else 2 end
$$;

-- A sender is wanted when work is due and none has room. One that is full or about to end also gets a successor, so
-- that the scopes it gives up do not wait for a Lambda to start.
create or replace function webhooks.needs_sender(p_most_senders integer) returns boolean language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_senders record;
begin
  select count(*) as counted, bool_or(has_room(s)) as has_room into v_senders from senders s
  where not is_probe and (state = 'running' or state = 'offered' and has_room(s));
  if v_senders.has_room or v_senders.counted >= p_most_senders then
    return false;
  end if;
  return (v_senders.counted > 0 or exists (
    select from wake_ups w
    where due_at <= v_now and not (select is_paused(e) from endpoints e where key = w.endpoint_key)
  )) and sender_outage(null) is null;
end $$;

-- The heartbeat commits with the round's work, so a scheduler whose rounds fail has none.
create or replace function webhooks.run_round(p_run bigint, p_fingerprint text, p_most_senders integer, p_beat boolean)
returns json language plpgsql as $$
declare
  v_bound json;
  v_pointers uuid[] := '{}';
begin
  if not schema_fits(p_fingerprint) then
    return json_build_object('standing', 'unfit');
  elsif p_beat and p_run < (select newest from scheduler_runs) then
    return json_build_object('standing', 'superseded');
  end if;

  v_bound := bind_events();
  if p_beat then
    perform record_evidence('heartbeat', true);
    if take_turn('probe', 1) then
      insert into senders (is_probe, is_open) values (true, false) returning v_pointers || pointer into v_pointers;
    end if;
  end if;
  if needs_sender(p_most_senders) then
    insert into senders (is_probe, is_open) values (false, true) returning v_pointers || pointer into v_pointers;
  end if;
  return json_build_object('standing', 'working', 'bound', v_bound, 'pointers', v_pointers);
end $$;

-- Pointers that the queue did not take are withdrawn, so that the next round makes new ones.
create or replace function webhooks.record_enqueue(p_unsent uuid[]) returns void language plpgsql as $$
begin
  delete from senders where pointer = any(p_unsent) and state = 'offered';
  perform record_evidence('enqueue', p_unsent = '{}');
end $$;

call webhooks.expose('start_scheduler', 'scheduler');
call webhooks.expose('run_round', 'scheduler');
call webhooks.expose('record_enqueue', 'scheduler');
