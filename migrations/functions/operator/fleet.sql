-- Every merchant at a glance: who is failing, who is behind, and since when. Test events count for nothing here.

-- The route of a binding's event, or 'webhook' for a test.
create or replace function webhooks.route_name(p_event_seq bigint) returns text language plpgsql stable as $$
begin
  return (select split_part(type, '.', 1) from events where seq = p_event_seq);
end $$;

-- The latest failed attempt on a route that has had no success since. The endpoint's `failing_since` cannot tell this,
-- because a success on any of its routes clears it. No index leads to a route's history, so this reads only the 1,000
-- bindings on each side of a failure.
create or replace function webhooks.unmended_failure(
  p_endpoint webhooks.endpoints, out o_attempt webhooks.attempts, out o_route text, out o_since timestamptz
) language plpgsql stable as $$
declare
  c_reach constant integer := 1000;
  v_suspect record;
  v_success record;
begin
  -- The suspects are each route's retry that is due last, and the endpoint's last binding that failed.
  for v_suspect in
    select last as attempt, last.binding_id as id, last.started_at, route_name(b.event_seq) as route
    from (
        select waiting.* from unnest(enum_range(null::route)) as each (route),
          lateral (
            select id, event_seq, is_test from lane_bindings(p_endpoint.generation, each.route, true)
            where isfinite(due_at) order by due_at desc limit 1) waiting
        union all (
          select id, event_seq, is_test from ended_bindings
          where endpoint_key = p_endpoint.key and state = 'failed' and id > p_endpoint.cancelled_through and not is_test
          order by id desc limit 1)) b,
      lateral (
        select * from attempts where endpoint_key = p_endpoint.key and binding_id = b.id order by number desc limit 1) last
    where not b.is_test
    order by last.started_at desc
  loop
    select id, ended_at into v_success from ended_bindings
    where endpoint_key = p_endpoint.key and state = 'delivered'
      and id between v_suspect.id - c_reach and v_suspect.id + c_reach and route_name(event_seq) = v_suspect.route
    order by id desc limit 1;
    continue when v_success.ended_at > v_suspect.started_at;

    o_attempt := v_suspect.attempt;
    o_route := v_suspect.route;
    select started_at into o_since from attempts a
    where endpoint_key = p_endpoint.key and binding_id <= v_suspect.id
      and binding_id > greatest(v_success.id, v_suspect.id - c_reach, p_endpoint.cancelled_through)
      and failure is not null and started_at >= coalesce(v_success.ended_at, '-infinity')
      and v_suspect.route = (select route_name(event_seq) from binding_at(p_endpoint.key, a.binding_id))
    order by binding_id, number limit 1;
    o_since := coalesce(o_since, v_suspect.started_at);
    return;
  end loop;
end $$;

-- One line of `scopes`, which `lib/store/fleet.ts` describes. With `p_only_trouble`, it is null for an endpoint that is
-- well.
create or replace function webhooks.endpoint_standing(p_endpoint webhooks.endpoints, p_only_trouble boolean)
returns json language plpgsql as $$
declare
  v_state text := case when p_endpoint.enabled then 'ok' else 'disabled' end;
  v_failure record;
  v_last attempts;
  v_route text;
  v_since timestamptz;
begin
  if p_endpoint.enabled and p_endpoint.pending + p_endpoint.failed > 0 then
    v_failure := unmended_failure(p_endpoint);
    v_last := v_failure.o_attempt;
    v_route := v_failure.o_route;
    v_since := least(v_failure.o_since, p_endpoint.failing_since);
    if v_since is not null then
      v_state := case when v_last.http_status = 410 then 'gone' else 'failing' end;
    elsif p_endpoint.pending > 0 and has_backlog(p_endpoint.scope_id) then
      select 'behind', route, due_at into v_state, v_route, v_since from first_dues(p_endpoint.generation)
      order by due_at limit 1;
      v_since := least(oldest_due(p_endpoint.generation), clock());
    end if;
  end if;
  if p_only_trouble and v_since is null then
    return null;
  end if;

  if v_last.number is null and p_endpoint.last_attempt_at is not null then
    select * into v_last from attempts a
    where endpoint_key = p_endpoint.key and not exists (
      select from ended_bindings
      where endpoint_key = p_endpoint.key and state in ('delivered', 'failed') and id = a.binding_id and is_test offset 0)
    order by binding_id desc, number desc limit 1;
  end if;
  return (
    select json_build_object(
      'scope_id', p_endpoint.scope_id, 'webhook_id', p_endpoint.id, 'state', v_state, 'since', rfc3339(v_since),
      'host', split_part(
        case when v_route is null then r.deposit_url else effective_urls(r) ->> v_route end, '/', 3),
      'pending', p_endpoint.pending,
      'paused', p_endpoint.paused_at is not null or exists (select from pauses where scope_id = p_endpoint.scope_id),
      'last_result', case when v_last.number is not null then attempt_json(v_last) end)
    from revisions r where endpoint_key = p_endpoint.key and version = p_endpoint.version);
end $$;

-- The scopes after `p_cursor`, in order, as `{items, next_cursor}`. A page ends after `p_limit` lines or two seconds,
-- since a failing endpoint costs far more to describe than one that is well. It never ends within a scope.
create or replace function webhooks.list_scopes(p_only_trouble boolean, p_cursor uuid, p_limit integer)
returns json language plpgsql as $$
declare
  v_deadline timestamptz := clock_timestamp() + interval '2 seconds';
  v_from uuid := coalesce(p_cursor, '00000000-0000-0000-0000-000000000000');
  v_items json[] := '{}';
  v_endpoint endpoints;
  v_item json;
  v_last uuid;
  v_next uuid;
begin
  for v_endpoint in
    select * from endpoints
    where scope_id >= v_from and scope_id is distinct from p_cursor
      and (not p_only_trouble or enabled and pending + failed > 0)
    order by scope_id, id
  loop
    if v_endpoint.scope_id <> v_last and (cardinality(v_items) >= p_limit or clock_timestamp() > v_deadline) then
      v_next := v_last;
      exit;
    end if;
    v_last := v_endpoint.scope_id;
    v_item := endpoint_standing(v_endpoint, p_only_trouble);
    if v_item is not null then
      v_items := v_items || v_item;
    end if;
  end loop;
  return json_build_object('items', v_items, 'next_cursor', v_next);
end $$;

-- The scopes that have events and no endpoint, among the next `p_limit` that have events. This steps from one scope to
-- the next in the index, and reads none of the events in between.
create or replace function webhooks.list_scopes_without_endpoint(p_cursor uuid, p_limit integer)
returns json language plpgsql stable as $$
begin
  return (
    with recursive publishing (scope_id) as (
      (select scope_id from events where scope_id > coalesce(p_cursor, '00000000-0000-0000-0000-000000000000')
       order by scope_id limit 1)
      union all
      select (select scope_id from events where scope_id > publishing.scope_id order by scope_id limit 1)
      from publishing where scope_id is not null
    )
    select json_build_object(
      'items', coalesce(json_agg(scope_id) filter (
        where not exists (select from endpoints where scope_id = page.scope_id offset 0)), '[]'),
      'next_cursor', case when count(*) = p_limit then max(scope_id::text collate "C") end)
    from (select scope_id from publishing where scope_id is not null limit p_limit) page);
end $$;

-- An operator's test event. It shares the merchant's allowance of tests, and answers like `send_test`.
create or replace function webhooks.send_operator_test(p_scope_id uuid, p_webhook_id uuid, p_route text, p_act json)
returns json language plpgsql as $$
declare
  v_answer json := coalesce(unknown_target(p_scope_id, p_webhook_id), send_test(p_scope_id, p_webhook_id, p_route));
begin
  if v_answer ->> 'event_id' is not null then
    perform record_act('test', p_scope_id, p_act, jsonb_build_object(
      'webhook_id', p_webhook_id, 'route', p_route, 'event_id', v_answer -> 'event_id'));
  end if;
  return v_answer;
end $$;

call webhooks.expose('list_scopes', 'operator');
call webhooks.expose('list_scopes_without_endpoint', 'operator');
call webhooks.expose('send_operator_test', 'operator');
