-- What health needs in order to see work that fails, and what lets the schema bear being replicated.

-- A publication of all tables, as change data capture makes, refuses to delete from a table that has no replica
-- identity. These two have no primary key.
alter table if exists webhooks.wake_ups replica identity full;
alter table webhooks.pauses replica identity full;
