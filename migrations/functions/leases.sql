-- Leases, and the wake-ups that tell a sender which lanes have work.

-- A due time as a whole number, which a sender can compare and give back without losing a digit.
create or replace function webhooks.to_microseconds(p_moment timestamptz) returns bigint language sql stable as $$
  select round(date_part('epoch', p_moment) * 1e6::float8)::bigint
$$;

create or replace function webhooks.from_microseconds(p_count bigint) returns timestamptz language sql stable as $$
  select timestamptz 'epoch' + p_count * interval '1 microsecond'
$$;

-- A route has two lanes: one for first attempts, and one for repeats, which are retries and resends.
create or replace function webhooks.all_lanes() returns table (route webhooks.route, is_repeat boolean)
language sql stable as $$
  select route, is_repeat from unnest(enum_range(null::webhooks.route)) as route, unnest('{f,t}'::boolean[]) as is_repeat
$$;

create or replace function webhooks.is_repeat(p_binding webhooks.open_bindings) returns boolean
language sql immutable as $$
  select p_binding.attempts > 0 or p_binding.is_resend
$$;

-- The open bindings of one lane. An index holds them in the order `due_at, id + 0`.
create or replace function webhooks.lane_bindings(p_generation bigint, p_route webhooks.route, p_is_repeat boolean)
returns setof webhooks.open_bindings language sql stable as $$
  select * from webhooks.open_bindings b
  where generation = p_generation and route = p_route and webhooks.is_repeat(b) = p_is_repeat
$$;

-- The binding that is first due in each lane of a generation. A lane with nothing open is left out.
create or replace function webhooks.first_dues(p_generation bigint)
returns setof webhooks.open_bindings language sql stable as $$
  select first.* from webhooks.all_lanes() lane,
    lateral (
      select * from webhooks.lane_bindings(p_generation, lane.route, lane.is_repeat) order by due_at limit 1) first
$$;

-- Whatever gives bindings a due time calls this, so that their lanes are read then.
create or replace function webhooks.wake_for(p_bindings webhooks.open_bindings[]) returns void language plpgsql as $$
begin
  insert into wake_ups (due_at, generation, scope_id, endpoint_key, route, is_repeat)
  select due_at, generation, (select scope_id from endpoints where key = endpoint_key), endpoint_key, route, is_repeat
  from (
    select distinct due_at, generation, endpoint_key, route, is_repeat(b) from unnest(p_bindings) b
    where isfinite(due_at)) due;
end $$;

-- Rebuilds these scopes' wake-ups from their open bindings. This is needed when a sender may have taken wake-ups and
-- not acted on them.
create or replace function webhooks.wake_scopes(p_scope_ids uuid[]) returns void language plpgsql as $$
declare
  v_now timestamptz := clock();
begin
  perform wake_for(array(
    select first
    from (select generation from endpoints where scope_id = any(p_scope_ids) offset 0) e, first_dues(e.generation) first
    where first.due_at <= v_now or not exists (
      select from wake_ups w
      where w.due_at = first.due_at and w.generation = e.generation and w.route = first.route
        and w.is_repeat = is_repeat(first) offset 0)));
end $$;

-- Takes the due wake-ups of the sender's scopes, and makes a read of the earliest for each lane. An open sender first
-- leases scopes that have due wake-ups and no sender. It leases only 20 in a tick, so that it sees their load before it
-- takes more. It cannot know their routes yet, so their reads ask for the details.
--
-- While any snapshot stays open, vacuum cannot remove deleted wake-ups, and every scan must step over them. So most
-- ticks read only the last two seconds. `o_is_behind` asks the sender to have its next tick read them all.
create or replace function webhooks.take_wake_ups(
  p_sender webhooks.senders, p_recent_only boolean, p_first_read integer, out o_scope_ids uuid[],
  out o_reads webhooks.lane_reads, out o_is_behind boolean
) language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_from timestamptz := case when p_recent_only then v_now - interval '2 seconds' else '-infinity' end;
  v_leased uuid[];
begin
  if p_sender.is_open then
    with leased as (
      insert into leases (scope_id, sender_key)
      select scope_id, p_sender.key from (
        select scope_id from (
          select scope_id, due_at from wake_ups w
          where due_at between v_from and v_now and not exists (select from leases where scope_id = w.scope_id offset 0)
          order by due_at limit 2000) oldest
        group by scope_id order by min(due_at) limit 20) unleased
      order by scope_id
      on conflict do nothing
      returning scope_id
    )
    select array_agg(scope_id) into v_leased from leased;
  end if;

  with taken as (
    delete from wake_ups where ctid = any(array(
      select ctid from wake_ups w
      where due_at between v_from and v_now
        and p_sender.key = (select sender_key from leases where scope_id = w.scope_id)
      order by due_at limit 1000))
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

-- Ends the sender's leases on these scopes, or on all of its scopes if that is null. Whatever it had taken and not
-- attempted goes to the next sender.
create or replace function webhooks.end_leases(p_sender_key bigint, p_scope_ids uuid[])
returns void language plpgsql as $$
declare
  v_scope_ids uuid[];
begin
  with ended as (
    delete from leases where sender_key = p_sender_key and (p_scope_ids is null or scope_id = any(p_scope_ids))
    returning scope_id
  )
  select array_agg(scope_id) into v_scope_ids from ended;
  perform wake_scopes(v_scope_ids);
end $$;

create or replace function webhooks.store_windows(p_windows json) returns void language plpgsql as $$
begin
  insert into windows as stored (endpoint_key, route, generation, state)
  select distinct on ("endpointKey", route) "endpointKey", route, generation, state
  from json_to_recordset(p_windows) as ("endpointKey" integer, route route, generation bigint, state json)
  order by "endpointKey", route, generation desc
  on conflict (endpoint_key, route) do update set generation = excluded.generation, state = excluded.state
    where excluded.generation >= stored.generation;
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
