-- What the platform has decided about a scope, as its merchant may see it. An operator's name and reason stay out.

-- A pause of all scopes is left out, because `read_integrations` already reports it as the outage that it is.
create or replace function webhooks.read_webhook_status(p_scope_id uuid) returns json language sql stable as $$
  select json_build_object(
    'scope_id', p_scope_id,
    'closed', exists (select from webhooks.offboarded_scopes where scope_id = p_scope_id),
    'paused', exists (select from webhooks.pauses where scope_id = p_scope_id),
    'paused_endpoints', array(
      select id from webhooks.endpoints where scope_id = p_scope_id and paused_at is not null order by id),
    'limits', json_build_object('endpoints', max_endpoints, 'enabled_endpoints', max_enabled_endpoints))
  from webhooks.settings
$$;

call webhooks.expose('read_webhook_status', 'read_api');
