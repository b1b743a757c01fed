/** docs/deploying.md says what each mode signs with. */
export const SIGNING_MODES = ['kms', 'wrapped', 'kms-only'] as const;
export type SigningMode = (typeof SIGNING_MODES)[number];

/** The longest message that KMS signs with pure Ed25519. */
export const KMS_MESSAGE_BYTES = 4_096;

/** KMS encrypts each wrapped key under this encryption context. Changing it would make the stored ones unreadable. */
export const WRAPPING_CONTEXT = { purpose: 'paygate-webhooks signing key' };
