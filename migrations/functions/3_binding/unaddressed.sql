-- Events that go to no endpoint, because their scope had none that was enabled. That is normal for a merchant that
-- takes no webhooks, but it is also the only sign of a mistyped scope.

create or replace function webhooks.is_unaddressed(p_event_seq bigint) returns boolean language sql stable as $$
  select not exists (select from webhooks.bindings_of(p_event_seq))
    and not exists (select from webhooks.voided_events where event_seq = p_event_seq offset 0)
$$;

-- Binding calls this, once it is done, with the events that may have got no binding.
create or replace function webhooks.note_unaddressed(p_seqs bigint[]) returns void language plpgsql as $$
declare
  v_minute timestamptz := date_trunc('minute', clock());
begin
  insert into unaddressed_events as noted (minute, scope_id, count, last_event_id)
  select v_minute, event.scope_id, count(*), (array_agg(event.id order by given.seq desc))[1]
  from (select distinct unnest(p_seqs) as seq) given,
    lateral (select scope_id, id from events where seq = given.seq offset 0) event
  where is_unaddressed(given.seq)
  group by event.scope_id
  on conflict (minute, scope_id) do update
  set count = noted.count + excluded.count, last_event_id = excluded.last_event_id;
end $$;

-- How many there were in this minute and the five before it.
create or replace function webhooks.count_unaddressed() returns bigint language plpgsql as $$
declare
  v_since timestamptz := date_trunc('minute', clock()) - interval '5 minutes';
begin
  return (select coalesce(sum(count), 0) from unaddressed_events where minute >= v_since);
end $$;

-- The last day's, as `{scopes, items}`. It lists ten scopes. Those that have never had an endpoint come first, and of
-- them the ones that began last, since a mistake is more often new than a merchant without webhooks is.
create or replace function webhooks.unaddressed_by_scope() returns json language plpgsql as $$
begin
  return (
    select json_build_object('scopes', coalesce(max(scopes), 0), 'items', coalesce(json_agg(json_build_object(
      'scope_id', scope_id, 'count', count, 'has_endpoint', has_endpoint, 'last_at', rfc3339(last_at),
      'last_event_id', (
        select last_event_id from unaddressed_events u where u.minute = last_at and u.scope_id = listed.scope_id))),
      '[]'))
    from (
      select scope_id, sum(count) as count, max(minute) as last_at, count(*) over () as scopes,
             exists (select from endpoints e where e.scope_id = u.scope_id offset 0) as has_endpoint
      from unaddressed_events u group by scope_id order by has_endpoint, min(minute) desc limit 10) listed);
end $$;

-- The scope's retained events that have still gone to no endpoint, as `{count, capped, oldest_created_at}`.
create or replace function webhooks.unaddressed_of(p_scope_id uuid) returns json language plpgsql stable as $$
declare
  v_periods tstzmultirange;
  v_served_from bigint;
begin
  select coalesce(range_intersect_agg(unserved_periods(key, false)), tstzmultirange(period_of(null, null))),
         min(enabled_since)
  into v_periods, v_served_from from endpoints where scope_id = p_scope_id;
  return (
    select json_build_object(
      'count', least(count(*), most_counted()), 'capped', count(*) > most_counted(),
      'oldest_created_at', rfc3339(min(created_at)))
    from (
      select created_at from events_in(p_scope_id, v_periods)
      -- An event that was published for an enabled endpoint may simply not have been bound yet.
      where (seq > v_served_from) is not true and is_unaddressed(seq) limit most_counted() + 1) found);
end $$;

-- Deletes some of the rows that are a day old, and returns whether there were any.
create or replace function webhooks.forget_unaddressed() returns boolean language plpgsql as $$
declare
  v_cutoff timestamptz := clock() - interval '24 hours';
begin
  delete from unaddressed_events
  where ctid = any(array(select ctid from unaddressed_events where minute < v_cutoff order by minute limit 1000));
  return found;
end $$;
