-- The only delete of history. An event goes, with its bindings, attempts and signatures, once the retention period
-- has passed since it was bound and since its last binding ended.

create or replace function webhooks.retain(p_seqs bigint[], p_since timestamptz) returns void language plpgsql as $$
begin
  insert into retention_queue (since, seqs)
  select p_since, p_seqs[first:first + 499] from generate_series(1, cardinality(p_seqs), 500) as first;
end $$;

create or replace function webhooks.delete_events(p_seqs bigint[]) returns void language plpgsql as $$
declare
  v_gone record;
begin
  perform set_config('webhooks.in_retention', 'on', true);
  for v_gone in
    with gone as (delete from ended_bindings where event_seq = any(p_seqs) returning *)
    select endpoint_key, array_agg(id) as ids,
           count(*) filter (where state = 'delivered' and not is_test) as delivered,
           count(*) filter (where state = 'failed' and not is_test) as failed,
           count(*) filter (where state = 'cancelled' and not is_test) as cancelled
    from gone group by endpoint_key order by endpoint_key
  loop
    update endpoints
    set delivered = delivered - v_gone.delivered, failed = failed - v_gone.failed,
        cancelled = cancelled - v_gone.cancelled
    where key = v_gone.endpoint_key;
    -- One look-up for each binding. Given `binding_id = any(…)`, PostgreSQL 15 may read all of the endpoint's rows.
    delete from attempts where ctid = any(array(
      select made.ctid from unnest(v_gone.ids) as gone (id),
        lateral (
          select ctid from attempts where endpoint_key = v_gone.endpoint_key and binding_id = gone.id offset 0) made));
    delete from late_results where endpoint_key = v_gone.endpoint_key and binding_id = any(v_gone.ids);
  end loop;
  delete from missed_events where event_seq = any(p_seqs);
  delete from voided_events where event_seq = any(p_seqs);
  delete from signatures where event_seq = any(p_seqs);
  delete from events where seq = any(p_seqs);
  perform set_config('webhooks.in_retention', 'off', true);
end $$;

-- Deletes the endpoints, revisions and receipts of one scope that was offboarded before the cutoff, once the events
-- that it had by then are gone. Events that a ledger publishes for it later go to no endpoint, so they do not hold this
-- up.
create or replace function webhooks.erase_offboarded_scope(p_cutoff timestamptz) returns boolean language plpgsql as $$
declare
  v_scope_id uuid;
  v_keys integer[];
begin
  select scope_id into v_scope_id from offboarded_scopes o
  where erased_at is null and offboarded_at < p_cutoff and not is_resting('step_retention', scope_id::text)
    and not exists (select from events where scope_id = o.scope_id and created_at <= o.offboarded_at offset 0)
    and not exists (select from endpoints where scope_id = o.scope_id and next_binding(key, 0) is not null offset 0)
  order by offboarded_at limit 1;
  if not found then
    return false;
  end if;
  v_keys := lock_whole_scope(v_scope_id);
  -- The scope may have been reinstated while we waited for its lock.
  update offboarded_scopes set erased_at = clock() where scope_id = v_scope_id and offboarded_at < p_cutoff;
  if found then
    perform set_config('webhooks.in_retention', 'on', true);
    delete from receipts where scope_id = v_scope_id;
    delete from revisions where endpoint_key = any(v_keys);
    delete from resends where endpoint_key = any(v_keys);
    delete from windows where endpoint_key = any(v_keys);
    delete from endpoints where key = any(v_keys);
    delete from pauses where scope_id = v_scope_id;
    perform set_config('webhooks.in_retention', 'off', true);
  end if;
  return true;
exception when others or query_canceled then
  perform rest_row('step_retention', v_scope_id::text, sqlstate, sqlerrm);
  return true;
end $$;

-- Looks at about 1,000 old events, and returns whether there was anything to do.
create or replace function webhooks.step_retention() returns boolean language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_cutoff timestamptz := v_now - (select retention_days from settings) * interval '24 hours';
  v_entry record;
  v_seqs bigint[] := '{}';
  v_group record;
  v_had_unaddressed boolean;
  v_had_rejections boolean;
begin
  if not pg_try_advisory_xact_lock(retention_lock()) then
    return false;
  elsif erase_offboarded_scope(v_cutoff) then
    return true;
  end if;
  v_had_unaddressed := forget_unaddressed();
  delete from rejected_events
  where key = any(array(select key from rejected_events where rejected_at < v_cutoff order by rejected_at limit 100));
  v_had_rejections := found;

  for v_entry in select key, seqs from retention_queue where since < v_cutoff order by since loop
    delete from retention_queue where key = v_entry.key;
    v_seqs := v_seqs || v_entry.seqs;
    exit when cardinality(v_seqs) >= 1000;
  end loop;

  -- Events that must still be kept go back into the queue, grouped by the hour in which they were last used.
  for v_group in
    select array_agg(seq) as seqs, max(used_at) as used_at
    from (
      select seq, case when exists (select from open_bindings where event_seq = seq offset 0) then v_now
        else (select max(ended_at) from ended_bindings where event_seq = seq) end as used_at
      from unnest(v_seqs) as seq offset 0) judged
    group by case when used_at >= v_cutoff then date_trunc('hour', used_at) end
  loop
    if v_group.used_at >= v_cutoff then
      perform retain(v_group.seqs, v_group.used_at);
      continue;
    end if;
    begin
      perform delete_events(v_group.seqs);
    exception when others or query_canceled then
      -- They go behind all that is due, so that events which cannot be deleted hold up no others.
      perform retain(v_group.seqs, v_cutoff + interval '10 seconds');
      raise log 'webhooks.step_retention failed in delete_events: %', sqlerrm;
      perform note_failure('step_retention', '', sqlstate || ' in delete_events');
    end;
  end loop;
  return v_had_unaddressed or v_had_rejections or v_seqs <> '{}';
end $$;

call webhooks.expose('step_retention', 'scheduler');
