import { type Command, InvalidArgumentError, Option } from 'commander';
import { isLoopbackHost } from '../client/protected-url.ts';
import { EVENT_TYPES } from '../contract/delivery.ts';
import { eventType } from '../contract/fields.ts';
import { ADMINISTER_ALIAS } from '../contract/operator/operator.ts';
import { rolePrefixSchema } from '../contract/settings/roles.ts';
import { SIGNING_MODES } from '../contract/settings/signing.ts';
import { DEFAULT_PORT, LOOPBACK } from '../local/network/loopback.ts';
import { DEMO_SCOPE_ID } from '../reference-page/server/demo-merchant.ts';
import { interruption } from './interruption.ts';
import type { LocalOperator } from './operator-commands.ts';

/** Each command imports its code when it runs, so that it does not wait for the others' code to load. */
export function addLocalCommands(program: Command): void {
  withServerOptions(program.command('start').description('run the whole service'))
    .option('--database-url <url>', 'keep the data in this PostgreSQL database')
    .option('--allow-origin <url>', "let your own back-office's dev server write too; may be repeated", origins)
    .option('--role-prefix <prefix>', "for its roles' names, if that server has another installation", rolePrefix)
    .addOption(new Option('--signing <mode>', 'what signs events').choices(SIGNING_MODES).default('kms'))
    .option('--aws-endpoint <url>', "use an emulator's SQS and KMS, such as http://localhost:4566")
    .option('--built-in-kms', "with --aws-endpoint, use only the emulator's SQS")
    .action(async (options) => {
      const signal = interruption();
      await (await import('./start.ts')).start(options, signal);
    });

  program
    .command('demo')
    .description('watch a short story on a throwaway stack')
    .action(async () => {
      const signal = interruption();
      await (await import('./demo/demo.ts')).demo(signal);
    });

  withServerOptions(program.command('dev').description('send signed deliveries to your own server'))
    .requiredOption('--forward-to <url>', 'on this machine, such as http://localhost:3000/hooks', loopbackUrl)
    .action(async (options) => {
      const signal = interruption();
      await (await import('./dev.ts')).dev(options, signal);
    });

  program
    .command('trigger')
    .description('publish an event on a running local stack')
    .argument('<type>', `${EVENT_TYPES.join(', ')}, or one of the stack's --event-types`)
    .addOption(originOption())
    .option('--scope <uuid>', 'the scope to publish for', DEMO_SCOPE_ID)
    .option('--data <json>', "the event's data in place of an example: a JSON object, @file, or @- for standard input")
    .option('--id <id>', "the event's id; repeat the command to have the event delivered again")
    .action(async (type, options) => {
      await reaching(options.origin, (await import('./trigger.ts')).trigger(type, options));
    });
}

export const localOperator: LocalOperator = {
  originOption,
  async connect(origin) {
    const { invokedOperator } = await import('./invoke.ts');
    const { localClientConfig } = await import('../local/aws/service.ts');
    const operator = invokedOperator(`operator:${ADMINISTER_ALIAS}`, localClientConfig(`${origin}/_local/lambda`));
    return (command) => reaching(origin, operator(command), ' For a deployed stack, give --function.');
  },
  async lambda(origin) {
    const { lambdaClient } = await import('./invoke.ts');
    const { localClientConfig } = await import('../local/aws/service.ts');
    // A stack that is not running is a mistake in the command, and no broken link.
    await reaching(origin, fetch(`${origin}/_local/jwks`), ' For a deployed stack, give --function.');
    return lambdaClient('operator', localClientConfig(`${origin}/_local/doctor`));
  },
  async newKey(origin) {
    const { bodyOf, LocalMerchant } = await import('../local/merchant.ts');
    return bodyOf(await reaching(origin, new LocalMerchant(origin).send<{ arn: string }>('POST', '/_local/keys'))).arn;
  },
};

function withServerOptions(command: Command): Command {
  return command
    .option('--port <number>', '0 picks a free one', portNumber, DEFAULT_PORT)
    .option(
      '--state-file <file>',
      'write the origin, the database URL and the intake queue here once the sender is healthy',
    )
    .option('--event-types <a,b>', 'accept these types too, such as deposit.refunded,account.frozen', eventTypes)
    .option('--verbose', "print every handler's log lines");
}

function originOption(): Option {
  return new Option('--origin <url>', "a local stack's origin")
    .default(`http://${LOOPBACK}:${DEFAULT_PORT}`)
    .argParser((text) => loopbackUrl(text).origin);
}

function portNumber(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a number from 0 to 65535.');
}

function origins(text: string, earlier: string[] = []): string[] {
  if (/^https?:\/\/[^*,]+$/i.test(text) && URL.canParse(text)) return [...earlier, new URL(text).origin];
  throw new InvalidArgumentError('Give one origin, such as http://localhost:5173.');
}

function eventTypes(text: string, earlier: string[] = []): string[] {
  const types = text.match(/[^\s,]+/g) ?? [];
  const { error } = eventType.array().safeParse(types);
  if (error) throw new InvalidArgumentError(`Each type ${error.issues[0]?.message}.`);
  return [...earlier, ...types];
}

function rolePrefix(text: string): string {
  const { error } = rolePrefixSchema.safeParse(text);
  if (error) throw new InvalidArgumentError(`It ${error.issues[0]?.message}.`);
  return text;
}

function loopbackUrl(text: string): URL {
  const whole = text.includes('://') ? text : `http://${text}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (url && /^https?:$/.test(url.protocol) && isLoopbackHost(url.hostname) && !url.username && !url.password)
    return url;
  throw new InvalidArgumentError('Give a loopback URL (localhost, 127.0.0.1 or [::1]), with no user or password.');
}

function reaching<Result>(origin: string, request: Promise<Result>, advice = ''): Promise<Result> {
  return request.catch((error) => {
    if ((error.cause ?? error).code !== 'ECONNREFUSED') throw error;
    throw new Error(`No local stack is running at ${origin}. Start one, or give its --origin.${advice}`);
  });
}
