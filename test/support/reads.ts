const WORK_DONE = `select sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_blocks_fetched(oid))::int as count
  from pg_class where relnamespace = 'webhooks'::regnamespace`;

/** A database on one connection, which tells `onCall` how many rows and pages each function read. */
export const countingReads = (client, onCall) => ({
  async call(name, ...values) {
    await client.query('begin');
    const before = (await client.query(WORK_DONE)).rows[0].count;
    const placeholders = values.map((_, index) => `$${index + 1}`);
    const { rows } = await client.query(`select webhooks.${name}(${placeholders}) as result`, values);
    onCall(name, (await client.query(WORK_DONE)).rows[0].count - before);
    await client.query('commit');
    return rows[0].result;
  },
});
