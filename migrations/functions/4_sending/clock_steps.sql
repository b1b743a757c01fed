-- When the database's clock is set back, bindings that were made before that seem to be due in the future. A retry then
-- waits longer, which its schedule allows. A first attempt has nothing to wait for, so this chore makes it due again.

-- Moves up to 2,000 bindings of one lane, and answers whether there may be more.
create or replace function webhooks.follow_clock_back() returns boolean language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_latest timestamptz := (select taken_at from turns where task = 'clock');
  v_lane record;
  v_moved open_bindings[];
begin
  if v_latest > v_now + interval '5 seconds' then
    select e.key, e.generation, lane.route, lane.is_repeat into v_lane
    from endpoints e, all_lanes() lane
    where e.pending > 0 and exists (
      select from lane_bindings(e.generation, lane.route, lane.is_repeat)
      where attempts = 0 and due_at > v_now + interval '1 second' and due_at < 'infinity' offset 0)
    limit 1;
  end if;
  if not found then
    update turns set taken_at = v_now where task = 'clock';
    return false;
  end if;

  perform lock_endpoints(array[v_lane.key]);
  with moved as (
    update open_bindings b set due_at = v_now where ctid = any(array(
      select ctid from open_bindings early
      where generation = v_lane.generation and route = v_lane.route and is_repeat(early) = v_lane.is_repeat
        and attempts = 0 and due_at > v_now and due_at < 'infinity' limit 2000))
    returning b
  )
  select array_agg(b) into v_moved from moved;
  perform wake_for(v_moved);
  return true;
end $$;

call webhooks.expose('follow_clock_back', 'scheduler');
