-- What a merchant's back-office reads of its health. None of it holds a URL's path, or grows with a backlog.

create or replace function webhooks.has_backlog(p_scope_id uuid) returns boolean language plpgsql as $$
declare
  v_settings settings := (select s from settings s);
  v_overdue_before timestamptz := clock() - v_settings.backlog_overdue_seconds * interval '1 second';
begin
  return (
    select sum(pending) > v_settings.backlog_pending
      or bool_or(pending > 0 and oldest_due(generation) <= v_overdue_before)
    from endpoints e where scope_id = p_scope_id) is true;
end $$;

create or replace function webhooks.read_integrations(p_scope_id uuid) returns json language plpgsql as $$
declare
  v_outage text := sender_outage(p_scope_id);
begin
  return json_build_object(
    'projection', 'integrations_v1',
    'scope_id', p_scope_id,
    'sender', case
      when v_outage is not null then json_build_object('status', 'unavailable', 'reason', v_outage)
      when has_backlog(p_scope_id) or stall_of(p_scope_id) is not null
        then json_build_object('status', 'degraded', 'reason', 'delivery_backlog')
      else json_build_object('status', 'healthy', 'reason', null)
    end,
    'endpoints', array(
      select (
        select json_build_object(
          'id', e.id, 'label', r.label, 'api_version', r.api_version, 'enabled', r.enabled, 'version', r.version,
          'routes', public_routes(r),
          'deliveries', json_build_object(
            'pending', e.pending, 'delivered', e.delivered, 'failed', e.failed, 'cancelled', e.cancelled))
        from revisions r where r.endpoint_key = e.key and r.version = e.version)
      from endpoints e where e.scope_id = p_scope_id order by e.key + 0));
end $$;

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

call webhooks.expose('read_integrations', 'read_api');
call webhooks.expose('read_webhook_status', 'read_api');
