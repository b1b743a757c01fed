import type { KMSClient } from '@aws-sdk/client-kms';
import type { Context } from 'aws-lambda';
import { z } from 'zod';
import { plainText } from '../contract/fields.ts';
import { ADMINISTER_ALIAS } from '../contract/operator/operator.ts';
import type { Log } from '../runtime/log.ts';
import type { Database } from '../store/database.ts';
import { type Command, LEVELS, type Level } from './command.ts';
import { CommandRefused } from './command-refused.ts';
import { FLEET } from './fleet.ts';
import { IMPORT } from './import.ts';
import { INSPECTION } from './inspection.ts';
import { INTERVENTION } from './intervention.ts';
import { KEYS } from './keys.ts';

// To add a command, give it an entry in one of these, and its options and view in lib/cli/commands/.
const COMMANDS = { ...INSPECTION, ...INTERVENTION, ...KEYS, ...FLEET, ...IMPORT };
type Commands = typeof COMMANDS;
type Name = keyof Commands;

const envelopeSchema = z.looseObject({
  command: z.enum(Object.keys(COMMANDS) as Name[]),
  actor: plainText(200).optional(),
});

// zod types the input of an empty object as one that can have no other key, not even `command`.
type InputOf<Schema> = z.input<Schema> extends Record<string, never> ? unknown : z.input<Schema>;

export type OperatorCommand = {
  [Each in Name]: { command: Each; actor?: string } & InputOf<Commands[Each]['input']>;
}[Name];
export type OperatorResults = { [Each in Name]: Awaited<ReturnType<Commands[Each]['run']>> };

export type Operator = <Given extends OperatorCommand>(
  command: Given,
  context?: Partial<Pick<Context, 'invokedFunctionArn' | 'awsRequestId'>>,
) => Promise<OperatorResults[Given['command']]>;

export interface OperatorDependencies {
  database: Database;
  kms: KMSClient;
  /** Gets a line for each command, since CloudTrail does not record an invocation's payload. */
  log?: Log;
}

/** What the person on call can do. It rejects with a `CommandRefused` where a command is wrong or unsafe. */
export function createOperator({ database, kms, log }: OperatorDependencies): Operator {
  return async (given, { invokedFunctionArn, awsRequestId } = {}) => {
    const { command: name, actor, ...fields } = parse(envelopeSchema, given);
    const command: Command<z.ZodType, unknown> = COMMANDS[name];
    const input = parse(command.input, fields) as { reason?: string };
    const logged = { command: name, actor, ...(command.logged?.(input) ?? input) };
    try {
      requireLevel(name, command.needs(input), levelOf(invokedFunctionArn));
      const act = { actor, request_id: awsRequestId, reason: input.reason };
      const result = await command.run(input, { database, kms, act });
      log?.info(logged, 'command');
      return result as never;
    } catch (error) {
      log?.warn({ ...logged, error }, 'command failed');
      throw error;
    }
  };
}

/** Lambda reports the ARN that IAM authorised. An alias or a version that is not named here can only look. */
function levelOf(invokedFunctionArn = ''): Level {
  const qualifier = invokedFunctionArn.split(':')[7];
  if (qualifier === ADMINISTER_ALIAS) return 'administer';
  return qualifier === undefined || qualifier === '$LATEST' ? 'operate' : 'inspect';
}

function requireLevel(name: string, needed: Level, granted: Level): void {
  if (LEVELS.indexOf(granted) >= LEVELS.indexOf(needed)) return;
  throw new CommandRefused(
    needed === 'administer'
      ? `To run ${name}, use AdministratorFunction, which only a role with grantAdminister can invoke.`
      : `InspectorFunction can only look. To run ${name}, use OperatorFunction.`,
  );
}

function parse<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  throw new CommandRefused(
    error.issues.map(({ path, message }) => `${path.join('.') || 'input'}: ${message}`).join(' '),
  );
}
