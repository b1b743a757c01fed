import { migrate } from '../../deploy/migrate.ts';
import { requireOwnRoles } from '../../deploy/role-prefix.ts';
import { assetPath } from '../../runtime/assets.ts';
import { type Database, openDatabase, ROLES, type Role } from '../../store/database.ts';
import { joinRoles, roleConnection } from './owner.ts';
import { beginLocalRun, inspectDatabase } from './state.ts';

// Each role's instances share one pool, as they share RDS Proxy when deployed.
const POOL_SIZES: Record<Role, number> = {
  read_api: 4,
  write_api: 4,
  publish_api: 4,
  scheduler: 4,
  sender: 12,
  operator: 1,
};
const SPARE_CONNECTIONS = 2;
// The account ids of the built-in KMS, LocalStack and MiniStack, and of moto.
const EMULATED_KEY = /^arn:aws:kms:[\w-]+:(000000000000|123456789012):/;

export interface RoleOptions {
  /** For a second installation in one cluster. */
  rolePrefix?: string;
  /** For tests, whose databases are copies in one throwaway cluster: do not insist on roles of its own. */
  sharesRoles?: boolean;
  warn?(warning: string): void;
}

/** Migrates and configures the database as its owner, and opens a pool under each Lambda's role. */
export async function prepareDatabase(
  url: string,
  settings?: object,
  { rolePrefix, sharesRoles, warn }: RoleOptions = {},
): Promise<Record<Role, Database>> {
  if (!/^postgres(ql)?:\/\//.test(url) || !URL.canParse(url)) {
    throw new Error('--database-url must look like postgres://user:password@127.0.0.1:5432/database.');
  }
  const { isLocal, keyArns, freeConnections } = await inspectDatabase(url).catch((error) => {
    throw new Error(`Cannot use the database: ${error.message || error.code}`);
  });
  const foreignKey = keyArns.find((arn) => !isLocal || !EMULATED_KEY.test(arn));
  if (foreignKey !== undefined) {
    throw new Error(
      `This database belongs to a deployment: it has the signing key ${foreignKey}, which no local stack made. ` +
        'A local stack would take its deliveries, so nothing was changed. Give --database-url a database of its own.',
    );
  }
  const spare = freeConnections - SPARE_CONNECTIONS - ROLES.length;
  if (spare < 0) {
    throw new Error(`The database has ${freeConnections} free connections, too few. Raise its max_connections.`);
  }

  const warning = !sharesRoles && (await requireOwnRoles({ connectionString: url }, rolePrefix, '--role-prefix'));
  if (warning) warn?.(warning);

  try {
    await migrate({ connectionString: url }, assetPath('migrations'), rolePrefix);
    await joinRoles(url, rolePrefix);
    await beginLocalRun(url, { probe_seconds: 2, ...settings });
  } catch (error) {
    const advice = 'Its user must own it and be able to create and grant the webhooks_* roles.';
    const isPrivilege = (error as { code?: string }).code === '42501';
    throw new Error(`Cannot set up the database: ${(error as Error).message}. ${isPrivilege ? advice : ''}`.trim());
  }

  // Each role gets one connection, and a share of the server's other free ones.
  const share = Math.min(1, spare / Object.values(POOL_SIZES).reduce((sum, size) => sum + size - 1, 0));
  const pools = ROLES.map((role) => {
    const max = 1 + Math.floor((POOL_SIZES[role] - 1) * share);
    return [role, openDatabase({ ...roleConnection(url, role, rolePrefix), max })];
  });
  return Object.fromEntries(pools);
}
