import type pg from 'pg';
import { roleName } from '../contract/settings/roles.ts';
import { type DatabaseLogin, ROLES } from '../store/database.ts';
import type { SqlFile } from '../store/migration-files.ts';
import { hasTable, withConnection } from './owner-session.ts';

export function allRoleNames(prefix?: string): string[] {
  return [...ROLES, 'publisher'].map((role) => roleName(role, prefix));
}

/**
 * Refuses roles that an installation in another database of the cluster uses, since whoever held one would have its
 * rights in both. Where two already share them (0.1.0 allowed that, and a copy of a database begins so), the older
 * database keeps them and only gets the warning that this returns. `setting` is what the caller's user calls the
 * prefix.
 */
export function requireOwnRoles(
  owner: DatabaseLogin,
  prefix: string | undefined,
  setting: string,
): Promise<string | undefined> {
  return withConnection(owner, async (client) => {
    const installed = await installedPrefix(client);
    const hasThemAlready = installed !== null && installed.prefix === prefix;
    const others = await otherDatabasesUsing(client, prefix);
    const shared = `The ${roleName('*', prefix)} roles also have rights in the database ${others.map(({ name }) => name).join(', ')}`;

    if (others.some(({ isOlder }) => isOlder || !hasThemAlready)) {
      throw new Error(
        `${shared}, so whoever may use one installation could use the other. Nothing was changed. ` +
          `Give one of them a ${setting} of its own, or drop the other if this one replaces it.`,
      );
    }
    if (installed && !hasThemAlready) await refuseStrandedLedger(client, installed.prefix, prefix);
    return others.length > 0 ? `${shared}. Give that installation a ${setting} of its own.` : undefined;
  });
}

/** Null if nothing is installed. It reads the row as JSON, because an older schema may lack the column. */
export async function installedPrefix(client: pg.Client): Promise<{ prefix: string | undefined } | null> {
  if (!(await hasTable(client, 'events'))) return null;
  if (!(await hasTable(client, 'installation'))) return { prefix: undefined };
  const [{ settings }] = (await client.query('select to_json(i) as settings from webhooks.installation i')).rows;
  return { prefix: settings.role_prefix ?? undefined };
}

/** `pg_shdepend` lists the grants of the whole cluster. Only an installation grants functions to the sender's role. */
async function otherDatabasesUsing(client: pg.Client, prefix?: string): Promise<{ name: string; isOlder: boolean }[]> {
  const { rows } = await client.query(
    `select other.datname as name, other.oid < own.oid as "isOlder"
     from pg_database other, pg_database own
     where own.datname = current_database() and other.oid <> own.oid and other.oid in (
       select dbid from pg_shdepend where refobjid = to_regrole($1) and classid = 'pg_proc'::regclass and deptype = 'a')
     order by other.oid`,
    [roleName('sender', prefix)],
  );
  return rows;
}

/** A ledger that lost its right to publish would fail its payments, and only a person knows whose ledger it is. */
async function refuseStrandedLedger(client: pg.Client, oldPrefix?: string, newPrefix?: string): Promise<void> {
  const [from, to] = [roleName('publisher', oldPrefix), roleName('publisher', newPrefix)];
  const { rows } = await client.query(
    `select distinct member::regrole::text as name from pg_auth_members
     where roleid = to_regrole($1) and to_regrole($2) is null and pg_get_userbyid(member) <> current_user order by 1`,
    [from, to],
  );
  if (rows.length === 0) return;
  throw new Error(
    `${rows.map(({ name }) => name).join(', ')} would lose the right to publish here through ${from}. ` +
      `Nothing was changed. Run "create role ${to}" and grant it to this database's ledger, if it has one. ` +
      `Then try again, and afterwards revoke ${from} from that ledger.`,
  );
}

/** The first table change creates the roles by their plain names, and a released file is never edited. */
export function withPrefix({ name, sql }: SqlFile, prefix?: string): SqlFile {
  return { name, sql: sql.replaceAll("'webhooks_' || v_role", `'${roleName('', prefix)}' || v_role`) };
}

/** Runs in the deploy's transaction, before the grants are made. Roles under a former prefix lose every right here. */
export async function applyPrefix(client: pg.Client, prefix?: string): Promise<void> {
  const former = (await installedPrefix(client))?.prefix;
  const existing = (await client.query('select rolname from pg_roles')).rows.map(({ rolname }) => rolname);
  for (const name of allRoleNames(prefix)) if (!existing.includes(name)) await client.query(`create role ${name}`);
  if (former === prefix) return;

  for (const name of allRoleNames(former).filter((role) => existing.includes(role))) {
    await client.query(`
      revoke all on all routines in schema webhooks from ${name};
      revoke all on schema webhooks from ${name}`);
  }
  await client.query('update installation set role_prefix = $1', [prefix]);
}
