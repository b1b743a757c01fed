import type pg from 'pg';
import { roleName } from '../contract/settings/roles.ts';
import type { Log } from '../runtime/log.ts';
import { type DatabaseLogin, ROLES, type Role } from '../store/database.ts';
import { withConnection } from './owner-session.ts';

const LOGINS_LOCK = 7_241_865_325_823_966;
const INSUFFICIENT_PRIVILEGE = '42501';
const CREATOR = 'webhooks_creator';

// The proxy refuses these as connection options and cannot cancel a query. Clients give up after 10 s.
const STATEMENT_SECONDS: Record<Role, number> = {
  read_api: 5,
  write_api: 5,
  publish_api: 9,
  scheduler: 9,
  sender: 5,
  operator: 9,
};

/**
 * Lets each Lambda's role log in with an IAM token, and applies its settings.
 *
 * It comes before the first migration, because from PostgreSQL 16 a role's creator stays its member for good, and RDS
 * refuses the password of even an indirect member of `rds_iam`. So a short-lived role creates them, and takes that
 * membership with it when it is dropped.
 */
export function createLogins(owner: DatabaseLogin, log: Log, prefix?: string): Promise<void> {
  return withConnection(owner, async (client) => {
    await client.query(`begin; select pg_advisory_xact_lock(${LOGINS_LOCK})`);
    for (const role of ROLES) await createLogin(client, role, roleName(role, prefix), log);
    await refuseLockout(client, prefix);
    await client.query('commit');
  });
}

async function createLogin(client: pg.Client, role: Role, name: string, log: Log): Promise<void> {
  const [existing] = (await client.query('select rolcanlogin, rolconfig from pg_roles where rolname = $1', [name]))
    .rows;
  const settings = Object.entries(settingsOf(role))
    .filter(([setting, value]) => !existing?.rolconfig?.includes(`${setting}=${value}`))
    .map(([setting, value]) => `alter role ${name} set ${setting} = '${value}'`)
    .join('; ');
  if (!existing) {
    await client.query(`
      create role ${CREATOR} createrole role current_user;
      set role ${CREATOR};
      create role ${name} login;
      ${settings};
      reset role;
      drop role ${CREATOR}`);
  } else {
    if (!existing.rolcanlogin) await client.query(`alter role ${name} login`);
    if (settings) await applySettings(client, settings, log);
  }
  await client.query(`grant rds_iam to ${name}`);
}

function settingsOf(role: Role): Record<string, string> {
  return { statement_timeout: `${STATEMENT_SECONDS[role]}s`, idle_in_transaction_session_timeout: '5s' };
}

/**
 * From PostgreSQL 16 only a role's administrators and the role itself may change its settings, and the owner must not
 * be an administrator (see `createLogins`). A timeout that is out of date is no reason to block every later deploy.
 */
async function applySettings(client: pg.Client, statements: string, log: Log): Promise<void> {
  try {
    await client.query(`savepoint settings; ${statements}`);
  } catch (error) {
    if ((error as pg.DatabaseError).code !== INSUFFICIENT_PRIVILEGE) throw error;
    await client.query('rollback to settings');
    log.warn({ statements, remedy: 'Log in as the role and run these statements.' }, 'role settings not applied');
  }
}

/** Follows every membership, inherited or not, as log-in does. */
async function refuseLockout(client: pg.Client, prefix?: string): Promise<void> {
  const { rows } = await client.query(`
    with recursive held (role, through) as (
      select roleid, roleid from pg_auth_members where member = (select oid from pg_roles where rolname = current_user)
      union
      select roleid, through from pg_auth_members join held on member = role)
    select through::regrole::text as name from held where role = 'rds_iam'::regrole and through <> role order by 1`);
  const names = rows.map((row) => row.name).filter((name) => ROLES.some((role) => name === roleName(role, prefix)));
  if (names.length > 0) {
    throw new Error(
      `The owner is a member of ${names.join(', ')}, so giving them IAM log-in would disable its password. ` +
        'Nothing was changed. Revoke those memberships or drop those roles, and deploy again.',
    );
  }
}
