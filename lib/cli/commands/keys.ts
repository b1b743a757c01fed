import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { keyChangeView, keyListView, recoveryView, revocationView } from '../views/keys.ts';
import { type Options, print, REASON, type Toolkit } from './toolkit.ts';

// In an outage a probe starts about once a second, and proves each new key.
const PROOF_WAIT_MS = 60_000;

export function addKeyCommands(program: Command, { add, addAct, connect, run, local }: Toolkit): void {
  const keys = program.command('keys').description('rotate the signing keys, or replace them all after a theft');

  add(keys, 'list', 'show every key, with its state and its public half').action(
    async (options: Options) => void (await run({ command: 'keys.list' }, options, keyListView)),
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

  addAct(keys, 'revoke', 'if a sender was stolen: retire every key at once, and say what to do next')
    .requiredOption(...REASON)
    .option('--yes', 'confirm it')
    .action(async (options: Options & { reason: string }) => {
      await run({ command: 'keys.revoke', reason: options.reason, yes: options.yes as true }, options, revocationView);
    });

  addAct(keys, 'recover', 'after `keys revoke` and a deploy: sign with new keys as soon as they are proven')
    .option(...REASON)
    .action(async (options: Options) => {
      const operator = await connect(options);
      const command = { command: 'keys.recover', reason: options.reason, actor: options.actor } as const;
      const deadline = performance.now() + PROOF_WAIT_MS;
      let recovery = await operator(command);
      while (recovery.waits_for === 'proof' && performance.now() < deadline) {
        await sleep(500);
        recovery = await operator(command);
      }
      print(recovery, options, recoveryView);
      if (recovery.waits_for !== null) process.exitCode = 1;
    });
}
