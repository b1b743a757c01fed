-- Creating endpoints for merchants who move here from another system. No owner steps up for these, so an import adds
-- only to a scope whose every endpoint it made and still lists, and it never changes an endpoint.

-- The endpoint that an import gave this deposit URL, with the fields that it had then.
create or replace function webhooks.imported_revision(p_scope_id uuid, p_deposit_url text)
returns webhooks.revisions language plpgsql stable as $$
begin
  return (
    select first from endpoints e,
      lateral (select * from revisions where endpoint_key = e.key and version = 1 offset 0) first
    where e.scope_id = p_scope_id and first.imported and first.deposit_url = p_deposit_url);
end $$;

-- Why the scope may get no endpoint from an import that lists these deposit URLs for it, or else null. Without the last
-- rule, a URL that was corrected in the file would become a second endpoint, and the wrong one would go on receiving.
create or replace function webhooks.import_refusal(p_scope_id uuid, p_deposit_urls text[])
returns json language plpgsql stable as $$
begin
  return (
    select case
      when exists (select from offboarded_scopes where scope_id = p_scope_id) then refusal('scope_offboarded')
      when bool_or(not latest.imported) then refusal('scope_in_use')
      when bool_or(latest.deposit_url <> all(p_deposit_urls)) then refusal('imported_before')
    end
    from endpoints e,
      lateral (select * from revisions where endpoint_key = e.key and version = e.version offset 0) latest
    where e.scope_id = p_scope_id);
end $$;

create or replace function webhooks.create_imported(p_scope_id uuid, p_fields webhooks.revisions, p_act json)
returns uuid language plpgsql as $$
declare
  v_endpoint endpoints;
begin
  insert into endpoints (scope_id, id) values (p_scope_id, gen_random_uuid()) returning * into v_endpoint;
  p_fields.imported := true;
  -- The merchant can read a revision, so the operator's name and reason go only into the act.
  p_fields.actor := 'operator';
  p_fields.reason_code := 'IMPORTED';
  p_fields.correlation_id := 'import';
  perform add_revision(v_endpoint, null, p_fields);
  perform record_act('import', p_scope_id, p_act, jsonb_build_object('webhook_id', v_endpoint.id));
  return v_endpoint.id;
end $$;

-- Answers each of one scope's rows with `{line, outcome, webhook_id}` or `{line, refusal}`.
create or replace function webhooks.import_scope(p_scope_id uuid, p_rows json[], p_act json)
returns setof jsonb language plpgsql as $$
declare
  v_scope_refusal json;
  v_total bigint;
  v_enabled bigint;
  v_row json;
  v_new revisions;
  v_known revisions;
  v_answer jsonb;
begin
  if p_act is not null then
    perform lock_scope(p_scope_id);
  end if;
  v_scope_refusal := import_refusal(p_scope_id, array(select one ->> 'deposit_url' from unnest(p_rows) as one));
  select count(*), count(*) filter (where enabled) into v_total, v_enabled from endpoints where scope_id = p_scope_id;

  foreach v_row in array p_rows loop
    v_new := json_populate_record(null::revisions, v_row);
    v_known := imported_revision(p_scope_id, v_new.deposit_url);
    if v_known.version is null then
      v_answer := coalesce(v_scope_refusal, limit_refusal(v_total, case when v_new.enabled then v_enabled end));
    elsif (v_known.label, v_known.enabled, effective_urls(v_known)) = (v_new.label, v_new.enabled, effective_urls(v_new))
    then
      v_answer := jsonb_build_object(
        'outcome', 'exists', 'webhook_id', (select id from endpoints where key = v_known.endpoint_key));
    else
      v_answer := refusal('would_change');
    end if;

    if v_answer is null then
      v_total := v_total + 1;
      v_enabled := v_enabled + v_new.enabled::integer;
      v_answer := case when p_act is null then '{"outcome": "new", "webhook_id": null}'
        else jsonb_build_object('outcome', 'created', 'webhook_id', create_imported(p_scope_id, v_new, p_act)) end;
    end if;
    return next v_answer || jsonb_build_object('line', v_row -> 'line');
  end loop;
end $$;

-- The caller has checked each row's fields, and gives all of a scope's rows in one call. Without `p_act` it only checks.
create or replace function webhooks.import_endpoints(p_rows json, p_act json) returns json language plpgsql as $$
declare
  v_scope record;
  v_answers jsonb[] := '{}';
begin
  -- Scopes are locked in order, so that two imports at once cannot deadlock.
  for v_scope in
    select (one ->> 'scope_id')::uuid as id, array_agg(one order by (one ->> 'line')::integer) as given
    from json_array_elements(p_rows) as one group by 1 order by 1
  loop
    v_answers := v_answers || array(select import_scope(v_scope.id, v_scope.given, p_act));
  end loop;
  return to_json(v_answers);
end $$;

call webhooks.expose('import_endpoints', 'operator');
