-- A message from the intake queue may hold no event id or scope, and then only these lead back to whoever sent it.
alter table webhooks.rejected_events add message_id text, add source text;
comment on column webhooks.rejected_events.message_id is
  'For a message from the intake queue: the id that SQS, SNS or EventBridge gave its sender.';
comment on column webhooks.rejected_events.source is
  'For a message from the intake queue: its EventBridge source, its SNS topic, or the IAM id of whoever sent it to SQS.';
