-- What may be told of a revision. A URL's path leaves the database only towards the sender.

create or replace function webhooks.effective_urls(p_revision webhooks.revisions)
returns jsonb language sql immutable as $$
  select jsonb_build_object(
    'deposit', p_revision.deposit_url,
    'withdrawal', coalesce(p_revision.withdrawal_url, p_revision.deposit_url),
    'account', coalesce(p_revision.account_url, p_revision.deposit_url))
$$;

-- All that leaves the database about a URL, except towards the sender.
create or replace function webhooks.public_route(p_url text, p_fallback text) returns json language sql stable as $$
  select json_build_object(
    'host', split_part(coalesce(p_url, p_fallback), '/', 3),
    'has_path', split_part(coalesce(p_url, p_fallback), '/', 4) <> '',
    'fallback', p_url is null)
$$;

create or replace function webhooks.public_routes(p_revision webhooks.revisions) returns json language sql stable as $$
  select json_build_object(
    'deposit', webhooks.public_route(p_revision.deposit_url, null),
    'withdrawal', webhooks.public_route(p_revision.withdrawal_url, p_revision.deposit_url),
    'account', webhooks.public_route(p_revision.account_url, p_revision.deposit_url))
$$;

-- The fields that differ from the revision before. A URL is compared whole, so a new path shows as a change.
create or replace function webhooks.changed_fields(p_revision webhooks.revisions)
returns text[] language plpgsql stable as $$
begin
  return array(
    select field
    from webhooks.revisions earlier,
      unnest('{label,api_version,deposit_url,withdrawal_url,account_url,enabled}'::text[]) as field
    where earlier.endpoint_key = p_revision.endpoint_key and earlier.version = p_revision.version - 1
      and to_jsonb(earlier) -> field <> to_jsonb(p_revision) -> field);
end $$;

create or replace function webhooks.public_revision(p_revision webhooks.revisions)
returns json language sql stable as $$
  select json_build_object(
    'version', p_revision.version, 'label', p_revision.label, 'api_version', p_revision.api_version,
    'enabled', p_revision.enabled, 'routes', webhooks.public_routes(p_revision),
    'changed', webhooks.changed_fields(p_revision),
    'cancellation', p_revision.cancellation, 'cancelled_deliveries', p_revision.cancelled_deliveries,
    'imported', p_revision.imported, 'actor', p_revision.actor, 'reason_code', p_revision.reason_code,
    'correlation_id', p_revision.correlation_id, 'created_at', webhooks.rfc3339(p_revision.created_at))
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

call webhooks.expose('list_revisions', 'read_api');
