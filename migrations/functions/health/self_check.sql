-- What the `doctor` command reads under each function's role. Nothing here writes or takes a lock.

create or replace function webhooks.self_check(p_role text, p_fingerprint text) returns json language plpgsql as $$
begin
  return json_build_object(
    'role', role_name(p_role),
    'isReadOnly', current_setting('transaction_read_only')::boolean,
    'schemaFits', exists (select from installation where singleton and fingerprint = p_fingerprint),
    'unusable', array(
      select split_part(signature, '(', 1) from unusable_functions(array[role_name(p_role)]) order by 1),
    'staleEvidence', stale_evidence());
end $$;

-- No two roles share a function, so each has its own way in, and can ask only about itself.
create or replace function webhooks.self_check_read_api(p_fingerprint text) returns json language sql as $$
  select webhooks.self_check('read_api', p_fingerprint)
$$;
create or replace function webhooks.self_check_write_api(p_fingerprint text) returns json language sql as $$
  select webhooks.self_check('write_api', p_fingerprint)
$$;
create or replace function webhooks.self_check_publish_api(p_fingerprint text) returns json language sql as $$
  select webhooks.self_check('publish_api', p_fingerprint)
$$;
create or replace function webhooks.self_check_scheduler(p_fingerprint text) returns json language sql as $$
  select webhooks.self_check('scheduler', p_fingerprint)
$$;
create or replace function webhooks.self_check_sender(p_fingerprint text) returns json language sql as $$
  select webhooks.self_check('sender', p_fingerprint)
$$;
create or replace function webhooks.self_check_operator(p_fingerprint text) returns json language sql as $$
  select webhooks.self_check('operator', p_fingerprint)
$$;

create or replace function webhooks.active_keys() returns json language plpgsql as $$
begin
  return json_build_object(
    'mode', (select signing from installation where singleton),
    'keys', array(
      select key_for_sender(k)::jsonb
        || jsonb_build_object('waitsUntil', case when signs_from > clock() then rfc3339(signs_from) end)
      from signing_keys k where state = 'active'));
end $$;

-- What has become of real work, which can fail although every link is sound.
create or replace function webhooks.read_outcomes() returns json language sql as $$
  select json_build_object(
    'failingCalls', webhooks.calls_that_keep_failing(), 'stalls', webhooks.count_stalls(),
    'movedSequences', webhooks.sequences_moved_lately())
$$;

call webhooks.expose('self_check_read_api', 'read_api');
call webhooks.expose('self_check_write_api', 'write_api');
call webhooks.expose('self_check_publish_api', 'publish_api');
call webhooks.expose('self_check_scheduler', 'scheduler');
call webhooks.expose('self_check_sender', 'sender');
call webhooks.expose('self_check_operator', 'operator');
call webhooks.expose('read_outcomes', 'operator');
call webhooks.expose('active_keys', 'sender');
