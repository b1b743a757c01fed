import pg from 'pg';
import { roleName } from '../../contract/settings/roles.ts';
import { withConnection } from '../../deploy/owner-session.ts';
import { allRoleNames } from '../../deploy/role-prefix.ts';
import type { DatabaseLogin, Role } from '../../store/database.ts';

export function withClient<Result>(url: string, work: (client: pg.Client) => Promise<Result>): Promise<Result> {
  return withConnection({ connectionString: url }, work);
}

/** Makes a database and an owner shaped like the RDS master, with the superuser's password. Returns the owner's URL. */
export function createOwnedDatabase(superuserUrl: string): Promise<string> {
  const url = Object.assign(new URL(superuserUrl), { username: 'paygate', pathname: '/paygate' });
  return withClient(superuserUrl, async (client) => {
    await client.query(`create role paygate login createrole createdb password ${pg.escapeLiteral(url.password)}`);
    await client.query('create database paygate owner paygate');
    return url.href;
  });
}

/** Lets the owner take on each Lambda's role, so that none needs a password. */
export async function joinRoles(ownerUrl: string, prefix?: string): Promise<void> {
  const roles = allRoleNames(prefix);
  await withClient(ownerUrl, (client) => client.query(`grant ${roles.join(', ')} to current_user`));
}

/** Logs in as the owner and has only the role's privileges from then on. */
export function roleConnection(ownerUrl: string, role: Role | 'publisher', prefix?: string): DatabaseLogin {
  // In the URL, since pg lets a URL's own `options` override any that are given beside it.
  const url = new URL(ownerUrl);
  url.searchParams.set('options', `${url.searchParams.get('options') ?? ''} -c role=${roleName(role, prefix)}`.trim());
  return { connectionString: url.href };
}
