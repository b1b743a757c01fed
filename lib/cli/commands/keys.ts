import type { Command } from 'commander';
import { keyChangeView, keysView } from '../views/keys.ts';
import { type Options, REASON, type Toolkit } from './toolkit.ts';

export function addKeyCommands(program: Command, { add, addAct, run, local }: Toolkit): void {
  const keys = program.command('keys').description('rotate the signing key');

  add(keys, 'list', 'show every key and its state').action(
    async (options: Options) => void (await run({ command: 'keys.list' }, options, keysView)),
  );

  addAct(keys, 'add [arn]', 'publish a KMS key; a local stack makes one if none is named')
    .option(...REASON)
    .option('--wrapped', 'have KMS generate a wrapped key instead')
    .action(async (named: string | undefined, options: Options & { wrapped?: boolean }) => {
      if (options.wrapped) {
        if (named !== undefined) throw new Error('Give an ARN or --wrapped, not both.');
        return void (await run({ command: 'keys.add-wrapped', reason: options.reason }, options, keyChangeView));
      }
      if (named === undefined && options.function !== undefined) throw new Error("Name the KMS key's ARN.");
      const arn = named ?? (await local.newKey(options.origin));
      await run({ command: 'keys.add', arn, reason: options.reason }, options, keyChangeView);
    });

  addAct(keys, 'activate <kid>', 'sign with this key from now on; the old one stays published')
    .option('--force', "do not wait for receivers' caches")
    .option(...REASON)
    .action(async (kid: string, options: Options & { force?: boolean }) => {
      await run(
        { command: 'keys.activate', kid, force: options.force, reason: options.reason },
        options,
        keyChangeView,
      );
    });

  addAct(keys, 'retire <kid>', 'take a key out of the keyset for good')
    .option('--force', 'even the active key, which stops delivery until another is activated')
    .option(...REASON)
    .action(async (kid: string, options: Options & { force?: boolean }) => {
      await run({ command: 'keys.retire', kid, force: options.force, reason: options.reason }, options, keyChangeView);
    });
}
