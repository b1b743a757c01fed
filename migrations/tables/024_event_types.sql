-- The constraint also keeps out whatever would need escaping in an event's body.
alter table webhooks.settings add added_event_types text[] not null default '{}'
  constraint event_types_name_their_route
  check (added_event_types::text ~ '^[{]((deposit|withdrawal|account)[.][A-Za-z0-9_.-]+,?)*[}]$');
comment on column webhooks.settings.added_event_types is
  'The types that may be published besides the three that always may. Only publishing reads it.';
