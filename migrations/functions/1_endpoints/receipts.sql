-- Receipts, which let the back-office repeat a save or a resend safely. Such a write answers
-- `{status, version, body, replayed}` or `{refusal}`.

create or replace function webhooks.receipt_answer(p_receipt webhooks.receipts, p_replayed boolean)
returns json language sql stable as $$
  select json_build_object(
    'status', p_receipt.status, 'version', p_receipt.version, 'body', p_receipt.body, 'replayed', p_replayed)
$$;

-- Null when the key is new.
create or replace function webhooks.replay(p_request webhooks.write_request) returns json language sql stable as $$
  select case when fingerprint = p_request.fingerprint
    then webhooks.receipt_answer(r, true) else webhooks.refusal('idempotency_key_reused') end
  from webhooks.receipts r where scope_id = p_request.scope_id and idempotency_key = p_request.idempotency_key
$$;

create or replace function webhooks.issue_receipt(
  p_request webhooks.write_request, p_status integer, p_version integer, p_body json
) returns json language sql as $$
  insert into webhooks.receipts as r (scope_id, idempotency_key, fingerprint, actor, status, version, body)
  values (p_request.scope_id, p_request.idempotency_key, p_request.fingerprint, p_request.actor, p_status, p_version,
          p_body::text)
  returning webhooks.receipt_answer(r, false)
$$;
