import { DOCTOR_ALIAS, type Fault, type Finding, type Link, type SelfCheck } from '../contract/operator/doctor.ts';
import { CallFailed, type Database, type DatabaseLogin, openDatabase, type Role } from '../store/database.ts';
import { checkRole } from '../store/self-check.ts';

/** By an error's code or name: PostgreSQL's SQLSTATEs, then Node's codes and AWS's names. The first match holds. */
const FAULTS: [RegExp, Fault][] = [
  [/^28|^AccessDenied/, 'denied'],
  [/^53|Throttl|^TooManyRequests/, 'busy'],
  [/^3D|NotFound|DoesNotExist|NonExistent/, 'missing'],
  [/^(3F000|42883|42501)|^(IncorrectKey|InvalidCiphertext|InvalidKeyUsage)/, 'mismatch'],
  [/^(Disabled|KMSInvalidState|ResourceNotReady|ResourceConflict)/, 'disabled'],
  [/^(08|57)|^E(CONN|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH|PIPE)|time(d ?)?out|terminated/i, 'unreachable'],
];

/** A fault that a check has recognised. Its message is shown as it is. */
export class BrokenLink extends Error {
  readonly fault: Fault;

  constructor(fault: Fault, message: string) {
    super(message);
    this.fault = fault;
  }
}

export type SelfChecking<Handler extends (event: never, context: never) => Promise<unknown>> = (
  event: Parameters<Handler>[0],
  context: Parameters<Handler>[1] & { invokedFunctionArn?: string },
) => Promise<unknown>;

/** Lambda reports the ARN that IAM authorised. A caller can put anything in the event, but cannot forge this. */
export function withSelfCheck<Event, Context, Result>(
  handler: (event: Event, context: Context) => Promise<Result>,
  selfCheck: SelfCheck,
): SelfChecking<typeof handler> {
  return (event, context) =>
    context.invokedFunctionArn?.split(':')[7] === DOCTOR_ALIAS ? selfCheck() : handler(event, context);
}

/** Logs in anew for each call, since a kept connection would hide a log-in that no longer works. */
export function openForSelfCheck(login: DatabaseLogin): Database {
  return openDatabase({ ...login, maxUses: 1 });
}

/** `attempt` says what it saw, or throws. */
export function tryLink(link: Link, attempt: () => Promise<string>): Promise<Finding> {
  return attempt().then(
    (detail) => ({ link, state: 'ok', detail }),
    (error) => brokenBy(link, error),
  );
}

export function brokenBy(link: Link, error: NodeJS.ErrnoException): Finding {
  if (error instanceof BrokenLink) return { link, state: 'broken', fault: error.fault, detail: error.message };
  const code = typeof error.code === 'string' ? error.code : error.name;
  const fault = FAULTS.find(([pattern]) => pattern.test(code))?.[1] ?? 'other';
  // Other messages can quote a secret. AWS's answer to a wrong signature holds the session token, for example.
  return { link, state: 'broken', fault, detail: error instanceof CallFailed ? error.message : code };
}

export function needsDatabase(...links: Link[]): Finding[] {
  return links.map((link) => ({ link, state: 'skipped', detail: 'needs the database' }));
}

export function checkDatabase(database: Database, role: Role): Promise<Finding> {
  return tryLink('database', async () => {
    const { role: name, isReadOnly, schemaFits, unusable } = await checkRole(database, role);
    if (isReadOnly) throw new BrokenLink('disabled', 'the database is read-only');
    if (!schemaFits) throw new BrokenLink('mismatch', "the schema is of another version than the function's code");
    if (unusable.length > 0) throw new BrokenLink('mismatch', `${name} cannot call ${unusable.join(', ')}`);
    return `logged in as ${name}`;
  });
}
