import pg from 'pg';

/** Each Lambda logs in as one of these (see `roleName`), which can execute its own functions and nothing else. */
export const ROLES = ['read_api', 'write_api', 'publish_api', 'scheduler', 'sender', 'operator'] as const;
export type Role = (typeof ROLES)[number];

export type DatabaseLogin = pg.PoolConfig;

export interface Database {
  /** Runs one function of the `webhooks` schema as its own transaction. */
  call<Result>(name: string, ...args: unknown[]): Promise<Result>;
  close(): Promise<void>;
}

// How long a connection may lie unused. The proxy drops one after five minutes.
const IDLE_MS = 10_000;

// SQLSTATEs, or their classes. The connection or log-in failed, or the server is short of something or shutting down.
const CONNECTION_FAULTS = /^(08|28|3D|53|57)/;
// A standby after a failover, an idle transaction, a serialisation failure or deadlock, a lock timeout, a disk error.
const PASSING_FAULTS = /^(25006|25P03|40|55P03|58)/;
// A missing schema, function or grant.
const CALL_REFUSED = /^(3F000|42883|42501)/;

/** It keeps the error's code and place, and none of the data. */
export class CallFailed extends Error {
  readonly functionName: string;
  readonly code: string;
  readonly reason: string;
  /** PostgreSQL itself ended the call, and can still be reached. */
  readonly wasAnswered: boolean;

  constructor(functionName: string, cause: Error & { code?: string; where?: string }) {
    const code = cause.code ?? cause.message;
    // Any other message of PostgreSQL's can quote a URL or a payload.
    const message = cause.code && cause.message && isConnectionFault(cause) ? ` ${cause.message}` : '';
    const place = /^PL\/pgSQL function ([\w.]+)\(.*\) (line \d+)/m.exec(cause.where ?? '');
    const reason = `${code}${message}${place ? ` in ${place[1]}, ${place[2]}` : ''}`;
    super(`webhooks.${functionName} failed: ${reason}`);
    this.functionName = functionName;
    this.code = code;
    this.reason = reason;
    this.wasAnswered = cause instanceof pg.DatabaseError && cause.severity !== 'FATAL';
  }
}

/** The call is worth making again: the database was out of reach, too busy, or in the middle of a deploy. */
export class DatabaseUnavailable extends CallFailed {
  override readonly name = 'DatabaseUnavailable';
}

/** A fault in our own SQL, which the same call would meet again. */
export class DatabaseFault extends CallFailed {
  override readonly name = 'DatabaseFault';
}

function isConnectionFault(error: Error): boolean {
  return !(error instanceof pg.DatabaseError) || error.severity === 'FATAL' || CONNECTION_FAULTS.test(error.code ?? '');
}

function isOurFault(error: Error): error is pg.DatabaseError {
  if (isConnectionFault(error)) return false;
  const { code = '', where } = error as pg.DatabaseError;
  // An error with no `where` means that the function was never entered. An old Lambda meets this just after a
  // migration.
  return !PASSING_FAULTS.test(code) && !(CALL_REFUSED.test(code) && where === undefined);
}

export function callOf(name: string, args: unknown[]): string {
  return `select webhooks.${name}(${args.map((_, index) => `$${index + 1}`).join(', ')}) as result`;
}

export function openDatabase(connection: DatabaseLogin): Database {
  const limits = { max: 2, connectionTimeoutMillis: 5_000, query_timeout: 10_000, idleTimeoutMillis: IDLE_MS };
  const pool = new pg.Pool({ ...limits, ...connection });
  // Without these listeners a connection that breaks would end the process. Its query, if any, reports the error.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const lastUsedAt = new WeakMap<pg.PoolClient, number>();

  /**
   * The pool closes idle connections by a timer, which stands still while Lambda has the function frozen. The proxy may
   * have dropped them meanwhile, so they are also judged by the time of day.
   */
  async function liveConnection(): Promise<pg.PoolClient> {
    for (;;) {
      const client = await pool.connect();
      if (Date.now() - (lastUsedAt.get(client) ?? Date.now()) <= IDLE_MS) return client;
      client.release(true);
    }
  }

  async function query(text: string, values: unknown[]): Promise<pg.QueryResult> {
    const client = await liveConnection();
    const result = await client.query(text, values).catch((error) => {
      client.release(true);
      throw error;
    });
    lastUsedAt.set(client, Date.now());
    client.release();
    return result;
  }

  return {
    async call<Result>(name: string, ...args: unknown[]): Promise<Result> {
      try {
        const { rows } = await query(callOf(name, args), args);
        return rows[0].result;
      } catch (caught) {
        const error = caught as Error;
        throw isOurFault(error) ? new DatabaseFault(name, error) : new DatabaseUnavailable(name, error);
      }
    },
    close: () => pool.end(),
  };
}
