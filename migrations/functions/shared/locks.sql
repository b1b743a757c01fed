-- The locks that several files take. So that no two calls deadlock, a sender's row comes first, then the pause lock or
-- retention's, then a scope, then endpoints by key, and last leases by scope.

-- A deploy that changes the SQL holds this advisory lock alone, from before it waits for senders until it commits.
create or replace function webhooks.deploy_lock() returns bigint language sql immutable as $$
  select hashtextextended('webhooks.deploy', 0)
$$;

-- Every tick holds this advisory lock in shared mode, and a pause or a resume holds it alone. So no fence commits after
-- a pause has returned, and no tick discards a wake-up as paused once a resume has counted on it.
create or replace function webhooks.pause_lock() returns bigint language sql immutable as $$
  select hashtextextended('webhooks.pause', 0)
$$;

-- Resends take this lock shared and retention takes it exclusively, so no event is deleted while it is being resent.
create or replace function webhooks.retention_lock() returns bigint language sql immutable as $$
  select hashtextextended('webhooks.retention', 0)
$$;

-- Allows one write at a time in a scope, so that two writes cannot both pass its idempotency check or its limits.
create or replace function webhooks.lock_scope(p_scope_id uuid) returns void language plpgsql as $$
begin
  perform pg_advisory_xact_lock(hashtextextended('webhooks.scope.' || p_scope_id, 0));
end $$;

-- Whatever changes bindings calls this first. It returns the endpoints' generations: a binding of any other generation
-- has been cancelled.
create or replace function webhooks.lock_endpoints(p_keys integer[]) returns bigint[] language plpgsql as $$
begin
  if p_keys is null then
    return null;
  end if;
  return array(select generation from endpoints where key = any(p_keys) order by key for no key update);
end $$;

create or replace function webhooks.lock_endpoint_for_write(p_scope_id uuid, p_webhook_id uuid)
returns webhooks.endpoints language plpgsql as $$
declare
  v_endpoint endpoints;
begin
  perform lock_scope(p_scope_id);
  select * into v_endpoint from endpoints where scope_id = p_scope_id and id = p_webhook_id for no key update;
  return v_endpoint;
end $$;

-- Locks the scope and its endpoints, so that neither they nor their bindings change until the caller commits. Returns
-- the endpoints' keys.
create or replace function webhooks.lock_whole_scope(p_scope_id uuid) returns integer[] language plpgsql as $$
declare
  v_keys integer[];
begin
  perform lock_scope(p_scope_id);
  v_keys := array(select key from endpoints where scope_id = p_scope_id);
  perform lock_endpoints(v_keys);
  return v_keys;
end $$;
