import type pg from 'pg';
import { ROLES } from '../store/database.ts';
import type { SqlFile } from '../store/migration-files.ts';
import { runFile, untilNone } from './owner-session.ts';

const OLD_CALLS_MS = 5_000;

export interface Routine {
  oid: number;
  name: string;
  signature: string;
  fewestArguments: number;
  mostArguments: number;
  /** All that `create or replace` may be unable to change: the kind, the parameters and the result. */
  shape: string;
  /** What PostgreSQL calls it in an error. */
  description: string;
}

/** Applies the functions that table changes may use. Those of other files stay until the tables have changed. */
export async function applyFoundation(client: pg.Client, functions: SqlFile[]): Promise<void> {
  const files = functions.filter(({ name }) => name === 'foundation');
  const wanted = await rehearse(client, files, { checkBodies: false });
  await dropRoutines(client, (routine) => isInTheWay(wanted, routine));
  await define(client, files);
}

/**
 * Defines these files' routines and grants. A routine that keeps its shape is replaced in place, so that calls in
 * progress and whatever depends on it are undisturbed. Returns the routines that the files no longer define and that
 * are in nobody's way. Those have lost their grants, and are for `dropRetired`.
 */
export async function applyFunctions(client: pg.Client, functions: SqlFile[]): Promise<Routine[]> {
  // Every other file calls `expose`, which this one defines.
  const isFirst = (file: SqlFile): number => Number(file.name === 'installation');
  const files = functions.toSorted((left, right) => isFirst(right) - isFirst(left));
  const wanted = await rehearse(client, files, { checkBodies: true });
  await dropRoutines(client, (routine) => isInTheWay(wanted, routine));
  await client.query('delete from entry_points');
  await define(client, files);
  const retired = (await listRoutines(client)).filter((routine) => isDroppable(routine) && !isIn(wanted, routine));
  await client.query('call webhooks.open_entry_points($1, $2)', [
    [...ROLES, 'publisher'],
    retired.map(({ oid }) => oid),
  ]);

  // If something still depends on one of them, the deploy must fail now, while it can be undone.
  await client.query('savepoint retiring');
  await dropRoutines(client, (routine) => isIn(retired, routine));
  await client.query('rollback to retiring');
  return retired;
}

/**
 * Runs after the commit. A ledger's call that began before it goes on in the old `publish`, and would fail the payment
 * if a function that it calls had gone. The wait is bounded, since a ledger's transaction can stay open long after.
 */
export async function dropRetired(client: pg.Client, retired: Routine[]): Promise<void> {
  if (retired.length === 0) return;
  await client.query(`set lock_timeout = ${OLD_CALLS_MS}`);
  const publishing = `select virtualtransaction as id from pg_locks where relation = 'webhooks.events'::regclass
    and database = (select oid from pg_database where datname = current_database())`;
  const ids = (await client.query(publishing)).rows.map(({ id }) => id);
  await untilNone(client, OLD_CALLS_MS, `${publishing} and virtualtransaction = any($1)`, [ids]);
  await dropRoutines(client, (routine) => isIn(retired, routine));
}

/** Returns how many it dropped. */
export async function dropRoutines(client: pg.Client, isUnwanted: (routine: Routine) => boolean): Promise<number> {
  const unwanted = (await listRoutines(client)).filter((routine) => isDroppable(routine) && isUnwanted(routine));
  if (unwanted.length > 0) await client.query(`drop routine ${unwanted.map(({ signature }) => signature).join(', ')}`);
  return unwanted.length;
}

/**
 * Learns what the files define without parsing them: it renames the old routines, runs the files, and rolls that back.
 */
async function rehearse(
  client: pg.Client,
  files: SqlFile[],
  { checkBodies }: { checkBodies: boolean },
): Promise<Routine[]> {
  const existing = await listRoutines(client);
  const renames = existing.map(({ oid, signature }) => `alter routine ${signature} rename to set_aside_${oid}`);
  await client.query(['savepoint rehearsal', ...renames].join(';'));
  await define(client, files);
  if (checkBodies) {
    // Now that every routine exists, PostgreSQL can check what their bodies name.
    await client.query('set local check_function_bodies = on');
    for (const file of files) await runFile(client, file);
  }
  const defined = (await listRoutines(client)).filter(({ oid }) => !existing.some((routine) => routine.oid === oid));
  await client.query('rollback to rehearsal; release rehearsal');
  return defined;
}

/** Bodies are not checked, so a function may call one that a later file defines. */
async function define(client: pg.Client, files: SqlFile[]): Promise<void> {
  await client.query('set local check_function_bodies = off');
  for (const file of files) await runFile(client, file);
}

/** Ledgers hold grants on `publish` and build on it, so no form of it is ever dropped. */
function isDroppable({ name }: Routine): boolean {
  return name !== 'publish';
}

/** Whether an old routine could not be replaced by a wanted one, or could be mistaken for it in a call. */
function isInTheWay(wanted: Routine[], old: Routine): boolean {
  const clashes = ({ name, fewestArguments, mostArguments }: Routine): boolean =>
    name === old.name && fewestArguments <= old.mostArguments && old.fewestArguments <= mostArguments;
  return !isIn(wanted, old) && wanted.some(clashes);
}

function isIn(routines: Routine[], { shape }: Routine): boolean {
  return routines.some((routine) => routine.shape === shape);
}

async function listRoutines(client: pg.Client): Promise<Routine[]> {
  const { rows } = await client.query(`
    select oid, proname as name, oid::regprocedure::text as signature,
           pronargs - pronargdefaults as "fewestArguments",
           case when provariadic = 0 then pronargs else 100 end as "mostArguments",
           format('%s %I(%s) %s', prokind, proname, pg_get_function_arguments(oid), pg_get_function_result(oid)) as shape,
           pg_describe_object(tableoid, oid, 0) as description
    from pg_proc where pronamespace = 'webhooks'::regnamespace`);
  return rows;
}
