-- What each table and column means, where no earlier file has said it. `schema.sql` shows these beside the tables.

-- Publishing

comment on sequence webhooks.timeline is
  'Events, revisions and resends draw from this one sequence, which orders them with no lock or clock.';

comment on table webhooks.events is
  'What the ledger published, and test events. Only retention deletes a row, and nothing changes one.';
comment on column webhooks.events.seq is 'Its place on the timeline, by which other tables name it.';
comment on column webhooks.events.created_at is
  'When it was published, to the millisecond. The body has the same time.';
comment on column webhooks.events.scope_id is 'The merchant that it is for.';
comment on column webhooks.events.id is 'The id that the ledger gave it.';
comment on column webhooks.events.type is
  'Such as deposit.settled. Its first word names the route, except in a webhook.test.';
comment on column webhooks.events.body is
  'The exact bytes that are signed and sent. It is not jsonb, which reorders keys and rewrites numbers.';

comment on table webhooks.unbound_events is
  'Events that the scheduler has yet to bind. A cursor on the timeline would skip those that commit late.';
comment on column webhooks.unbound_events.first_seq is 'The lowest of seqs.';
comment on column webhooks.unbound_events.seqs is 'Events of one publishing call.';
comment on column webhooks.unbound_events.scope_id is
  'Whose share of a round the row uses. Rows from 0.1.0 can mix scopes, and have the nil UUID.';

comment on table webhooks.rejected_events is
  'Events that publishing did not accept, kept for the operator. Long values are cut.';
comment on column webhooks.rejected_events.key is 'The number that the operator sees.';
comment on column webhooks.rejected_events.rejected_at is 'When it was offered.';
comment on column webhooks.rejected_events.code is 'The answer that the ledger got, such as event_id_conflict.';
comment on column webhooks.rejected_events.scope_id is 'The scope as it was given, which need not be a UUID.';
comment on column webhooks.rejected_events.id is 'The id as it was given.';
comment on column webhooks.rejected_events.type is 'The type as it was given.';
comment on column webhooks.rejected_events.data is 'The data as it was given. No function returns it.';
comment on column webhooks.rejected_events.detail is
  'The field or the size at fault. It never quotes the data. Null in rows from 0.1.0.';

-- Endpoints

comment on sequence webhooks.generations is 'Gives each endpoint a generation that no other has had.';
comment on type webhooks.url is
  'A URL that is safe to write into a request. The API applies the rest of the URL policy.';
comment on type webhooks.route is 'One of an endpoint''s three URLs.';
comment on type webhooks.write_request is 'What makes a write of the back-office conditional and safe to repeat.';

comment on table webhooks.endpoints is
  'Where a scope''s events go. The row is the lock for all of its bindings, and keeps their counts.';
comment on column webhooks.endpoints.key is 'The number by which other tables name it.';
comment on column webhooks.endpoints.scope_id is 'The merchant that it belongs to.';
comment on column webhooks.endpoints.id is 'The API''s webhook_id.';
comment on column webhooks.endpoints.version is 'The version of its current revision.';
comment on column webhooks.endpoints.enabled is 'Whether its current revision is enabled.';
comment on column webhooks.endpoints.enabled_since is
  'The place on the timeline since which it has been enabled without a break. Null while disabled.';
comment on column webhooks.endpoints.last_binding is 'The id of its newest binding. Each endpoint numbers its own.';
comment on column webhooks.endpoints.cancelled_through is
  'Bindings up to this id that were still open are cancelled, although their rows are unchanged.';
comment on column webhooks.endpoints.swept_through is
  'Cancelled bindings up to this id have been moved to ended_bindings.';
comment on column webhooks.endpoints.generation is
  'Drawn anew whenever cancelled_through is set. Only bindings of this generation are sent.';
comment on column webhooks.endpoints.pending is
  'How many of its bindings are open and not cancelled. No count includes tests.';
comment on column webhooks.endpoints.delivered is 'How many of its retained bindings were delivered.';
comment on column webhooks.endpoints.failed is 'How many of its retained bindings failed for good.';
comment on column webhooks.endpoints.cancelled is 'How many of its retained bindings were cancelled.';
comment on column webhooks.endpoints.failing_since is
  'Since when every attempt has failed. A success or a cancellation clears it.';
comment on column webhooks.endpoints.last_attempt_at is
  'When an attempt was last recorded for a binding that is neither a test nor cancelled.';
comment on column webhooks.endpoints.noticed_failing_since is
  'The failing_since that the platform was last told of. Null once it knows of the recovery.';
comment on column webhooks.endpoints.paused_at is
  'When an operator paused it. This is in no revision, so a merchant''s save does not lift it.';
comment on column webhooks.endpoints.pause_reason is 'The operator''s reason for the pause.';

comment on table webhooks.revisions is
  'An endpoint as one save left it. Rows never change, and go only when an offboarded scope is erased.';
comment on column webhooks.revisions.endpoint_key is 'The endpoint.';
comment on column webhooks.revisions.version is 'Counts from 1 on each endpoint. It is the API''s ETag.';
comment on column webhooks.revisions.seq is
  'Its place on the timeline, which tells what the endpoint was like when an event was published.';
comment on column webhooks.revisions.created_at is 'When it was saved.';
comment on column webhooks.revisions.label is 'The merchant''s name for the endpoint.';
comment on column webhooks.revisions.api_version is 'The version of the events'' format that the merchant asked for.';
comment on column webhooks.revisions.deposit_url is 'Where deposit events go, and those of any route without a URL.';
comment on column webhooks.revisions.withdrawal_url is 'Where withdrawal events go. Null falls back to deposit_url.';
comment on column webhooks.revisions.account_url is 'Where account events go. Null falls back to deposit_url.';
comment on column webhooks.revisions.enabled is 'Whether events are bound to the endpoint.';
comment on column webhooks.revisions.cancellation is
  'Why it cancelled the open bindings of all earlier revisions. Null if it did not.';
comment on column webhooks.revisions.cancelled_deliveries is 'How many pending bindings it cancelled.';
comment on column webhooks.revisions.actor is 'The person who saved it, or "operator".';
comment on column webhooks.revisions.reason_code is 'The reason that came with the save.';
comment on column webhooks.revisions.correlation_id is 'The X-Correlation-Id of the save.';

comment on table webhooks.receipts is
  'The answer to each save and resend of the back-office, which an exact repeat gets again.';
comment on column webhooks.receipts.scope_id is 'The merchant that wrote.';
comment on column webhooks.receipts.idempotency_key is 'The request''s Idempotency-Key.';
comment on column webhooks.receipts.fingerprint is 'A digest of the person, path, body and If-Match.';
comment on column webhooks.receipts.actor is 'The person who wrote.';
comment on column webhooks.receipts.status is 'The answer''s HTTP status.';
comment on column webhooks.receipts.version is 'The endpoint''s version after the write.';
comment on column webhooks.receipts.body is 'The answer''s exact text.';

-- Bindings and attempts

comment on type webhooks.ended_state is 'How a binding ended.';

comment on table webhooks.open_bindings is
  'Bindings that have not ended, and cancelled ones that are yet to be swept. The API calls each a delivery.';
comment on column webhooks.open_bindings.id is 'Its number on the endpoint, which it keeps in ended_bindings.';
comment on column webhooks.open_bindings.event_seq is 'The event.';
comment on column webhooks.open_bindings.generation is
  'The endpoint''s generation when it was made. If the endpoint now has another, it is cancelled.';
comment on column webhooks.open_bindings.due_at is
  'When its next attempt may begin. It is infinity while only a missing result can tell.';
comment on column webhooks.open_bindings.endpoint_key is 'The endpoint.';
comment on column webhooks.open_bindings.version is 'The revision that it was made on.';
comment on column webhooks.open_bindings.attempts is 'How many attempts it has spent.';
comment on column webhooks.open_bindings.route is 'The URL that it goes to.';
comment on column webhooks.open_bindings.is_test is 'A test has one attempt, and is in no count.';
comment on column webhooks.open_bindings.bound_at is 'When it was made. Null in rows from 0.1.0.';
comment on column webhooks.open_bindings.is_resend is 'Whether a resend made it. False in all rows from 0.1.0.';
comment on column webhooks.open_bindings.postponed_from is
  'The due time that it had before it was put off for want of a key, so that it shows as overdue.';

comment on table webhooks.ended_bindings is
  'Bindings that were delivered, failed or were cancelled. Only retention deletes a row, and nothing changes one.';
comment on column webhooks.ended_bindings.id is 'Its number on the endpoint.';
comment on column webhooks.ended_bindings.event_seq is 'The event.';
comment on column webhooks.ended_bindings.ended_at is 'When it ended.';
comment on column webhooks.ended_bindings.endpoint_key is 'The endpoint.';
comment on column webhooks.ended_bindings.version is 'The revision that it was made on.';
comment on column webhooks.ended_bindings.state is 'How it ended.';
comment on column webhooks.ended_bindings.is_test is 'A test is in no count.';
comment on column webhooks.ended_bindings.reason is
  'Why it was not delivered: gone (a 410), attempts_exhausted, url_changed, endpoint_disabled, voided or resent.';
comment on column webhooks.ended_bindings.bound_at is
  'When it was made. Null in rows from 0.1.0, for which public_delivery works it out.';
comment on column webhooks.ended_bindings.is_resend is
  'Whether a resend made it. False in all rows from 0.1.0, for which public_delivery works it out.';

comment on table webhooks.attempts is
  'The result of each attempt. Only retention deletes a row, and nothing changes one.';
comment on column webhooks.attempts.binding_id is 'The binding''s number on the endpoint.';
comment on column webhooks.attempts.started_at is 'When the attempt began.';
comment on column webhooks.attempts.endpoint_key is 'The endpoint.';
comment on column webhooks.attempts.duration_ms is 'How long it took. Null if it was interrupted.';
comment on column webhooks.attempts.number is 'Which of the binding''s attempts it was, from 1.';
comment on column webhooks.attempts.http_status is 'The merchant''s answer, if one came.';
comment on column webhooks.attempts.failure is 'Why it failed, such as timeout or interrupted. Null for a success.';

comment on table webhooks.late_results is
  'Results that came after their attempts were recorded as interrupted. They change no binding.';
comment on column webhooks.late_results.binding_id is 'The binding''s number on the endpoint.';
comment on column webhooks.late_results.started_at is 'When the attempt began.';
comment on column webhooks.late_results.endpoint_key is 'The endpoint.';
comment on column webhooks.late_results.duration_ms is 'How long it took.';
comment on column webhooks.late_results.number is 'Which of the binding''s attempts it was, from 1.';
comment on column webhooks.late_results.http_status is 'The merchant''s answer, if one came.';
comment on column webhooks.late_results.failure is 'Why it failed. Null for a success.';

-- Senders

comment on type webhooks.tick_call is 'All that a sender says in one tick. lib/store/tick.ts describes it.';
comment on type webhooks.attempt_keys is 'Attempts that a tick names, as arrays of one length.';
comment on type webhooks.attempt_results is
  'Results that a tick reports, as arrays of one length. Ages and durations are in milliseconds.';
comment on type webhooks.lane_reads is
  'Reads of lanes, as arrays of one length. Each continues after a due time and a binding''s id.';

comment on table webhooks.senders is
  'A row begins as a pointer in the queue, runs once a sender presents that, and lapses if the sender falls silent.';
comment on column webhooks.senders.key is 'The number by which other tables name it.';
comment on column webhooks.senders.pointer is
  'The random id in the queue''s message, which the sender gives with each call.';
comment on column webhooks.senders.state is 'Whether it is only a pointer so far, is running, or has lapsed.';
comment on column webhooks.senders.is_probe is 'A probe only checks that a sender can work, and leases no scope.';
comment on column webhooks.senders.is_open is 'Whether it last said that it can take more scopes.';
comment on column webhooks.senders.ticks is 'The number of its last tick that committed.';
comment on column webhooks.senders.silent_checks is
  'How often the scheduler has looked since. Unlike a time, this stands still while the database is away.';

comment on table webhooks.leases is 'One sender''s sole right to attempt a scope''s bindings.';
comment on column webhooks.leases.scope_id is 'The scope.';
comment on column webhooks.leases.sender_key is 'The sender.';

comment on table webhooks.wake_ups is
  'Tells whoever leases a scope that a lane has a binding due, so that no one has to poll the lanes.';
comment on column webhooks.wake_ups.due_at is 'When the binding is due.';
comment on column webhooks.wake_ups.generation is 'The binding''s generation.';
comment on column webhooks.wake_ups.scope_id is 'The endpoint''s scope.';
comment on column webhooks.wake_ups.endpoint_key is 'The endpoint.';
comment on column webhooks.wake_ups.route is 'The lane''s route.';

comment on table webhooks.begun_attempts is
  'The requests that passed the fence in one tick, which is all that is known of them if their sender dies.';
comment on column webhooks.begun_attempts.sender_key is 'The sender.';
comment on column webhooks.begun_attempts.tick is
  'The tick. The row goes once the sender has reported all of its requests.';
comment on column webhooks.begun_attempts.begun_at is 'When they passed the fence.';
comment on column webhooks.begun_attempts.endpoint_keys is 'Each request''s endpoint.';
comment on column webhooks.begun_attempts.binding_ids is 'Each request''s binding.';
comment on column webhooks.begun_attempts.numbers is 'Each request''s attempt number.';

comment on table webhooks.doubtful_attempts is
  'Attempts whose sender lapsed or gave up the scope before it reported. The true result may still come.';
comment on column webhooks.doubtful_attempts.endpoint_key is 'The endpoint.';
comment on column webhooks.doubtful_attempts.binding_id is 'The binding''s number on the endpoint.';
comment on column webhooks.doubtful_attempts.number is 'Which of the binding''s attempts it is.';
comment on column webhooks.doubtful_attempts.started_at is 'When it passed the fence.';
comment on column webhooks.doubtful_attempts.sender_key is 'The sender that began it.';

comment on table webhooks.windows is 'What the last sender learned of a route''s server.';
comment on column webhooks.windows.endpoint_key is 'The endpoint.';
comment on column webhooks.windows.route is 'The route.';
comment on column webhooks.windows.generation is
  'The generation that it holds for, since a new URL may be a new server.';
comment on column webhooks.windows.state is 'The sender''s own record of the window.';

-- Signing

comment on table webhooks.signing_keys is
  'The Ed25519 keys. One that stays in KMS and one that is wrapped can be active.';
comment on column webhooks.signing_keys.key is 'The number by which other tables name it.';
comment on column webhooks.signing_keys.kid is 'The id that receivers see, which is its RFC 7638 thumbprint.';
comment on column webhooks.signing_keys.arn is
  'The KMS key that signs or, for a wrapped key, the one that encrypts its private half.';
comment on column webhooks.signing_keys.public_key is 'The x of its JWK.';
comment on column webhooks.signing_keys.state is 'Where it is in its life. The keyset lists all but the retired.';
comment on column webhooks.signing_keys.published_at is 'When it entered the keyset.';
comment on column webhooks.signing_keys.test_signature is
  'Its proof: the signature of the test vector, once a sender has made and verified one.';
comment on column webhooks.signing_keys.wrapped_private_key is
  'KMS''s ciphertext of the private half, in base64. Null for a key that never leaves KMS.';
comment on column webhooks.signing_keys.signs_from is
  'An active wrapped key does not sign before this, while receivers may cache a keyset without it.';

comment on table webhooks.signatures is 'Signatures from KMS that a retry or another endpoint will need.';
comment on column webhooks.signatures.event_seq is 'The event.';
comment on column webhooks.signatures.signing_key is 'The row of signing_keys that made it.';
comment on column webhooks.signatures.signature is 'The signature of the event''s body.';

-- Resends and retention

comment on column webhooks.missed_events.event_seq is 'The event.';
comment on column webhooks.missed_events.binding_id is 'Its newest binding on the endpoint.';
comment on column webhooks.missed_events.created_at is 'When the event was published.';
comment on column webhooks.missed_events.endpoint_key is 'The endpoint.';

comment on column webhooks.resends.endpoint_key is 'The endpoint.';
comment on column webhooks.resends.number is
  'Counts from 1 on each endpoint, so that it tells a merchant nothing of others.';
comment on column webhooks.resends.created_at is 'When it was asked for.';
comment on column webhooks.resends.kind is
  'Which events it takes: one, all that are owed in a period, the missed, or those from while it was disabled.';
comment on column webhooks.resends.event_id is 'The event, if it takes only one.';
comment on column webhooks.resends.since is 'It takes events that were published from this time on.';
comment on column webhooks.resends.until is 'It takes events that were published before this time.';
comment on column webhooks.resends.include_pending is
  'Whether a binding that waits for a retry gives way to a new one.';
comment on column webhooks.resends.by_operator is 'Whether an operator asked, and not the merchant.';
comment on column webhooks.resends.actor is 'Who asked.';
comment on column webhooks.resends.reason is 'An operator''s reason, which the merchant does not see.';
comment on column webhooks.resends.correlation_id is 'The X-Correlation-Id of a merchant''s request.';
comment on column webhooks.resends.expected is
  'How many events it covered when it was asked for. Null in rows from 0.1.0.';
comment on column webhooks.resends.is_capped is 'Whether that count stopped at its limit.';
comment on column webhooks.resends.resent is 'How many events it has bound. Null for one that 0.1.0 was asked for.';
comment on column webhooks.resends.state is
  'Whether it is still being worked off. A cancellation of the endpoint''s bindings cancels it too.';
comment on column webhooks.resends.through_seq is
  'Its place on the timeline. It leaves alone the events that were published later.';
comment on column webhooks.resends.through_binding is
  'The endpoint''s last binding when it was asked for. It leaves alone an event with a later one.';
comment on column webhooks.resends.cursor_at is 'The time of the last event that it has looked at.';
comment on column webhooks.resends.cursor_seq is 'That event, since several can have one time.';
comment on column webhooks.resends.cursor_binding is
  'Null until it has looked at all events. Then, the last open binding that it has looked at.';
comment on column webhooks.resends.stepped_at is 'When it last took a step. The one that has waited longest goes next.';

comment on table webhooks.retention_queue is
  'Events by when they were last in use. Retention works this off, and never scans events.';
comment on column webhooks.retention_queue.key is 'Tells rows apart.';
comment on column webhooks.retention_queue.since is 'When these events were bound, or were last seen in use.';
comment on column webhooks.retention_queue.seqs is 'The events.';

-- Operators

comment on table webhooks.operator_acts is 'Who did what as an operator. Rows are never changed or deleted.';
comment on column webhooks.operator_acts.key is 'Orders the acts.';
comment on column webhooks.operator_acts.created_at is 'When it was done.';
comment on column webhooks.operator_acts.command is 'The command.';
comment on column webhooks.operator_acts.scope_id is 'The scope that it concerned. Null for the whole service.';
comment on column webhooks.operator_acts.actor is 'The name that the caller gave.';
comment on column webhooks.operator_acts.request_id is
  'Lambda''s request id, by which CloudTrail can confirm the caller.';
comment on column webhooks.operator_acts.reason is 'The reason that the caller gave.';
comment on column webhooks.operator_acts.detail is 'What the command was given or did.';

comment on table webhooks.pauses is
  'An operator''s pauses of a scope or of all. An endpoint''s own pause is in its row.';
comment on column webhooks.pauses.scope_id is 'The scope. Null pauses all.';
comment on column webhooks.pauses.paused_at is 'When it was paused.';
comment on column webhooks.pauses.reason is 'The operator''s reason.';

comment on table webhooks.voided_events is
  'Events that must not be sent again. A row goes when retention deletes its event.';
comment on column webhooks.voided_events.event_seq is 'The event.';
comment on column webhooks.voided_events.voided_at is 'When it was voided.';
comment on column webhooks.voided_events.reason is 'The operator''s reason.';

comment on table webhooks.offboarded_scopes is 'Scopes that may not save an endpoint until they are reinstated.';
comment on column webhooks.offboarded_scopes.scope_id is 'The scope.';
comment on column webhooks.offboarded_scopes.offboarded_at is 'When it was offboarded.';
comment on column webhooks.offboarded_scopes.reason is 'The operator''s reason.';
comment on column webhooks.offboarded_scopes.erased_at is
  'When retention deleted its endpoints, revisions and receipts.';

comment on table webhooks.notices is
  'An outbox. A notice commits with the change that it tells of, and stays until the event bus has taken it.';
comment on column webhooks.notices.key is 'Orders the notices.';
comment on column webhooks.notices.id is 'The notice_id, by which a consumer recognises a copy.';
comment on column webhooks.notices.created_at is 'When the change was made.';
comment on column webhooks.notices.type is 'Such as endpoint.failing.';
comment on column webhooks.notices.detail is 'The notice''s fields.';

-- Health

comment on table webhooks.evidence is 'When each part was last seen to work. Missing or expired evidence is an outage.';
comment on column webhooks.evidence.subject is 'The part: heartbeat, enqueue, consumer, signing or dns.';
comment on column webhooks.evidence.confirmed_at is
  'When it last worked. Null after a failure, and before the first success.';
comment on column webhooks.evidence.failed_at is 'When it last failed.';

comment on table webhooks.turns is 'Tasks that one caller does in each period.';
comment on column webhooks.turns.task is
  'Queueing a probe, making a sender''s checks, or reading the clock to see whether it was set back.';
comment on column webhooks.turns.taken_at is 'When it was last done.';

comment on table webhooks.scheduler_runs is 'Lets a newer invocation of the scheduler take over from an older one.';
comment on column webhooks.scheduler_runs.singleton is 'Keeps the table to one row.';
comment on column webhooks.scheduler_runs.newest is 'The number of the run that started last.';

comment on table webhooks.oldest_snapshot is 'What holds vacuum back, and for how long it has.';
comment on column webhooks.oldest_snapshot.singleton is 'Keeps the table to one row.';
comment on column webhooks.oldest_snapshot.horizon is 'The oldest transaction id that some snapshot still needs.';
comment on column webhooks.oldest_snapshot.since is 'When that id was first seen to be the oldest.';

-- The installation

comment on table webhooks.settings is 'The stack''s settings that the database applies. Each deploy writes them anew.';
comment on column webhooks.settings.singleton is 'Keeps the table to one row.';
comment on column webhooks.settings.retention_days is
  'How long an event is kept after it was bound and its last binding ended.';
comment on column webhooks.settings.max_enabled_endpoints is 'How many enabled endpoints a scope may have.';
comment on column webhooks.settings.max_endpoints is 'How many endpoints a scope may have in all.';
comment on column webhooks.settings.backlog_pending is 'A scope with more pending bindings than this is degraded.';
comment on column webhooks.settings.backlog_overdue_seconds is
  'A scope with a binding that is overdue by this much is degraded.';
comment on column webhooks.settings.evidence_seconds is 'How long evidence holds.';
comment on column webhooks.settings.probe_seconds is 'How often a probe is queued while all is well.';
comment on column webhooks.settings.max_event_bytes is 'The largest body that the signing mode can sign.';

comment on table webhooks.installation is 'What the last deploy installed.';
comment on column webhooks.installation.singleton is 'Keeps the table to one row.';
comment on column webhooks.installation.fingerprint is
  'Identifies its SQL. A scheduler or sender that was built with other SQL takes no work.';
comment on column webhooks.installation.signing is 'The signing mode.';
comment on column webhooks.installation.wrapping_key_arn is 'The KMS key that senders can unwrap a key with.';
comment on column webhooks.installation.role_prefix is
  'Roles belong to the whole cluster, so a second installation there puts this before their names.';

comment on table webhooks.entry_points is
  'Which role may call which function. Readiness holds this list against the catalogue.';
comment on column webhooks.entry_points.role_name is 'The role.';
comment on column webhooks.entry_points.function_name is 'The function, with its argument types.';

comment on table webhooks.migrations is
  'The table files that have been applied, and one row that makes 0.1.0''s deploy stop.';
comment on column webhooks.migrations.id is 'Orders the rows.';
comment on column webhooks.migrations.name is 'The file''s name, without its extension.';
comment on column webhooks.migrations.run_on is 'When it was applied.';
