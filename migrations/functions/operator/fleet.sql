-- Every merchant at a glance: who is failing, who is behind, and since when. Test events count for nothing here.

-- The lines of `scopes` after `p_cursor`, as `{items, next_cursor}`; `lib/store/fleet.ts` describes one. A page looks at
-- `p_limit` endpoints, and at the rest of the last one's scope. Each `offset 0` keeps a look-up on its index.
create or replace function webhooks.list_scopes(p_only_trouble boolean, p_cursor uuid, p_limit integer)
returns json language plpgsql as $$
declare
  v_now timestamptz := clock();
begin
  return (
    with page as (
      select * from endpoints
      where scope_id >= coalesce(p_cursor, '00000000-0000-0000-0000-000000000000') and scope_id is distinct from p_cursor
        and (not p_only_trouble or enabled and pending + failed > 0)
      order by scope_id fetch first (p_limit) rows with ties
    ), judged as materialized (
      select e.key, e.scope_id, e.id, e.version, e.enabled, e.pending, e.paused_at, failing.attempt,
             coalesce(failing.route, behind.route::text) as route, failure.since as failing_since,
             coalesce(failure.since, behind.since) as since
      from page e
        -- The route that has failed for longest. It is forgotten when retention deletes its last attempt.
        left join lateral (
          select route, (value ->> 'since')::timestamptz as since, attempt
          from jsonb_each(e.failing_routes) as each (route, value),
            lateral (
              select a as attempt from attempts a
              where endpoint_key = e.key and binding_id = (value ->> 'binding_id')::bigint
                and number = (value ->> 'number')::smallint offset 0) last
          where e.failing_routes is not null and e.enabled and e.pending + e.failed > 0
          order by since limit 1) failing on true
        -- A failure that release 0.2.0 recorded is known only from `failing_since`.
        cross join lateral (
          select case when e.enabled and e.pending + e.failed > 0 then least(failing.since, e.failing_since) end as since
        ) failure
        left join lateral (
          select route, least(oldest_due(e.generation), v_now) as since from first_dues(e.generation)
          where case when failure.since is null and e.enabled and e.pending > 0 then has_backlog(e.scope_id) end
          order by due_at limit 1) behind on true
    ), shown as materialized (
      select e.*, coalesce(attempt, (
        select a from attempts a
        where endpoint_key = e.key and not exists (
          select from ended_bindings
          where endpoint_key = e.key and state in ('delivered', 'failed') and id = a.binding_id and is_test offset 0)
        order by binding_id desc, number desc limit 1)) as last
      from judged e where not p_only_trouble or since is not null
    )
    select json_build_object(
      'items', coalesce(json_agg(line order by e.scope_id, e.id), '[]'),
      'next_cursor', (select max(scope_id::text collate "C") from page having count(*) >= p_limit))
    from shown e,
      lateral (
        select e.scope_id, e.id as webhook_id,
          case when not e.enabled then 'disabled' when e.since is null then 'ok' when e.failing_since is null then 'behind'
            when (e.last).http_status = 410 then 'gone' else 'failing' end as state,
          rfc3339(e.since) as since,
          split_part(case when e.route is null then r.deposit_url else effective_urls(r) ->> e.route end, '/', 3) as host,
          e.pending, e.paused_at is not null or exists (select from pauses where scope_id = e.scope_id) as paused,
          case when (e.last).number is not null then attempt_json(e.last) end as last_result
        from revisions r where endpoint_key = e.key and version = e.version offset 0) line);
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

call webhooks.expose('list_scopes', 'operator');
call webhooks.expose('list_scopes_without_endpoint', 'operator');
