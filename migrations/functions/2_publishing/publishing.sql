-- Publishing. It may sit inside a ledger's long transaction, so it only inserts, and no foreign key takes a lock.

-- It takes the time as text, so that a batch formats it once.
create or replace function webhooks.envelope(p_scope_id uuid, p_id text, p_type text, p_created_at text, p_data text)
returns bytea language sql stable as $$
  select convert_to(
    '{"id":"' || p_id || '","type":"' || p_type || '","api_version":"2026-08-01","scope_id":"' || p_scope_id::text
      || '","created_at":"' || p_created_at || '","data":' || p_data || '}',
    'UTF8')
$$;

create or replace function webhooks.event_body(
  p_scope_id uuid, p_id text, p_type text, p_created_at timestamptz, p_data text
) returns bytea language sql stable as $$
  select webhooks.envelope(p_scope_id, p_id, p_type, webhooks.rfc3339(p_created_at), p_data)
$$;

create or replace function webhooks.max_event_bytes() returns integer language plpgsql stable as $$
begin
  return (select max_event_bytes from webhooks.settings where singleton);
end $$;

create or replace function webhooks.standard_event_types() returns text[] language sql immutable as $$
  select array['deposit.settled', 'withdrawal.partial_fill', 'withdrawal.terminal']
$$;

create or replace function webhooks.event_types() returns text[] language plpgsql stable as $$
begin
  return (select webhooks.standard_event_types() || added_event_types from webhooks.settings where singleton);
end $$;

-- Names the first rule that an event breaks, or gives null. `p_data` is known to be JSON, and `p_body` is null if any
-- field is. An event of a standard type and at most 4,096 bytes is always allowed, so it does not read the settings.
create or replace function webhooks.event_fault(p_id text, p_type text, p_data text, p_body bytea)
returns text language sql stable as $$
  select case
    when p_body is null then 'missing'
    when octet_length(p_id) not between 1 and 128 or p_id ~ '[^A-Za-z0-9_.:-]' then 'id'
    when not starts_with(ltrim(p_data, E' \t\r\n'), '{') then 'data'
    when p_type <> all (webhooks.standard_event_types()) and p_type <> all (webhooks.event_types()) then 'type'
    when webhooks.is_large(p_body) and octet_length(p_body) > webhooks.max_event_bytes() then 'size'
  end
$$;

create or replace function webhooks.uuid_or_null(p_text text) returns uuid language sql immutable as $$
  select case when p_text like '________-____-____-____-____________' and p_text !~ '[^0-9A-Fa-f-]'
    and octet_length(replace(p_text, '-', '')) = 32 then p_text::uuid end
$$;

create or replace function webhooks.publish_event(p_scope_id text, p_id text, p_type text, p_data text)
returns text language plpgsql as $$
declare
  v_scope_id uuid := webhooks.uuid_or_null(p_scope_id);
  v_now timestamptz := date_trunc('milliseconds', webhooks.clock());
  v_body bytea := webhooks.event_body(v_scope_id, p_id, p_type, v_now, p_data);
  v_fault text := webhooks.event_fault(p_id, p_type, p_data, v_body);
begin
  -- The loop repeats only if the number is in use, or if retention deletes the stored event between the two statements.
  while v_fault is null loop
    with stored as (
      insert into webhooks.events (seq, created_at, scope_id, id, type, body)
      values (nextval('webhooks.timeline'), v_now, v_scope_id, p_id, p_type, v_body)
      on conflict do nothing
      returning seq
    )
    insert into webhooks.unbound_events (scope_id, first_seq, seqs) select v_scope_id, seq, array[seq] from stored;
    if found then
      return 'accepted';
    end if;

    v_fault := webhooks.compare_with_stored(v_scope_id, p_id, p_type, p_data);
    if v_fault = 'same' then
      return 'duplicate';
    elsif v_fault is null then
      perform webhooks.catch_up_sequence('webhooks.timeline');
    end if;
  end loop;
  -- An event that was stored before its type was removed will still be sent, so a repeat of it is no rejection.
  if v_fault = 'type' and webhooks.compare_with_stored(v_scope_id, p_id, p_type, p_data) = 'same' then
    return 'duplicate';
  end if;
  return webhooks.reject_for(v_fault, octet_length(v_body), p_scope_id, p_id, p_type, p_data);
end $$;

-- Some drivers, such as postgres.js, encode JSON text a second time when its parameter has the type json, so that it
-- arrives as a JSON string. A string is never valid data, so taking the JSON out of it is unambiguous.
create or replace function webhooks.decode_json_string(p_data json) returns text language plpgsql immutable as $$
begin
  return (p_data #>> '{}')::json::text;
exception when data_exception or program_limit_exceeded then
  return p_data::text;
end $$;

create or replace function webhooks.text_of_data(p_data json) returns text language sql immutable as $$
  select case when starts_with(p_data::text, '"') then webhooks.decode_json_string(p_data) else p_data::text end
$$;

-- For a ledger in the same database. It returns a bad event's code and does not raise: the payment must go on.
-- `collate` covers every argument, which would otherwise keep the collation of the ledger's own columns.
create or replace function webhooks.publish(scope_id text, event_id text, event_type text, data json)
returns text language plpgsql as $$
begin
  return webhooks.publish_event(scope_id collate "C", event_id, event_type, webhooks.text_of_data(data));
end $$;

create or replace function webhooks.publish(scope_id uuid, event_id text, event_type text, data json)
returns text language plpgsql as $$
begin
  return webhooks.publish_event(scope_id::text collate "C", event_id, event_type, webhooks.text_of_data(data));
end $$;

-- Stores a batch's valid, new events in one statement, and answers which of `p_seqs` it used.
create or replace function webhooks.store_new_events(
  p_seqs bigint[], p_scope_ids text[], p_ids text[], p_types text[], p_data text[]
) returns bigint[] language plpgsql as $$
declare
  v_now timestamptz := date_trunc('milliseconds', webhooks.clock());
  v_created_at text := webhooks.rfc3339(v_now);
  v_stored bigint[];
begin
  with scoped as (
    select seq, webhooks.uuid_or_null(scope_id) as scope_id, id collate "C" as id, type, data
    from unnest(p_seqs, p_scope_ids, p_ids, p_types, p_data) as given (seq, scope_id, id, type, data)
    -- Events are inserted in the order of their keys, so that two batches with the same events cannot deadlock.
    order by id, scope_id, seq
  ), built as (
    -- `offset 0` makes PostgreSQL build each body once, and not again wherever it is used.
    select *, webhooks.envelope(scope_id, id, type, v_created_at, data) as body from scoped offset 0
  ), stored as (
    insert into webhooks.events (seq, created_at, scope_id, id, type, body)
    select seq, v_now, scope_id, id, type, body from built where webhooks.event_fault(id, type, data, body) is null
    on conflict do nothing
    returning seq, scope_id
  ), queued as (
    -- The scheduler binds all of a row's events in one round, so a row holds 100 events at most.
    insert into webhooks.unbound_events (scope_id, first_seq, seqs)
    select scope_id, min(seq), array_agg(seq) from stored group by scope_id, (seq - p_seqs[1]) / 100
  )
  select array(select seq from stored) into v_stored;
  return v_stored;
end $$;

-- For POST /v1/events and the intake queue, which have checked that each `p_data` is JSON. Where the caller could not
-- read an event, `p_faults` says why, and the event's type is null. The answers are in the order given: 'accepted',
-- 'duplicate', or a rejection as '<code>: <detail>'. The intake queue also says which message each event came in.
create or replace function webhooks.publish_batch(
  p_scope_ids text[], p_ids text[], p_types text[], p_data text[], p_faults text[] default null,
  p_message_ids text[] default null, p_sources text[] default null
) returns text[] language plpgsql as $$
declare
  v_count integer := cardinality(p_ids);
  v_results text[] := array_fill('accepted'::text, array[v_count]);
  v_seqs bigint[];
  v_stored bigint[];
  v_result text;
begin
  -- A single event skips this, because the statement for many events costs more to start than storing it alone.
  if v_count > 1 then
    v_seqs := array(select nextval('webhooks.timeline') from generate_series(1, v_count));
    v_stored := webhooks.store_new_events(v_seqs, p_scope_ids, p_ids, p_types, p_data);
    if cardinality(v_stored) = v_count then
      return v_results;
    end if;
  end if;

  for n in 1..v_count loop
    continue when v_seqs[n] = any(v_stored);
    if p_faults[n] is null then
      v_result := webhooks.publish_event(p_scope_ids[n] collate "C", p_ids[n], p_types[n], p_data[n]);
    else
      v_result := webhooks.reject_event('invalid_event', p_scope_ids[n], p_ids[n], null, p_data[n], p_faults[n]);
    end if;
    if v_result not in ('accepted', 'duplicate') then
      v_result := v_result || ': ' || current_setting('webhooks.rejection_detail');
      if p_message_ids[n] is not null then
        update webhooks.rejected_events set message_id = left(p_message_ids[n], 256), source = left(p_sources[n], 512)
        where key = (select currval('webhooks.rejected_events_key_seq'));
      end if;
    end if;
    v_results[n] := v_result;
  end loop;
  return v_results;
end $$;

call webhooks.expose('publish_batch', 'publish_api');
call webhooks.expose('publish(text, text, text, json)', 'publisher');
call webhooks.expose('publish(uuid, text, text, json)', 'publisher');
