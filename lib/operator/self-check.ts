import { GetPublicKeyCommand } from '@aws-sdk/client-kms';
import type { Finding, Link, SelfCheck } from '../contract/operator/doctor.ts';
import { brokenBy, checkDatabase, needsDatabase, tryLink } from '../runtime/self-check.ts';
import type { Database } from '../store/database.ts';
import { checkRole, readOutcomes } from '../store/self-check.ts';
import { readSigning } from '../store/signing-keys.ts';
import type { OperatorDependencies } from './operator.ts';

export function operatorSelfCheck(dependencies: OperatorDependencies): SelfCheck {
  const { database } = dependencies;
  return async () => {
    const login = checkDatabase(database, 'operator');
    const outcomes = login.then(({ state }) =>
      state === 'ok' ? checkOutcomes(database) : needsDatabase('calls', 'deliveries'),
    );
    const checks = [login, checkKms(dependencies), checkTriggers(database), outcomes];
    return (await Promise.all(checks)).flat();
  };
}

/** Adding a key needs this link, and delivery does not. */
async function checkKms({ database, kms }: OperatorDependencies): Promise<Finding[]> {
  const signing = await readSigning(database).catch(() => null);
  if (signing === null) return needsDatabase('kms');
  const key = signing.keys.find(({ state, isWrapped }) => state === 'active' && !isWrapped);
  if (key === undefined) return [{ link: 'kms', state: 'skipped', detail: 'needs an active KMS key' }];
  return [
    await tryLink('kms', async () => {
      await kms.send(new GetPublicKeyCommand({ KeyId: key.arn }));
      return `read the public half of ${key.kid}`;
    }),
  ];
}

/**
 * A function cannot test its own trigger, so we ask the database whether the scheduler and a sender have run lately.
 */
async function checkTriggers(database: Database): Promise<Finding[]> {
  const stale = (await checkRole(database, 'operator').catch(() => null))?.staleEvidence;
  if (stale === undefined) return needsDatabase('schedule', 'queue trigger');

  const judge = (link: Link, subject: string, what: string): Finding =>
    stale.includes(subject)
      ? { link, state: 'broken', fault: 'other', detail: `${what} has not run lately` }
      : { link, state: 'ok', detail: `${what} has run lately` };
  const isQueueEmpty = stale.includes('consumer') && (stale.includes('heartbeat') || stale.includes('enqueue'));
  return [
    judge('schedule', 'heartbeat', 'the scheduler'),
    isQueueEmpty
      ? { link: 'queue trigger', state: 'skipped', detail: 'needs messages from the scheduler' }
      : judge('queue trigger', 'consumer', 'a sender'),
  ];
}

/** Real work can fail although every link passes, so this asks the database what has become of it. */
async function checkOutcomes(database: Database): Promise<Finding[]> {
  const outcomes = await readOutcomes(database).catch((error: Error) => error);
  // A table that is damaged or locked fails this call and spares the check of the database.
  if (outcomes instanceof Error) return [brokenBy('deliveries', outcomes)];

  const judge = (link: Link, faults: string[], whenSound: string): Finding[] =>
    faults.length === 0
      ? [{ link, state: 'ok', detail: whenSound }]
      : faults.map((detail) => ({ link, state: 'broken', fault: 'other', detail }));
  const failing = outcomes.failingCalls.map(({ call, error, last_at }) => `${call} failed at ${last_at}: ${error}`);
  const stalled = outcomes.stalls.map(
    ({ stage, scopes, scope_id }) =>
      `${stage} stands still for ${scope_id}${scopes > 1 ? ` and at least ${scopes - 1} more` : ''}`,
  );
  const moved = outcomes.movedSequences.map(
    ({ name, moved_at }): Finding => ({
      link: 'sequences',
      state: 'ok',
      detail: `${name} was behind, and was moved on at ${moved_at}`,
    }),
  );
  return [
    ...judge('calls', failing, 'none keeps failing'),
    ...judge('deliveries', stalled, 'none stands still'),
    ...moved,
  ];
}
