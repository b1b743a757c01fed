-- What the result of an attempt does to its binding and its endpoint.

-- The wait before the attempt that follows attempt number `p_failed`. Null after the 11th.
create or replace function webhooks.retry_delay(p_failed integer) returns interval language sql immutable as $$
  select ('{10,60,300,1800,7200,21600,43200,86400,86400,86400}'::integer[])[p_failed] * interval '1 second'
$$;

-- Writes attempts to history, and ends or reschedules their bindings. An attempt that is already recorded changes
-- nothing, so a report can be repeated. If its binding has been cancelled, the attempt is recorded and the binding
-- stays cancelled. Ages and durations are in milliseconds. Ages count back from `p_now`, and retry delays run from it.
create or replace function webhooks.record_attempts(
  p_live bigint[], p_now timestamptz, p_results webhooks.attempt_results, p_key_choice smallint
) returns void language plpgsql as $$
declare
  v_tally record;
  v_unsuccessful record;
begin
  with recorded as (
    insert into attempts (endpoint_key, binding_id, number, started_at, duration_ms, http_status, failure, key_choice)
    select endpoint_key, binding_id, number, p_now - age * interval '1 millisecond', duration, status, failure,
           p_key_choice
    from unnest(
        p_results.endpoint_keys, p_results.binding_ids, p_results.numbers, p_results.ages, p_results.durations,
        p_results.statuses, p_results.failures)
      as given (endpoint_key, binding_id, number, age, duration, status, failure)
    on conflict do nothing
    returning *
  ), judged as (
    select b.*, a.number, a.started_at, a.http_status, a.failure,
      case
        when a.failure is null then 'delivered'::ended_state
        when a.http_status = 410 or retry_delay(a.number) is null or b.is_test then 'failed'
      end as state,
      case when a.http_status = 410 then 'gone' when a.failure is not null then 'attempts_exhausted' end as reason
    from recorded a,
      lateral (
        select ctid as place, * from open_bindings where endpoint_key = a.endpoint_key and id = a.binding_id offset 0) b
    where b.generation = any(p_live)
  ), closed as (
    delete from open_bindings where ctid = any(array(select place from judged where state is not null))
  ), ended as (
    insert into ended_bindings (
      id, event_seq, ended_at, endpoint_key, version, state, is_test, reason, bound_at, is_resend)
    select id, event_seq, p_now, endpoint_key, version, state, is_test, reason, bound_at, is_resend
    from judged where state is not null
  )
  select array_agg(endpoint_key) as endpoint_keys, array_agg(delivered) as delivered, array_agg(failed) as failed,
         array_agg(accepted_routes) as accepted_routes, array_agg(failed_routes) as failed_routes,
         json_agg(unsuccessful) filter (where unsuccessful is not null) as unsuccessful,
         coalesce(sum(delivered), 0) as all_delivered
  into v_tally
  from (
    select endpoint_key, count(*) filter (where state = 'delivered') as delivered,
           count(*) filter (where state = 'failed') as failed,
           string_agg(route::text, ' ') filter (where failure is null) as accepted_routes,
           jsonb_object_agg(route, jsonb_build_object('since', started_at, 'binding_id', id, 'number', number))
             filter (where failure is not null) as failed_routes,
           json_agg(judged) filter (where failure is not null) as unsuccessful
    from judged where not is_test group by endpoint_key) each_endpoint;

  -- A success that delivered no binding may be that of one which had been cancelled.
  if cardinality(array_positions(p_results.failures, null)) > v_tally.all_delivered then
    perform note_accepted(p_results.endpoint_keys, p_results.binding_ids);
  end if;
  if v_tally.unsuccessful is not null then
    perform follow_failures(v_tally.unsuccessful, p_now);
  end if;
  perform count_attempts(
    v_tally.endpoint_keys, v_tally.delivered, v_tally.failed, v_tally.accepted_routes, v_tally.failed_routes, p_now);
end $$;

-- Gives each binding that has an attempt left its next due time, and tells the platform of those that have none.
create or replace function webhooks.follow_failures(p_by_endpoint json, p_now timestamptz)
returns void language plpgsql as $$
declare
  v_failures record;
begin
  with failures as (
    select one.* from json_array_elements(p_by_endpoint) as of_endpoint,
      json_to_recordset(of_endpoint) as one (
        endpoint_key integer, id bigint, event_seq bigint, number smallint, http_status smallint, failure text,
        state text, reason text)
  )
  select array_agg(endpoint_key) filter (where state is null) as endpoint_keys,
         array_agg(id) filter (where state is null) as ids, array_agg(number) filter (where state is null) as numbers,
         array_agg(endpoint_key) filter (where state = 'failed') as failed_keys,
         array_agg(event_seq) filter (where state = 'failed') as failed_seqs,
         array_agg(jsonb_build_object(
           'delivery_id', id::text, 'event_id', (select e.id from events e where seq = event_seq),
           'reason', reason, 'attempts', number, 'http_status', http_status, 'failure', failure
         )) filter (where state = 'failed') as notices
  into v_failures from failures;

  if v_failures.failed_keys is not null then
    perform note_missed(v_failures.failed_keys, v_failures.failed_seqs);
    perform notify(endpoint_key, 'delivery.failed', detail)
    from unnest(v_failures.failed_keys, v_failures.notices) as failed (endpoint_key, detail);
  end if;
  perform reschedule(v_failures.endpoint_keys, v_failures.ids, v_failures.numbers, p_now);
end $$;

-- Makes each binding due after the delay that follows the given attempt. If no attempt is left, it is never due.
create or replace function webhooks.reschedule(
  p_endpoint_keys integer[], p_binding_ids bigint[], p_numbers smallint[], p_from timestamptz
) returns void language plpgsql as $$
declare
  v_places tid[];
  v_bindings open_bindings[];
begin
  v_places := array(
    select (select ctid from open_bindings where endpoint_key = given.endpoint_key and id = given.id)
    from unnest(p_endpoint_keys, p_binding_ids) as given (endpoint_key, id));
  with moved as (
    update open_bindings b
    set (due_at, attempts) = (
          select coalesce(p_from + delay, 'infinity'), case when delay is null then b.attempts else number end
          from (select p_numbers[array_position(v_places, b.ctid)] as number offset 0) failed,
            lateral (select case when not b.is_test then retry_delay(number) end as delay) next),
        postponed_from = null
    where ctid = any(v_places)
    returning b
  )
  select array_agg(b) into v_bindings from moved;
  perform wake_for(v_bindings);
end $$;

-- An endpoint's `failing_routes` after one report. A route that fails again keeps its `since`. One that has a success in
-- the report has recovered, even if it also has a failure there. `p_accepted` holds names with spaces between them.
create or replace function webhooks.failing_routes_after(p_before jsonb, p_accepted text, p_failed jsonb)
returns jsonb language plpgsql immutable as $$
begin
  return (
    select jsonb_object_agg(route, latest || jsonb_build_object('since', coalesce(p_before -> route, latest) -> 'since'))
    from jsonb_each(coalesce(p_before, '{}') || coalesce(p_failed, '{}')) as each (route, latest)
    where route <> all(string_to_array(coalesce(p_accepted, ''), ' ')));
end $$;

-- Keeps the endpoints' counts. It tells the platform once when an endpoint has only failed for five minutes, and once
-- when it answers again.
create or replace function webhooks.count_attempts(
  p_keys integer[], p_delivered bigint[], p_failed bigint[], p_accepted_routes text[], p_failed_routes jsonb[],
  p_now timestamptz
) returns void language plpgsql as $$
declare
  v_long_ago timestamptz := clock() - interval '1 minute';
  v_changed integer[];
begin
  with counted as (
    update endpoints
    set (pending, delivered, failed, failing_since, failing_routes) = (
          select pending - p_delivered[i] - p_failed[i], delivered + p_delivered[i], failed + p_failed[i],
                 -- An attempt that is recorded long after it ended says nothing of how the endpoint is now.
                 case when p_now < v_long_ago then failing_since
                   when p_delivered[i] = 0 then coalesce(failing_since, p_now) end,
                 case when p_now < v_long_ago then failing_routes
                   when failing_routes is not null or p_failed_routes[i] is not null
                     then failing_routes_after(failing_routes, p_accepted_routes[i], p_failed_routes[i]) end
          from (select array_position(p_keys, key) as i offset 0) tally),
        last_attempt_at = greatest(last_attempt_at, p_now)
    where key = any(p_keys)
    returning key, failing_since, noticed_failing_since
  )
  select array_agg(key) into v_changed from counted
  where failing_since is distinct from noticed_failing_since
    and (failing_since is null or failing_since <= p_now - interval '5 minutes');

  if v_changed is not null then
    update endpoints set noticed_failing_since = failing_since where key = any(v_changed);
    perform case when failing_since is null then notify(key, 'endpoint.recovered', '{}')
      else notify(key, 'endpoint.failing', jsonb_build_object('failing_since', rfc3339(failing_since))) end
    from endpoints where key = any(v_changed);
  end if;
end $$;
