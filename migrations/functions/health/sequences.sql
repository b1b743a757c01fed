-- Logical replication, and some ways of restoring, copy rows and leave sequences where they were. A sequence that is
-- behind the stored rows would give out numbers that are in use, so whoever finds it so moves it on.

-- The highest stored number that came from this sequence. It raises for a sequence whose column it cannot find.
create or replace function webhooks.highest_stored(p_sequence regclass) returns bigint language plpgsql as $$
declare
  v_highest bigint;
begin
  if p_sequence = 'webhooks.timeline'::regclass then
    return greatest((select max(seq) from webhooks.events), (select max(seq + 0) from webhooks.revisions));
  elsif p_sequence = 'webhooks.generations'::regclass then
    return (select max(generation + 0) from webhooks.endpoints);
  end if;
  execute (
    select format('select max(%I) from %s', attname, attrelid::regclass)
    from pg_depend join pg_attribute on attrelid = refobjid and attnum = refobjsubid
    where classid = 'pg_class'::regclass and objid = p_sequence)
  into v_highest;
  return v_highest;
end $$;

-- Answers whether the sequence was behind. It takes no lock, since publishing calls it inside a ledger's transaction.
create or replace function webhooks.catch_up_sequence(p_sequence regclass) returns boolean language plpgsql as $$
declare
  -- The rows are read before the sequence, so a sound sequence is never found behind them.
  v_highest bigint := webhooks.highest_stored(p_sequence);
  v_behind_by bigint;
begin
  -- Others may draw numbers between our reading the sequence and setting it. Where the type has room, it therefore
  -- leaps well past all that they could have drawn.
  execute format(
    'select $2 - last_value + (not is_called)::integer,
            setval($1, $2 + case when seqtypid = ''bigint''::regtype then 1000000 else 0 end)
     from %s, pg_sequence where seqrelid = $1 and last_value - (not is_called)::integer < $2', p_sequence)
  into v_behind_by using p_sequence, v_highest;
  if v_behind_by is not null then
    insert into webhooks.moved_sequences (name, moved_at, behind_by)
    select relname, webhooks.clock(), v_behind_by from pg_class where oid = p_sequence
    on conflict do nothing;
  end if;
  return v_behind_by is not null;
end $$;

-- Checks every sequence of the schema, and names those that were behind. The runbook has the owner call this too.
create or replace function webhooks.catch_up_sequences() returns text[] language plpgsql as $$
begin
  return array(
    select relname::text from (
      select c.oid, relname from pg_sequence join pg_class c on c.oid = seqrelid
      where relnamespace = 'webhooks'::regnamespace order by relname offset 0) ours
    where webhooks.catch_up_sequence(oid));
end $$;

-- For the person on call, who may be asking what happened in the last day.
create or replace function webhooks.sequences_moved_lately() returns json language sql as $$
  select coalesce(json_agg(json_build_object(
    'name', name, 'moved_at', webhooks.rfc3339(moved_at), 'behind_by', behind_by) order by moved_at, name), '[]')
  from webhooks.moved_sequences where moved_at > webhooks.clock() - interval '1 day'
$$;

call webhooks.expose('catch_up_sequences', 'scheduler');
