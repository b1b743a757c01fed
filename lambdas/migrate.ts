import { fileURLToPath } from 'node:url';
import { KMSClient } from '@aws-sdk/client-kms';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { CdkCustomResourceEvent, CdkCustomResourceResponse, Context } from 'aws-lambda';
import { z } from 'zod';
import { deploymentSchema } from '../lib/contract/settings/deployment.ts';
import { applyDeployment, refuseEmptyDatabase } from '../lib/deploy/deployment.ts';
import { AWS_CLIENT_LIMITS } from '../lib/runtime/aws.ts';
import { createLog, withLogsWritten } from '../lib/runtime/log.ts';
import { databaseSettings } from '../lib/runtime/rds.ts';
import { readSettings } from '../lib/runtime/settings.ts';
import type { DatabaseLogin } from '../lib/store/database.ts';

const settings = readSettings(databaseSettings.extend({ OWNER_SECRET_ARN: z.string().min(1) }));
// Here a retry costs seconds, and a failure costs a whole deploy.
const limits = { ...AWS_CLIENT_LIMITS, maxAttempts: 8 };
const secrets = new SecretsManagerClient(limits);
const kms = new KMSClient(limits);
const log = createLog('migrate');
const migrations = fileURLToPath(new URL('migrations', import.meta.url));

export const handler: typeof run = withLogsWritten(run);

/** Deleting the stack leaves the data alone. */
async function run(event: CdkCustomResourceEvent, context: Context): Promise<CdkCustomResourceResponse> {
  if (event.RequestType !== 'Delete') {
    // This leaves time to commit and tidy up, or to end the statement and say what it waited for.
    const timeLeftMs = (): number => context.getRemainingTimeInMillis() - 20_000;
    const deployment = deploymentSchema.parse(JSON.parse(event.ResourceProperties.Deployment));
    const owner = await readOwner();
    if (event.RequestType === 'Update') await refuseEmptyDatabase(owner);
    await applyDeployment({ owner, migrations, kms, log, timeLeftMs }, deployment);
  }
  return {};
}

/** Read on each run, since the password rotates. */
async function readOwner(): Promise<DatabaseLogin> {
  const { DATABASE_HOST: host, DATABASE_PORT: port, DATABASE_NAME: database, OWNER_SECRET_ARN: SecretId } = settings;
  const { SecretString = '' } = await secrets.send(new GetSecretValueCommand({ SecretId }));
  try {
    const { username, password } = z
      .object({ username: z.string(), password: z.string() })
      .parse(JSON.parse(SecretString));
    return { host, port, database, user: username, password, ssl: true };
  } catch {
    // The parser's own message would quote the secret into the stack's events.
    throw new Error(`The secret ${SecretId} must be JSON with a username and a password.`);
  }
}
