-- Moments and periods. The clock itself is in foundation.sql.

-- The difference has no sign, so that evidence from before the clock was set back expires too.
create or replace function webhooks.seconds_apart(p_one timestamptz, p_other timestamptz)
returns float8 language sql stable as $$
  select abs(date_part('epoch', p_one) - date_part('epoch', p_other))
$$;

-- A due time as a whole number, which a sender can compare and give back without losing a digit.
create or replace function webhooks.to_microseconds(p_moment timestamptz) returns bigint language sql stable as $$
  select round(date_part('epoch', p_moment) * 1e6::float8)::bigint
$$;

create or replace function webhooks.from_microseconds(p_count bigint) returns timestamptz language sql stable as $$
  select timestamptz 'epoch' + p_count * interval '1 microsecond'
$$;

-- A null bound is no bound, and `p_until` is exclusive.
create or replace function webhooks.period_of(p_since timestamptz, p_until timestamptz)
returns tstzrange language sql immutable as $$
  select tstzrange(coalesce(p_since, '-infinity'), coalesce(p_until, 'infinity'))
$$;

-- A null bound is no bound, and `p_until` is exclusive.
create or replace function webhooks.is_within(p_moment timestamptz, p_since timestamptz, p_until timestamptz)
returns boolean language sql immutable as $$
  select (p_since is null or p_moment >= p_since) and (p_until is null or p_moment < p_until)
$$;
