import type { KMSClient } from '@aws-sdk/client-kms';
import type { z } from 'zod';
import type { Act } from '../store/acts.ts';
import type { Database } from '../store/database.ts';
import type { Refused } from '../store/on-call.ts';
import { CommandRefused } from './command-refused.ts';

/** What a command has to work with. */
export interface Means {
  database: Database;
  kms: KMSClient;
  act: Act;
}

/** What a caller's grant allows, least first. Each level includes those before it. */
export const LEVELS = ['inspect', 'operate', 'administer'] as const;
export type Level = (typeof LEVELS)[number];

export interface Command<Input extends z.ZodType, Result> {
  input: Input;
  /** The least that a caller must be allowed for this call. */
  needs(input: z.output<Input>): Level;
  run(input: z.output<Input>, means: Means): Promise<Result>;
  /** What the log keeps of an input that holds URLs. By default it keeps all. */
  logged?(input: z.output<Input>): object;
}

type Run<Input extends z.ZodType, Result> = Command<Input, Result>['run'];

export function looking<Input extends z.ZodType, Result>(
  input: Input,
  run: Run<Input, Result>,
): Command<Input, Result> {
  return { input, run, needs: () => 'inspect' };
}

export function changing<Input extends z.ZodType, Result>(
  input: Input,
  run: Run<Input, Result>,
  changes: (input: z.output<Input>) => boolean = () => true,
): Command<Input, Result> {
  return { input, run, needs: (given) => (changes(given) ? 'operate' : 'inspect') };
}

/** For a command that shows a payload, or chooses where events go. */
export function administering<Input extends z.ZodType, Result>(
  input: Input,
  run: Run<Input, Result>,
  logged?: Command<Input, Result>['logged'],
): Command<Input, Result> {
  return { input, run, logged, needs: () => 'administer' };
}

interface Named {
  scope_id?: string | null;
  webhook_id?: string;
  event_id?: string;
}

/** The database's answer, or a `CommandRefused` that names the scope, endpoint or event at fault. */
export async function unlessRefused<Result extends object>(
  call: Promise<Result | Refused>,
  named: Named,
): Promise<Result> {
  const answer = await call;
  if ('refusal' in answer) throw new CommandRefused(explain(answer, named));
  return answer;
}

function explain({ refusal, endpoint_of }: Refused, { scope_id, webhook_id, event_id }: Named): string {
  switch (refusal) {
    case 'unknown_scope':
      return endpoint_of
        ? `${scope_id} is not a scope. It is an endpoint of the scope ${endpoint_of}.`
        : `${scope_id} is not a known scope: it has no endpoint and no event.`;
    case 'unknown_endpoint':
      return `The scope ${scope_id} has no endpoint ${webhook_id}. \`scope ${scope_id}\` lists those that it has.`;
    case 'unknown_event':
      return `The scope ${scope_id} has no event ${event_id}: it is not committed, was rejected, or its retention has ended.`;
    case 'endpoint_disabled':
      return `The endpoint ${webhook_id} is disabled. Its merchant must enable it first.`;
  }
}
