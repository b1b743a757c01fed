import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { rejectionsView } from '../views/status.ts';
import { evidenceView, traceView } from '../views/trace.ts';
import { type Options, REASON, type Toolkit } from './toolkit.ts';

/** The commands that say what became of an event. */
export function addEventCommands(program: Command, { add, addAct, run }: Toolkit): void {
  add(program, 'trace <event-id>', 'show whether the merchant got an event, or what it is waiting for')
    .option('--scope <uuid>', 'look in this scope only')
    .action(async (event_id: string, options: Options) => {
      const trace = await run({ command: 'trace', event_id, scope_id: options.scope }, options, traceView);
      if (trace.events.length + trace.rejections.length === 0) process.exitCode = 1;
    });

  addAct(program, 'evidence <event-id>', "show an event's exact body, with the key and result of each attempt")
    .requiredOption('--scope <uuid>', 'the scope')
    .option('--body-file <file>', "also write the body's bytes to this new file")
    .option(...REASON)
    .action(async (event_id: string, options: Options & { scope: string; bodyFile?: string }) => {
      const { scope: scope_id, reason, bodyFile } = options;
      const { body } = await run({ command: 'evidence', event_id, scope_id, reason }, options, evidenceView);
      if (bodyFile !== undefined) await writeFile(bodyFile, body, { flag: 'wx', mode: 0o600 });
    });

  add(program, 'rejections', 'list rejected events, newest first, with the field or size at fault')
    .option('--scope <uuid>', 'of this scope only')
    .option('--limit <number>', '1 to 100, by default 50', Number)
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(async (options: Options & { limit?: number; cursor?: string }) => {
      const { scope: scope_id, limit, cursor } = options;
      await run({ command: 'rejections', scope_id, limit, cursor }, options, rejectionsView);
    });
}
