import { KEYSET_CACHE_SECONDS } from '../../contract/delivery.ts';
import type { Recovery } from '../../operator/key-rotation.ts';
import type { KeyStatus } from '../../store/on-call.ts';
import type { KeyChange } from '../../store/signing-keys.ts';
import { amount, paragraphs, printable, table } from '../terminal.ts';

const KEY_STATES: Record<KeyChange['state'], string> = {
  next: `is published. Activate it once it is proven and has been published for ${KEYSET_CACHE_SECONDS} seconds.`,
  active: 'is active.',
  previous: 'is published and no longer signs.',
  retired: `is retired. Receivers drop it within ${KEYSET_CACHE_SECONDS} seconds.`,
};

export function keysView(keys: KeyStatus[]): string {
  return table(
    ['KEY', 'KIND', 'STATE', 'PROVEN', 'PUBLISHED', 'ARN'],
    keys.map((key) => [
      key.kid,
      key.wrapped ? 'wrapped' : 'kms',
      key.signs_from ? `${key.state} from ${key.signs_from}` : key.state,
      key.proven ? 'yes' : 'no',
      key.published_at,
      key.arn,
    ]),
  );
}

export function keyChangeView({ kid, state }: KeyChange): string {
  return printable(`Key ${kid} ${KEY_STATES[state]}`);
}

export function publicKeysTable(keys: KeyStatus[]): string {
  return table(
    ['KEY', "PUBLIC KEY (THE JWK'S x)"],
    keys.map((key) => [key.kid, key.public_key]),
  );
}

export function keyListView(keys: KeyStatus[]): string {
  return paragraphs(keysView(keys), publicKeysTable(keys));
}

const NEW_KMS_KEY =
  'Put one new name in the `keys` setting, in place of all the old ones, and deploy. On a local stack, run `keys add`.';

export function revocationView({ retired }: { retired: string[] }): string {
  return [
    `Retired ${amount(retired.length, 'key')}, and the keyset is empty. Receivers drop them within ${KEYSET_CACHE_SECONDS} seconds.`,
    'Deliveries now wait, and spend no attempts. Next, in this order:',
    "1. Shut the thief out: mend how it got in, and revoke the active sessions of the sender's IAM role.",
    `2. ${NEW_KMS_KEY}`,
    '3. Run `keys recover`.',
    'A key that is published before step 1 is done can be stolen too. If that happens, start again.',
  ].join('\n');
}

export function recoveryView({ waits_for, revoked_at, keys }: Recovery): string {
  const outcomes = {
    kms_key: `No new KMS key is published yet. ${NEW_KMS_KEY} Then run this again.`,
    proof: 'No sender has proven each of these keys yet. Run `doctor`, and then this again.',
    done:
      `The keyset holds only these keys, none from before the revocation at ${revoked_at}, and deliveries go on. ` +
      'A merchant that keeps its own copy must replace it.',
  };
  return paragraphs(keyListView(keys), outcomes[waits_for ?? 'done']);
}
