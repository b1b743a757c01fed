/**
 * The alias of the operator function through which commands can only look. IAM treats an alias as a resource of its
 * own, so a right to invoke it is no right to invoke the function.
 */
export const INSPECT_ALIAS = 'inspect';

/** The alias through which commands can also import endpoints and show payloads. Only `grantAdminister` allows it. */
export const ADMINISTER_ALIAS = 'administer';

/** An import's columns. The first two are required. */
export const IMPORT_COLUMNS = ['scope_id', 'deposit_url', 'label', 'withdrawal_url', 'account_url', 'enabled'] as const;
export type ImportColumn = (typeof IMPORT_COLUMNS)[number];

/** One call imports this many rows at most, in one transaction. With the longest URLs, they still fit in a Lambda's event. */
export const IMPORT_CALL_ROWS = 500;
