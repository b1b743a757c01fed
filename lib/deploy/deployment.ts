import type { KMSClient } from '@aws-sdk/client-kms';
import type pg from 'pg';
import type { Deployment } from '../contract/settings/deployment.ts';
import type { Log } from '../runtime/log.ts';
import type { DatabaseLogin } from '../store/database.ts';
import type { Signing } from '../store/signing-keys.ts';
import { configure, isInstalled } from './installation.ts';
import { createLogins } from './logins.ts';
import { type MigrateOptions, migrate } from './migrate.ts';
import { callsOn, hasTable } from './owner-session.ts';
import { describeKmsKey, prepareSigning, publishKmsKey } from './register-key.ts';
import { requireOwnRoles } from './role-prefix.ts';

export interface DeploymentDependencies extends Pick<MigrateOptions, 'timeLeftMs'> {
  owner: DatabaseLogin;
  migrations: string;
  kms: KMSClient;
  log: Log;
}

/** Brings the database to what the stack describes, or leaves it to the running version. It is safe to repeat. */
export async function applyDeployment(dependencies: DeploymentDependencies, deployment: Deployment): Promise<void> {
  const { owner, migrations, kms, log, timeLeftMs } = dependencies;
  const { rolePrefix } = deployment;
  const warning = await requireOwnRoles(owner, rolePrefix, '`rolePrefix`');
  if (warning) log.warn({ detail: warning }, 'roles are shared');
  await createLogins(owner, log, rolePrefix);
  const prepare = (client: pg.Client): Promise<() => Promise<void>> => prepareSettings(client, kms, deployment);
  const applied = await migrate(owner, migrations, rolePrefix, { timeLeftMs, prepare });
  log.info({ migrations: applied }, 'deployed');
}

/** A changed setting can swap the database for an empty one, and every endpoint and pending delivery would be gone. */
export async function refuseEmptyDatabase(owner: DatabaseLogin): Promise<void> {
  if (await isInstalled(owner)) return;
  throw new Error(
    'This update would move the service to a database that holds none of its data. ' +
      'Put `database`, `network` and `snapshot` back as they were, or deploy a new stack.',
  );
}

/**
 * Checks the keys and makes every call to KMS while the running version is undisturbed. Returns the step that stores
 * the keys and the settings, which commit or fail together with the schema.
 */
export async function prepareSettings(
  client: pg.Client,
  kms: KMSClient,
  deployment: Deployment,
): Promise<() => Promise<void>> {
  const { keyArns, wrappingKeyArn } = deployment;
  const known = await knownKeys(client);
  const active = known.find((key) => !key.isWrapped && key.state === 'active');
  if (active && !keyArns.includes(active.arn)) {
    throw new Error(
      `The active signing key ${active.arn} is not among \`keys\`, so delivery would stop. ` +
        'Nothing was changed. Keep it there until another has been activated.',
    );
  }
  // A known key is not asked for again: one that was disabled after its retirement must not block a deploy.
  const added = keyArns.filter((arn) => !known.some((key) => !key.isWrapped && key.arn === arn));
  const keys = await Promise.all(added.map((arn) => describeKmsKey(kms, arn).catch(refuseKey(arn))));
  const storeSigning = await prepareSigning(known, kms, deployment).catch(refuseKey(wrappingKeyArn));

  const owner = callsOn(client);
  return async () => {
    for (const key of keys) await publishKmsKey(owner, key);
    await storeSigning(owner);
    await configure(owner, deployment);
  };
}

function refuseKey(arn: string): (error: Error) => never {
  return ({ name, message }) => {
    throw new Error(`The key ${arn} cannot be used, so nothing was changed. ${name}: ${message}`);
  };
}

/** The schema may be an earlier version's, so this calls none of its functions and reads a newer column as JSON. */
async function knownKeys(client: pg.Client): Promise<Signing['keys']> {
  if (!(await hasTable(client, 'signing_keys'))) return [];
  const { rows } = await client.query(`
    select kid, arn, state, to_json(k) ->> 'wrapped_private_key' is not null as "isWrapped" from webhooks.signing_keys k`);
  return rows;
}
