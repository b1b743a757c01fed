-- The back-office's reads. None returns a URL's path or an event's body, and none grows with an endpoint's backlog.

-- When the binding that has waited longest fell due, or when the next one will.
create or replace function webhooks.oldest_due(p_generation bigint) returns timestamptz language plpgsql stable as $$
begin
  return least(
    (select min(due_at) from first_dues(p_generation)),
    (select min(postponed_from) from open_bindings where generation + 0 = p_generation and postponed_from is not null));
end $$;

create or replace function webhooks.has_backlog(p_scope_id uuid) returns boolean language plpgsql as $$
declare
  v_settings settings := (select s from settings s);
  v_overdue_before timestamptz := clock() - v_settings.backlog_overdue_seconds * interval '1 second';
begin
  return (
    select sum(pending) > v_settings.backlog_pending
      or bool_or(pending > 0 and oldest_due(generation) <= v_overdue_before)
    from endpoints e where scope_id = p_scope_id) is true;
end $$;

create or replace function webhooks.read_integrations(p_scope_id uuid) returns json language plpgsql as $$
declare
  v_outage text := sender_outage(p_scope_id);
begin
  return json_build_object(
    'projection', 'integrations_v1',
    'scope_id', p_scope_id,
    'sender', case
      when v_outage is not null then json_build_object('status', 'unavailable', 'reason', v_outage)
      when has_backlog(p_scope_id) or stall_of(p_scope_id) is not null
        then json_build_object('status', 'degraded', 'reason', 'delivery_backlog')
      else json_build_object('status', 'healthy', 'reason', null)
    end,
    'endpoints', array(
      select (
        select json_build_object(
          'id', e.id, 'label', r.label, 'api_version', r.api_version, 'enabled', r.enabled, 'version', r.version,
          'routes', public_routes(r),
          'deliveries', json_build_object(
            'pending', e.pending, 'delivered', e.delivered, 'failed', e.failed, 'cancelled', e.cancelled))
        from revisions r where r.endpoint_key = e.key and r.version = e.version)
      from endpoints e where e.scope_id = p_scope_id order by e.key + 0));
end $$;

create or replace function webhooks.attempt_json(p_attempt record) returns json language plpgsql stable as $$
begin
  return json_build_object(
    'number', p_attempt.number, 'started_at', rfc3339(p_attempt.started_at), 'duration_ms', p_attempt.duration_ms,
    'http_status', p_attempt.http_status, 'failure', p_attempt.failure);
end $$;

-- An endpoint's bindings with these numbers and those between, open or ended. One that has been cancelled shows as
-- cancelled even before it is moved to history.
create or replace function webhooks.bindings_between(p_endpoint_key integer, p_first bigint, p_last bigint)
returns table (
  id bigint, event_seq bigint, version integer, state text, reason text, bound_at timestamptz, ended_at timestamptz,
  due_at timestamptz, is_resend boolean
) language sql stable as $$
  select id, event_seq, version, case when is_cancelled then 'cancelled' else 'pending' end, cause.reason,
         bound_at, cause.cancelled_at, case when not is_cancelled then due_at end, is_resend
  from webhooks.open_bindings b left join webhooks.cancellation_after(p_endpoint_key, b.version) cause on true,
    lateral (select webhooks.is_cancelled(b, e) from webhooks.endpoints e where key = p_endpoint_key offset 0) own
  where endpoint_key = p_endpoint_key and id between p_first and p_last
  union all
  select id, event_seq, version, state::text, reason, bound_at, ended_at, null, is_resend
  from unnest(enum_range(null::webhooks.ended_state)) as each (wanted),
    lateral (
      select * from webhooks.ended_bindings
      where endpoint_key = p_endpoint_key and state = wanted and id between p_first and p_last offset 0) b
$$;

create or replace function webhooks.binding_at(p_endpoint_key integer, p_id bigint)
returns table (
  event_seq bigint, version integer, state text, reason text, bound_at timestamptz, ended_at timestamptz,
  due_at timestamptz, is_resend boolean
) language sql stable as $$
  select event_seq, version, state, reason, bound_at, ended_at, due_at, is_resend
  from webhooks.bindings_between(p_endpoint_key, p_id, p_id)
$$;

-- A binding as the API and the export show it, but for its attempts. 0.1.0 stored neither `bound_at` nor `is_resend`,
-- so they are inferred for its bindings. One is a resend if the event had an earlier binding on this endpoint, and a
-- resend was made at about the time of its first attempt.
create or replace function webhooks.public_delivery(
  p_endpoint_key integer, p_id bigint, p_event_seq bigint, p_state text, p_reason text, p_bound_at timestamptz,
  p_ended_at timestamptz, p_due_at timestamptz, p_is_resend boolean
) returns table (
  id text, event_id text, event_type text, created_at text, state text, reason text, bound_at text, ended_at text,
  next_attempt_at text, is_resend boolean, replaced_by text, voided boolean, event_accepted boolean
) language sql stable as $$
  select p_id::text, event.id, event.type, webhooks.rfc3339(event.created_at), p_state, p_reason,
         webhooks.rfc3339(coalesce(p_bound_at, case when has_earlier then (
           select min(started_at) from webhooks.attempts where endpoint_key = p_endpoint_key and binding_id = p_id)
         end, event.created_at)),
         webhooks.rfc3339(p_ended_at), webhooks.rfc3339(p_due_at), p_is_resend or has_earlier, next_id::text,
         exists (select from webhooks.voided_events where event_seq = p_event_seq offset 0), is_accepted
  from (select id, type, created_at from webhooks.events where seq = p_event_seq offset 0) event,
    (select min(id) < p_id as has_earlier, min(id) filter (where id > p_id) as next_id,
            bool_or(state = 'delivered' or webhooks.was_accepted(p_endpoint_key, id)) as is_accepted
     from webhooks.bindings_of(p_event_seq) where endpoint_key = p_endpoint_key) others
$$;

create or replace function webhooks.delivery_json(p_endpoint_key integer, p_id bigint)
returns json language plpgsql stable as $$
begin
  return (
    select to_json(delivery) from (
      select d.*, array(
        select attempt_json(a) from attempts a where endpoint_key = p_endpoint_key and binding_id = p_id order by number
      ) as attempts
      from binding_at(p_endpoint_key, p_id) b,
        public_delivery(
          p_endpoint_key, p_id, b.event_seq, b.state, b.reason, b.bound_at, b.ended_at, b.due_at, b.is_resend) d
    ) delivery);
end $$;

-- The endpoint's first retained binding from this number on.
create or replace function webhooks.next_binding(p_endpoint_key integer, p_from bigint)
returns bigint language plpgsql stable as $$
begin
  return least(
    (select id from open_bindings where endpoint_key = p_endpoint_key and id >= p_from order by id limit 1),
    (select min(first.id) from unnest(enum_range(null::ended_state)) as wanted,
       lateral (
         select id from ended_bindings where endpoint_key = p_endpoint_key and state = wanted and id >= p_from
         order by id limit 1) first));
end $$;

-- The number that divides the bindings made before a moment from the rest. Bindings are numbered in the order in which
-- they were made, so a binary search finds it, and no delivery has to write an index on time.
create or replace function webhooks.first_binding_since(p_endpoint webhooks.endpoints, p_moment timestamptz)
returns bigint language plpgsql stable strict as $$
declare
  v_low bigint := 1;
  v_high bigint := p_endpoint.last_binding + 1;
  v_middle bigint;
begin
  while v_low < v_high loop
    v_middle := (v_low + v_high) / 2;
    if (delivery_json(p_endpoint.key, next_binding(p_endpoint.key, v_middle)) ->> 'bound_at')::timestamptz < p_moment
    then
      v_low := v_middle + 1;
    else
      v_high := v_middle;
    end if;
  end loop;
  return v_low;
end $$;

-- `p_items` holds one more than a page when there is a next one.
create or replace function webhooks.page(p_items json[], p_limit integer, p_cursor_field text)
returns json language sql stable as $$
  select json_build_object(
    'items', p_items[1:p_limit],
    'next_cursor', case when cardinality(p_items) > p_limit then p_items[p_limit] ->> p_cursor_field end)
$$;

-- Null for an unknown endpoint. The cursor is a binding's number on its endpoint, so it tells nothing of others.
create or replace function webhooks.list_deliveries(
  p_scope_id uuid, p_webhook_id uuid, p_state text, p_event_id text, p_cursor bigint, p_limit integer,
  p_since timestamptz default null, p_until timestamptz default null
) returns json language plpgsql stable as $$
declare
  v_endpoint endpoints := (select e from endpoints e where scope_id = p_scope_id and id = p_webhook_id);
  v_after bigint := coalesce(first_binding_since(v_endpoint, p_since), 1) - 1;
  v_before bigint := least(p_cursor, first_binding_since(v_endpoint, p_until), v_endpoint.last_binding + 1);
  v_event_seq bigint := (find_event(p_scope_id, p_event_id)).seq;
begin
  if v_endpoint.key is null then
    return null;
  end if;
  return page(array(
    select delivery_json(v_endpoint.key, id) from (
      select id from bindings_of(v_event_seq)
      where endpoint_key = v_endpoint.key and id > v_after and id < v_before and state = coalesce(p_state, state)
      union all (
        select id from open_bindings
        where p_event_id is null and coalesce(p_state, 'pending') = 'pending'
          and endpoint_key = v_endpoint.key and id > greatest(v_after, v_endpoint.cancelled_through) and id < v_before
        order by id desc limit p_limit + 1)
      union all (
        select id from open_bindings
        where p_event_id is null and coalesce(p_state, 'cancelled') = 'cancelled'
          and endpoint_key = v_endpoint.key and id > greatest(v_after, v_endpoint.swept_through)
          and id < least(v_before, v_endpoint.cancelled_through + 1)
        order by id desc limit p_limit + 1)
      union all
      select ended.id
      from unnest(enum_range(null::ended_state)) as wanted,
        lateral (
          select id from ended_bindings
          where endpoint_key = v_endpoint.key and state = wanted and id > v_after and id < v_before
          order by id desc limit p_limit + 1) ended
      where p_event_id is null and wanted::text = coalesce(p_state, wanted::text)
      order by id desc limit p_limit + 1) newest
  ), p_limit, 'id');
end $$;

-- A null bound is no bound, and `p_until` is exclusive.
create or replace function webhooks.is_within(p_moment timestamptz, p_since timestamptz, p_until timestamptz)
returns boolean language sql immutable as $$
  select (p_since is null or p_moment >= p_since) and (p_until is null or p_moment < p_until)
$$;

-- Null for an unknown endpoint.
create or replace function webhooks.list_revisions(
  p_scope_id uuid, p_webhook_id uuid, p_cursor bigint, p_limit integer, p_since timestamptz default null,
  p_until timestamptz default null
) returns json language sql stable as $$
  select webhooks.page(array(
    select webhooks.public_revision(r) from webhooks.revisions r
    where r.endpoint_key = e.key and r.version < coalesce(p_cursor, e.version + 1)
      and webhooks.is_within(r.created_at, p_since, p_until)
    order by r.version desc limit p_limit + 1), p_limit, 'version')
  from webhooks.endpoints e where e.scope_id = p_scope_id and e.id = p_webhook_id
$$;

-- Null for an unknown endpoint.
create or replace function webhooks.list_resends(
  p_scope_id uuid, p_webhook_id uuid, p_cursor bigint, p_limit integer, p_since timestamptz, p_until timestamptz
) returns json language sql stable as $$
  select webhooks.page(array(
    select webhooks.public_resend(r)::json from webhooks.resends r
    where r.endpoint_key = e.key and r.number < coalesce(p_cursor, 2147483648)
      and webhooks.is_within(r.created_at, p_since, p_until)
    order by r.number desc limit p_limit + 1), p_limit, 'id')
  from webhooks.endpoints e where e.scope_id = p_scope_id and e.id = p_webhook_id
$$;

call webhooks.expose('read_integrations', 'read_api');
call webhooks.expose('list_deliveries', 'read_api');
call webhooks.expose('list_revisions', 'read_api');
call webhooks.expose('list_resends', 'read_api');
