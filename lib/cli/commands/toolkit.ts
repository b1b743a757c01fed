import { hostname, userInfo } from 'node:os';
import type { LambdaClient } from '@aws-sdk/client-lambda';
import { type Command, Option } from 'commander';
import type { Operator, OperatorCommand, OperatorResults } from '../../operator/operator.ts';
import { printable, printableJson } from '../terminal.ts';

/** How to reach a local stack, when no function is named. */
export interface LocalOperator {
  originOption(): Option;
  connect(origin: string): Promise<Operator>;
  /** The stack's stand-in for Lambda's API, for `doctor`. */
  lambda(origin: string): Promise<LambdaClient>;
  /** Returns the ARN of a new key in the stack's KMS. */
  newKey(origin: string): Promise<string>;
}

/** The options that every operator's command takes, and those that several share. */
export interface Options {
  function?: string;
  origin: string;
  json?: boolean;
  actor?: string;
  scope?: string;
  reason?: string;
  yes?: boolean;
}

/** The options of a command that requires these two. */
export type Decided = Options & { scope: string; reason: string };

export const REASON = ['--reason <text>', 'why, for the record'] as const;

/** What each subject's commands are built from. */
export interface Toolkit {
  local: LocalOperator;
  add(parent: Command, usage: string, description: string): Command;
  /** Adds a command that is kept on record with the name of whoever ran it. */
  addAct(parent: Command, usage: string, description: string): Command;
  connect(options: Options): Promise<Operator>;
  /** Runs one command and prints its result, as JSON or through `view`. */
  run<Given extends OperatorCommand>(
    command: Given,
    options: Options,
    view: (result: OperatorResults[Given['command']]) => string,
  ): Promise<OperatorResults[Given['command']]>;
}

export function createToolkit(local: LocalOperator): Toolkit {
  function add(parent: Command, usage: string, description: string): Command {
    const functionOption = new Option(
      '--function <name>',
      "a deployed stack's InspectorFunction, OperatorFunction or AdministratorFunction",
    );
    return (
      parent
        .command(usage)
        .description(description)
        .addOption(functionOption.env('PAYGATE_OPERATOR_FUNCTION').conflicts('origin'))
        .addOption(local.originOption())
        .option('--json', 'print the result as JSON')
        // The id of a key or an event can start with a hyphen.
        .allowUnknownOption(/<(kid|event-id)>/.test(usage))
    );
  }

  function addAct(parent: Command, usage: string, description: string): Command {
    const actor = new Option('--actor <name>', 'who you are, for the record').env('PAYGATE_OPERATOR_ACTOR');
    return add(parent, usage, description).addOption(actor.default(loginName(), 'user@host'));
  }

  async function connect(options: Options): Promise<Operator> {
    announce(options);
    const { function: name, origin } = options;
    return name === undefined ? local.connect(origin) : (await import('../invoke.ts')).invokedOperator(name);
  }

  async function run<Given extends OperatorCommand>(
    command: Given,
    options: Options,
    view: (result: OperatorResults[Given['command']]) => string,
  ): Promise<OperatorResults[Given['command']]> {
    const result = await (await connect(options))({ ...command, actor: options.actor });
    print(result as never, options, view);
    return result as never;
  }

  return { local, add, addAct, connect, run };
}

export function print<Result>(result: Result, { json }: Options, view: (result: Result) => string): void {
  console.log(json ? printableJson(result) : view(result));
}

export function announce({ function: name, origin, json }: Options): void {
  if (name === '') throw new Error("The function's name is empty. Give the stack's OperatorFunction output.");
  // Naming the stack keeps the person on call from mistaking a local stack's answer for production's.
  if (!json) console.error(printable(name === undefined ? `Local stack at ${origin}` : `Deployed stack ${name}`));
}

function loginName(): string {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container may run under a user id that has no name.
    return hostname();
  }
}
