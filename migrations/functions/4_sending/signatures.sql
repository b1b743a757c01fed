-- Which key signs which body, and what becomes of signatures.

-- Whether a body is too long for KMS to sign.
create or replace function webhooks.is_large(p_body bytea) returns boolean language sql immutable as $$
  select octet_length(p_body) > webhooks.kms_message_bytes()
$$;

-- The key that signs bodies of up to 4,096 bytes (the main key), or larger ones. All its fields are null if none can.
-- Until the wrapped key is proven and receivers have it, KMS signs the small bodies in every mode. The wrapped key
-- signs large bodies even in `kms-only`, since they may have been accepted before the mode changed.
create or replace function webhooks.key_for_bodies(p_are_large boolean) returns webhooks.signing_keys
language plpgsql as $$
declare
  v_key signing_keys;
begin
  select * into v_key from signing_keys k
  where state = 'active' and case
    when wrapped_private_key is null then not p_are_large
    else is_proven(k) and signs_from <= clock()
      and (p_are_large or (select signing from installation where singleton) = 'wrapped') end
  order by wrapped_private_key is null limit 1;
  return v_key;
end $$;

create or replace function webhooks.key_for_sender(p_key webhooks.signing_keys) returns json language sql stable as $$
  select case when p_key.kid is not null then json_build_object(
    'kid', p_key.kid, 'arn', p_key.arn, 'publicKey', p_key.public_key,
    'wrappedPrivateKey', p_key.wrapped_private_key) end
$$;

-- A sender passes the ids of the keys that it was admitted with, main key first. This returns the main key's number if
-- those are still the keys that sign. After a rotation, a retirement or a change of mode it returns null, and the
-- sender leaves so that another starts with the new keys.
create or replace function webhooks.main_key_if_current(p_kids text) returns smallint language plpgsql as $$
declare
  v_main signing_keys := key_for_bodies(false);
begin
  return case when p_kids = concat_ws(' ', v_main.kid, (key_for_bodies(true)).kid) then v_main.key end;
end $$;

-- The row of `key_choices` for the keys that a sender is admitted with, which its attempts will name.
create or replace function webhooks.key_choice_of(p_main_key smallint, p_large_key smallint)
returns smallint language plpgsql as $$
begin
  -- An insert that met a conflict would still use up a number, of which there are few.
  insert into key_choices (main_key, large_key)
  select p_main_key, p_large_key
  where p_main_key is not null
    and not exists (select from key_choices where main_key = p_main_key and large_key is not distinct from p_large_key)
  on conflict do nothing;
  return (select key from key_choices where main_key = p_main_key and large_key is not distinct from p_large_key);
end $$;

-- The key that signed this body in an attempt. All its fields are null for an attempt from before keys were recorded.
create or replace function webhooks.key_of_attempt(p_key_choice smallint, p_body bytea)
returns webhooks.signing_keys language sql stable as $$
  select k from webhooks.key_choices choice, webhooks.signing_keys k
  where choice.key = p_key_choice and k.key = case when webhooks.is_large(p_body) then large_key else main_key end
$$;

-- Large bindings that no key can sign just now become due again later, so that the rest of their routes can go on.
-- This spends no attempt. As in `tick`, a sender that has seen a newer copy of the database changes nothing.
create or replace function webhooks.postpone_bindings(
  p_pointer uuid, p_answered integer, p_endpoint_keys integer[], p_binding_ids bigint[]
) returns void language plpgsql as $$
declare
  v_due_at timestamptz := clock() + interval '30 seconds';
  v_sendable bigint[];
  v_postponed open_bindings[];
begin
  perform lock_endpoints(p_endpoint_keys);
  v_sendable := sendable_generations(
    (select key from senders where pointer = p_pointer and state = 'running' and ticks >= p_answered), p_endpoint_keys);
  with postponed as (
    update open_bindings b set due_at = greatest(due_at, v_due_at), postponed_from = coalesce(postponed_from, due_at)
    where ctid = any(array(
      select one.place from unnest(p_endpoint_keys, p_binding_ids) as asked (endpoint_key, id),
        lateral (
          select ctid as place, generation from open_bindings
          where endpoint_key = asked.endpoint_key and id = asked.id offset 0) one
      where one.generation = any(v_sendable)))
    returning b)
  select array_agg(b) into v_postponed from postponed;
  perform wake_for(v_postponed);
end $$;

-- KMS's signatures are stored where they will be needed again: for a retry, or for an event's other endpoints.
-- A sender verifies a stored one before it uses it, and if it is wrong signs again, so a newer one replaces it.
create or replace function webhooks.store_signatures(p_key smallint, p_seqs bigint[], p_signatures text[])
returns void language plpgsql as $$
begin
  insert into signatures as stored (event_seq, signing_key, signature)
  select distinct on (seq) seq, p_key, signature from unnest(p_seqs, p_signatures) as made (seq, signature) order by seq
  on conflict (event_seq, signing_key) do update set signature = excluded.signature
    where stored.signature <> excluded.signature;
end $$;

call webhooks.expose('postpone_bindings', 'sender');
