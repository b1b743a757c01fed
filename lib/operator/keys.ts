import { z } from 'zod';
import { plainText } from '../contract/fields.ts';
import { registerKmsKey } from '../deploy/register-key.ts';
import { recordAct } from '../store/acts.ts';
import { revokeKeys } from '../store/fleet.ts';
import { listKeys } from '../store/on-call.ts';
import type { KeyChange } from '../store/signing-keys.ts';
import { changing, looking, type Means } from './command.ts';
import { reason } from './fields.ts';
import { activate, addWrapped, recover, retire } from './key-rotation.ts';

const keyChoice = z.strictObject({ kid: plainText(100), force: z.boolean().default(false), reason: reason.optional() });

const newKey = z.strictObject({
  arn: z.string().regex(/^arn:[\w-]+:kms:[\w-]+:\d{12}:key\/[\w-]+$/, "Must be a KMS key's ARN, not an alias or id."),
  reason: reason.optional(),
});

const revocation = z.strictObject({
  reason,
  yes: z.literal(
    true,
    'This retires every key for good, and stops all delivery until a new KMS key is deployed. Confirm with --yes.',
  ),
});

async function recorded(command: string, { database, act }: Means, change: Promise<KeyChange>): Promise<KeyChange> {
  const done = await change;
  await recordAct(database, command, act, done);
  return done;
}

export const KEYS = {
  'keys.list': looking(z.strictObject({}), (_, { database }) => listKeys(database)),

  'keys.add': changing(newKey, ({ arn }, means) =>
    recorded('keys.add', means, registerKmsKey(means.database, means.kms, arn)),
  ),

  'keys.add-wrapped': changing(z.strictObject({ reason: reason.optional() }), (_, means) =>
    recorded('keys.add-wrapped', means, addWrapped(means.database, means.kms)),
  ),

  'keys.activate': changing(keyChoice, ({ kid, force }, means) =>
    recorded('keys.activate', means, activate(means.database, kid, force)),
  ),

  'keys.retire': changing(keyChoice, ({ kid, force }, means) =>
    recorded('keys.retire', means, retire(means.database, kid, force)),
  ),

  'keys.revoke': changing(revocation, async (_, { database, act }) => ({ retired: await revokeKeys(database, act) })),

  'keys.recover': changing(z.strictObject({ reason: reason.optional() }), (_, means) => recover(means)),
};
