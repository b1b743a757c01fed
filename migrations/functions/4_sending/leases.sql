-- Leases: which sender has which scopes, and what it leaves for the next.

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

-- Returns the generations of those of these endpoints that the sender may send to: it leases their scope, and they are
-- not paused.
create or replace function webhooks.sendable_generations(p_sender_key bigint, p_endpoint_keys integer[])
returns bigint[] language plpgsql as $$
begin
  return array(
    select generation from endpoints e
    where key = any(p_endpoint_keys) and p_sender_key = (select sender_key from leases where scope_id = e.scope_id)
      and e.paused_at is null and not exists (select from pauses where scope_id = e.scope_id offset 0));
end $$;
