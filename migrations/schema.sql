-- Today's tables, to be read and never run. It is generated from a database that has had every file of tables/, and the
-- meanings are their `comment on` statements. `npm run schema` writes it anew.

-- Gives each endpoint a generation that no other has had.
create sequence generations;

-- Events, revisions and resends draw from this one sequence, which orders them with no lock or clock.
create sequence timeline;

-- How a binding ended.
create type ended_state as enum ('delivered', 'failed', 'cancelled');

-- One of an endpoint's three URLs.
create type route as enum ('deposit', 'withdrawal', 'account');

-- A URL that is safe to write into a request. The API applies the rest of the URL policy.
create domain url as text
  constraint url_is_canonical CHECK (VALUE ~ '^https://[a-z0-9.-]+(/[!-~]+)?$'::text);

-- Attempts that a tick names, as arrays of one length.
create type attempt_keys as (
  endpoint_keys integer[],
  binding_ids bigint[],
  numbers smallint[]
);

-- Results that a tick reports, as arrays of one length. Ages and durations are in milliseconds.
create type attempt_results as (
  endpoint_keys integer[],
  binding_ids bigint[],
  numbers smallint[],
  ages double precision[],
  durations integer[],
  statuses smallint[],
  failures text[]
);

-- Reads of lanes, as arrays of one length. Each continues after a due time and a binding's id.
create type lane_reads as (
  endpoint_keys integer[],
  generations bigint[],
  routes route[],
  are_repeats boolean[],
  after_dues bigint[],
  after_ids bigint[],
  limits integer[],
  need_details boolean[]
);

-- All that a sender says in one tick. lib/store/tick.ts describes it.
create type tick_call as (
  number integer,
  last_answered integer,
  fingerprint text,
  kids text,
  is_open boolean,
  is_last boolean,
  oldest_unsettled integer,
  limited_endpoints integer[],
  results attempt_results,
  signed_seqs bigint[],
  signatures text[],
  fences attempt_keys,
  wants lane_reads,
  skips_wake_ups boolean,
  recent_only boolean,
  first_read integer,
  most_rows integer,
  most_bytes integer,
  released_scopes uuid[],
  in_flight attempt_keys,
  windows json
);

-- What makes a write of the back-office conditional and safe to repeat.
create type write_request as (
  scope_id uuid,
  webhook_id uuid,
  actor text,
  idempotency_key text,
  correlation_id text,
  fingerprint text,
  expected_version numeric
);

-- The result of each attempt. Only retention deletes a row, and nothing changes one.
create table attempts (
  -- The binding's number on the endpoint.
  binding_id bigint not null,
  -- When the attempt began.
  started_at timestamptz not null,
  -- The endpoint.
  endpoint_key integer not null,
  -- How long it took. Null if it was interrupted.
  duration_ms integer,
  -- Which of the binding's attempts it was, from 1.
  number smallint not null,
  -- The merchant's answer, if one came.
  http_status smallint,
  -- Why it failed, such as timeout or interrupted. Null for a success.
  failure text,
  -- The keys of the sender that made it. Null up to release 0.2.0.
  key_choice smallint,
  constraint attempts_pkey PRIMARY KEY (endpoint_key, binding_id, number),
  constraint at_most_11_attempts CHECK (number >= 1 AND number <= 11),
  constraint only_four_statuses_succeed CHECK ((failure IS NULL) = (http_status IS NOT NULL AND (http_status = ANY (ARRAY[200, 201, 202, 204]))))
);
CREATE TRIGGER immutable BEFORE DELETE OR UPDATE OR TRUNCATE ON attempts FOR EACH STATEMENT EXECUTE FUNCTION refuse_change('retained');

-- The requests that passed the fence in one tick, which is all that is known of them if their sender dies.
create table begun_attempts (
  -- The sender.
  sender_key bigint not null,
  -- The tick. The row goes once the sender has reported all of its requests.
  tick integer not null,
  -- When they passed the fence.
  begun_at timestamptz not null,
  -- Each request's endpoint.
  endpoint_keys integer[] not null,
  -- Each request's binding.
  binding_ids bigint[] not null,
  -- Each request's attempt number.
  numbers smallint[] not null,
  constraint begun_attempts_pkey PRIMARY KEY (sender_key, tick)
) with (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=5000);

-- Attempts whose sender lapsed or gave up the scope before it reported. The true result may still come.
create table doubtful_attempts (
  -- The endpoint.
  endpoint_key integer not null,
  -- The binding's number on the endpoint.
  binding_id bigint not null,
  -- Which of the binding's attempts it is.
  number smallint not null,
  -- When it passed the fence.
  started_at timestamptz not null,
  -- The sender that began it.
  sender_key bigint not null,
  -- Null while the sender still runs, and has only given up the scope with this request in flight.
  lapsed_at timestamptz,
  -- The tick of its sender in which the attempt passed the fence.
  tick integer not null,
  -- The keys of the sender that lapsed.
  key_choice smallint,
  constraint doubtful_attempts_pkey PRIMARY KEY (endpoint_key, binding_id)
);
CREATE INDEX doubtful_attempts_by_sender ON doubtful_attempts USING btree (sender_key);

-- Bindings that were delivered, failed or were cancelled. Only retention deletes a row, and nothing changes one.
create table ended_bindings (
  -- Its number on the endpoint.
  id bigint not null,
  -- The event.
  event_seq bigint not null,
  -- When it ended.
  ended_at timestamptz not null,
  -- The endpoint.
  endpoint_key integer not null,
  -- The revision that it was made on.
  version integer not null,
  -- How it ended.
  state ended_state not null,
  -- A test is in no count.
  is_test boolean not null,
  -- Why it was not delivered: gone (a 410), attempts_exhausted, url_changed, endpoint_disabled, voided or resent.
  reason text,
  -- When it was made. Null in rows from 0.1.0, for which public_delivery works it out.
  bound_at timestamptz,
  -- Whether a resend made it. False in all rows from 0.1.0, for which public_delivery works it out.
  is_resend boolean not null default false,
  constraint ended_bindings_pkey PRIMARY KEY (endpoint_key, state, id),
  constraint undelivered_has_a_reason CHECK ((state = 'delivered'::ended_state) = (reason IS NULL))
);
CREATE INDEX ended_bindings_by_event ON ended_bindings USING btree (event_seq);
CREATE TRIGGER immutable BEFORE DELETE OR UPDATE OR TRUNCATE ON ended_bindings FOR EACH STATEMENT EXECUTE FUNCTION refuse_change('retained');

-- Where a scope's events go. The row is the lock for all of its bindings, and keeps their counts.
create table endpoints (
  -- The number by which other tables name it.
  key integer not null generated always as identity,
  -- The merchant that it belongs to.
  scope_id uuid not null,
  -- The API's webhook_id.
  id uuid not null,
  -- The version of its current revision.
  version integer not null default 0,
  -- Whether its current revision is enabled.
  enabled boolean not null default false,
  -- The place on the timeline since which it has been enabled without a break. Null while disabled.
  enabled_since bigint,
  -- Events up to this place on the timeline may have been resent or voided before they were bound, so binding checks each.
  bind_late_through bigint not null default 0,
  -- The id of its newest binding. Each endpoint numbers its own.
  last_binding bigint not null default 0,
  -- Bindings up to this id that were still open are cancelled, although their rows are unchanged.
  cancelled_through bigint not null default 0,
  -- Cancelled bindings up to this id have been moved to ended_bindings.
  swept_through bigint not null default 0,
  -- Drawn anew whenever cancelled_through is set. Only bindings of this generation are sent.
  generation bigint not null default next_unused('generations'::regclass),
  -- How many of its bindings are open and not cancelled. No count includes tests.
  pending bigint not null default 0,
  -- How many of its retained bindings were delivered.
  delivered bigint not null default 0,
  -- How many of its retained bindings failed for good.
  failed bigint not null default 0,
  -- How many of its retained bindings were cancelled.
  cancelled bigint not null default 0,
  -- Since when every attempt has failed. A success or a cancellation clears it.
  failing_since timestamptz,
  -- When an attempt was last recorded for a binding that is neither a test nor cancelled.
  last_attempt_at timestamptz,
  -- The failing_since that the platform was last told of. Null once it knows of the recovery.
  noticed_failing_since timestamptz,
  -- When an operator paused it. This is in no revision, so a merchant's save does not lift it.
  paused_at timestamptz,
  -- The operator's reason for the pause.
  pause_reason text,
  -- When a sender last said that due bindings were waiting for the endpoint's own server.
  limited_at timestamptz,
  -- Each route that has had no success since a failure: since when, and the binding_id and number of its last attempt.
  failing_routes jsonb,
  constraint endpoints_pkey PRIMARY KEY (key),
  constraint counts_are_not_negative CHECK (LEAST(pending, delivered, failed, cancelled) >= 0),
  constraint endpoint_id_is_unique_in_scope UNIQUE (scope_id, id)
) with (fillfactor=50, autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=2000);
CREATE INDEX endpoints_by_generation ON endpoints USING btree ((generation + 0));
CREATE INDEX endpoints_to_sweep ON endpoints USING btree (key) WHERE swept_through < cancelled_through;

-- Which role may call which function. Readiness holds this list against the catalogue.
create table entry_points (
  -- The role.
  role_name text not null,
  -- The function, with its argument types.
  function_name text not null,
  constraint entry_points_pkey PRIMARY KEY (role_name, function_name)
);

-- What the ledger published, and test events. Only retention deletes a row, and nothing changes one.
create table events (
  -- Its place on the timeline, by which other tables name it.
  seq bigint not null,
  -- When it was published, to the millisecond. The body has the same time.
  created_at timestamptz not null,
  -- The merchant that it is for.
  scope_id uuid not null,
  -- The id that the ledger gave it.
  id text collate "C" not null,
  -- Such as deposit.settled. Its first word names the route, except in a webhook.test.
  type text not null,
  -- The exact bytes that are signed and sent. It is not jsonb, which reorders keys and rewrites numbers.
  body bytea not null,
  constraint events_pkey PRIMARY KEY (seq),
  constraint event_id_is_unique_in_scope UNIQUE (id, scope_id)
);
CREATE INDEX events_by_time ON events USING btree (scope_id, created_at);
CREATE INDEX tests_by_time ON events USING btree (scope_id, created_at) WHERE type = 'webhook.test'::text;
CREATE TRIGGER immutable BEFORE DELETE OR UPDATE OR TRUNCATE ON events FOR EACH STATEMENT EXECUTE FUNCTION refuse_change('retained');
CREATE TRIGGER rows_are_immutable BEFORE UPDATE ON events FOR EACH ROW EXECUTE FUNCTION refuse_change();

-- When each part was last seen to work. Missing or expired evidence is an outage.
create table evidence (
  -- The part: heartbeat, enqueue, consumer, signing or dns.
  subject text not null,
  -- When it last worked. Null after a failure, and before the first success.
  confirmed_at timestamptz,
  -- When it last failed.
  failed_at timestamptz not null default '-infinity'::timestamp with time zone,
  constraint evidence_pkey PRIMARY KEY (subject)
) with (fillfactor=20);

-- Calls of the scheduler and the senders that have failed lately. A row counts for a minute after its last failure.
create table failing_calls (
  -- The function that was called.
  call text not null,
  -- The pointer of the sender that called, or the key of the row that a chore failed on. Otherwise empty.
  subject text not null,
  -- The latest SQLSTATE and where it arose. It never quotes data.
  error text not null,
  -- When this run of failures began.
  first_at timestamptz not null,
  -- When the call last failed.
  last_at timestamptz not null,
  -- How often it has failed, counting at most one failure a second.
  failures integer not null default 1,
  -- The endpoints whose work the failed ticks carried.
  endpoint_keys integer[] not null default '{}'::integer[],
  -- Whether the last failure was judged to be an outage.
  stops_delivery boolean not null default false,
  constraint failing_calls_pkey PRIMARY KEY (call, subject)
);

-- What the last deploy installed.
create table installation (
  -- Keeps the table to one row.
  singleton boolean not null default true,
  -- Identifies its SQL. A scheduler or sender that was built with other SQL takes no work.
  fingerprint text,
  -- The signing mode.
  signing text not null default 'kms-only'::text,
  -- The KMS key that senders can unwrap a key with.
  wrapping_key_arn text,
  -- Roles belong to the whole cluster, so a second installation there puts this before their names.
  role_prefix text,
  constraint installation_pkey PRIMARY KEY (singleton),
  constraint one_row CHECK (singleton),
  constraint signing_mode_is_known CHECK (signing = ANY (ARRAY['kms'::text, 'wrapped'::text, 'kms-only'::text]))
);

-- Each pair of signing keys that a sender has been admitted with.
create table key_choices (
  -- The number by which senders and attempts name the pair.
  key smallint not null generated always as identity,
  -- The row of signing_keys that signs bodies of up to 4,096 bytes.
  main_key smallint not null,
  -- The row of signing_keys that signs larger bodies, if any can.
  large_key smallint,
  constraint key_choices_pkey PRIMARY KEY (key),
  constraint key_choice_is_unique UNIQUE NULLS NOT DISTINCT (main_key, large_key)
);

-- Results that came after their attempts were recorded as interrupted. They change no binding.
create table late_results (
  -- The binding's number on the endpoint.
  binding_id bigint not null,
  -- When the attempt began.
  started_at timestamptz not null,
  -- The endpoint.
  endpoint_key integer not null,
  -- How long it took.
  duration_ms integer,
  -- Which of the binding's attempts it was, from 1.
  number smallint not null,
  -- The merchant's answer, if one came.
  http_status smallint,
  -- Why it failed. Null for a success.
  failure text,
  constraint late_results_pkey PRIMARY KEY (endpoint_key, binding_id, number)
);
CREATE TRIGGER immutable BEFORE DELETE OR UPDATE OR TRUNCATE ON late_results FOR EACH STATEMENT EXECUTE FUNCTION refuse_change('retained');

-- One sender's sole right to attempt a scope's bindings.
create table leases (
  -- The scope.
  scope_id uuid not null,
  -- The sender.
  sender_key bigint not null,
  constraint one_lease_per_scope PRIMARY KEY (scope_id)
) with (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=2000);
CREATE INDEX leases_by_sender ON leases USING btree (sender_key);

-- The table files that have been applied, and one row that makes 0.1.0's deploy stop.
create table migrations (
  -- Orders the rows.
  id integer not null default nextval('migrations_id_seq'::regclass),
  -- The file's name, without its extension.
  name character varying(255) not null,
  -- When it was applied.
  run_on timestamp without time zone not null,
  constraint migrations_pkey PRIMARY KEY (id)
);

-- Each event whose standing with the endpoint is missed, once a binding of it has been moved to history.
create table missed_events (
  -- The event.
  event_seq bigint not null,
  -- Its newest binding on the endpoint.
  binding_id bigint not null,
  -- When the event was published.
  created_at timestamptz not null,
  -- The endpoint.
  endpoint_key integer not null,
  constraint missed_events_pkey PRIMARY KEY (event_seq, endpoint_key)
) with (autovacuum_vacuum_scale_factor=0.02, autovacuum_vacuum_threshold=5000);
CREATE INDEX missed_events_by_time ON missed_events USING btree (endpoint_key, created_at, event_seq);

-- Each time that a sequence was found behind the stored rows, and moved on.
create table moved_sequences (
  -- The sequence.
  name text not null,
  -- When it was moved.
  moved_at timestamptz not null,
  -- How far its last number was below the highest stored one.
  behind_by bigint not null,
  constraint moved_sequences_pkey PRIMARY KEY (name, moved_at, behind_by)
);

-- An outbox. A notice commits with the change that it tells of, and stays until the event bus has taken it.
create table notices (
  -- Orders the notices.
  key bigint not null generated always as identity,
  -- The notice_id, by which a consumer recognises a copy.
  id uuid not null default gen_random_uuid(),
  -- When the change was made.
  created_at timestamptz not null default clock(),
  -- Such as endpoint.failing.
  type text not null,
  -- The notice's fields.
  detail jsonb not null,
  constraint notices_pkey PRIMARY KEY (key)
);

-- Scopes that may not save an endpoint until they are reinstated.
create table offboarded_scopes (
  -- The scope.
  scope_id uuid not null,
  -- When it was offboarded.
  offboarded_at timestamptz not null default clock(),
  -- The operator's reason.
  reason text not null,
  -- When retention deleted its endpoints, revisions and receipts.
  erased_at timestamptz,
  constraint offboarded_scopes_pkey PRIMARY KEY (scope_id)
);
CREATE INDEX scopes_to_erase ON offboarded_scopes USING btree (offboarded_at) WHERE erased_at IS NULL;

-- What holds vacuum back, and for how long it has.
create table oldest_snapshot (
  -- Keeps the table to one row.
  singleton boolean not null default true,
  -- The oldest transaction id that some snapshot still needs.
  horizon text,
  -- When that id was first seen to be the oldest.
  since timestamptz,
  constraint oldest_snapshot_pkey PRIMARY KEY (singleton),
  constraint one_row CHECK (singleton)
);

-- Bindings that have not ended, and cancelled ones that are yet to be swept. The API calls each a delivery.
create table open_bindings (
  -- Its number on the endpoint, which it keeps in ended_bindings.
  id bigint not null,
  -- The event.
  event_seq bigint not null,
  -- The endpoint's generation when it was made. If the endpoint now has another, it is cancelled.
  generation bigint not null,
  -- When its next attempt may begin. It is infinity while only a missing result can tell.
  due_at timestamptz not null,
  -- The endpoint.
  endpoint_key integer not null,
  -- The revision that it was made on.
  version integer not null,
  -- How many attempts it has spent.
  attempts smallint not null default 0,
  -- The URL that it goes to.
  route route not null,
  -- A test has one attempt, and is in no count.
  is_test boolean not null default false,
  -- When it was made. Null in rows from 0.1.0.
  bound_at timestamptz,
  -- Whether a resend made it. False in all rows from 0.1.0.
  is_resend boolean not null default false,
  -- The due time that it had before it was put off for want of a key, so that it shows as overdue.
  postponed_from timestamptz,
  constraint open_bindings_pkey PRIMARY KEY (endpoint_key, id),
  constraint an_attempt_is_left CHECK (attempts < 11)
) with (autovacuum_vacuum_scale_factor=0.02, autovacuum_vacuum_threshold=5000);
CREATE INDEX open_bindings_by_event ON open_bindings USING btree (event_seq);
CREATE INDEX open_bindings_due ON open_bindings USING btree (generation, route, (attempts > 0 OR is_resend), due_at, (id + 0));
CREATE INDEX open_bindings_postponed ON open_bindings USING btree ((generation + 0), postponed_from) WHERE postponed_from IS NOT NULL;

-- Who did what as an operator. Rows are never changed or deleted.
create table operator_acts (
  -- Orders the acts.
  key bigint not null generated always as identity,
  -- When it was done.
  created_at timestamptz not null default clock(),
  -- The command.
  command text not null,
  -- The scope that it concerned. Null for the whole service.
  scope_id uuid,
  -- The name that the caller gave.
  actor text,
  -- Lambda's request id, by which CloudTrail can confirm the caller.
  request_id text,
  -- The reason that the caller gave.
  reason text,
  -- What the command was given or did.
  detail jsonb not null,
  constraint operator_acts_pkey PRIMARY KEY (key)
);
CREATE INDEX operator_acts_by_scope ON operator_acts USING btree (scope_id, key);
CREATE TRIGGER immutable BEFORE DELETE OR UPDATE OR TRUNCATE ON operator_acts FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- An operator's pauses of a scope or of all. An endpoint's own pause is in its row.
create table pauses (
  -- The scope. Null pauses all.
  scope_id uuid,
  -- When it was paused.
  paused_at timestamptz not null default clock(),
  -- The operator's reason.
  reason text,
  constraint one_pause_per_scope UNIQUE NULLS NOT DISTINCT (scope_id)
);

-- The answer to each save and resend of the back-office, which an exact repeat gets again.
create table receipts (
  -- The merchant that wrote.
  scope_id uuid not null,
  -- The request's Idempotency-Key.
  idempotency_key text collate "C" not null,
  -- A digest of the person, path, body and If-Match.
  fingerprint text not null,
  -- The person who wrote.
  actor text not null,
  -- The answer's HTTP status.
  status smallint not null,
  -- The endpoint's version after the write.
  version integer not null,
  -- The answer's exact text.
  body text not null,
  constraint receipts_pkey PRIMARY KEY (scope_id, idempotency_key)
);
CREATE TRIGGER immutable BEFORE DELETE OR UPDATE OR TRUNCATE ON receipts FOR EACH STATEMENT EXECUTE FUNCTION refuse_change('retained');

-- Events that publishing did not accept, kept for the operator. Long values are cut.
create table rejected_events (
  -- The number that the operator sees.
  key bigint not null generated always as identity,
  -- When it was offered.
  rejected_at timestamptz not null default clock(),
  -- The answer that the ledger got, such as event_id_conflict.
  code text not null,
  -- The scope as it was given, which need not be a UUID.
  scope_id text,
  -- The id as it was given.
  id text,
  -- The type as it was given.
  type text,
  -- The data as it was given. No function returns it.
  data text,
  -- The field or the size at fault. It never quotes the data. Null in rows from 0.1.0.
  detail text,
  -- For a message from the intake queue: the id that SQS, SNS or EventBridge gave its sender.
  message_id text,
  -- For a message from the intake queue: its EventBridge source, its SNS topic, or the IAM id of whoever sent it to SQS.
  source text,
  constraint rejected_events_pkey PRIMARY KEY (key)
);
CREATE INDEX rejected_events_by_id ON rejected_events USING btree (id);
CREATE INDEX rejected_events_by_time ON rejected_events USING btree (rejected_at);

-- Who asked for which events to be sent again, and how far that has come.
create table resends (
  -- The endpoint.
  endpoint_key integer not null,
  -- Counts from 1 on each endpoint, so that it tells a merchant nothing of others.
  number integer not null,
  -- When it was asked for.
  created_at timestamptz not null default clock(),
  -- Which events it takes: one, all that are owed in a period, the missed, or those from while it was disabled.
  kind text not null,
  -- The event, if it takes only one.
  event_id text,
  -- It takes events that were published from this time on.
  since timestamptz not null default '-infinity'::timestamp with time zone,
  -- It takes events that were published before this time.
  until timestamptz not null default 'infinity'::timestamp with time zone,
  -- Whether a binding that waits for a retry gives way to a new one.
  include_pending boolean not null default false,
  -- Whether an operator asked, and not the merchant.
  by_operator boolean not null default false,
  -- Who asked.
  actor text,
  -- An operator's reason, which the merchant does not see.
  reason text,
  -- The X-Correlation-Id of a merchant's request.
  correlation_id text,
  -- How many events it covered when it was asked for. Null in rows from 0.1.0.
  expected integer,
  -- Whether that count stopped at its limit.
  is_capped boolean not null default false,
  -- How many events it has bound. Null for one that 0.1.0 was asked for.
  resent bigint,
  -- Whether it is still being worked off. A cancellation of the endpoint's bindings cancels it too.
  state text not null default 'running'::text,
  -- Its place on the timeline. It leaves alone the events that were published later.
  through_seq bigint not null default 0,
  -- The endpoint's last binding when it was asked for. It leaves alone an event with a later one.
  through_binding bigint not null default 0,
  -- The time of the last event that it has looked at.
  cursor_at timestamptz not null default '-infinity'::timestamp with time zone,
  -- That event, since several can have one time.
  cursor_seq bigint not null default 0,
  -- Null until it has looked at all events. Then, the last open binding that it has looked at.
  cursor_binding bigint,
  -- When it last took a step. The one that has waited longest goes next.
  stepped_at timestamptz not null default '-infinity'::timestamp with time zone,
  constraint resends_pkey PRIMARY KEY (endpoint_key, number),
  constraint resend_has_an_endpoint FOREIGN KEY (endpoint_key) REFERENCES endpoints(key),
  constraint resend_kind_is_known CHECK (kind = ANY (ARRAY['event'::text, 'range'::text, 'missed'::text, 'while_disabled'::text])),
  constraint resend_state_is_known CHECK (state = ANY (ARRAY['running'::text, 'done'::text, 'cancelled'::text]))
);
CREATE INDEX resends_by_turn ON resends USING btree (stepped_at) WHERE state = 'running'::text;
CREATE INDEX resends_of_periods ON resends USING btree (endpoint_key, through_seq) WHERE kind = ANY (ARRAY['range'::text, 'while_disabled'::text]);

-- Events by when they were last in use. Retention works this off, and never scans events.
create table retention_queue (
  -- Tells rows apart.
  key bigint not null generated always as identity,
  -- When these events were bound, or were last seen in use.
  since timestamptz not null,
  -- The events.
  seqs bigint[] not null,
  constraint retention_queue_pkey PRIMARY KEY (key)
);
CREATE INDEX retention_queue_by_time ON retention_queue USING btree (since);

-- An endpoint as one save left it. Rows never change, and go only when an offboarded scope is erased.
create table revisions (
  -- The endpoint.
  endpoint_key integer not null,
  -- Counts from 1 on each endpoint. It is the API's ETag.
  version integer not null,
  -- Its place on the timeline, which tells what the endpoint was like when an event was published.
  seq bigint not null default next_unused('timeline'::regclass),
  -- When it was saved.
  created_at timestamptz not null default clock(),
  -- The merchant's name for the endpoint.
  label text not null,
  -- The version of the events' format that the merchant asked for.
  api_version text not null,
  -- Where deposit events go, and those of any route without a URL.
  deposit_url url not null,
  -- Where withdrawal events go. Null falls back to deposit_url.
  withdrawal_url url,
  -- Where account events go. Null falls back to deposit_url.
  account_url url,
  -- Whether events are bound to the endpoint.
  enabled boolean not null,
  -- Why it cancelled the open bindings of all earlier revisions. Null if it did not.
  cancellation text,
  -- How many pending bindings it cancelled.
  cancelled_deliveries bigint not null,
  -- The person who saved it, or "operator".
  actor text not null,
  -- The reason that came with the save.
  reason_code text not null,
  -- The X-Correlation-Id of the save.
  correlation_id text not null,
  -- An operator's import made this revision, which is then the first of its endpoint.
  imported boolean not null default false,
  constraint revisions_pkey PRIMARY KEY (endpoint_key, version),
  constraint cancellation_is_known CHECK (cancellation = ANY (ARRAY['url_changed'::text, 'endpoint_disabled'::text])),
  constraint revisions_endpoint_key_fkey FOREIGN KEY (endpoint_key) REFERENCES endpoints(key)
);
CREATE INDEX revisions_by_seq ON revisions USING btree ((seq + 0));
CREATE TRIGGER immutable BEFORE DELETE OR UPDATE OR TRUNCATE ON revisions FOR EACH STATEMENT EXECUTE FUNCTION refuse_change('retained');

-- Lets a newer invocation of the scheduler take over from an older one.
create table scheduler_runs (
  -- Keeps the table to one row.
  singleton boolean not null default true,
  -- The number of the run that started last.
  newest bigint not null default 0,
  constraint scheduler_runs_pkey PRIMARY KEY (singleton),
  constraint one_row CHECK (singleton)
);

-- A row begins as a pointer in the queue, runs once a sender presents that, and lapses if the sender falls silent.
create table senders (
  -- The number by which other tables name it.
  key bigint not null generated always as identity,
  -- The random id in the queue's message, which the sender gives with each call.
  pointer uuid not null default gen_random_uuid(),
  -- Whether it is only a pointer so far, is running, or has lapsed.
  state text not null default 'offered'::text,
  -- A probe only checks that a sender can work, and leases no scope.
  is_probe boolean not null,
  -- Whether it last said that it can take more scopes.
  is_open boolean not null,
  -- The number of its last tick that committed.
  ticks integer not null default 0,
  -- How often the scheduler has looked since. Unlike a time, this stands still while the database is away.
  silent_checks integer not null default 0,
  -- The keys that it was admitted with. It never signs with others.
  key_choice smallint,
  constraint senders_pkey PRIMARY KEY (key),
  constraint sender_state_is_known CHECK (state = ANY (ARRAY['offered'::text, 'running'::text, 'lapsed'::text])),
  constraint senders_pointer_key UNIQUE (pointer)
) with (fillfactor=20, autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=500);

-- The stack's settings that the database applies. Each deploy writes them anew.
create table settings (
  -- Keeps the table to one row.
  singleton boolean not null default true,
  -- How long an event is kept after it was bound and its last binding ended.
  retention_days integer not null default 30,
  -- How many enabled endpoints a scope may have.
  max_enabled_endpoints integer not null default 16,
  -- How many endpoints a scope may have in all.
  max_endpoints integer not null default 100,
  -- A scope with more pending bindings than this is degraded.
  backlog_pending integer not null default 1000,
  -- A scope with a binding that is overdue by this much is degraded.
  backlog_overdue_seconds integer not null default 300,
  -- How long evidence holds.
  evidence_seconds integer not null default 180,
  -- How often a probe is queued while all is well.
  probe_seconds integer not null default 30,
  -- The largest body that the signing mode can sign.
  max_event_bytes integer not null default 4096,
  -- The types that may be published besides the three that always may. Only publishing reads it.
  added_event_types text[] not null default '{}'::text[],
  constraint settings_pkey PRIMARY KEY (singleton),
  constraint event_limit_is_4_to_256_kib CHECK (max_event_bytes >= 4096 AND max_event_bytes <= 262144),
  constraint event_types_name_their_route CHECK (added_event_types::text ~ '^[{]((deposit|withdrawal|account)[.][A-Za-z0-9_.-]+,?)*[}]$'::text),
  constraint one_row CHECK (singleton),
  constraint probes_outpace_expiry CHECK (evidence_seconds >= (2 * probe_seconds)),
  constraint retention_is_30_days_at_least CHECK (retention_days >= 30),
  constraint settings_backlog_overdue_seconds_check CHECK (backlog_overdue_seconds > 0),
  constraint settings_backlog_pending_check CHECK (backlog_pending >= 0),
  constraint settings_max_enabled_endpoints_check CHECK (max_enabled_endpoints > 0),
  constraint settings_max_endpoints_check CHECK (max_endpoints > 0),
  constraint settings_probe_seconds_check CHECK (probe_seconds > 0)
);

-- Signatures from KMS that a retry or another endpoint will need.
create table signatures (
  -- The event.
  event_seq bigint not null,
  -- The row of signing_keys that made it.
  signing_key smallint not null,
  -- The signature of the event's body.
  signature text not null,
  constraint signatures_pkey PRIMARY KEY (event_seq, signing_key)
);

-- The Ed25519 keys. One that stays in KMS and one that is wrapped can be active.
create table signing_keys (
  -- The number by which other tables name it.
  key smallint not null generated always as identity,
  -- The id that receivers see, which is its RFC 7638 thumbprint.
  kid text not null,
  -- The KMS key that signs or, for a wrapped key, the one that encrypts its private half.
  arn text not null,
  -- The x of its JWK.
  public_key text not null,
  -- Where it is in its life. The keyset lists all but the retired.
  state text not null,
  -- When it entered the keyset.
  published_at timestamptz not null default clock(),
  -- Its proof: the signature of the test vector, once a sender has made and verified one.
  test_signature text,
  -- KMS's ciphertext of the private half, in base64. Null for a key that never leaves KMS.
  wrapped_private_key text,
  -- An active wrapped key does not sign before this, while receivers may cache a keyset without it.
  signs_from timestamptz not null default '-infinity'::timestamp with time zone,
  constraint signing_keys_pkey PRIMARY KEY (key),
  constraint key_state_is_known CHECK (state = ANY (ARRAY['next'::text, 'active'::text, 'previous'::text, 'retired'::text])),
  constraint signing_keys_kid_key UNIQUE (kid)
);
CREATE UNIQUE INDEX one_active_key_of_each_kind ON signing_keys USING btree ((wrapped_private_key IS NULL)) WHERE state = 'active'::text;
CREATE UNIQUE INDEX one_key_for_each_arn ON signing_keys USING btree (arn) WHERE wrapped_private_key IS NULL;

-- Tasks that one caller does in each period.
create table turns (
  -- Queueing a probe, making a sender's checks, or reading the clock to see whether it was set back.
  task text not null,
  -- When it was last done.
  taken_at timestamptz not null default '-infinity'::timestamp with time zone,
  constraint turns_pkey PRIMARY KEY (task)
) with (fillfactor=20);

-- How many events went to no endpoint, because their scope had none that was enabled. A row is kept for a day.
create table unaddressed_events (
  -- The minute in which the scheduler came to bind them.
  minute timestamptz not null,
  -- The scope that they were published for.
  scope_id uuid not null,
  -- How many they were.
  count integer not null,
  -- The id of the last of them, by which to trace one.
  last_event_id text not null,
  constraint unaddressed_events_pkey PRIMARY KEY (minute, scope_id)
) with (fillfactor=70);

-- Events that the scheduler has yet to bind. A cursor on the timeline would skip those that commit late.
create table unbound_events (
  -- The lowest of seqs.
  first_seq bigint not null,
  -- Events of one publishing call.
  seqs bigint[] not null,
  -- Whose share of a round the row uses. Rows from 0.1.0 can mix scopes, and have the nil UUID.
  scope_id uuid not null default '00000000-0000-0000-0000-000000000000'::uuid,
  constraint unbound_events_pkey PRIMARY KEY (scope_id, first_seq)
) with (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=2000, vacuum_truncate=false);

-- Events that must not be sent again. A row goes when retention deletes its event.
create table voided_events (
  -- The event.
  event_seq bigint not null,
  -- When it was voided.
  voided_at timestamptz not null default clock(),
  -- The operator's reason.
  reason text not null,
  constraint voided_events_pkey PRIMARY KEY (event_seq)
);

-- Tells whoever leases a scope that a lane has a binding due, so that no one has to poll the lanes.
create table wake_ups (
  -- When the binding is due.
  due_at timestamptz not null,
  -- The binding's generation.
  generation bigint not null,
  -- The endpoint's scope.
  scope_id uuid not null,
  -- The endpoint.
  endpoint_key integer not null,
  -- The lane's route.
  route route not null,
  -- The lane: retries and resends, or else first attempts.
  is_repeat boolean not null
) with (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=5000, vacuum_truncate=false);
CREATE INDEX wake_ups_by_scope ON wake_ups USING btree (scope_id, due_at);
CREATE INDEX wake_ups_by_time ON wake_ups USING btree (due_at);

-- What the last sender learned of a route's server.
create table windows (
  -- The endpoint.
  endpoint_key integer not null,
  -- The route.
  route route not null,
  -- The generation that it holds for, since a new URL may be a new server.
  generation bigint not null,
  -- The sender's own record of the window.
  state json not null,
  constraint windows_pkey PRIMARY KEY (endpoint_key, route)
) with (fillfactor=70);
