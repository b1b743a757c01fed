import { withClient } from './owner.ts';

/** What the local stack must know of a database before it changes anything there. */
export interface Inspection {
  /** A local stack has run here. */
  isLocal: boolean;
  keyArns: string[];
  freeConnections: number;
}

export function inspectDatabase(ownerUrl: string): Promise<Inspection> {
  return withClient(ownerUrl, async (client) => {
    const { rows } = await client.query(`
      select to_regnamespace('webhooks_local') is not null as "isLocal",
             to_regclass('webhooks.signing_keys') is not null as "isMigrated",
             current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
               - (select sum(numbackends)::int from pg_stat_database) as "freeConnections"`);
    const { isMigrated, ...facts } = rows[0];
    const keys = isMigrated ? (await client.query('select arn from webhooks.signing_keys')).rows : [];
    return { ...facts, keyArns: keys.map((key) => key.arn) };
  });
}

/** Marks the database as local, and forgets an earlier run's evidence, pointers and senders. */
export async function beginLocalRun(ownerUrl: string, settings: object): Promise<void> {
  await withClient(ownerUrl, async (client) => {
    await client.query(`
      create schema if not exists webhooks_local;
      create table if not exists webhooks_local.kms_keys (arn text primary key, private_key text not null);
      update webhooks.evidence set confirmed_at = null;
      update webhooks.turns set taken_at = '-infinity';
      delete from webhooks.senders where state = 'offered';
      update webhooks.senders set silent_checks = 2000`);
    await client.query('select webhooks.configure($1)', [JSON.stringify(settings)]);
  });
}

/** The built-in KMS's keys: private ones in PEM, and symmetric ones in base64. */
export function readLocalKeys(ownerUrl: string): Promise<{ arn: string; text: string }[]> {
  const sql = 'select arn, private_key as text from webhooks_local.kms_keys';
  return withClient(ownerUrl, async (client) => (await client.query(sql)).rows);
}

export async function saveLocalKey(ownerUrl: string, arn: string, text: string): Promise<void> {
  await withClient(ownerUrl, (client) =>
    client.query('insert into webhooks_local.kms_keys values ($1, $2)', [arn, text]),
  );
}
