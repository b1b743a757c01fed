-- How a sender gets bindings, and the fence that each request must pass.

-- What stays the same for a route throughout a generation, and its window as the last sender left it.
create or replace function webhooks.route_details(p_endpoint_key integer, p_route webhooks.route)
returns json language plpgsql as $$
begin
  return (
    select json_build_object(
      'webhookId', e.id,
      'url', (
        select effective_urls(r) ->> p_route::text from revisions r where endpoint_key = e.key and version = e.version),
      'isShared', exists (select from endpoints where scope_id = e.scope_id and enabled and key + 0 <> e.key),
      'window', (select state from windows
                 where endpoint_key = e.key and route = p_route and generation = e.generation))
    from endpoints e where e.key = p_endpoint_key);
end $$;

-- The next due bindings of each lane, after the place that the sender has read to. The lease already makes them
-- the sender's. Lanes are read in the order given until the rows or the bytes are used up. `cutAt` is the position of
-- the first read that lost a binding to that, and later reads return nothing.
create or replace function webhooks.read_lanes(
  p_sender_key bigint, p_signing_key smallint, p_reads webhooks.lane_reads, p_most_rows integer, p_most_bytes integer,
  out o_taken json, out o_rows integer, out o_bytes integer
) language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_sendable bigint[] := sendable_generations(p_sender_key, p_reads.endpoint_keys);
  v_bindings json;
  v_cut_at integer;
  v_details json;
  v_next open_bindings[];
begin
  select json_agg(json_build_array(
           position, id, event_seq, to_microseconds(due_at), attempts + 1, is_resend, event_id,
           convert_from(body, 'UTF8'),
           (select signature from signatures s where s.event_seq = due.event_seq and signing_key = p_signing_key)
         )) filter (where fits),
         count(*) filter (where fits), coalesce(sum(octet_length(body)) filter (where fits), 0),
         min(position) filter (where not fits)
  into v_bindings, o_rows, o_bytes, v_cut_at
  from (
    select position, b.*, event.id as event_id, event.body,
           row_number() over so_far <= p_most_rows
             and sum(octet_length(event.body)) over so_far - octet_length(event.body) < p_most_bytes as fits
    from unnest(
          p_reads.generations, p_reads.routes, p_reads.are_repeats, p_reads.after_dues, p_reads.after_ids,
          p_reads.limits
        ) with ordinality as wanted (generation, route, is_repeat, after_due, after_id, most, position),
      lateral (
        select id, event_seq, due_at, attempts, is_resend
        from lane_bindings(wanted.generation, wanted.route, wanted.is_repeat)
        where due_at <= v_now and (due_at, id + 0) > (from_microseconds(after_due), after_id)
        order by due_at, id + 0 limit most) b,
      lateral (select id, body from events where seq = b.event_seq offset 0) event
    where wanted.generation = any(v_sendable)
    window so_far as (rows unbounded preceding)
    limit p_most_rows + 1) due;

  -- A sender that finds nothing more due waits for a wake-up. The next binding's may have been taken already, if the
  -- clock has since been set back.
  select array_agg(next) into v_next
  from unnest(p_reads.generations, p_reads.routes, p_reads.are_repeats)
      with ordinality as wanted (generation, route, is_repeat, position),
    lateral (
      select b as next from lane_bindings(wanted.generation, wanted.route, wanted.is_repeat) b
      where due_at > v_now order by due_at limit 1) later
  where position < coalesce(v_cut_at, position + 1);
  if v_next is not null then
    perform wake_again_for(v_next);
  end if;

  if true = any(p_reads.need_details) then
    select json_object_agg(position, route_details(endpoint_key, route)) into v_details
    from unnest(p_reads.endpoint_keys, p_reads.generations, p_reads.routes, p_reads.need_details)
      with ordinality as wanted (endpoint_key, generation, route, needs_details, position)
    where needs_details and generation = any(v_sendable) and position <= coalesce(v_cut_at, position);
  end if;
  o_taken := json_build_object('bindings', v_bindings, 'cutAt', v_cut_at, 'details', v_details);
end $$;

-- Takes the sender's wake-ups and serves its wants. A lane that is woken has its first few bindings read at once, which
-- spares a new event a tick's wait. Those reads come first, and leave half of the rows and bytes to any wants.
create or replace function webhooks.take_work(
  p_sender webhooks.senders, p_signing_key smallint, p_call webhooks.tick_call
) returns json language plpgsql as $$
declare
  v_has_wants boolean := (p_call.wants).generations is not null or p_sender.is_probe;
  v_share float8 := case when v_has_wants then 0.5 else 1 end;
  v_rows integer := p_call.most_rows;
  v_bytes integer := p_call.most_bytes;
  v_woken record;
  v_read record;
  v_wake_ups json;
begin
  if p_call.skips_wake_ups is not true then
    v_woken := take_wake_ups(p_sender, p_call.recent_only, p_call.first_read);
    if v_woken.o_scope_ids is not null then
      v_read := read_lanes(p_sender.key, p_signing_key, v_woken.o_reads,
        ceil(v_rows * v_share)::integer, ceil(v_bytes * v_share)::integer);
      v_rows := v_rows - v_read.o_rows;
      v_bytes := v_bytes - v_read.o_bytes;
      v_wake_ups := json_build_object(
        'scopeIds', v_woken.o_scope_ids, 'reads', v_woken.o_reads, 'isBehind', v_woken.o_is_behind,
        'taken', v_read.o_taken);
    end if;
  end if;
  return json_build_object('wakeUps', v_wake_ups, 'taken', case when v_has_wants
    then (read_lanes(p_sender.key, p_signing_key, p_call.wants, v_rows, v_bytes)).o_taken end);
end $$;

-- The fence. It returns the positions of the requests that may now be written. The caller has locked their endpoints,
-- as a cancellation does, so one of the two commits first.
create or replace function webhooks.begin_attempts(p_sender webhooks.senders, p_asked webhooks.attempt_keys)
returns integer[] language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_sendable bigint[] := sendable_generations(p_sender.key, p_asked.endpoint_keys);
  v_begun record;
begin
  select array_agg(position::integer) as positions, array_agg(asked.endpoint_key) as endpoint_keys,
         array_agg(binding_id) as binding_ids, array_agg(number) as numbers, max(number) > 1 as has_retries
  into v_begun
  from unnest(p_asked.endpoint_keys, p_asked.binding_ids, p_asked.numbers)
      with ordinality as asked (endpoint_key, binding_id, number, position),
    lateral (
      select generation, attempts, due_at from open_bindings
      where endpoint_key = asked.endpoint_key and id = binding_id offset 0) b
  where b.generation = any(v_sendable) and b.attempts + 1 = number and b.due_at <= v_now;

  if v_begun.positions is not null then
    insert into begun_attempts (sender_key, tick, begun_at, endpoint_keys, binding_ids, numbers)
    values (p_sender.key, p_sender.ticks, v_now, v_begun.endpoint_keys, v_begun.binding_ids, v_begun.numbers);
  end if;
  if v_begun.has_retries then
    perform close_doubts(v_begun.endpoint_keys, v_begun.binding_ids);
  end if;
  return v_begun.positions;
end $$;
