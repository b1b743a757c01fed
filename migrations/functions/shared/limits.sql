-- Numbers that several files need. TypeScript needs the first three too, and `test/store/limits.test.ts` keeps the two
-- languages in agreement. PostgreSQL puts each value in place of the call when it plans a query.

-- The longest body that KMS can sign. Every signing mode accepts this much.
create or replace function webhooks.kms_message_bytes() returns integer language sql immutable as 'select 4096';

-- The longest body that a mode with a wrapped key accepts.
create or replace function webhooks.most_body_bytes() returns integer language sql immutable as 'select 262144';

-- How long a receiver may cache the keyset.
create or replace function webhooks.keyset_cache_time() returns interval language sql immutable as $$
  select interval '300 seconds'
$$;

-- A count of events stops here, and says that it is capped.
create or replace function webhooks.most_counted() returns integer language sql immutable as 'select 10000';
