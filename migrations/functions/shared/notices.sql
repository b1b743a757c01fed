-- Writing notices to the outbox, and handing them to the scheduler.

-- Drops the notices that the bus has taken and returns the next ones.
create or replace function webhooks.relay_notices(p_sent bigint[]) returns json language plpgsql as $$
begin
  delete from notices where key = any(p_sent);
  return array_to_json(array(
    select json_build_object(
      'key', key, 'type', type,
      'detail', detail || jsonb_build_object('notice_id', id, 'created_at', rfc3339(created_at)))
    from notices order by key limit 100));
end $$;

create or replace function webhooks.notify(p_endpoint_key integer, p_type text, p_detail jsonb)
returns void language sql as $$
  insert into webhooks.notices (type, detail)
  select p_type, p_detail || jsonb_build_object(
    'scope_id', e.scope_id, 'webhook_id', e.id, 'label', r.label, 'routes', webhooks.public_routes(r))
  from webhooks.endpoints e join webhooks.revisions r on r.endpoint_key = p_endpoint_key and r.version = e.version
  where e.key = p_endpoint_key
$$;

-- A rule may mail a notice to the merchant, so none carries an operator's name or reason.
create or replace function webhooks.notify_of_scope(p_scope_id uuid, p_type text, p_detail jsonb)
returns void language sql as $$
  insert into webhooks.notices (type, detail) values (p_type, p_detail || jsonb_build_object('scope_id', p_scope_id))
$$;

call webhooks.expose('relay_notices', 'scheduler');
