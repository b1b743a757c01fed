-- Deciding whether an event whose id is already stored is a duplicate or a conflict.
-- These functions are parsed in a ledger's session. Every backslash is therefore in an E'' string, which reads the
-- same whether `standard_conforming_strings` is on or off.

-- The row comparison keeps the planner off `events_by_time`, which also starts with the scope.
create or replace function webhooks.find_event(p_scope_id uuid, p_id text)
returns webhooks.events language plpgsql stable as $$
begin
  return (
    select e from webhooks.events e
    where e.id = p_id and (e.id, e.scope_id) >= (p_id, p_scope_id) and (e.id, e.scope_id) <= (p_id, p_scope_id));
end $$;

-- jsonb refuses \u0000 and half of a surrogate pair, so each becomes \u0001 followed by its digits as ordinary text.
-- So does \u0001 itself, which keeps different strings different. The text is cut at each escape and read once,
-- because a regular expression that looks behind takes quadratic time.
create or replace function webhooks.comparable_json(p_body bytea) returns jsonb language plpgsql stable as $$
declare
  -- An escaped backslash is spelt another way first, so that a `u` after it is not taken for an escape.
  v_text text := replace(convert_from(p_body, 'UTF8'), E'\\\\', E'\\u005c');
begin
  if v_text !~* E'\\\\u(000[01]|d[89a-f])' then
    return v_text::jsonb;
  end if;
  return (
    with pieces as (
      select position, piece, lower(left(piece, 4) collate "C") as digits
      from string_to_table(v_text, E'\\u') with ordinality as cut (piece, position)
    ), halves as (
      select *, digits between 'd800' and 'dbff' and octet_length(piece) = 4 as opens_pair,
             digits between 'dc00' and 'dfff' as closes_pair
      from pieces
    ), judged as (
      select *, opens_pair and lead(closes_pair, 1, false) over in_order
             or closes_pair and lag(opens_pair, 1, false) over in_order as is_paired
      from halves window in_order as (order by position)
    )
    select string_agg(
      case when digits in ('0000', '0001') or digits between 'd800' and 'dfff' and not is_paired
        then '0001' || digits || substr(piece, 5) else piece end,
      E'\\u' order by position)::jsonb
    from judged);
end $$;

create or replace function webhooks.bytes_without_spacing(p_body bytea) returns integer language sql stable as $$
  select octet_length(
    replace(replace(replace(replace(convert_from(p_body, 'UTF8'), ' ', ''), E'\n', ''), E'\r', ''), E'\t', ''))
$$;

-- `p_left` is the stored body, and `p_right` the offered one.
create or replace function webhooks.same_json(p_left bytea, p_right bytea) returns boolean language plpgsql stable as $$
begin
  if p_left = p_right then
    return true;
  end if;
  -- This check of the sizes keeps 500 tiny events that reuse the ids of large ones from making us parse 128 MiB.
  -- Escapes make a text six times as long at most. Texts that differ by more could be equal only through thousands of
  -- bytes of repeated keys or zeros, and we call that a conflict.
  if octet_length(p_left) > 4096 and webhooks.bytes_without_spacing(p_left) > 4096 + 6 * octet_length(p_right) then
    return false;
  end if;
  return webhooks.comparable_json(p_left) = webhooks.comparable_json(p_right);
exception when data_exception or program_limit_exceeded then
  -- jsonb cannot hold the value: a number is beyond `numeric`, say. We call that a conflict, which is kept and raises
  -- an alarm, whereas an event that was wrongly called a duplicate would be lost.
  return false;
end $$;

-- Answers 'same', 'other_type' or 'other_data', and null if there is no stored event.
create or replace function webhooks.compare_event(p_stored webhooks.events, p_type text, p_data text)
returns text language sql stable as $$
  select case
    when p_stored.seq is null then null
    when p_stored.type <> p_type then 'other_type'
    when webhooks.same_json(
      p_stored.body, webhooks.event_body(p_stored.scope_id, p_stored.id, p_type, p_stored.created_at, p_data))
      then 'same'
    else 'other_data'
  end
$$;

-- Under SERIALIZABLE, a `select` of the stored event would put a predicate lock on a whole page of the index.
-- PostgreSQL then aborts ledgers that have nothing in common but ids on that page. `on conflict do update` finds the
-- row with no predicate lock, so we compare in its condition, which is never true: nothing is updated. Rolling the
-- block back frees the row's lock at once, and ends the permission that the table's `immutable` trigger asks for.
create or replace function webhooks.compare_without_predicate_lock(
  p_scope_id uuid, p_id text, p_type text, p_data text
) returns text language plpgsql as $$
declare
  v_comparison text;
begin
  perform set_config('webhooks.in_comparison', 'on', true), set_config('webhooks.comparison', '', true);
  insert into webhooks.events as stored (seq, created_at, scope_id, id, type, body)
  values (0, '-infinity', p_scope_id, p_id, p_type, '')
  on conflict on constraint event_id_is_unique_in_scope do update set type = stored.type
  where set_config('webhooks.comparison', webhooks.compare_event(stored, p_type, p_data), true) is null;
  v_comparison := nullif(current_setting('webhooks.comparison'), '');
  raise sqlstate 'WH001';
exception when sqlstate 'WH001' then
  return v_comparison;
end $$;

-- Answers as `compare_event` does.
create or replace function webhooks.compare_with_stored(p_scope_id uuid, p_id text, p_type text, p_data text)
returns text language plpgsql as $$
declare
  v_stored webhooks.events;
begin
  if current_setting('transaction_isolation') = 'serializable' then
    return webhooks.compare_without_predicate_lock(p_scope_id, p_id, p_type, p_data);
  end if;
  v_stored := webhooks.find_event(p_scope_id, p_id);
  return webhooks.compare_event(v_stored, p_type, p_data);
end $$;
