-- What a merchant and an operator may read of a resend.

-- What a merchant may see of a resend. An operator's name and reason are for operators.
create or replace function webhooks.public_resend(p_job webhooks.resends)
returns jsonb language sql stable as $$
  select jsonb_build_object(
    'id', p_job.number::text, 'kind', p_job.kind, 'event_id', p_job.event_id, 'since', webhooks.rfc3339(p_job.since),
    'until', webhooks.rfc3339(p_job.until), 'include_pending', p_job.include_pending, 'state', p_job.state,
    'count', p_job.expected, 'capped', p_job.is_capped, 'resent', p_job.resent, 'by_operator', p_job.by_operator,
    'actor', case when not p_job.by_operator then p_job.actor end, 'correlation_id', p_job.correlation_id,
    'created_at', webhooks.rfc3339(p_job.created_at))
$$;

create or replace function webhooks.resend_with_notes(p_job webhooks.resends)
returns jsonb language sql stable as $$
  select webhooks.public_resend(p_job)
    || jsonb_build_object('scope_id', scope_id, 'webhook_id', id, 'actor', p_job.actor, 'reason', p_job.reason)
  from webhooks.endpoints where key = p_job.endpoint_key
$$;

-- Null for an unknown endpoint.
create or replace function webhooks.list_resends(
  p_scope_id uuid, p_webhook_id uuid, p_cursor bigint, p_limit integer, p_since timestamptz, p_until timestamptz
) returns json language sql stable as $$
  select webhooks.page(array(
    select webhooks.public_resend(r)::json from webhooks.resends r
    where r.endpoint_key = e.key and r.number < coalesce(p_cursor, 2147483648)
      and webhooks.is_within(r.created_at, p_since, p_until)
    order by r.number desc limit p_limit + 1), p_limit, 'id')
  from webhooks.endpoints e where e.scope_id = p_scope_id and e.id = p_webhook_id
$$;

call webhooks.expose('list_resends', 'read_api');
