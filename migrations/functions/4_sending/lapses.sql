-- What happens when a sender falls silent. Its leases end at once. A request that it had begun may have left, so that
-- attempt is in doubt: the true result counts if it comes before the next attempt, and otherwise it was `interrupted`.
-- A request that is in flight when its sender gives the scope up is in doubt too, until that sender reports or lapses.

-- The scheduler calls this twice a second, and a sender lapses once it has been silent for ten calls. Counting calls
-- and not time means that no sender lapses while the database is out of reach.
create or replace function webhooks.watch_senders() returns void language plpgsql as $$
declare
  v_key bigint;
begin
  -- A sender whose row is locked is in the middle of a tick.
  update senders set silent_checks = silent_checks + 1
  where key = any(array(select key from senders order by key for no key update skip locked));
  -- A pointer is kept for a minute, for its sender to start. A lapsed sender is kept for the 15 minutes that a Lambda
  -- can run, since it may still report results.
  delete from senders where key = any(array(
    select key from senders
    where state = 'offered' and silent_checks > 120 or state = 'lapsed' and silent_checks > 1800
    for update skip locked));

  -- One at a time, because each locks endpoints in key order.
  select key into v_key from senders where state = 'running' and silent_checks >= 10
  order by key limit 1 for update skip locked;
  if found then
    perform lapse_sender(v_key);
  end if;
end $$;

-- The attempts that passed this sender's fence and have no result. A sender that gives a scope up names the requests
-- that it has in flight there, so only the scopes that it still leases count.
create or replace function webhooks.unreported_attempts(p_sender_key bigint)
returns table (
  endpoint_key integer, binding_id bigint, number smallint, begun_at timestamptz, tick integer, key_choice smallint
) language sql stable as $$
  select one.endpoint_key, one.binding_id, one.number, max(begun.begun_at), max(begun.tick),
         (select key_choice from webhooks.senders where key = p_sender_key)
  from webhooks.begun_attempts begun,
    unnest(begun.endpoint_keys, begun.binding_ids, begun.numbers) as one (endpoint_key, binding_id, number)
  where begun.sender_key = p_sender_key
    and not exists (
      select from webhooks.attempts a
      where a.endpoint_key = one.endpoint_key and a.binding_id = one.binding_id and a.number = one.number offset 0)
    and p_sender_key = (
      select sender_key from webhooks.leases
      where scope_id = (select scope_id from webhooks.endpoints where key = one.endpoint_key))
  group by 1, 2, 3
$$;

-- Keeps the next sender from taking bindings whose requests are in flight as their leases end. They have no due time
-- until their results, or the sender's lapse, give them one. The caller has locked their endpoints.
create or replace function webhooks.hold_back_in_flight(p_sender_key bigint, p_in_flight webhooks.attempt_keys)
returns void language plpgsql as $$
begin
  with doubted as (
    insert into doubtful_attempts (endpoint_key, binding_id, number, started_at, tick, sender_key, key_choice)
    select endpoint_key, binding_id, number, begun_at, tick, p_sender_key, key_choice
    from unreported_attempts(p_sender_key)
    where (endpoint_key, binding_id, number) in (
      select * from unnest(p_in_flight.endpoint_keys, p_in_flight.binding_ids, p_in_flight.numbers))
    on conflict do nothing
    returning endpoint_key, binding_id
  )
  update open_bindings set due_at = 'infinity' where ctid = any(array(
    select (select ctid from open_bindings where endpoint_key = d.endpoint_key and id = d.binding_id) from doubted d));
end $$;

create or replace function webhooks.lapse_sender(p_sender_key bigint) returns void language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_doubts record;
begin
  update senders set state = 'lapsed', is_open = false where key = p_sender_key;
  perform lock_endpoints(array(
    select unnest(endpoint_keys) from begun_attempts where sender_key = p_sender_key
    union all
    select endpoint_key from doubtful_attempts where sender_key = p_sender_key));

  insert into doubtful_attempts (endpoint_key, binding_id, number, started_at, tick, sender_key, key_choice)
  select endpoint_key, binding_id, number, begun_at, tick, p_sender_key, key_choice
  from unreported_attempts(p_sender_key)
  on conflict do nothing;
  delete from begun_attempts where sender_key = p_sender_key;

  with lapsed as (update doubtful_attempts set lapsed_at = v_now where sender_key = p_sender_key returning *)
  select array_agg(endpoint_key) as endpoint_keys, array_agg(binding_id) as ids, array_agg(number) as numbers
  into v_doubts from lapsed where is_in_doubt(endpoint_key, binding_id);

  perform reschedule(v_doubts.endpoint_keys, v_doubts.ids, v_doubts.numbers, v_now);
  perform end_leases(p_sender_key, null);
end $$;

-- Whether an attempt at this binding is in doubt and has no result yet.
create or replace function webhooks.is_in_doubt(p_endpoint_key integer, p_id bigint)
returns boolean language plpgsql stable as $$
begin
  return exists (
    select from doubtful_attempts d
    where endpoint_key = p_endpoint_key and binding_id = p_id and not exists (
      select from attempts a where a.endpoint_key = p_endpoint_key and a.binding_id = p_id and a.number = d.number));
end $$;

-- These bindings' next attempts are beginning, so an earlier one that is still in doubt was interrupted.
create or replace function webhooks.close_doubts(p_endpoint_keys integer[], p_binding_ids bigint[])
returns void language plpgsql as $$
begin
  with closed as (
    delete from doubtful_attempts where ctid = any(array(
      select (select ctid from doubtful_attempts where endpoint_key = given.endpoint_key and binding_id = given.id)
      from unnest(p_endpoint_keys, p_binding_ids) as given (endpoint_key, id)))
    returning *
  )
  insert into attempts (endpoint_key, binding_id, number, started_at, failure, key_choice)
  select endpoint_key, binding_id, number, started_at, 'interrupted', key_choice from closed
  on conflict do nothing;
end $$;

-- The sender has reported every request that it sent after a fence in a tick before `p_before_tick`. Any such attempt
-- that is still in doubt has no result to come, so its binding gets that attempt back. The caller has locked their
-- endpoints.
create or replace function webhooks.withdraw_doubts(p_sender_key bigint, p_before_tick integer)
returns void language plpgsql as $$
declare
  v_places tid[];
  v_numbers smallint[];
  v_restored open_bindings[];
begin
  with withdrawn as (
    delete from doubtful_attempts where sender_key = p_sender_key and tick < p_before_tick returning *
  )
  select array_agg(b.place), array_agg(w.number) into v_places, v_numbers
  from withdrawn w,
    lateral (
      select ctid as place from open_bindings where endpoint_key = w.endpoint_key and id = w.binding_id offset 0) b
  where not exists (
    select from attempts a
    where a.endpoint_key = w.endpoint_key and a.binding_id = w.binding_id and a.number = w.number offset 0);

  with restored as (
    update open_bindings b set attempts = v_numbers[array_position(v_places, b.ctid)] - 1, due_at = clock()
    where ctid = any(v_places)
    returning b
  )
  select array_agg(b) into v_restored from restored;
  perform wake_for(v_restored);
end $$;

-- Once a lapsed sender has been forgotten, no result can come. This settles the doubts of one such sender, and
-- answers whether there was one.
create or replace function webhooks.settle_doubts() returns boolean language plpgsql as $$
declare
  v_sender_key bigint;
  v_lapsed_at timestamptz;
  v_key_choice smallint;
  v_live bigint[];
  v_results attempt_results;
begin
  select sender_key, lapsed_at, key_choice into v_sender_key, v_lapsed_at, v_key_choice from doubtful_attempts
  where sender_key not in (select key from senders) and not is_resting('settle_doubts', sender_key::text) limit 1;
  if not found then
    return false;
  end if;
  v_live := lock_endpoints(array(select endpoint_key from doubtful_attempts where sender_key = v_sender_key));

  with settled as (delete from doubtful_attempts where sender_key = v_sender_key returning *)
  select array_agg(endpoint_key), array_agg(binding_id), array_agg(number),
         array_agg(extract(epoch from lapsed_at - started_at)::float8 * 1000), array_agg('interrupted'::text)
  into v_results.endpoint_keys, v_results.binding_ids, v_results.numbers, v_results.ages, v_results.failures
  from settled;
  perform record_attempts(v_live, v_lapsed_at, v_results, v_key_choice);
  return true;
exception when others or query_canceled then
  perform rest_row('settle_doubts', v_sender_key::text, sqlstate, sqlerrm);
  return true;
end $$;

-- A result that comes after its attempt was recorded as interrupted changes nothing, and is kept for the operator.
create or replace function webhooks.keep_late_results(p_results webhooks.attempt_results)
returns void language plpgsql as $$
begin
  insert into late_results (endpoint_key, binding_id, number, started_at, duration_ms, http_status, failure)
  select endpoint_key, binding_id, number, clock() - age * interval '1 millisecond', duration, status, failure
  from unnest(
      p_results.endpoint_keys, p_results.binding_ids, p_results.numbers, p_results.ages, p_results.durations,
      p_results.statuses, p_results.failures)
    as late (endpoint_key, binding_id, number, age, duration, status, failure)
  where 'interrupted' = (
    select failure from attempts a
    where a.endpoint_key = late.endpoint_key and a.binding_id = late.binding_id and a.number = late.number)
  on conflict do nothing;
end $$;

call webhooks.expose('watch_senders', 'scheduler');
call webhooks.expose('settle_doubts', 'scheduler');
