import { Signer } from '@aws-sdk/rds-signer';
import { z } from 'zod';
import { roleName, rolePrefixSchema } from '../contract/settings/roles.ts';
import type { DatabaseLogin, Role } from '../store/database.ts';

export const databaseSettings = z.object({
  DATABASE_HOST: z.string().min(1),
  DATABASE_PORT: z.string().transform(Number).pipe(z.int().min(1).max(65_535)),
  DATABASE_NAME: z.string().min(1),
  DATABASE_ROLE_PREFIX: rolePrefixSchema.optional(),
});

/** Verified TLS to RDS Proxy, with a fresh IAM token for each new connection. */
export function proxyConnection(settings: z.output<typeof databaseSettings>, role: Role): DatabaseLogin {
  const { DATABASE_HOST: host, DATABASE_PORT: port, DATABASE_NAME: database } = settings;
  const user = roleName(role, settings.DATABASE_ROLE_PREFIX);
  const signer = new Signer({ hostname: host, port, username: user });
  return { host, port, database, user, password: () => signer.getAuthToken(), ssl: true };
}
