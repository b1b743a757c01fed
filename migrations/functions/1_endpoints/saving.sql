-- Saving an endpoint, which adds a revision.

-- A URL field is a canonical URL, null, or {"keep": true}.
create or replace function webhooks.chosen_url(p_field json, p_current text) returns text language sql immutable as $$
  select case json_typeof(p_field) when 'object' then p_current else p_field #>> '{}' end
$$;

-- Makes `p_new` the current revision of an endpoint that the caller has locked, and cancels what that calls for.
create or replace function webhooks.add_revision(
  p_endpoint webhooks.endpoints, p_old webhooks.revisions, p_new webhooks.revisions
) returns webhooks.revisions language plpgsql as $$
declare
  v_added revisions;
  v_cancellation text := case
    when p_old.enabled and not p_new.enabled then 'endpoint_disabled'
    when p_old.version is not null and effective_urls(p_new) <> effective_urls(p_old) then 'url_changed'
  end;
begin
  insert into revisions (endpoint_key, version, label, api_version, deposit_url, withdrawal_url, account_url, enabled,
                         cancellation, cancelled_deliveries, actor, reason_code, correlation_id, imported)
  values (p_endpoint.key, p_endpoint.version + 1, p_new.label, p_new.api_version, p_new.deposit_url,
          p_new.withdrawal_url, p_new.account_url, p_new.enabled, v_cancellation,
          case when v_cancellation is null then 0 else p_endpoint.pending end,
          p_new.actor, p_new.reason_code, p_new.correlation_id, p_old.version is null and p_new.imported is true)
  returning * into v_added;

  update endpoints
  set version = v_added.version, enabled = v_added.enabled,
      enabled_since = case when v_added.enabled then coalesce(enabled_since, v_added.seq) end
  where key = p_endpoint.key;
  if v_cancellation is not null then
    perform cancel_open_bindings(p_endpoint.key);
  end if;
  perform notify(p_endpoint.key, 'endpoint.changed', public_revision(v_added)::jsonb);
  return v_added;
end $$;

-- Refuses one more endpoint for a scope that has `p_total`, or one more enabled for a scope that has `p_enabled`. A null
-- count is not checked.
create or replace function webhooks.limit_refusal(p_total bigint, p_enabled bigint) returns json language sql stable as $$
  select case
    when p_total >= max_endpoints then json_build_object('refusal', 'too_many_endpoints', 'limit', max_endpoints)
    when p_enabled >= max_enabled_endpoints
      then json_build_object('refusal', 'too_many_enabled', 'limit', max_enabled_endpoints)
  end from webhooks.settings
$$;

create or replace function webhooks.put_endpoint(p_request json, p_fields json) returns json language plpgsql as $$
declare
  v_request write_request := json_populate_record(null::write_request, p_request);
  v_endpoint endpoints := lock_endpoint_for_write(v_request.scope_id, v_request.webhook_id);
  v_replay json := replay(v_request);
  v_is_new boolean := v_endpoint.key is null;
  v_refusal json;
  v_old revisions;
  v_new revisions;
begin
  if v_replay is not null then
    return v_replay;
  elsif exists (select from offboarded_scopes where scope_id = v_request.scope_id) then
    return refusal('scope_offboarded');
  elsif v_request.expected_version <> coalesce(v_endpoint.version, 0) then
    return refusal('version_mismatch');
  elsif v_is_new and 'object' in (
    json_typeof(p_fields -> 'deposit_url'), json_typeof(p_fields -> 'withdrawal_url'),
    json_typeof(p_fields -> 'account_url')) then
    return refusal('keep_on_create');
  end if;

  v_new.enabled := (p_fields ->> 'enabled')::boolean;
  select limit_refusal(
    case when v_is_new then count(*) end,
    case when v_new.enabled and v_endpoint.enabled is not true then count(*) filter (where enabled) end)
  into v_refusal from endpoints where scope_id = v_request.scope_id;
  if v_refusal is not null then
    return v_refusal;
  end if;

  if v_is_new then
    insert into endpoints (scope_id, id) values (v_request.scope_id, v_request.webhook_id) returning * into v_endpoint;
  end if;
  select * into v_old from revisions where endpoint_key = v_endpoint.key and version = v_endpoint.version;
  v_new.deposit_url := chosen_url(p_fields -> 'deposit_url', v_old.deposit_url);
  v_new.withdrawal_url := chosen_url(p_fields -> 'withdrawal_url', v_old.withdrawal_url);
  v_new.account_url := chosen_url(p_fields -> 'account_url', v_old.account_url);
  v_new.label := p_fields ->> 'label';
  v_new.api_version := p_fields ->> 'api_version';
  v_new.reason_code := p_fields ->> 'reason_code';
  v_new.actor := v_request.actor;
  v_new.correlation_id := v_request.correlation_id;
  v_new := add_revision(v_endpoint, v_old, v_new);

  return issue_receipt(v_request, case when v_is_new then 201 else 200 end, v_new.version, (
    select to_json(receipt) from (
      select v_request.webhook_id, v_new.version, v_new.enabled, v_new.cancelled_deliveries, v_new.correlation_id,
             rfc3339(v_new.created_at) as created_at) receipt));
end $$;

call webhooks.expose('put_endpoint', 'write_api');
