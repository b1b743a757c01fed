-- An operator's pauses: of one endpoint, of one scope or, with a null scope, of all. Events still bind during one, and
-- no attempt is spent. Each pause is lifted on its own, so resuming all leaves a paused scope paused.

create or replace function webhooks.is_paused(p_endpoint webhooks.endpoints) returns boolean language sql stable as $$
  select p_endpoint.paused_at is not null or exists (select from webhooks.pauses where scope_id = p_endpoint.scope_id)
$$;

create or replace function webhooks.all_pauses()
returns table (scope_id uuid, webhook_id uuid, paused_at text, reason text) language sql stable as $$
  select scope_id, null, webhooks.rfc3339(paused_at), reason from webhooks.pauses
  union all
  select scope_id, id, webhooks.rfc3339(paused_at), pause_reason from webhooks.endpoints where paused_at is not null
$$;

create or replace function webhooks.pause_answer(p_is_changed boolean) returns json language sql stable as $$
  select json_build_object(
    'changed', p_is_changed, 'pauses', array(select to_json(p) from webhooks.all_pauses() p order by paused_at))
$$;

-- Answers `{changed, pauses}` or `{refusal}`, as does `resume_delivery`.
create or replace function webhooks.pause_delivery(
  p_scope_id uuid, p_reason text, p_webhook_id uuid default null, p_act json default null
) returns json language plpgsql as $$
declare
  v_refusal json := unknown_target(p_scope_id, p_webhook_id);
begin
  if v_refusal is not null then
    return v_refusal;
  end if;
  perform pg_advisory_xact_lock(pause_lock());
  if p_webhook_id is null then
    insert into pauses (scope_id, reason) values (p_scope_id, p_reason) on conflict do nothing;
  else
    update endpoints set paused_at = clock(), pause_reason = p_reason
    where scope_id = p_scope_id and id = p_webhook_id and paused_at is null;
  end if;
  if not found then
    return pause_answer(false);
  end if;
  perform record_act('pause', p_scope_id, p_act, jsonb_build_object('webhook_id', p_webhook_id));
  return pause_answer(true);
end $$;

create or replace function webhooks.resume_delivery(
  p_scope_id uuid, p_webhook_id uuid default null, p_act json default null
) returns json language plpgsql as $$
begin
  perform pg_advisory_xact_lock(pause_lock());
  if p_webhook_id is null then
    delete from pauses where scope_id is not distinct from p_scope_id;
  else
    update endpoints set paused_at = null, pause_reason = null
    where scope_id = p_scope_id and id = p_webhook_id and paused_at is not null;
  end if;
  -- The scope is checked only now, so that a pause can be lifted even if nothing else is left of its scope.
  if not found then
    return coalesce(unknown_target(p_scope_id, p_webhook_id), pause_answer(false));
  end if;
  -- Senders discard the wake-ups of a paused scope, so they must be written again. A pause of all scopes keeps them.
  perform wake_scopes(array[p_scope_id]);
  perform record_act('resume', p_scope_id, p_act, jsonb_build_object('webhook_id', p_webhook_id));
  return pause_answer(true);
end $$;

call webhooks.expose('pause_delivery', 'operator');
call webhooks.expose('resume_delivery', 'operator');
