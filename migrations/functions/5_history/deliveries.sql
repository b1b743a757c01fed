-- Bindings as the API shows them, where they are called deliveries. No list returns a URL's path or an event's body,
-- and none grows with an endpoint's backlog.

create or replace function webhooks.attempt_json(p_attempt record) returns json language plpgsql stable as $$
begin
  return json_build_object(
    'number', p_attempt.number, 'started_at', rfc3339(p_attempt.started_at), 'duration_ms', p_attempt.duration_ms,
    'http_status', p_attempt.http_status, 'failure', p_attempt.failure);
end $$;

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

call webhooks.expose('list_deliveries', 'read_api');
