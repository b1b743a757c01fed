-- What an operator must be able to tell later: which endpoints were imported, which key signed each attempt, and which
-- routes are failing.

-- A session chooses its own `reason_code` and `correlation_id`, so neither could mark an import.
alter table webhooks.revisions add imported boolean not null default false;
comment on column webhooks.revisions.imported is
  'An operator''s import made this revision, which is then the first of its endpoint.';

-- An attempt names both of its sender's keys with one number, so recording it needs no look at the body's size. A ninth
-- column would also add eight bytes to the header of every row of `attempts`.
create table webhooks.key_choices (
  key smallint generated always as identity primary key,
  main_key smallint not null,
  large_key smallint,
  constraint key_choice_is_unique unique nulls not distinct (main_key, large_key)
);
comment on table webhooks.key_choices is 'Each pair of signing keys that a sender has been admitted with.';
comment on column webhooks.key_choices.key is 'The number by which senders and attempts name the pair.';
comment on column webhooks.key_choices.main_key is 'The row of signing_keys that signs bodies of up to 4,096 bytes.';
comment on column webhooks.key_choices.large_key is 'The row of signing_keys that signs larger bodies, if any can.';

alter table webhooks.senders add key_choice smallint;
alter table webhooks.doubtful_attempts add key_choice smallint;
alter table webhooks.attempts add key_choice smallint;
comment on column webhooks.senders.key_choice is 'The keys that it was admitted with. It never signs with others.';
comment on column webhooks.doubtful_attempts.key_choice is 'The keys of the sender that lapsed.';
comment on column webhooks.attempts.key_choice is 'The keys of the sender that made it. Null up to release 0.2.0.';

-- A success on any route clears `failing_since`, and no index leads to one route's history.
alter table webhooks.endpoints add failing_routes jsonb;
comment on column webhooks.endpoints.failing_routes is
  'Each route that has had no success since a failure: since when, and the binding_id and number of its last attempt.';
