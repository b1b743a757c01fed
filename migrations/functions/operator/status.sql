-- What the person on call reads: the service as a whole, and one scope.

-- The figures behind the alarms. The oldest due binding leaves out what is paused or waits for its own server.
create or replace function webhooks.read_gauges() returns json language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_snapshot_seconds integer := oldest_snapshot_seconds();
begin
  return (
    select json_build_object(
      'outage', sender_outage(null),
      'failing_calls', calls_that_keep_failing(),
      'senders', (select count(*) from senders where state = 'running' and not is_probe),
      'attempted_scopes', count(distinct scope_id) filter (where last_attempt_at > v_now - interval '5 minutes'),
      'failing_scopes', count(distinct scope_id) filter (
        where last_attempt_at > v_now - interval '5 minutes' and failing_since > v_now - interval '15 minutes'),
      'oldest_snapshot_seconds', v_snapshot_seconds,
      'pending', coalesce(sum(pending), 0),
      'oldest_due_seconds', greatest(0, floor(extract(epoch from v_now - min(
        case when pending > 0 and e.paused_at is null and not exists (select from pauses where scope_id = e.scope_id)
          and not is_limited(e, v_now) then oldest_due(e.generation) end)))),
      'unbound_events', (select coalesce(sum(cardinality(seqs)), 0) from unbound_events),
      'oldest_unbound_seconds', greatest(0, floor(extract(epoch from v_now - (
        select created_at from events where seq = (select min(first_seq) from unbound_events))))),
      'rejected_events', (select count(*) from rejected_events where rejected_at > v_now - interval '5 minutes'),
      'unaddressed_events', count_unaddressed(),
      'oldest_notice_seconds', greatest(0, floor(extract(epoch from v_now - (
        select created_at from notices order by key limit 1)))))
    from endpoints e);
end $$;

create or replace function webhooks.read_status() returns json language sql as $$
  select json_build_object(
    'gauges', webhooks.read_gauges(),
    'evidence', (select json_object_agg(subject, webhooks.rfc3339(confirmed_at)) from webhooks.evidence),
    'stalls', webhooks.count_stalls(),
    'moved_sequences', webhooks.sequences_moved_lately(),
    'pauses', array(select to_json(p) from webhooks.all_pauses() p order by paused_at),
    'resends', (
      select json_build_object(
        'running', count(*), 'count', coalesce(sum(expected), 0), 'capped', coalesce(bool_or(is_capped), false),
        'resent', coalesce(sum(resent), 0))
      from webhooks.resends where state = 'running'),
    'keys', webhooks.list_keys(),
    'backlog_count', (select count(*) from webhooks.endpoints where pending > 0),
    'backlogs', array(
      select json_build_object(
        'scope_id', scope_id, 'webhook_id', id, 'pending', pending, 'failing_since', webhooks.rfc3339(failing_since))
      from webhooks.endpoints where pending > 0 order by pending desc limit 10),
    'unaddressed', webhooks.unaddressed_by_scope(),
    'rejections', array(select webhooks.rejection_json(r) from webhooks.rejected_events r order by key desc limit 10))
$$;

-- One merchant on one screen.
create or replace function webhooks.read_scope(p_scope_id uuid) returns json language plpgsql as $$
begin
  return coalesce(unknown_target(p_scope_id, null), json_build_object(
    'scope_id', p_scope_id,
    'sender', read_integrations(p_scope_id) -> 'sender',
    'pauses', array(
      select to_json(p) from all_pauses() p where p.scope_id is null or p.scope_id = p_scope_id order by paused_at),
    'offboarded', offboarding_of(p_scope_id),
    'unaddressed', unaddressed_of(p_scope_id),
    'last_event_at', (select rfc3339(max(created_at)) from events where scope_id = p_scope_id),
    'endpoints', array(
      select json_build_object(
        'id', e.id, 'label', r.label, 'enabled', r.enabled, 'version', r.version, 'routes', public_routes(r),
        'deliveries', json_build_object(
          'pending', e.pending, 'delivered', e.delivered, 'failed', e.failed, 'cancelled', e.cancelled),
        'failing_since', rfc3339(e.failing_since),
        'last_change', public_revision(r),
        'missed', owed_summary(e),
        'last_resend', (
          select resend_with_notes(job) from resends job where job.endpoint_key = e.key
          order by number desc limit 1),
        'latest_deliveries', list_deliveries(p_scope_id, e.id, null, null, null, 5) -> 'items')
      from endpoints e join revisions r on r.endpoint_key = e.key and r.version = e.version
      where e.scope_id = p_scope_id order by e.key + 0),
    'rejections', array(
      select rejection_json(r) from rejected_events r
      where key > (select max(key) - 10000 from rejected_events) and lower(scope_id) = p_scope_id::text
      order by key desc limit 5)));
end $$;

call webhooks.expose('read_gauges', 'scheduler');
call webhooks.expose('read_status', 'operator');
call webhooks.expose('read_scope', 'operator');
