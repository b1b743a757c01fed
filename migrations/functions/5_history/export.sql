-- History for an auditor, a bounded page at a time: one scope's, or the platform's own acts. A scope's export may be
-- handed to its merchant, so it holds nothing of other scopes, and operators' names and reasons only if asked for.
-- Each part returns its JSON lines and, if there may be more, the place to continue from.

-- The acts in one scope or, with a null scope, those that concern the whole service.
create or replace function webhooks.export_acts(
  p_scope_id uuid, p_period tstzrange, p_with_notes boolean, p_after bigint, out o_lines text, out o_last bigint
) language plpgsql stable as $$
begin
  select string_agg(line::text || e'\n', '' order by key), case when count(*) = records_in_page() then max(key) end
  into o_lines, o_last
  from (
    select key, detail
      || jsonb_build_object('type', 'act', 'command', command, 'scope_id', scope_id, 'created_at', rfc3339(created_at))
      || case when p_with_notes then jsonb_build_object('actor', actor, 'request_id', request_id, 'reason', reason)
         else '{}' end as line
    from (
      select * from operator_acts where scope_id = p_scope_id
      union all
      select * from operator_acts where scope_id is null and p_scope_id is null) acts
    where key > p_after and p_period @> created_at
    order by key limit records_in_page()) next_acts;
end $$;

create or replace function webhooks.export_revisions(
  p_endpoint webhooks.endpoints, p_period tstzrange, p_after bigint, out o_lines text, out o_last bigint
) language plpgsql stable as $$
begin
  select string_agg(line::text || e'\n', '' order by version),
         case when count(*) = records_in_page() then max(version) end
  into o_lines, o_last
  from (
    select version,
           public_revision(r)::jsonb || jsonb_build_object('type', 'revision', 'webhook_id', p_endpoint.id) as line
    from revisions r
    where endpoint_key = p_endpoint.key and version > p_after and p_period @> created_at
    order by version limit records_in_page()) next_revisions;
end $$;

create or replace function webhooks.export_resends(
  p_endpoint webhooks.endpoints, p_period tstzrange, p_with_notes boolean, p_after bigint, out o_lines text,
  out o_last bigint
) language plpgsql stable as $$
begin
  select string_agg(line::text || e'\n', '' order by number),
         case when count(*) = records_in_page() then max(number) end
  into o_lines, o_last
  from (
    select number, case when p_with_notes then resend_with_notes(r) else public_resend(r) end
      || jsonb_build_object('type', 'resend', 'scope_id', p_endpoint.scope_id, 'webhook_id', p_endpoint.id) as line
    from resends r
    where endpoint_key = p_endpoint.key and number > p_after and p_period @> created_at
    order by number limit records_in_page()) next_resends;
end $$;

create or replace function webhooks.records_in_page() returns integer language sql immutable as 'select 500';

-- Each delivery that was open at some time in the period, followed by its attempts in the period. The lines are built
-- as text in one query, since a scope can have millions.
create or replace function webhooks.export_deliveries(
  p_endpoint webhooks.endpoints, p_period tstzrange, p_after bigint, out o_lines text, out o_last bigint
) language plpgsql stable as $$
declare
  -- A page passes over at most this many bindings that ended before the period, and then reads at most this many.
  c_most_skipped constant integer := 50000;
  c_most_read constant integer := 4000;
  -- A Lambda's answer may hold 6 MB. The page goes into it as a JSON string, which escapes each quotation mark.
  c_most_bytes constant integer := 3000000;
  v_webhook_id text := p_endpoint.id;
  v_since timestamptz := lower(p_period);
  v_end bigint := case when isfinite(upper(p_period)) then first_binding_since(p_endpoint, upper(p_period)) - 1
    else p_endpoint.last_binding end;
  v_first bigint := coalesce(next_binding(p_endpoint.key, p_after + 1), v_end + 1);
  v_last bigint;
begin
  if isfinite(v_since) then
    select coalesce(min(id), v_first + c_most_skipped) into v_first
    from bindings_between(p_endpoint.key, v_first, v_first + c_most_skipped)
    where ended_at is null or ended_at >= v_since;
  end if;
  v_last := least(v_first + c_most_read - 1, v_end);

  select string_agg(lines, '') filter (where bytes <= c_most_bytes),
         coalesce(min(id) filter (where bytes > c_most_bytes) - 1, v_last)
  into o_lines, o_last
  from (
    select id, lines, sum(octet_length(lines)) over (rows unbounded preceding) as bytes
    from (
      select b.id, to_json(delivery)::text || e'\n' || coalesce((
          select string_agg(to_json(attempt)::text || e'\n', '')
          from (
            select 'attempt' as type, v_webhook_id as webhook_id, delivery.id as delivery_id, delivery.event_id, number,
                   rfc3339(started_at) as started_at, duration_ms, http_status, failure, late
            from (
              select number, started_at, duration_ms, http_status, failure, false as late
              from attempts where endpoint_key = p_endpoint.key and binding_id = b.id
              union all
              select number, started_at, duration_ms, http_status, failure, true
              from late_results where endpoint_key = p_endpoint.key and binding_id = b.id
              order by number) a
            where p_period @> started_at) attempt), '') as lines
      from (
          select * from bindings_between(p_endpoint.key, v_first, v_last)
          where ended_at is null or ended_at >= v_since order by id offset 0) b,
        lateral (
          select 'delivery' as type, v_webhook_id as webhook_id, d.*
          from public_delivery(
            p_endpoint.key, b.id, b.event_seq, b.state, b.reason, b.bound_at, b.ended_at, b.due_at, b.is_resend) d
        ) delivery
      offset 0) each_delivery) sized;
  o_last := nullif(o_last, v_end);
end $$;

-- Answers with text, which spares everyone on the way from parsing the lines. Its first line is `{next}` or a refusal,
-- and the rest are the page. The acts come first, as endpoint 0, and then each endpoint's revisions, resends and
-- deliveries. A place is `{endpoint, part, after}`, and the first is all zeros.
create or replace function webhooks.export_page(
  p_scope_id uuid, p_since timestamptz, p_until timestamptz, p_with_notes boolean, p_place bigint[]
) returns text language plpgsql stable as $$
declare
  v_refusal json := unknown_target(p_scope_id, null);
  v_period tstzrange := period_of(p_since, p_until);
  v_endpoint endpoints := (select e from endpoints e where scope_id = p_scope_id and key + 0 = p_place[1]);
  v_next_key integer := (select min(key + 0) from endpoints where scope_id = p_scope_id and key + 0 > p_place[1]);
  v_part record;
begin
  if v_refusal is not null then
    return v_refusal || e'\n';
  elsif p_place[1] = 0 then
    v_part := export_acts(p_scope_id, v_period, p_with_notes, p_place[3]);
  elsif p_place[2] = 0 then
    v_part := export_revisions(v_endpoint, v_period, p_place[3]);
  elsif p_place[2] = 1 then
    v_part := export_resends(v_endpoint, v_period, p_with_notes, p_place[3]);
  else
    v_part := export_deliveries(v_endpoint, v_period, p_place[3]);
  end if;
  return concat(json_build_object('next', case
    when v_part.o_last is not null then array[p_place[1], p_place[2], v_part.o_last]
    when p_place[1] > 0 and p_place[2] < 2 then array[p_place[1], p_place[2] + 1, 0]
    when v_next_key is not null then array[v_next_key, 0, 0]::bigint[]
  end), e'\n', v_part.o_lines);
end $$;

call webhooks.expose('export_page', 'operator');
