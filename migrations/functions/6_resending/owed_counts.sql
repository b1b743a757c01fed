-- Counting what an endpoint is owed. These functions find the events that are worth asking `standing_of` about, so that
-- no count reads the bindings that were delivered, or grows with an endpoint's history.

-- The stretches of the timeline in which the endpoint was disabled, after it had first been enabled.
create or replace function webhooks.disabled_spans(p_endpoint_key integer)
returns int8multirange language plpgsql stable as $$
begin
  return (
    select coalesce(range_agg(int8range(seq, next_seq)), '{}')
    from (
      select seq, enabled, lead(seq) over by_version as next_seq, bool_or(enabled) over by_version as was_ever_enabled
      from revisions where endpoint_key = p_endpoint_key window by_version as (order by version)) revision
    where was_ever_enabled and not enabled);
end $$;

-- The periods that may hold events which were never bound to the endpoint, less what resends have covered since: those
-- of `disabled_spans` and, unless only they are wanted, the time before it was first enabled. An event gets its time
-- just before its sequence number, so the two can disagree slightly, and each period is widened by a second at both
-- ends.
create or replace function webhooks.unserved_periods(p_endpoint_key integer, p_only_disabled boolean)
returns tstzmultirange language plpgsql stable as $$
declare
  c_margin constant interval := '1 second';
  v_periods record;
  v_covered record;
begin
  select coalesce(range_agg(tstzrange(least(began, ended) - c_margin, ended + c_margin))
           filter (where was_ever_enabled and not enabled), '{}') as disabled,
         tstzmultirange(tstzrange('-infinity', coalesce(min(began) filter (where enabled), 'infinity') + c_margin))
           as before_enabled
  into v_periods
  from (
    select created_at as began, lead(created_at, 1, 'infinity') over by_version as ended, enabled,
           bool_or(enabled) over by_version as was_ever_enabled
    from revisions where endpoint_key = p_endpoint_key window by_version as (order by version)) revision;

  select coalesce(range_agg(tstzrange(since, cursor_at)), '{}') as by_any,
         coalesce(range_agg(tstzrange(since, cursor_at)) filter (where kind = 'range'), '{}') as by_range
  into v_covered from resends
  where endpoint_key = p_endpoint_key and kind in ('range', 'while_disabled') and cursor_at > since;

  return (v_periods.disabled - v_covered.by_any)
    + case when p_only_disabled then '{}' else v_periods.before_enabled - v_covered.by_range end;
end $$;

-- A scope's events in these periods, oldest first.
create or replace function webhooks.events_in(p_scope_id uuid, p_periods tstzmultirange)
returns table (seq bigint, created_at timestamptz) language sql stable as $$
  select event.seq, event.created_at
  from unnest(p_periods) as period,
    lateral (
      select seq, created_at from webhooks.events
      where scope_id = p_scope_id and created_at >= lower(period) and created_at < upper(period)
      order by created_at, seq offset 0) event
$$;

-- A scope's events that the scheduler has yet to bind. Given a place on the timeline, it skips most of those after it.
create or replace function webhooks.unbound_before(p_scope_id uuid, p_seq bigint)
returns table (seq bigint, created_at timestamptz) language sql stable as $$
  select e.seq, e.created_at from webhooks.unbound_events u, unnest(u.seqs) as unbound (seq),
    lateral (
      select seq, created_at from webhooks.events where seq = unbound.seq and scope_id::text = p_scope_id::text
      offset 0) e
  where u.scope_id in (p_scope_id, '00000000-0000-0000-0000-000000000000')
    and u.first_seq < coalesce(p_seq, 9223372036854775807)
$$;

-- The events of a period that were never bound to the endpoint, or only those of them in `disabled_spans`.
create or replace function webhooks.never_bound_in(
  p_endpoint webhooks.endpoints, p_only_disabled boolean, p_period tstzrange, p_most integer
) returns table (seq bigint, created_at timestamptz) language plpgsql stable as $$
declare
  v_spans int8multirange := case when p_only_disabled then disabled_spans(p_endpoint.key) else '{(,)}' end;
  v_periods tstzmultirange;
begin
  if isempty(v_spans) then
    return;
  end if;
  v_periods := unserved_periods(p_endpoint.key, p_only_disabled) * tstzmultirange(p_period);
  return query
    select candidate.seq, candidate.created_at
    from (
        select e.seq, e.created_at from events_in(p_endpoint.scope_id, v_periods) e
        union all
        -- The events that the scheduler has yet to bind can be from any period.
        select e.seq, e.created_at from unbound_before(p_endpoint.scope_id, upper(v_spans)) e
        where p_period @> e.created_at and not v_periods @> e.created_at
        offset 0) candidate,
      standing_of(p_endpoint.key, candidate.seq) event
    where v_spans @> candidate.seq and event.standing = 'never_bound'
    limit p_most;
end $$;

-- Returns the open bindings of a period's events if the period is short and the endpoint's backlog is long, since they
-- are then quicker to find through their events than through the backlog. Otherwise it returns null.
create or replace function webhooks.open_in_short_period(
  p_endpoint webhooks.endpoints, p_period tstzrange, p_backlog bigint
) returns webhooks.open_bindings[] language plpgsql stable as $$
declare
  c_long_backlog constant integer := 1000;
  c_long_period constant integer := 20000;
  v_seqs bigint[];
begin
  if p_backlog < c_long_backlog or not (isfinite(lower(p_period)) or isfinite(upper(p_period))) then
    return null;
  end if;
  v_seqs := array(select seq from events_in(p_endpoint.scope_id, tstzmultirange(p_period)) limit c_long_period);
  return case when cardinality(v_seqs) < c_long_period then array(
    select found.b
    from unnest(v_seqs) as seq, lateral (select b from open_bindings b where event_seq = seq offset 0) found
    where (found.b).endpoint_key = p_endpoint.key) end;
end $$;

-- A cancellation takes effect before its bindings have been swept into history and `missed_events`, so those are read
-- too. An event can therefore come twice.
create or replace function webhooks.missed_in(p_endpoint webhooks.endpoints, p_period tstzrange, p_most integer)
returns table (seq bigint, created_at timestamptz) language plpgsql stable as $$
declare
  v_open open_bindings[] :=
    open_in_short_period(p_endpoint, p_period, p_endpoint.cancelled_through - p_endpoint.swept_through);
begin
  return query
    (select m.event_seq, m.created_at from missed_events m
     where m.endpoint_key = p_endpoint.key and m.created_at >= lower(p_period) and m.created_at < upper(p_period)
     order by m.created_at offset 0)
    union all
    select b.event_seq, event.created_at
    from (
        select event_seq from unnest(v_open) b where is_cancelled(b, p_endpoint)
        union all (
          select event_seq from open_bindings
          where v_open is null and endpoint_key = p_endpoint.key
            and id > p_endpoint.swept_through and id <= p_endpoint.cancelled_through
          order by id)
        offset 0) b,
      standing_of(p_endpoint.key, b.event_seq) event
    where event.standing = 'missed' and p_period @> event.created_at
    limit p_most;
end $$;

-- The pending events that wait for a retry.
create or replace function webhooks.waiting_in(p_endpoint webhooks.endpoints, p_period tstzrange, p_most integer)
returns table (seq bigint, created_at timestamptz) language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_open open_bindings[] := open_in_short_period(p_endpoint, p_period, p_endpoint.pending);
begin
  return query
    select (found.b).event_seq, event.created_at
    from (
        select b from unnest(v_open) b where not is_cancelled(b, p_endpoint)
        union all
        select of_lane.b from (select * from all_lanes() where is_repeat offset 0) lane,
          lateral (
            select b from lane_bindings(p_endpoint.generation, lane.route, lane.is_repeat) b where due_at > v_now
            offset 0) of_lane
        where v_open is null
        offset 0) found,
      standing_of(p_endpoint.key, (found.b).event_seq) event
    where waits_for_retry(found.b, v_now) and event.standing = 'pending' and p_period @> event.created_at
    limit p_most;
end $$;

-- The parts of what is owed that a resend of this kind takes.
create or replace function webhooks.parts_of(p_kind text, p_include_pending boolean)
returns text[] language sql immutable as $$
  select case p_kind when 'range' then '{missed,never_bound}' else array[p_kind] end
    || case when p_include_pending then '{waiting}'::text[] end
$$;

-- Counts the events of a period that are in any of these parts: 'missed', 'waiting', and either 'never_bound' or the
-- share of it that is 'while_disabled'. Answers `{count, capped, oldest_created_at}`.
create or replace function webhooks.count_owed(
  p_endpoint webhooks.endpoints, p_parts text[], p_period tstzrange, p_most integer default null
) returns json language plpgsql as $$
declare
  v_most integer := coalesce(p_most, most_counted());
begin
  return (
    select json_build_object(
      'count', least(count(distinct seq), v_most), 'capped', count(*) > v_most,
      'oldest_created_at', rfc3339(min(created_at)))
    from (
      select * from missed_in(p_endpoint, p_period, v_most + 1)
      where 'missed' = any(p_parts) and p_endpoint.failed + p_endpoint.cancelled > 0
      union all
      select * from waiting_in(p_endpoint, p_period, v_most + 1)
      where 'waiting' = any(p_parts) and p_endpoint.pending > 0
      union all
      select * from never_bound_in(p_endpoint, 'while_disabled' = any(p_parts), p_period, v_most + 1)
      where p_parts && '{never_bound,while_disabled}') owed);
end $$;

-- Adds up answers of `count_owed`.
create or replace function webhooks.sum_counts(p_counts json[]) returns jsonb language sql stable as $$
  select jsonb_build_object(
    'count', coalesce(sum(count), 0), 'capped', coalesce(bool_or(capped), false),
    'oldest_created_at', min(oldest_created_at))
  from json_to_recordset(to_json(p_counts)) as one (count integer, capped boolean, oldest_created_at text)
$$;

-- For the screen of one scope. That can have many disabled endpoints which every event passes by, so for those it stops
-- counting sooner.
create or replace function webhooks.owed_summary(p_endpoint webhooks.endpoints) returns jsonb language sql as $$
  select webhooks.count_owed(p_endpoint, '{missed}', always)::jsonb
    || jsonb_build_object('while_disabled', passed_by -> 'count', 'while_disabled_capped', passed_by -> 'capped')
  from webhooks.period_of(null, null) as always,
    webhooks.count_owed(p_endpoint, '{while_disabled}', always, case when not p_endpoint.enabled then 1000 end)
      as passed_by
$$;

-- Null for an unknown endpoint.
create or replace function webhooks.read_missed(
  p_scope_id uuid, p_webhook_id uuid, p_since timestamptz, p_until timestamptz, p_include_pending boolean
) returns json language plpgsql as $$
declare
  v_period tstzrange := period_of(p_since, p_until);
  v_parts text[] := parts_of(case when p_since is null then 'missed' else 'range' end, p_include_pending);
begin
  return (
    select count_owed(e, v_parts, v_period)::jsonb || jsonb_build_object(
      'while_disabled', passed_by -> 'count', 'while_disabled_capped', passed_by -> 'capped',
      'waiting', waiting -> 'count', 'waiting_capped', waiting -> 'capped')
    from endpoints e, count_owed(e, '{while_disabled}', v_period) as passed_by,
      count_owed(e, '{waiting}', v_period) as waiting
    where scope_id = p_scope_id and id = p_webhook_id);
end $$;

call webhooks.expose('read_missed', 'read_api');
