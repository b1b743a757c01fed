-- Readiness is evidence that expires. The back-office's health and the fence both ask `sender_outage`, so while a
-- merchant reads `unavailable`, nothing is sent.

create or replace function webhooks.stale_evidence() returns text[] language plpgsql as $$
declare
  v_now timestamptz := clock();
begin
  return array(
    select subject from evidence, settings
    where confirmed_at is null or seconds_apart(confirmed_at, v_now) > evidence_seconds);
end $$;

-- Null when the sender is ready. A null scope asks about the service as a whole. Checking the grants costs more
-- than all the rest, so a tick that lets no request out and renews no evidence leaves that out.
create or replace function webhooks.sender_outage(p_scope_id uuid, p_checks_grants boolean default true)
returns text language plpgsql as $$
declare
  v_stale text[] := stale_evidence();
begin
  return case
    when p_checks_grants and not functions_are_ready()
      or exists (select from failing_calls where stops_delivery and is_fresh(last_at))
      then 'database_function_unavailable'
    when 'heartbeat' = any(v_stale) or exists (select from pauses where scope_id is null)
      or exists (select from pauses where scope_id = p_scope_id)
      then 'scheduler_composition_unavailable'
    when v_stale && '{enqueue,consumer}'
      then 'queue_binding_unavailable'
    when 'signing' = any(v_stale) or not is_proven(key_for_bodies(false))
      then 'signing_key_mismatch'
    when 'dns' = any(v_stale)
      then 'dns_policy_unavailable'
  end;
end $$;

-- Callers confirm evidence far more often than it needs. So the write is skipped if the row is under a second old, or
-- if another caller is writing it.
create or replace function webhooks.record_evidence(p_subject text, p_holds boolean) returns void language plpgsql as $$
declare
  v_now timestamptz := clock();
begin
  if p_holds then
    update evidence set confirmed_at = v_now where subject = (
      select subject from evidence
      where subject = p_subject and (confirmed_at is null or seconds_apart(confirmed_at, v_now) > 1)
      for no key update skip locked);
  else
    update evidence set confirmed_at = null, failed_at = v_now where subject = p_subject;
  end if;
end $$;

-- Returns true to one caller in each period, who then does the task. The period is short while any evidence is missing,
-- so that recovery is quick.
create or replace function webhooks.take_turn(p_task text, p_share_of_period real)
returns boolean language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_seconds real := p_share_of_period
    * case when stale_evidence() = '{}' then (select probe_seconds from settings) else 1 end;
begin
  update turns set taken_at = v_now where task = (
    select task from turns where task = p_task and seconds_apart(taken_at, v_now) >= v_seconds
    for no key update skip locked);
  return found;
end $$;

-- Senders run their checks at the same time, so a check that passed is ignored if it began before the latest failure.
-- The sender measures the check's age before it calls us, so allow 500 ms more for that call.
create or replace function webhooks.record_check(p_subject text, p_holds boolean, p_age_ms integer default 0)
returns void language plpgsql as $$
declare
  v_failed_at timestamptz;
begin
  select failed_at into v_failed_at from evidence
  where subject = p_subject and subject in ('signing', 'dns') for no key update;
  if found and (not p_holds or seconds_apart(v_failed_at, clock()) * 1000 > p_age_ms + 500) then
    perform record_evidence(p_subject, p_holds);
  end if;
end $$;

-- Merchants' hosts to shake hands with when no control host answers. Those that answered last come first.
create or replace function webhooks.witness_hosts() returns text[] language plpgsql as $$
begin
  return array(
    select (select split_part(deposit_url, '/', 3) from revisions r
            where endpoint_key = e.key and r.version = e.version)
    from (
      select key, version from endpoints where enabled
      order by failing_since is not null, last_attempt_at is null, random() limit 16) e);
end $$;

call webhooks.expose('witness_hosts', 'sender');
call webhooks.expose('record_check', 'sender');
