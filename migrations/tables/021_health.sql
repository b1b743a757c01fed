-- What health needs in order to see work that fails, and what lets the schema bear being replicated.

-- A publication of all tables, as change data capture makes, refuses to delete from a table that has no replica
-- identity. These two have no primary key.
alter table if exists webhooks.wake_ups replica identity full;
alter table webhooks.pauses replica identity full;

create table webhooks.failing_calls (
  call text not null,
  subject text not null,
  error text not null,
  first_at timestamptz not null,
  last_at timestamptz not null,
  failures integer not null default 1,
  endpoint_keys integer[] not null default '{}',
  stops_delivery boolean not null default false,
  primary key (call, subject)
);
comment on table webhooks.failing_calls is
  'Calls of the scheduler and the senders that have failed lately. A row counts for a minute after its last failure.';
comment on column webhooks.failing_calls.call is 'The function that was called.';
comment on column webhooks.failing_calls.subject is
  'The pointer of the sender that called, or the key of the row that a chore failed on. Otherwise empty.';
comment on column webhooks.failing_calls.error is 'The latest SQLSTATE and where it arose. It never quotes data.';
comment on column webhooks.failing_calls.first_at is 'When this run of failures began.';
comment on column webhooks.failing_calls.last_at is 'When the call last failed.';
comment on column webhooks.failing_calls.failures is 'How often it has failed, counting at most one failure a second.';
comment on column webhooks.failing_calls.endpoint_keys is 'The endpoints whose work the failed ticks carried.';
comment on column webhooks.failing_calls.stops_delivery is 'Whether the last failure was judged to be an outage.';

create table webhooks.moved_sequences (
  name text not null,
  moved_at timestamptz not null,
  behind_by bigint not null,
  primary key (name, moved_at, behind_by)
);
comment on table webhooks.moved_sequences is 'Each time that a sequence was found behind the stored rows, and moved on.';
comment on column webhooks.moved_sequences.name is 'The sequence.';
comment on column webhooks.moved_sequences.moved_at is 'When it was moved.';
comment on column webhooks.moved_sequences.behind_by is 'How far its last number was below the highest stored one.';

-- A save checks these two sequences before it draws from them, and the indexes make that quick. `+ 0` keeps the planner
-- from choosing them for any other query.
create index endpoints_by_generation on webhooks.endpoints ((generation + 0));
create index revisions_by_seq on webhooks.revisions ((seq + 0));
alter table webhooks.endpoints alter generation set default webhooks.next_unused('webhooks.generations');
alter table webhooks.revisions alter seq set default webhooks.next_unused('webhooks.timeline');
