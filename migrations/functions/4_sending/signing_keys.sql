-- The life of a signing key: next, active, previous, retired. One KMS key and one wrapped key can be active.

-- Whether a sender has signed the test vector with the key and verified the signature. Nothing is sent with a key until
-- then.
create or replace function webhooks.is_proven(p_key webhooks.signing_keys) returns boolean language sql immutable as $$
  select p_key.test_signature is not null
$$;

-- The first KMS key signs at once. A later one is only published, until an operator activates it.
create or replace function webhooks.register_key(p_kid text, p_arn text, p_public_key text)
returns text language plpgsql as $$
declare
  v_known signing_keys;
begin
  lock table signing_keys in share row exclusive mode;
  select * into v_known from signing_keys where kid = p_kid or arn = p_arn and wrapped_private_key is null;
  if found then
    return case when (v_known.kid, v_known.arn) = (p_kid, p_arn) then v_known.state else 'conflict' end;
  end if;
  insert into signing_keys (kid, arn, public_key, state)
  values (p_kid, p_arn, p_public_key,
    case when exists (select from signing_keys where wrapped_private_key is null) then 'next' else 'active' end)
  returning * into v_known;
  return v_known.state;
end $$;

-- A wrapped key becomes active by itself if there is none that the senders can decrypt: at the first deploy, after a
-- forced retirement, or in a database that was restored under another wrapping key. It still waits for receivers'
-- caches, unless no key has been proven yet, since a keyset without a test vector is never cached.
create or replace function webhooks.register_wrapped_key(p_kid text, p_arn text, p_public_key text, p_ciphertext text)
returns text language plpgsql as $$
declare
  v_state text;
begin
  lock table signing_keys in share row exclusive mode;
  update signing_keys set state = 'previous'
  where state = 'active' and wrapped_private_key is not null and arn <> p_arn;
  insert into signing_keys (kid, arn, public_key, wrapped_private_key, state, signs_from)
  values (p_kid, p_arn, p_public_key, p_ciphertext,
    case when exists (select from signing_keys where state = 'active' and arn = p_arn) then 'next' else 'active' end,
    case when exists (select from signing_keys k where is_proven(k))
      then clock() + keyset_cache_time() else '-infinity' end)
  returning state into v_state;
  return v_state;
end $$;

-- `p_force` skips the wait for receivers' caches, for when the active key must go now.
create or replace function webhooks.activate_key(p_kid text, p_force boolean) returns text language plpgsql as $$
declare
  v_key signing_keys;
begin
  lock table signing_keys in share row exclusive mode;
  select * into v_key from signing_keys where kid = p_kid;
  if not found then
    return 'unknown_key';
  elsif v_key.state = 'retired' or v_key.state = 'active' and v_key.signs_from <= clock() then
    return v_key.state;
  elsif v_key.wrapped_private_key is not null and v_key.arn <> (select wrapping_key_arn from installation) then
    return 'other_wrapping_key';
  elsif not is_proven(v_key) then
    return 'not_proven';
  elsif v_key.published_at > clock() - keyset_cache_time() and not p_force then
    return 'too_early';
  end if;
  update signing_keys set state = 'previous'
  where state = 'active' and (wrapped_private_key is null) = (v_key.wrapped_private_key is null);
  update signing_keys set state = 'active', signs_from = '-infinity' where kid = p_kid;
  return 'active';
end $$;

-- Retiring an active key holds up events until another is activated, so it needs `p_force`. The exception is a wrapped
-- key that a change to `kms-only` has left behind, once the large events from before that change have ended.
create or replace function webhooks.retire_key(p_kid text, p_force boolean) returns text language plpgsql as $$
declare
  v_key signing_keys;
begin
  lock table signing_keys in share row exclusive mode;
  select * into v_key from signing_keys where kid = p_kid;
  if not found then
    return 'unknown_key';
  elsif v_key.state = 'active' and not p_force then
    if v_key.wrapped_private_key is null or (select signing from installation) <> 'kms-only' then
      return 'active';
    elsif has_pending_large_events() then
      return 'large_events_pending';
    end if;
  end if;
  update signing_keys set state = 'retired' where kid = p_kid;
  return 'retired';
end $$;

-- After the theft of a sender, which could use every key. Returns the ids of those that it retired.
create or replace function webhooks.revoke_keys(p_act json) returns text[] language plpgsql as $$
declare
  v_kids text[];
begin
  lock table signing_keys in share row exclusive mode;
  with revoked as (update signing_keys set state = 'retired' where state <> 'retired' returning key, kid)
  select coalesce(array_agg(kid order by key), '{}') into v_kids from revoked;
  perform record_act('keys.revoke', null, p_act, jsonb_build_object('kids', v_kids));
  return v_kids;
end $$;

create or replace function webhooks.last_revocation() returns text language sql stable as $$
  select webhooks.rfc3339(max(created_at)) from webhooks.operator_acts where scope_id is null and command = 'keys.revoke'
$$;

create or replace function webhooks.has_pending_large_events() returns boolean language sql stable as $$
  select exists (
    select from webhooks.events
    where webhooks.is_large(body) and seq in (
      select event_seq from webhooks.open_bindings b
      where exists (select from webhooks.endpoints e where key = b.endpoint_key and not webhooks.is_cancelled(b, e))
      union all
      select unnest(seqs) from webhooks.unbound_events))
$$;

create or replace function webhooks.read_keyset() returns json language sql stable as $$
  select array_to_json(array(
    select json_build_object('kid', kid, 'public_key', public_key, 'state', state, 'test_signature', test_signature)
    from webhooks.signing_keys where state <> 'retired'
    order by state <> 'active', wrapped_private_key is not null, key desc))
$$;

-- Every key, oldest first. `signs_from` is null unless the key is waiting for receivers' caches.
create or replace function webhooks.list_keys() returns json language sql as $$
  select array_to_json(array(
    select json_build_object(
      'kid', kid, 'arn', arn, 'public_key', public_key, 'state', state, 'published_at', webhooks.rfc3339(published_at),
      'proven', webhooks.is_proven(k), 'wrapped', wrapped_private_key is not null,
      'signs_from', case when state = 'active' and signs_from > webhooks.clock() then webhooks.rfc3339(signs_from) end)
    from webhooks.signing_keys k order by key))
$$;

create or replace function webhooks.read_signing() returns json language sql stable as $$
  select json_build_object('mode', signing, 'wrappingKeyArn', wrapping_key_arn, 'keys', array(
    select json_build_object('kid', kid, 'arn', arn, 'state', state, 'isWrapped', wrapped_private_key is not null)
    from webhooks.signing_keys order by key))
  from webhooks.installation
$$;

-- A key that signs is proven at every check. Any other key that the senders may use is proven once.
create or replace function webhooks.keys_to_prove() returns json language plpgsql as $$
declare
  v_main smallint := (key_for_bodies(false)).key;
  v_large smallint := (key_for_bodies(true)).key;
begin
  return array_to_json(array(
    select json_build_object('key', key_for_sender(k), 'isMain', key is not distinct from v_main)
    from signing_keys k
    where key in (v_main, v_large) or state <> 'retired' and not is_proven(k)
      and (wrapped_private_key is null or arn = (select wrapping_key_arn from installation))));
end $$;

create or replace function webhooks.record_proof(p_kid text, p_test_signature text) returns void language sql as $$
  update webhooks.signing_keys set test_signature = p_test_signature
  where kid = p_kid and test_signature is distinct from p_test_signature
$$;

call webhooks.expose('register_key', 'operator');
call webhooks.expose('register_wrapped_key', 'operator');
call webhooks.expose('read_signing', 'operator');
call webhooks.expose('activate_key', 'operator');
call webhooks.expose('retire_key', 'operator');
call webhooks.expose('revoke_keys', 'operator');
call webhooks.expose('last_revocation', 'operator');
call webhooks.expose('list_keys', 'operator');
call webhooks.expose('read_keyset', 'read_api');
call webhooks.expose('keys_to_prove', 'sender');
call webhooks.expose('record_proof', 'sender');
