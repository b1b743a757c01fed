-- What a deploy uses to set the schema up, as its owner, and how running code learns whether the schema suits it.

create or replace function webhooks.role_name(p_role text) returns text language plpgsql stable as $$
begin
  return concat_ws('_', (select role_prefix from webhooks.installation where singleton), 'webhooks', p_role);
end $$;

-- Asks for a function to be opened to some roles, which `open_entry_points` does once every file has run. A bare name
-- means every function of that name; with argument types it means just that one.
create or replace procedure webhooks.expose(p_function text, variadic p_roles text[]) language sql as $$
  insert into webhooks.entry_points (role_name, function_name)
  select webhooks.role_name(name), 'webhooks.' || p_function from unnest(p_roles) as name
  on conflict do nothing
$$;

-- Rewrites `entry_points` with full signatures, and leaves these roles with those grants and no others. A retired
-- routine is about to be dropped, so it is left out even if a new one has its name.
create or replace procedure webhooks.open_entry_points(p_roles text[], p_retired oid[])
language plpgsql set search_path = pg_catalog as $$
declare
  v_roles text := (select string_agg(quote_ident(webhooks.role_name(name)), ', ') from unnest(p_roles) as name);
  v_asked webhooks.entry_points;
  v_function regprocedure;
begin
  execute format('grant usage on schema webhooks to %s', v_roles);
  revoke all on all routines in schema webhooks from public;
  -- A ledger may still call a form of `publish` that this build does not have.
  for v_function in select oid from pg_proc where pronamespace = 'webhooks'::regnamespace and proname <> 'publish' loop
    execute format('revoke all on routine %s from %s', v_function, v_roles);
  end loop;

  for v_asked in delete from webhooks.entry_points returning * loop
    for v_function in
      select oid from pg_proc
      where pronamespace = 'webhooks'::regnamespace and oid <> all(p_retired) and case
        when v_asked.function_name like '%(%' then oid = to_regprocedure(v_asked.function_name)
        else 'webhooks.' || proname = v_asked.function_name end
    loop
      -- Work tables swing between empty and huge faster than statistics follow, so plans must not depend on statistics.
      execute format(
        'alter function %s security definer set search_path = pg_catalog, webhooks, pg_temp set jit = off
           set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off',
        v_function);
      execute format('grant execute on function %s to %I', v_function, v_asked.role_name);
      insert into webhooks.entry_points (role_name, function_name) values (v_asked.role_name, v_function::text)
      on conflict do nothing;
    end loop;
    if not found then
      raise exception '% is exposed, but no file defines it', v_asked.function_name;
    end if;
  end loop;
end $$;

-- The functions that the last deploy gave these roles and that they can no longer call. A function that was replaced by
-- hand keeps its grant but no longer runs as its owner, so its calls would be refused too.
create or replace function webhooks.unusable_functions(p_role_names text[])
returns table (signature text) language sql stable as $$
  select function_name from (
    select role_name, function_name, to_regprocedure(function_name)::oid as function_oid from webhooks.entry_points
    where role_name = any(p_role_names) offset 0) entry
  where (
    select prosecdef and has_function_privilege(role_name, oid, 'execute') from pg_proc where oid = function_oid
  ) is not true
$$;

-- Whether the scheduler and the sender can call all that the last deploy gave them.
create or replace function webhooks.functions_are_ready() returns boolean language plpgsql stable as $$
declare
  v_scheduler text := webhooks.role_name('scheduler');
  v_sender text := webhooks.role_name('sender');
begin
  return has_schema_privilege(v_scheduler, 'webhooks', 'usage')
    and has_schema_privilege(v_sender, 'webhooks', 'usage')
    and not exists (select from webhooks.unusable_functions(array[v_scheduler, v_sender]));
end $$;

-- For the deploy, as the owner. A setting that is left out returns to its default.
create or replace function webhooks.configure(p_settings json) returns void language plpgsql as $$
begin
  delete from webhooks.settings;
  insert into webhooks.settings default values;
  update webhooks.settings s
  set (retention_days, max_enabled_endpoints, max_endpoints, backlog_pending, backlog_overdue_seconds,
       evidence_seconds, probe_seconds, added_event_types) = (
    select retention_days, max_enabled_endpoints, max_endpoints, backlog_pending, backlog_overdue_seconds,
           evidence_seconds, probe_seconds, added_event_types
    from json_populate_record(s, p_settings));
  perform webhooks.configure_signing(signing, wrapping_key_arn) from webhooks.installation;
end $$;

-- For the deploy, as the owner. Publishing accepts what the mode can sign.
create or replace function webhooks.configure_signing(p_mode text, p_wrapping_key_arn text)
returns void language plpgsql as $$
begin
  update webhooks.settings
  set max_event_bytes = case p_mode
    when 'kms-only' then webhooks.kms_message_bytes() else webhooks.most_body_bytes() end;
  update webhooks.installation set signing = p_mode, wrapping_key_arn = p_wrapping_key_arn;
end $$;

-- Whether a scheduler or sender that was built with this SQL may take work. The caller holds the deploy's lock in
-- shared mode until it commits, so a deploy sees all the work that was begun after a true answer.
create or replace function webhooks.schema_fits(p_fingerprint text) returns boolean language plpgsql as $$
begin
  if not pg_try_advisory_xact_lock_shared(webhooks.deploy_lock()) then
    return false;
  end if;
  -- A statement of its own, so that it sees a deploy that committed just before we got the lock.
  return exists (select from webhooks.installation where singleton and fingerprint = p_fingerprint);
end $$;
