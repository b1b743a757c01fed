import PgBoss from 'pg-boss';
import { publishBatch } from '../seed.ts';
import { bodyOf } from '../workload.ts';

const queueOf = (event) => (event.to.host.startsWith('burst') ? 'burst' : 'deliver');
const jobOf = (event) => ({ id: event.id, origin: `https://${event.to.host}`, body: bodyOf(event) });

const boss = new PgBoss({ db: { executeSql() {} } });
const bossOptions = (client) => ({ db: { executeSql: (text, values) => client.query(text, values) } });

/** How a ledger stores `one` event for each contender, and how it stores `many` in one statement. */
export const PUBLISHERS = {
  ours: {
    one: (client, { to, id, type, data }) =>
      client.query('select webhooks.publish($1::uuid, $2, $3, $4::json)', [to.scopeId, id, type, data]),
    many: publishBatch,
  },
  graphile_worker: {
    one: (client, event) =>
      client.query('select id from graphile_worker.add_job($1, $2, max_attempts => 11)', [
        queueOf(event),
        JSON.stringify(jobOf(event)),
      ]),
    many: (client, events) =>
      client.query(
        `select count(*) from graphile_worker.add_jobs(array(
          select json_populate_recordset(null::graphile_worker.job_spec, $1)))`,
        [JSON.stringify(events.map((one) => ({ identifier: queueOf(one), payload: jobOf(one), max_attempts: 11 })))],
      ),
  },
  pg_boss: {
    one: (client, event) => boss.send(queueOf(event), jobOf(event), bossOptions(client)),
    many: (client, events) =>
      boss.insert(
        events.map((event) => ({ name: queueOf(event), data: jobOf(event) })),
        bossOptions(client),
      ),
  },
};
