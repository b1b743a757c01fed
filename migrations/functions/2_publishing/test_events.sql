-- Sending a test event, which has one attempt on one endpoint and is in no count.

-- Answers `{event_id}` or `{refusal}`.
create or replace function webhooks.send_test(p_scope_id uuid, p_webhook_id uuid, p_route text)
returns json language plpgsql as $$
declare
  v_endpoint endpoints := lock_endpoint_for_write(p_scope_id, p_webhook_id);
  v_now timestamptz := date_trunc('milliseconds', clock());
  v_seq bigint := nextval('timeline');
  v_id text := 'test_' || gen_random_uuid();
  v_tenth_newest timestamptz := (
    select created_at from events where scope_id = p_scope_id and type = 'webhook.test'
    order by created_at desc offset 9 limit 1);
begin
  if v_endpoint.key is null then
    return refusal('unknown_endpoint');
  elsif not v_endpoint.enabled then
    return refusal('endpoint_disabled');
  elsif v_tenth_newest > v_now - interval '1 minute' then
    return json_build_object(
      'refusal', 'rate_limited', 'retry_after', ceil(60 - extract(epoch from v_now - v_tenth_newest)));
  end if;

  insert into events (seq, created_at, scope_id, id, type, body)
  values (v_seq, v_now, p_scope_id, v_id, 'webhook.test', event_body(
    p_scope_id, v_id, 'webhook.test', v_now, format('{"webhook_id":"%s","route":%s}', p_webhook_id, to_json(p_route))));
  perform retain(array[v_seq], v_now);
  perform add_bindings(array[v_endpoint.key], array[v_seq], array[p_route::route], true);
  return json_build_object('event_id', v_id);
end $$;

-- An operator's test event. It shares the merchant's allowance of tests, and answers like `send_test`.
create or replace function webhooks.send_operator_test(p_scope_id uuid, p_webhook_id uuid, p_route text, p_act json)
returns json language plpgsql as $$
declare
  v_answer json := coalesce(unknown_target(p_scope_id, p_webhook_id), send_test(p_scope_id, p_webhook_id, p_route));
begin
  if v_answer ->> 'event_id' is not null then
    perform record_act('test', p_scope_id, p_act, jsonb_build_object(
      'webhook_id', p_webhook_id, 'route', p_route, 'event_id', v_answer -> 'event_id'));
  end if;
  return v_answer;
end $$;

call webhooks.expose('send_test', 'write_api');
call webhooks.expose('send_operator_test', 'operator');
