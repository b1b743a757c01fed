-- The only functions that table changes may use, in defaults and triggers for example. This file is applied before
-- the tables, so no signature here can name one.

-- The only clock. Tests replace it as the schema's owner, which no Lambda's role can.
create or replace function webhooks.clock() returns timestamptz language sql as 'select clock_timestamp()';

create or replace function webhooks.rfc3339(p_moment timestamptz) returns text language sql stable as $$
  select to_char(p_moment at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')
$$;

-- A trigger that keeps a history table from being changed. Given the argument 'retained', it lets retention delete.
create or replace function webhooks.refuse_change() returns trigger language plpgsql as $$
begin
  if tg_op = 'DELETE' and tg_nargs = 1 and current_setting('webhooks.in_retention', true) = 'on' then
    return null;
  end if;
  -- `compare_without_predicate_lock` finds an event with an update that changes no row, and rolls even that back.
  if (tg_op, tg_level, tg_table_name) = ('UPDATE', 'STATEMENT', 'events')
    and current_setting('webhooks.in_comparison', true) = 'on'
  then
    return null;
  end if;
  raise exception 'webhooks.% is immutable', tg_table_name using errcode = 'integrity_constraint_violation';
end $$;

-- `nextval` for numbers that no constraint keeps unique. Two endpoints with one generation would get each other's
-- events.
create or replace function webhooks.next_unused(p_sequence regclass) returns bigint language plpgsql as $$
begin
  perform webhooks.catch_up_sequence(p_sequence);
  return nextval(p_sequence);
end $$;
