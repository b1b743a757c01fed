-- Working off a resend, in steps that the scheduler takes in turn. Each step is one transaction, so a restart loses
-- nothing. A resend skips an event that got a binding after it was asked for, so asking twice sends once.

-- The next events that a resend looks at, in order, and whether it takes each.
create or replace function webhooks.next_to_resend(p_job webhooks.resends, p_scope_id uuid, p_most integer)
returns table (seq bigint, created_at timestamptz, is_taken boolean) language plpgsql stable as $$
declare
  v_end timestamptz := least(p_job.until, p_job.created_at + interval '1 millisecond');
  v_periods tstzmultirange := tstzmultirange(tstzrange(least(p_job.cursor_at, v_end), v_end));
  v_disabled int8multirange;
begin
  if p_job.kind = 'missed' then
    return query
      select m.event_seq, m.created_at, m.binding_id <= p_job.through_binding from missed_events m
      where m.endpoint_key = p_job.endpoint_key and (m.created_at, m.event_seq) > (p_job.cursor_at, p_job.cursor_seq)
        and m.created_at < p_job.until
      order by m.created_at, m.event_seq limit p_most;
    return;
  elsif p_job.kind = 'while_disabled' then
    -- A ledger may have committed an event into a period after an earlier resend had covered it.
    v_periods := v_periods * (unserved_periods(p_job.endpoint_key, p_only_disabled => true) + (
      select coalesce(range_agg(tstzrange(late.created_at, late.created_at + interval '1 millisecond')), '{}')
      from unbound_before(p_scope_id, (
        select coalesce(max(through_seq), 0) from resends
        where endpoint_key = p_job.endpoint_key and kind in ('range', 'while_disabled')
          and through_seq < p_job.through_seq)) late));
    v_disabled := disabled_spans(p_job.endpoint_key);
  end if;
  return query
    select e.seq, e.created_at, e.seq < p_job.through_seq and case event.standing
        when 'never_bound' then p_job.kind = 'range' or v_disabled @> e.seq
        when 'missed' then p_job.kind = 'range' and event.last_binding <= p_job.through_binding
        else false end
    from (
        select e.seq, e.created_at from events_in(p_scope_id, v_periods) e
        where e.created_at > p_job.cursor_at or e.seq > p_job.cursor_seq limit p_most) e,
      standing_of(p_job.endpoint_key, e.seq) event;
end $$;

-- The first part of a resend: the events whose bindings have ended, or that never had one.
create or replace function webhooks.resend_next_ended(
  p_job webhooks.resends, p_endpoint webhooks.endpoints, p_most integer
) returns webhooks.resends language plpgsql as $$
declare
  v_step record;
begin
  select count(*) as seen, max(created_at) as last_at, (array_agg(seq))[count(*)] as last_seq,
         coalesce(array_agg(seq) filter (where is_taken), '{}') as seqs
  into v_step from next_to_resend(p_job, p_endpoint.scope_id, p_most);
  perform resend_events(p_endpoint.key, v_step.seqs);
  p_job.resent := p_job.resent + cardinality(v_step.seqs);

  if v_step.seen = p_most then
    p_job.cursor_at := v_step.last_at;
    p_job.cursor_seq := v_step.last_seq;
  else
    p_job.cursor_at := least(p_job.until, date_trunc('milliseconds', p_job.created_at));
    p_job.cursor_binding := p_endpoint.cancelled_through;
    p_job.state := case when p_job.include_pending then 'running' else 'done' end;
  end if;
  return p_job;
end $$;

-- The second part, with `include_pending`: each binding that waits for a retry gives way to a new one.
create or replace function webhooks.resend_next_waiting(p_job webhooks.resends, p_most integer)
returns webhooks.resends language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_step record;
begin
  select count(*) as seen, max(id) as last_id, array_agg(id) filter (where is_taken) as ids,
         coalesce(array_agg(distinct event_seq) filter (where is_taken), '{}') as seqs
  into v_step
  from (
    select id, event_seq, waits_for_retry(b, v_now) and exists (
             select from standing_of(endpoint_key, event_seq) event
             where standing = 'pending' and last_binding <= p_job.through_binding
               and is_within(event.created_at, p_job.since, p_job.until)) as is_taken
    from open_bindings b
    where endpoint_key = p_job.endpoint_key and id > p_job.cursor_binding and id <= p_job.through_binding
    order by id limit p_most) next_bindings;

  perform cancel_bindings(p_job.endpoint_key, v_step.ids, 'resent');
  perform resend_events(p_job.endpoint_key, v_step.seqs);
  p_job.resent := p_job.resent + cardinality(v_step.seqs);
  p_job.cursor_binding := coalesce(v_step.last_id, p_job.cursor_binding);
  p_job.state := case when v_step.seen < p_most then 'done' else 'running' end;
  return p_job;
end $$;

create or replace function webhooks.advance_resend(p_endpoint_key integer, p_number integer)
returns void language plpgsql as $$
declare
  c_step constant integer := 1000;
  v_job resends;
  v_endpoint endpoints;
begin
  perform pg_advisory_xact_lock_shared(retention_lock());
  select * into v_endpoint from endpoints where key = p_endpoint_key for no key update;
  -- It is read under the endpoint's lock, since a cancellation or another scheduler may have come first.
  select * into v_job from resends where endpoint_key = p_endpoint_key and number = p_number;
  if v_job.state is distinct from 'running' then
    return;
  end if;

  if v_endpoint.swept_through < v_endpoint.cancelled_through then
    -- Cancelled bindings reach `missed_events` only as they are swept.
    perform sweep_endpoint(v_endpoint);
  elsif v_job.cursor_binding is null then
    v_job := resend_next_ended(v_job, v_endpoint, c_step);
  else
    v_job := resend_next_waiting(v_job, c_step);
  end if;

  update resends
  set state = v_job.state, resent = v_job.resent, cursor_at = v_job.cursor_at, cursor_seq = v_job.cursor_seq,
      cursor_binding = v_job.cursor_binding, stepped_at = clock()
  where endpoint_key = v_job.endpoint_key and number = v_job.number;
end $$;

-- Whether a request that left before the endpoint's bindings were cancelled has no result yet. Its event counts as
-- missed, but may still be accepted, so the endpoint's resends wait for it. A request takes at most 15 seconds, so
-- after twice that its sender has probably died, and they wait no longer.
create or replace function webhooks.awaits_old_answer(p_endpoint_key integer)
returns boolean language plpgsql as $$
declare
  v_since timestamptz := clock() - interval '30 seconds';
  v_endpoint endpoints := (select e from endpoints e where key = p_endpoint_key);
begin
  return v_endpoint.cancelled_through > 0 and exists (
    select from (
        select endpoint_key, binding_id, started_at from doubtful_attempts where is_in_doubt(endpoint_key, binding_id)
        union all
        select endpoint_key, binding_id, begun_at from leases, unreported_attempts(sender_key)
        where scope_id = v_endpoint.scope_id) unanswered
    where endpoint_key = p_endpoint_key and binding_id <= v_endpoint.cancelled_through and started_at > v_since);
end $$;

-- Takes one step of the resend whose turn it is, and returns whether there was one.
create or replace function webhooks.step_resend() returns boolean language plpgsql as $$
declare
  v_job resends;
begin
  select * into v_job from (select * from resends where state = 'running' order by stepped_at offset 0) in_turn
  where not is_resting('step_resend', endpoint_key::text) and not awaits_old_answer(endpoint_key) limit 1;
  if not found then
    return false;
  end if;
  begin
    perform advance_resend(v_job.endpoint_key, v_job.number);
  exception when others or query_canceled then
    perform rest_row('step_resend', v_job.endpoint_key::text, sqlstate, sqlerrm);
  end;
  return true;
end $$;

call webhooks.expose('step_resend', 'scheduler');
