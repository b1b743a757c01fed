-- Calls that fail. A failed call leaves no trace, since it is rolled back, so its caller reports it afterwards.

-- Whether a failure still has its effect. Each effect ends by itself, so recovery needs no one.
create or replace function webhooks.is_fresh(p_failed_at timestamptz) returns boolean language sql as $$
  select webhooks.seconds_apart(p_failed_at, webhooks.clock()) < 10
$$;

-- Whether a failure is still shown, and is counted together with the next.
create or replace function webhooks.is_remembered(p_failed_at timestamptz) returns boolean language sql as $$
  select webhooks.seconds_apart(p_failed_at, webhooks.clock()) < 60
$$;

-- Answers false, and writes nothing, if the same failure was noted within the last second.
create or replace function webhooks.note_failure(p_call text, p_subject text, p_error text)
returns boolean language plpgsql as $$
declare
  v_now timestamptz := clock();
begin
  delete from failing_calls
  where ctid = any(array(select ctid from failing_calls where not is_remembered(last_at) for update skip locked));
  insert into failing_calls as noted (call, subject, error, first_at, last_at)
  values (p_call, p_subject, left(p_error, 200), v_now, v_now)
  on conflict (call, subject) do update set error = excluded.error, last_at = v_now, failures = noted.failures + 1
    where seconds_apart(noted.last_at, v_now) >= 1;
  return found;
end $$;

-- Failing ticks are an outage once they have gone on for ten seconds in which no sender has recorded a result. Sending
-- more would then only repeat requests and spend attempts.
--
-- The cause may lie in one merchant's rows, though. So while an endpoint has due work that some failing sender never
-- carried, the next sender may try it, until three have failed in a row.
create or replace function webhooks.failing_ticks_are_an_outage() returns boolean language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_recorded_at timestamptz := (
    select coalesce(max(last_attempt_at), '-infinity') from endpoints where last_attempt_at <= v_now);
begin
  return (
    with failing as (select * from failing_calls where call = 'tick' and last_at > v_recorded_at)
    select case
      when sum(failures) < 3 or greatest(min(first_at), v_recorded_at) > v_now - interval '10 seconds' then false
      when count(*) filter (where first_at > v_recorded_at) >= 3 then true
      else count(*) > 0 and not exists (
        select from endpoints e
        where pending > 0 and not is_paused(e) and oldest_due(generation) <= v_now
          and exists (select from failing where e.key <> all(endpoint_keys)))
      end
    from failing);
end $$;

-- As in `tick`, a sender that the database does not know changes nothing.
create or replace function webhooks.note_sender_failure(
  p_call text, p_error text, p_pointer uuid, p_endpoint_keys integer[]
) returns void language plpgsql as $$
begin
  if not exists (select from senders where pointer = p_pointer) then
    return;
  elsif note_failure(p_call, p_pointer::text, p_error) and p_call = 'tick' then
    update failing_calls set endpoint_keys = array(select distinct unnest(endpoint_keys || p_endpoint_keys))
    where call = p_call and subject = p_pointer::text;
    update failing_calls set stops_delivery = failing_ticks_are_an_outage()
    where call = p_call and subject = p_pointer::text;
  end if;
end $$;

create or replace function webhooks.note_scheduler_failure(p_call text, p_error text) returns void language sql as $$
  select from webhooks.note_failure(p_call, '', p_error)
$$;

-- A chore that works on one row at a time catches that row's error, or its timeout, and notes it here. It then passes
-- over the row while that `is_resting`, so that a row which keeps failing holds up no other. A chore that had yet to
-- choose a row has a null key, and fails as it would have.
create or replace function webhooks.rest_row(p_chore text, p_key text, p_sqlstate text, p_message text)
returns void language plpgsql as $$
begin
  if p_key is null then
    raise using errcode = p_sqlstate, message = p_message;
  end if;
  -- PostgreSQL does not log an error that is caught. The message can quote data, so it goes nowhere else.
  raise log 'webhooks.% failed on the row with key %: %', p_chore, p_key, p_message;
  perform note_failure(p_chore, p_key, format('%s on the row with key %s', p_sqlstate, p_key));
end $$;

create or replace function webhooks.is_resting(p_chore text, p_key text) returns boolean language sql as $$
  select exists (
    select from webhooks.failing_calls where call = p_chore and subject = p_key and webhooks.is_fresh(last_at))
$$;

-- For the person on call. A call that failed only once or twice has been tried again, and needs no one.
create or replace function webhooks.calls_that_keep_failing() returns json language sql as $$
  select coalesce(json_agg(failing order by call), '[]') from (
    select call, (array_agg(error order by last_at desc))[1] as error, webhooks.rfc3339(min(first_at)) as since,
           webhooks.rfc3339(max(last_at)) as last_at
    from webhooks.failing_calls where webhooks.is_remembered(last_at) group by call having sum(failures) >= 3) failing
$$;

call webhooks.expose('note_sender_failure', 'sender');
call webhooks.expose('note_scheduler_failure', 'scheduler');
