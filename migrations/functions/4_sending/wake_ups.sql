-- Wake-ups, which tell a scope's sender that a lane has work.

-- Whatever gives bindings a due time calls this, so that their lanes are read then.
create or replace function webhooks.wake_for(p_bindings webhooks.open_bindings[]) returns void language plpgsql as $$
begin
  insert into wake_ups (due_at, generation, scope_id, endpoint_key, route, is_repeat)
  select due_at, generation, (select scope_id from endpoints where key = endpoint_key), endpoint_key, route, is_repeat
  from (
    select distinct due_at, generation, endpoint_key, route, is_repeat(b) from unnest(p_bindings) b
    where isfinite(due_at)) due;
end $$;

-- The same for bindings that may have their wake-ups still. One that is due gets another anyway, since a sender may be
-- taking the first at this moment.
create or replace function webhooks.wake_again_for(p_bindings webhooks.open_bindings[])
returns void language plpgsql as $$
declare
  v_now timestamptz := clock();
begin
  perform wake_for(array(
    select b from unnest(p_bindings) b
    where due_at <= v_now or not exists (
      select from wake_ups w
      where w.scope_id = (select scope_id from endpoints where key = b.endpoint_key) and w.due_at = b.due_at
        and w.generation = b.generation and w.route = b.route and w.is_repeat = is_repeat(b) offset 0)));
end $$;

-- Rebuilds these scopes' wake-ups from their open bindings. This is needed when a sender may have taken wake-ups and
-- not acted on them. An endpoint that is paused gets them when it is resumed.
create or replace function webhooks.wake_scopes(p_scope_ids uuid[]) returns void language plpgsql as $$
begin
  perform wake_again_for(array(
    select first
    from (select generation from endpoints e where scope_id = any(p_scope_ids) and not is_paused(e) offset 0) e,
      first_dues(e.generation) first));
end $$;

-- Takes the due wake-ups of the sender's scopes, and makes a read of the earliest for each lane. An open sender also
-- leases more scopes. It cannot know their routes yet, so their reads ask for the details.
--
-- While any snapshot stays open, vacuum cannot remove deleted wake-ups, and every scan must step over them. So most
-- ticks read only the last two seconds. `o_is_behind` asks the sender to have its next tick read them all.
create or replace function webhooks.take_wake_ups(
  p_sender webhooks.senders, p_recent_only boolean, p_first_read integer, out o_scope_ids uuid[],
  out o_reads webhooks.lane_reads, out o_is_behind boolean
) language plpgsql as $$
declare
  c_few constant integer := 300;
  v_now timestamptz := clock();
  v_from timestamptz := case when p_recent_only then v_now - interval '2 seconds' else '-infinity' end;
  v_due record;
  v_leased uuid[];
  v_scope_ids uuid[];
begin
  -- Usually few wake-ups are due, and we look at them all. When there are more, most may be for other senders or for
  -- none, so we go from the sender's own scopes to their wake-ups instead.
  select count(*) > c_few as are_many, bool_or(sender_key is null) as has_unleased,
         array_agg(place) filter (where sender_key = p_sender.key) as places
  into v_due
  from (
    select ctid as place, (select sender_key from leases where scope_id = w.scope_id) from wake_ups w
    where due_at between v_from and v_now order by due_at limit c_few + 1) oldest;

  if p_sender.is_open and (v_due.has_unleased or v_due.are_many) then
    v_leased := lease_scopes(p_sender.key, v_from, v_now);
  end if;
  v_scope_ids := v_leased;
  if v_due.are_many then
    v_scope_ids := array(select scope_id from leases where sender_key = p_sender.key);
  end if;
  if v_scope_ids is not null then
    v_due.places := v_due.places || array(
      select place from unnest(v_scope_ids) as own (id),
        lateral (select ctid as place from wake_ups where scope_id = own.id and due_at <= v_now offset 0) due
      limit 1000);
  elsif v_due.places is null then
    return;
  end if;

  with taken as (
    delete from wake_ups where ctid = any(v_due.places)
    returning *
  )
  select array_agg(scope_id), array_agg(endpoint_key), array_agg(generation), array_agg(route), array_agg(is_repeat),
         array_agg(to_microseconds(due_at)), array_agg(0), array_agg(p_first_read), array_agg(scope_id = any(v_leased)),
         min(due_at) < v_now - interval '1 second'
  into o_scope_ids, o_reads.endpoint_keys, o_reads.generations, o_reads.routes, o_reads.are_repeats,
       o_reads.after_dues, o_reads.after_ids, o_reads.limits, o_reads.need_details, o_is_behind
  from (
    select distinct on (generation, route, is_repeat) * from taken
    order by generation, route, is_repeat, due_at) earliest;
end $$;

-- During a pause or an outage no sender takes wake-ups, while binding goes on writing them. This chore merges a lane's
-- old ones into one, so that their number follows the lanes and not the events. It answers whether it merged any.
create or replace function webhooks.merge_wake_ups() returns boolean language plpgsql as $$
declare
  v_before timestamptz := clock() - interval '5 seconds';
begin
  -- The earliest is written anew, since a sender may be taking it at this moment.
  with merged as (
    delete from wake_ups where ctid = any(array(
      select place from (
        select place, count(*) over (partition by generation, route, is_repeat) as alike
        from (
          select ctid as place, generation, route, is_repeat from wake_ups where due_at < v_before
          order by due_at desc limit 10000) newest) counted
      where alike > 1))
    returning *
  )
  insert into wake_ups (due_at, generation, scope_id, endpoint_key, route, is_repeat)
  select distinct on (generation, route, is_repeat) due_at, generation, scope_id, endpoint_key, route, is_repeat
  from merged order by generation, route, is_repeat, due_at;
  return found;
end $$;

call webhooks.expose('merge_wake_ups', 'scheduler');
