-- Making bindings: one for each event and each endpoint that was enabled when the event was published.

create or replace function webhooks.route_of(p_event_type text) returns webhooks.route language sql stable as $$
  select split_part(p_event_type, '.', 1)::webhooks.route
$$;

-- All new work is added here: a binding for each endpoint and event, numbered in the order given. The caller has locked
-- the endpoints. A test event gets one attempt and is left out of the endpoint's counts.
create or replace function webhooks.add_bindings(
  p_endpoint_keys integer[], p_seqs bigint[], p_routes webhooks.route[], p_is_test boolean default false,
  p_is_resend boolean default false
) returns void language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_keys integer[];
  v_counts bigint[];
  v_added open_bindings[];
begin
  with grouped as (
    select e.*, given.seqs, given.routes
    from (
        select key, array_agg(seq) as seqs, array_agg(route) as routes
        from (
          select * from unnest(p_endpoint_keys, p_seqs, p_routes) with ordinality as one (key, seq, route, position)
          order by key, position) ordered
        group by key) given,
      lateral (select key, generation, version, last_binding from endpoints where key = given.key offset 0) e
  ), added as (
    insert into open_bindings as b (
      id, event_seq, generation, due_at, endpoint_key, version, route, is_test, bound_at, is_resend)
    select last_binding + position, seq, generation, v_now, key, version, route, p_is_test, v_now, p_is_resend
    from grouped, unnest(seqs, routes) with ordinality as one (seq, route, position)
    returning b
  )
  select array_agg(key), array_agg(cardinality(seqs)), array(select b from added) into v_keys, v_counts, v_added
  from grouped;
  perform wake_for(v_added);

  update endpoints
  set last_binding = last_binding + v_counts[array_position(v_keys, key)],
      pending = pending + case when p_is_test then 0 else v_counts[array_position(v_keys, key)] end
  where key = any(v_keys);
end $$;

-- The same for one endpoint, and events whose routes the caller has not read.
create or replace function webhooks.bind_to_endpoint(p_endpoint_key integer, p_seqs bigint[], p_is_resend boolean)
returns void language plpgsql as $$
begin
  perform add_bindings(
    array_agg(p_endpoint_key), array_agg(given.seq), array_agg(route_of(event.type)), p_is_resend => p_is_resend)
  from unnest(p_seqs) as given (seq), lateral (select type from events where seq = given.seq offset 0) event;
end $$;

-- Chooses the rows of `unbound_events` for one round. If few events wait, that is all of them. Otherwise each scope
-- gets an equal share, so that one merchant's burst holds up no other.
create or replace function webhooks.next_unbound(out o_rows tid[], out o_has_more boolean) language plpgsql as $$
declare
  c_most_for_a_scope constant integer := 250;
  c_most constant integer := 2500;
  v_scope_ids uuid[];
  v_share integer;
begin
  select array_agg(ctid), coalesce(sum(cardinality(seqs)), 0) > c_most_for_a_scope into o_rows, o_has_more
  from (select ctid, seqs from unbound_events order by scope_id, first_seq limit c_most_for_a_scope + 1) first_rows;
  if not o_has_more then
    return;
  end if;

  -- This steps from one scope to the next in the index, and reads none of the rows in between.
  with recursive waiting (scope_id) as (
    (select scope_id from unbound_events order by scope_id limit 1)
    union all
    select (select scope_id from unbound_events where scope_id > waiting.scope_id order by scope_id limit 1)
    from waiting where scope_id is not null
  )
  select array_agg(scope_id) into v_scope_ids from waiting where scope_id is not null;
  v_share := least(c_most_for_a_scope, c_most / cardinality(v_scope_ids) + 1);

  -- Each scope's first row comes before any scope's second, and a scope with little waiting before one with much.
  o_rows := array(
    select place from (
      select place, sum(size) over (order by before, size, first_seq) - size as all_before
      from unnest(v_scope_ids) as waiting (scope_id),
        lateral (
          select ctid as place, first_seq, cardinality(seqs) as size,
                 sum(cardinality(seqs)) over (order by first_seq rows unbounded preceding) - cardinality(seqs) as before
          from unbound_events where scope_id = waiting.scope_id order by first_seq limit v_share) of_scope
      where before < v_share) ranked
    where all_before < c_most);
end $$;

-- Binds the events of these rows of `unbound_events`, and answers how many there were. It leaves those of a scope whose
-- binding has just failed.
create or replace function webhooks.bind_rows(p_rows tid[]) returns integer language plpgsql as $$
declare
  v_events record;
  v_pairs record;
begin
  with taken as (
    delete from unbound_events where ctid = any(p_rows) and scope_id::text <> all(array(
      select subject from failing_calls where call = 'bind_events' and is_fresh(last_at)))
    returning seqs
  )
  select array_agg(seq) as seqs, array_agg(scope_id) as scope_ids, array_agg(route_of(type)) as routes into v_events
  from (select seq, scope_id, type from events where seq = any(array(select unnest(seqs) from taken))
        order by seq) event;
  if v_events.seqs is null then
    return 0;
  end if;
  perform retain(v_events.seqs, clock());

  -- Disabled endpoints are locked too, because one may be in the middle of being enabled.
  perform from endpoints where scope_id = any(v_events.scope_ids) order by key + 0 for no key update;
  select array_agg(key) filter (where is_plain) as keys, array_agg(seq) filter (where is_plain) as seqs,
         array_agg(route) filter (where is_plain) as routes,
         array_agg(key) filter (where not is_plain) as late_keys,
         array_agg(seq) filter (where not is_plain) as late_seqs,
         array_agg(seq) filter (where is_plain is not true) as maybe_unaddressed
  into v_pairs
  from unnest(v_events.seqs, v_events.scope_ids, v_events.routes) as event (seq, scope_id, route)
    left join lateral (
      select key, enabled and event.seq > greatest(enabled_since, bind_late_through) as is_plain
      from endpoints e
      where e.scope_id = event.scope_id
        -- An endpoint that has been disabled since before the event has nothing to do with it.
        and (enabled or event.seq < (select seq from revisions r where endpoint_key = e.key and r.version = e.version))
      offset 0) target on true;

  if v_pairs.late_keys is not null then
    perform bind_late_events(key, array_agg(seq order by seq))
    from unnest(v_pairs.late_keys, v_pairs.late_seqs) as late (key, seq) group by key;
  end if;
  perform add_bindings(v_pairs.keys, v_pairs.seqs, v_pairs.routes);
  if v_pairs.maybe_unaddressed is not null then
    perform note_unaddressed(v_pairs.maybe_unaddressed);
  end if;
  return cardinality(v_events.seqs);
end $$;

-- The same, one scope at a time, so that a fault in one merchant's rows holds up no other.
create or replace function webhooks.bind_each_scope(p_rows tid[]) returns integer language plpgsql as $$
declare
  v_scope record;
  v_count integer := 0;
begin
  -- Taken scope by scope, the locks would not be in key order.
  perform from endpoints where scope_id = any(array(select scope_id from unbound_events where ctid = any(p_rows)))
  order by key + 0 for no key update;
  for v_scope in select scope_id, array_agg(ctid) as rows from unbound_events where ctid = any(p_rows) group by 1 loop
    begin
      v_count := v_count + bind_rows(v_scope.rows);
    exception when others then
      perform rest_row('bind_events', v_scope.scope_id::text, sqlstate, sqlerrm);
    end;
  end loop;
  return v_count;
end $$;

-- Binds the next events, and answers `{count, hasMore}`.
create or replace function webhooks.bind_events() returns json language plpgsql as $$
declare
  v_next record;
  v_count integer := 0;
begin
  -- Two schedulers overlap for a moment each minute, and must not choose the same rows.
  perform pg_advisory_xact_lock(hashtextextended('webhooks.binding', 0));
  v_next := next_unbound();
  if v_next.o_rows is not null then
    begin
      v_count := bind_rows(v_next.o_rows);
    exception when others then
      v_count := bind_each_scope(v_next.o_rows);
    end;
  end if;
  return json_build_object('count', v_count, 'hasMore', v_next.o_has_more and v_count > 0);
end $$;
