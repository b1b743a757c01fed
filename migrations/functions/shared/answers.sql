-- The shapes that answers share. A refusal says why a person's request was not carried out, and nothing was changed.

create or replace function webhooks.refusal(p_code text) returns json language sql stable as $$
  select json_build_object('refusal', p_code)
$$;

-- Returns a refusal if the scope or the endpoint does not exist, and otherwise null. A null argument is not checked. If
-- the scope's id is really an endpoint's, which is an easy mistake, the refusal names that endpoint's scope.
create or replace function webhooks.unknown_target(p_scope_id uuid, p_webhook_id uuid)
returns json language plpgsql stable as $$
begin
  if p_scope_id is not null and not (
    exists (select from endpoints where scope_id = p_scope_id)
    or exists (select from events where scope_id = p_scope_id)
    or exists (select from offboarded_scopes where scope_id = p_scope_id))
  then
    return json_build_object(
      'refusal', 'unknown_scope', 'endpoint_of', (select scope_id from endpoints where id = p_scope_id limit 1));
  elsif p_webhook_id is not null
    and not exists (select from endpoints where scope_id = p_scope_id and id = p_webhook_id)
  then
    return refusal('unknown_endpoint');
  end if;
  return null;
end $$;

-- `p_items` holds one more than a page when there is a next one.
create or replace function webhooks.page(p_items json[], p_limit integer, p_cursor_field text)
returns json language sql stable as $$
  select json_build_object(
    'items', p_items[1:p_limit],
    'next_cursor', case when cardinality(p_items) > p_limit then p_items[p_limit] ->> p_cursor_field end)
$$;
