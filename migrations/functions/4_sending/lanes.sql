-- Lanes: the queues in which open bindings wait for their due times.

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

-- When the binding that has waited longest fell due, or when the next one will.
create or replace function webhooks.oldest_due(p_generation bigint) returns timestamptz language plpgsql stable as $$
begin
  return least(
    (select min(due_at) from first_dues(p_generation)),
    (select min(postponed_from) from open_bindings where generation + 0 = p_generation and postponed_from is not null));
end $$;
