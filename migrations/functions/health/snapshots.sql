-- Long transactions and old snapshots, which keep vacuum from removing finished work.

-- Everything that holds vacuum back, with the oldest transaction id that it needs. The runbook has the owner call this.
create or replace function webhooks.snapshot_holders()
returns table (kind text, name text, began_at timestamptz, oldest_id xid) language plpgsql as $$
begin
  -- A transaction that has written holds back new snapshots in every database. One that only reads affects its own.
  return query
    select 'session', concat_ws(' ', pid, usename, nullif(application_name, '')), xact_start,
           case when age(backend_xid) > age(backend_xmin) then backend_xid else coalesce(backend_xmin, backend_xid) end
    from pg_stat_activity
    where backend_type is distinct from 'autovacuum worker' and (backend_xid is not null
      or backend_xmin is not null and coalesce(datname, current_database()) = current_database())
    union all
    select 'prepared transaction', gid, prepared, transaction from pg_prepared_xacts
    union all
    select 'replication slot', slot_name::text, null, xmin from pg_replication_slots where xmin is not null;

  -- Aurora's readers have no session on the writer, and only Aurora has this function.
  begin
    return query
      select 'Aurora reader', server_id::text, null::timestamptz, feedback_xmin::text::xid from aurora_replica_status()
      where feedback_xmin::text <> '0';
  exception when undefined_function or insufficient_privilege then
    return;
  end;
end $$;

-- How long the oldest of them has held vacuum back. PostgreSQL hides when other roles' transactions began but shows
-- their ids, so this measures from when it first saw the oldest id.
create or replace function webhooks.oldest_snapshot_seconds() returns integer language plpgsql as $$
declare
  v_now timestamptz := clock();
  v_horizon text := (select oldest_id::text from snapshot_holders() order by age(oldest_id) desc limit 1);
begin
  update oldest_snapshot set horizon = v_horizon, since = v_now where horizon is distinct from v_horizon;
  return (select greatest(0, floor(extract(epoch from v_now - since))) from oldest_snapshot);
end $$;
