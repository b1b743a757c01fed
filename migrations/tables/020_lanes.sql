-- Each route gets two lanes, so that old trouble does not hold up new events: one for first attempts, and one for
-- repeats, which are retries and resends. A sender can also give up a scope while it has requests in flight there.

-- Queries name the lane with `is_repeat(b)`, which PostgreSQL replaces with the expression in this index.
drop index webhooks.open_bindings_due;
create index open_bindings_due on webhooks.open_bindings
  (generation, route, (attempts > 0 or is_resend), due_at, (id + 0));

-- An older wake-up may be for either lane, so it becomes one for each.
alter table webhooks.wake_ups add is_repeat boolean not null default false;
alter table webhooks.wake_ups alter is_repeat drop default;
comment on column webhooks.wake_ups.is_repeat is 'The lane: retries and resends, or else first attempts.';
insert into webhooks.wake_ups (due_at, generation, scope_id, endpoint_key, route, is_repeat)
select due_at, generation, scope_id, endpoint_key, route, true from webhooks.wake_ups;
-- When many wake-ups are due, a sender finds its own by their scopes.
create index wake_ups_by_scope on webhooks.wake_ups (scope_id, due_at);

alter table webhooks.doubtful_attempts add tick integer not null default 0, alter lapsed_at drop not null;
alter table webhooks.doubtful_attempts alter tick drop default;
comment on column webhooks.doubtful_attempts.tick is 'The tick of its sender in which the attempt passed the fence.';
comment on column webhooks.doubtful_attempts.lapsed_at is
  'Null while the sender still runs, and has only given up the scope with this request in flight.';
create index doubtful_attempts_by_sender on webhooks.doubtful_attempts (sender_key);

alter table webhooks.endpoints add limited_at timestamptz;
comment on column webhooks.endpoints.limited_at is
  'When a sender last said that due bindings were waiting for the endpoint''s own server.';

-- 0.2.0 could count the sender's own slowness as the server's, so what it learned is forgotten.
delete from webhooks.windows;

-- The parts of a tick's call, which `lib/store/tick.ts` describes. Each list is a set of arrays of one length, because
-- PostgreSQL reads a few long arrays much faster than many small objects.
create type webhooks.attempt_keys as (endpoint_keys integer[], binding_ids bigint[], numbers smallint[]);

create type webhooks.attempt_results as (
  endpoint_keys integer[], binding_ids bigint[], numbers smallint[], ages float8[], durations integer[],
  statuses smallint[], failures text[]
);

create type webhooks.lane_reads as (
  endpoint_keys integer[], generations bigint[], routes webhooks.route[], are_repeats boolean[], after_dues bigint[],
  after_ids bigint[], limits integer[], need_details boolean[]
);

create type webhooks.tick_call as (
  number integer, last_answered integer, fingerprint text, kids text, is_open boolean, is_last boolean,
  oldest_unsettled integer, limited_endpoints integer[],
  results webhooks.attempt_results, signed_seqs bigint[], signatures text[], fences webhooks.attempt_keys,
  wants webhooks.lane_reads, skips_wake_ups boolean, recent_only boolean, first_read integer, most_rows integer,
  most_bytes integer,
  released_scopes uuid[], in_flight webhooks.attempt_keys, windows json
);
