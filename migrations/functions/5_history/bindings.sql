-- Finding bindings, whether they are open or have ended, and what has become of their requests.

-- Every binding of an event. One that has been cancelled shows as cancelled even before it is moved to history.
create or replace function webhooks.bindings_of(p_event_seq bigint)
returns table (endpoint_key integer, id bigint, event_seq bigint, state text, due_at timestamptz, reason text)
language sql stable as $$
  (select b.endpoint_key, b.id, b.event_seq, case when is_cancelled then 'cancelled' else 'pending' end,
          case when not is_cancelled then b.due_at end, null
   from webhooks.open_bindings b,
     lateral (select webhooks.is_cancelled(b, e) from webhooks.endpoints e where key = b.endpoint_key offset 0) own
   where b.event_seq = p_event_seq offset 0)
  union all
  (select endpoint_key, id, event_seq, state::text, null, reason
   from webhooks.ended_bindings where event_seq = p_event_seq offset 0)
$$;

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

-- The endpoint and the host that a binding was sent to, as `{webhook_id, host}`. A test names its route in its body.
create or replace function webhooks.destination_of(p_endpoint_key integer, p_id bigint)
returns jsonb language plpgsql stable as $$
begin
  return (
    select jsonb_build_object(
      'webhook_id', (select id from endpoints where key = p_endpoint_key),
      'host', public_routes(r) -> route.name ->> 'host')
    from binding_at(p_endpoint_key, p_id) b,
      lateral (
        select case when type = 'webhook.test' then convert_from(body, 'UTF8')::json #>> '{data,route}'
          else route_of(type)::text end as name
        from events where seq = b.event_seq offset 0) route,
      revisions r
    where r.endpoint_key = p_endpoint_key and r.version = b.version);
end $$;

-- Whether the merchant answered any request of this binding with a success. That can be so of a cancelled binding,
-- whose request had already left.
create or replace function webhooks.was_accepted(p_endpoint_key integer, p_id bigint)
returns boolean language plpgsql stable as $$
begin
  return exists (select from attempts where endpoint_key = p_endpoint_key and binding_id = p_id and failure is null)
    or exists (select from late_results where endpoint_key = p_endpoint_key and binding_id = p_id and failure is null);
end $$;

-- Whether a request of this binding has passed the fence and has no result yet.
create or replace function webhooks.is_in_flight(p_endpoint_key integer, p_id bigint)
returns boolean language plpgsql stable as $$
begin
  return is_in_doubt(p_endpoint_key, p_id)
    or exists (
      select from begun_attempts begun,
        unnest(begun.endpoint_keys, begun.binding_ids, begun.numbers) as one (endpoint_key, binding_id, number)
      where begun.sender_key = (
          select sender_key from leases where scope_id = (select scope_id from endpoints where key = p_endpoint_key))
        and one.endpoint_key = p_endpoint_key and one.binding_id = p_id
        and not exists (
          select from attempts a
          where a.endpoint_key = p_endpoint_key and a.binding_id = p_id and a.number = one.number offset 0));
end $$;

-- Whether the merchant may have kept the event of a binding although no attempt was accepted. A timeout, a broken
-- connection or a server's error can come after it has stored the event. Only a request that was never written, or that
-- got a redirect or a 4xx, shows that it has not.
create or replace function webhooks.may_have_reached(p_endpoint_key integer, p_id bigint)
returns boolean language plpgsql stable as $$
begin
  return not was_accepted(p_endpoint_key, p_id) and exists (
    select from attempts
    where endpoint_key = p_endpoint_key and binding_id = p_id
      and failure not in ('dns', 'refused_address', 'no_ipv4', 'certificate')
      and (http_status between 300 and 499) is not true);
end $$;
