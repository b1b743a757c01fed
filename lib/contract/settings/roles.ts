import { z } from 'zod';

// PostgreSQL cuts a name at 63 bytes, and keeps those that start with `pg_` for itself.
export const rolePrefixSchema: z.ZodString = z
  .string()
  .regex(
    /^(?!pg(_|$))[a-z][a-z0-9_]{0,39}$/,
    'must be up to 40 lower-case letters, digits and underscores, and start with a letter but not with pg_',
  );

/** Roles belong to a whole PostgreSQL cluster, so each installation there but the first has a prefix. */
export function roleName(role: string, prefix?: string): string {
  return prefix ? `${prefix}_webhooks_${role}` : `webhooks_${role}`;
}
