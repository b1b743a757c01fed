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
  select route, is_repeat
  from unnest(enum_range(null::webhooks.route)) as route, unnest('{f,t}'::boolean[]) as is_repeat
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

-- Leases scopes that have wake-ups due in this period and no sender, those that have waited longest first. It leases
-- only 20 at a time, so that the sender sees their load before it takes more.
create or replace function webhooks.lease_scopes(p_sender_key bigint, p_from timestamptz, p_until timestamptz)
returns uuid[] language plpgsql as $$
declare
  v_leased uuid[];
begin
  with leased as (
    insert into leases (scope_id, sender_key)
    select scope_id, p_sender_key from (
      select scope_id from (
        select scope_id, due_at from wake_ups w
        where due_at between p_from and p_until and not exists (select from leases where scope_id = w.scope_id offset 0)
        order by due_at limit 100) oldest
      group by scope_id order by min(due_at) limit 20) unleased
    order by scope_id
    on conflict do nothing
    returning scope_id
  )
  select array_agg(scope_id) into v_leased from leased;
  return v_leased;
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
