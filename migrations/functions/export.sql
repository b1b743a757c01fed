-- A scope's history for an auditor, a bounded page at a time. Each function returns its lines and, if there may be
-- more, the place to continue from.

create or replace function webhooks.export_acts(
  p_scope_id uuid, p_since timestamptz, p_until timestamptz, p_after bigint, out o_lines jsonb[], out o_last bigint
) language plpgsql stable as $$
begin
  select array_agg(detail || jsonb_build_object(
           'type', 'act', 'command', command, 'scope_id', scope_id, 'actor', actor, 'request_id', request_id,
           'reason', reason, 'created_at', rfc3339(created_at)) order by key),
         case when count(*) = 500 then max(key) end
  into o_lines, o_last
  from (
    select * from operator_acts
    where (scope_id = p_scope_id or scope_id is null) and key > p_after and is_within(created_at, p_since, p_until)
    order by key limit 500) acts;
end $$;

create or replace function webhooks.export_revisions(
  p_endpoint webhooks.endpoints, p_since timestamptz, p_until timestamptz, p_after bigint, out o_lines jsonb[],
  out o_last bigint
) language plpgsql stable as $$
begin
  select array_agg(line || jsonb_build_object('type', 'revision', 'webhook_id', p_endpoint.id) order by version),
         case when count(*) = 500 then max(version) end
  into o_lines, o_last
  from (
    select version, public_revision(r)::jsonb as line from revisions r
    where endpoint_key = p_endpoint.key and version > p_after and is_within(created_at, p_since, p_until)
    order by version limit 500) next_revisions;
end $$;

create or replace function webhooks.export_resends(
  p_endpoint webhooks.endpoints, p_since timestamptz, p_until timestamptz, p_after bigint, out o_lines jsonb[],
  out o_last bigint
) language plpgsql stable as $$
begin
  select array_agg(line || '{"type": "resend"}' order by number), case when count(*) = 500 then max(number) end
  into o_lines, o_last
  from (
    select number, resend_with_notes(r) as line from resends r
    where endpoint_key = p_endpoint.key and number > p_after and is_within(created_at, p_since, p_until)
    order by number limit 500) next_resends;
end $$;

-- Each delivery that was open at some time in the period, followed by its attempts in the period. A page looks at
-- 20,000 bindings and gives 500 at most, which with 11 attempts each is well within Lambda's 6 MB.
create or replace function webhooks.export_deliveries(
  p_endpoint webhooks.endpoints, p_since timestamptz, p_until timestamptz, p_after bigint, out o_lines jsonb[],
  out o_last bigint
) language plpgsql stable as $$
declare
  v_end bigint := coalesce(first_binding_since(p_endpoint, p_until) - 1, p_endpoint.last_binding);
  v_through bigint := least(coalesce(next_binding(p_endpoint.key, p_after + 1) + 19999, v_end), v_end);
  v_ids bigint[] := array(
    (select id from open_bindings where endpoint_key = p_endpoint.key and id > p_after and id <= v_through
     order by id limit 500)
    union all
    select ended.id from unnest(enum_range(null::ended_state)) as wanted,
      lateral (
        select id from ended_bindings
        where endpoint_key = p_endpoint.key and state = wanted and id > p_after and id <= v_through
          and is_within(ended_at, p_since, null)
        order by id limit 500) ended
    order by id limit 500);
begin
  o_last := nullif(coalesce(v_ids[500], v_through), v_end);
  o_lines := array(
    select line
    from unnest(v_ids) as id,
      lateral (select delivery_json(p_endpoint.key, id)::jsonb - 'attempts' as delivery offset 0) binding,
      lateral (
        select 0 as position, delivery || jsonb_build_object('type', 'delivery', 'webhook_id', p_endpoint.id) as line
        union all
        select 2 * number + is_late::integer, attempt_json(a)::jsonb || jsonb_build_object(
          'type', 'attempt', 'webhook_id', p_endpoint.id, 'delivery_id', id::text, 'event_id', delivery -> 'event_id',
          'late', is_late)
        from (
          select number, started_at, duration_ms, http_status, failure, false as is_late
          from attempts where endpoint_key = p_endpoint.key and binding_id = id
          union all
          select number, started_at, duration_ms, http_status, failure, true
          from late_results where endpoint_key = p_endpoint.key and binding_id = id) a
        where is_within(started_at, p_since, p_until)) lines
    where is_within(coalesce((delivery ->> 'ended_at')::timestamptz, 'infinity'), p_since, null)
    order by id, position);
end $$;

-- Answers `{lines, next}`. The acts come first, as endpoint 0, and then each endpoint's revisions, resends and
-- deliveries. A place is `{endpoint, part, after}`, and the first is all zeros.
create or replace function webhooks.export_page(
  p_scope_id uuid, p_since timestamptz, p_until timestamptz, p_place bigint[]
) returns json language plpgsql stable as $$
declare
  v_refusal json := unknown_target(p_scope_id, null);
  v_endpoint endpoints := (select e from endpoints e where scope_id = p_scope_id and key + 0 = p_place[1]);
  v_next_key integer := (select min(key + 0) from endpoints where scope_id = p_scope_id and key + 0 > p_place[1]);
  v_part record;
begin
  if v_refusal is not null then
    return v_refusal;
  elsif p_place[1] = 0 then
    v_part := export_acts(p_scope_id, p_since, p_until, p_place[3]);
  elsif p_place[2] = 0 then
    v_part := export_revisions(v_endpoint, p_since, p_until, p_place[3]);
  elsif p_place[2] = 1 then
    v_part := export_resends(v_endpoint, p_since, p_until, p_place[3]);
  else
    v_part := export_deliveries(v_endpoint, p_since, p_until, p_place[3]);
  end if;
  return json_build_object('lines', coalesce(v_part.o_lines, '{}'), 'next', case
    when v_part.o_last is not null then array[p_place[1], p_place[2], v_part.o_last]
    when p_place[1] > 0 and p_place[2] < 2 then array[p_place[1], p_place[2] + 1, 0]
    when v_next_key is not null then array[v_next_key, 0, 0]::bigint[]
  end);
end $$;

call webhooks.expose('export_page', 'operator');
