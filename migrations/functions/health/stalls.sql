-- Judging the outcome. Every part can pass its check while a merchant's events go nowhere, so health also looks at the
-- work itself. It does so when it is read, which needs neither the scheduler nor a sender.
--
-- A stall makes one scope `degraded`, and is no outage. An outage would close the fence, so that the work could never
-- move again, and would hold up every other scope too.

-- Longer than a request or a crash holds work up, and short enough that no merchant is misled for a minute.
create or replace function webhooks.stall_time() returns interval language sql immutable as $$
  select interval '45 seconds'
$$;

-- A sender that dies after each fence leaves nothing overdue, because an attempt in doubt waits its retry delay. So
-- this looks for an old binding in doubt, on an endpoint that has had no result since.
create or replace function webhooks.has_lost_results(p_endpoint webhooks.endpoints, p_before timestamptz)
returns boolean language plpgsql stable as $$
begin
  return exists (
    select from doubtful_attempts d,
      lateral (
        select is_cancelled(one, p_endpoint), bound_at from open_bindings one
        where endpoint_key = p_endpoint.key and id = d.binding_id offset 0) b
    where d.endpoint_key = p_endpoint.key and not b.is_cancelled
      -- A request that is in flight while its scope is handed over is in doubt too, but only until its answer comes.
      and case when d.lapsed_at is null then d.started_at else b.bound_at end <= p_before
      and (p_endpoint.last_attempt_at > d.started_at) is not true);
end $$;

-- The stage at which the scope's work has stood still for a cause of ours, or null.
create or replace function webhooks.stall_of(p_scope_id uuid) returns text language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_before timestamptz := v_now - stall_time();
  v_is_unbound boolean := v_before >= (
    select created_at from events
    where seq = (select first_seq from unbound_events where scope_id = p_scope_id order by first_seq limit 1));
begin
  return (
    select min(case
      when v_is_unbound then 'binding'
      when oldest_due(generation) <= v_before and not is_limited(e, v_now) then 'sending'
      when has_lost_results(e, v_before) then 'recording'
      when exists (
        select from resends
        where endpoint_key = e.key and state = 'running' and greatest(created_at, stepped_at) <= v_before
      ) then 'resending'
    end)
    from endpoints e where scope_id = p_scope_id and enabled and not is_paused(e));
end $$;

-- How many scopes stand still at each stage, and one of them to look at. It must answer when every merchant is
-- affected, so it judges only the first 1,000 of each kind of suspect, and `scopes` is then a lower bound.
create or replace function webhooks.count_stalls() returns json language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_before timestamptz := v_now - stall_time();
begin
  return (
    select coalesce(json_agg(stalls order by stage), '[]') from (
      select stage, count(*) as scopes, min(scope_id::text) as scope_id
      from (
          (select distinct scope_id from unbound_events limit 1000)
          union
          (select scope_id from endpoints e
           where pending > 0 and not is_limited(e, v_now) and oldest_due(generation) <= v_before and not is_paused(e)
           limit 1000)
          union
          select (select scope_id from endpoints where key = endpoint_key) from (
            (select distinct endpoint_key from doubtful_attempts limit 1000)
            union
            (select endpoint_key from resends where state = 'running' order by stepped_at limit 1000)) others) suspects,
        stall_of(scope_id) as stage
      where stage is not null group by stage) stalls);
end $$;

-- Notes that these endpoints' due bindings are waiting for their own servers. These locks are taken out of order, so
-- this waits for none, and comes after every step of a tick that can wait. The sender soon names a skipped one again.
create or replace function webhooks.note_limited(p_endpoint_keys integer[]) returns void language plpgsql as $$
declare
  v_now timestamptz := clock();
begin
  update endpoints set limited_at = v_now where key = any(array(
    select key from endpoints
    where key = any(p_endpoint_keys) and (limited_at is null or seconds_apart(limited_at, v_now) >= 5)
    for no key update skip locked));
end $$;

-- Whether the endpoint's due bindings are late because of its own server, and not because of us. A sender's word holds
-- for 30 seconds, which covers the last request of a backlog, and a hand-over.
create or replace function webhooks.is_limited(p_endpoint webhooks.endpoints, p_now timestamptz)
returns boolean language sql stable as $$
  select coalesce(webhooks.seconds_apart(p_endpoint.limited_at, p_now) < 30, false)
$$;
