-- Cancelling bindings: a few of them one by one, or all of an endpoint's at once, to be moved to history later.

-- Whether an open binding has been cancelled, and only waits to be moved to history. A query that needs a range of the
-- index reads the ids up to `cancelled_through`, which `cancel_open_bindings` sets with the generation. A tick compares
-- with the generations that it got as it locked the endpoints, and so needs no look-up for each binding.
create or replace function webhooks.is_cancelled(p_binding webhooks.open_bindings, p_endpoint webhooks.endpoints)
returns boolean language sql immutable as $$
  select p_binding.generation <> p_endpoint.generation
$$;

-- Finds the revision that cancelled whatever bindings of this version were still open.
create or replace function webhooks.cancellation_after(p_endpoint_key integer, p_version integer)
returns table (cancelled_at timestamptz, reason text) language sql stable as $$
  select created_at, cancellation from webhooks.revisions
  where endpoint_key = p_endpoint_key and version > p_version and cancellation is not null order by version limit 1
$$;

-- Moves up to 2,000 cancelled bindings to history. Reads and counts have shown them as cancelled since the commit. The
-- caller has locked the endpoint.
create or replace function webhooks.sweep_endpoint(p_endpoint webhooks.endpoints) returns void language plpgsql as $$
declare
  v_through bigint;
  v_swept record;
begin
  select least(id, p_endpoint.cancelled_through) into v_through from open_bindings
  where endpoint_key = p_endpoint.key and id > p_endpoint.swept_through order by id offset 1999 limit 1;
  v_through := coalesce(v_through, p_endpoint.cancelled_through);

  with swept as (
    delete from open_bindings
    where endpoint_key = p_endpoint.key and id > p_endpoint.swept_through and id <= v_through
    returning *
  ), ended as (
    insert into ended_bindings (
      id, event_seq, bound_at, ended_at, endpoint_key, version, state, is_test, is_resend, reason)
    select id, event_seq, bound_at, cancelled_at, endpoint_key, version, 'cancelled', is_test, is_resend, reason
    from swept, cancellation_after(p_endpoint.key, swept.version)
  )
  select array_agg(endpoint_key) as endpoint_keys, array_agg(event_seq) as seqs into v_swept
  from swept where not is_test;

  perform note_missed(v_swept.endpoint_keys, v_swept.seqs);
  update endpoints set swept_through = v_through where key = p_endpoint.key;
end $$;

create or replace function webhooks.sweep_cancelled() returns boolean language plpgsql as $$
declare
  v_key integer := (
    select key from endpoints where swept_through < cancelled_through and not is_resting('sweep_cancelled', key::text)
    order by key limit 1);
begin
  if v_key is null then
    return false;
  end if;
  begin
    perform lock_endpoints(array[v_key]);
    perform sweep_endpoint(e) from endpoints e where key = v_key;
  exception when others or query_canceled then
    perform rest_row('sweep_cancelled', v_key::text, sqlstate, sqlerrm);
  end;
  return true;
end $$;

-- Cancels pending bindings whose events are voided or are being resent, without marking those events as missed. The
-- caller has locked the endpoint. The fence refuses these bindings from now on, and a result that comes later is
-- recorded without changing them.
create or replace function webhooks.cancel_bindings(p_endpoint_key integer, p_ids bigint[], p_reason text)
returns void language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_count integer;
begin
  with closed as (
    delete from open_bindings where ctid = any(array(
      select (select ctid from open_bindings where endpoint_key = p_endpoint_key and id = given.id)
      from unnest(p_ids) as given (id)))
    returning *
  ), ended as (
    insert into ended_bindings (
      id, event_seq, bound_at, ended_at, endpoint_key, version, state, is_test, is_resend, reason)
    select id, event_seq, bound_at, v_now, endpoint_key, version, 'cancelled', is_test, is_resend, p_reason from closed
  )
  select count(*) into v_count from closed where not is_test;
  update endpoints set pending = pending - v_count, cancelled = cancelled + v_count where key = p_endpoint_key;
end $$;

-- Cancels all of an endpoint's open bindings by changing only the endpoint's row, so it is quick however many there are
-- (see `endpoints.cancelled_through`). A sender that holds some cannot send them, because the fence refuses every
-- binding of an earlier generation.
create or replace function webhooks.cancel_open_bindings(p_endpoint_key integer) returns void language plpgsql as $$
begin
  update endpoints
  set cancelled_through = last_binding, generation = default, cancelled = cancelled + pending, pending = 0,
      -- A new URL starts with a clean record, so that the platform is told if it fails too.
      failing_since = null, failing_routes = null
  where key = p_endpoint_key;
  update resends set state = 'cancelled' where endpoint_key = p_endpoint_key and state = 'running';
end $$;

call webhooks.expose('sweep_cancelled', 'scheduler');
