-- What an endpoint is still owed. `standing_of` is the definition, and every count and every resend goes by it.
-- `missed_events` lists the events that it calls missed, so that no one has to search history for them.

-- Where an event stands with an endpoint. The first of these that holds is its standing:
--   'not_for_sending'  It is a test, or it has been voided.
--   'accepted'         The endpoint accepted a request with it, even one whose binding had been cancelled by then.
--   'pending'          It has an open binding there.
--   'missed'           It had a binding there, which failed or was cancelled.
--   'never_bound'      It has had no binding there.
-- The endpoint is owed the last two. `last_binding` is the number of the event's newest binding there.
create or replace function webhooks.standing_of(p_endpoint_key integer, p_event_seq bigint)
returns table (standing text, last_binding bigint, created_at timestamptz) language sql stable as $$
  select case
      when event.type = 'webhook.test'
        or exists (select from webhooks.voided_events where event_seq = p_event_seq offset 0) then 'not_for_sending'
      when bound.is_accepted then 'accepted'
      when bound.is_pending then 'pending'
      when bound.last_binding is not null then 'missed'
      else 'never_bound' end,
    bound.last_binding, event.created_at
  from (select type, created_at from webhooks.events where seq = p_event_seq offset 0) event,
    (select bool_or(state = 'delivered' or webhooks.was_accepted(p_endpoint_key, id)) as is_accepted,
            bool_or(state = 'pending') as is_pending, max(id) as last_binding
     from webhooks.bindings_of(p_event_seq) where endpoint_key = p_endpoint_key) bound
  offset 0
$$;

-- A binding that is already due does not wait: it is about to be sent, or is on its way.
create or replace function webhooks.waits_for_retry(p_binding webhooks.open_bindings, p_now timestamptz)
returns boolean language sql stable as $$
  select p_binding.due_at > p_now and p_binding.attempts > 0
    and not webhooks.is_in_doubt(p_binding.endpoint_key, p_binding.id)
$$;

-- Whatever ends bindings without delivering them calls this, with their endpoints locked, to keep `missed_events`.
create or replace function webhooks.note_missed(p_endpoint_keys integer[], p_seqs bigint[])
returns void language plpgsql as $$
begin
  insert into missed_events (endpoint_key, binding_id, event_seq, created_at)
  select ended.endpoint_key, event.last_binding, ended.seq, event.created_at
  from unnest(p_endpoint_keys, p_seqs) as ended (endpoint_key, seq), standing_of(ended.endpoint_key, ended.seq) event
  where event.standing = 'missed'
  on conflict do nothing;
end $$;

-- Takes each event out of `missed_events` for its endpoint, which the caller has locked.
create or replace function webhooks.forget_missed(p_endpoint_keys integer[], p_seqs bigint[])
returns void language plpgsql as $$
begin
  delete from missed_events where ctid = any(array(
    select missed.ctid from unnest(p_endpoint_keys, p_seqs) as given (endpoint_key, seq),
      lateral (select ctid, endpoint_key from missed_events where event_seq = given.seq offset 0) missed
    where missed.endpoint_key = given.endpoint_key));
end $$;

-- A request can be accepted after its binding has ended, and its event is then no longer missed. Whatever records a
-- success that delivers no binding calls this, with the endpoints locked.
create or replace function webhooks.note_accepted(p_endpoint_keys integer[], p_ids bigint[])
returns void language plpgsql as $$
begin
  perform forget_missed(array_agg(given.endpoint_key), array_agg(b.event_seq))
  from unnest(p_endpoint_keys, p_ids) as given (endpoint_key, id), binding_at(given.endpoint_key, given.id) b
  where was_accepted(given.endpoint_key, given.id);
end $$;
