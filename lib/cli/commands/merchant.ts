import { type Command, Option } from 'commander';
import type { Operator, OperatorResults } from '../../operator/operator.ts';
import { printableLines } from '../terminal.ts';
import { offboardView, pauseView, reinstateView, resendView, resumeView, voidView } from '../views/acts.ts';
import { scopeView } from '../views/scope.ts';
import { type Decided, type Options, REASON, type Toolkit } from './toolkit.ts';

type Targeted = Options & { all?: boolean; endpoint?: string };

interface Period {
  since?: string;
  until?: string;
}

type ExportPage = OperatorResults['export'];
type Exporting = Options & Period & { platform?: boolean; withNotes?: boolean };

/** The commands that show a merchant's record, and those that change what it is sent. */
export function addMerchantCommands(program: Command, { add, addAct, connect, run }: Toolkit): void {
  add(program, 'scope <uuid>', "show one merchant's health, endpoints, missed events and latest deliveries").action(
    async (scope_id: string, options: Options) => void (await run({ command: 'scope', scope_id }, options, scopeView)),
  );

  withPeriod(add(program, 'export', "print a scope's changes, resends, deliveries and attempts as JSON lines"))
    .option('--scope <uuid>', 'the scope')
    .option('--with-notes', "add operators' names and reasons, which are not meant for the merchant")
    .addOption(new Option('--platform', 'the acts that concern the whole service, with their notes').conflicts('scope'))
    .action(async (options: Exporting) => {
      if (options.scope === undefined && !options.platform) throw new Error('Say which: --scope <uuid> or --platform.');
      await printExport(await connect(options), options);
    });

  withTarget(addAct(program, 'pause', 'hold deliveries, which spends no attempts'))
    .option(...REASON)
    .action(async (options: Targeted) => {
      await run({ command: 'pause', ...targetOf(options), reason: options.reason }, options, pauseView);
    });

  withTarget(addAct(program, 'resume', 'lift a pause'))
    .option(...REASON)
    .action(async (options: Targeted) => {
      await run({ command: 'resume', ...targetOf(options), reason: options.reason }, options, resumeView);
    });

  withPeriod(withTarget(addAct(program, 'resend', 'count missed events and, with --reason and --yes, resend them')))
    .option('--include-pending', 'also send at once the events that wait for a retry')
    .option(
      '--undelivered',
      'with --since, also send the events from before an endpoint existed or while it was disabled',
    )
    .option(...REASON)
    .option('--yes', 'resend, and not only count')
    .action(async (options: Targeted & Period & { includePending?: boolean; undelivered?: boolean }) => {
      const { since, until, includePending: include_pending, undelivered, reason, yes } = options;
      await run(
        { command: 'resend', ...targetOf(options), since, until, include_pending, undelivered, reason, yes },
        options,
        (outcome) => resendView(outcome, include_pending),
      );
    });

  withScopeAndReason(addAct(program, 'void <event-id>', 'stop an event from being sent or resent, for good')).action(
    async (event_id: string, options: Decided) => {
      await run({ command: 'void', event_id, scope_id: options.scope, reason: options.reason }, options, voidView);
    },
  );

  withScopeAndReason(addAct(program, 'offboard', "disable a scope's endpoints, refuse new ones, and later erase them"))
    .option('--yes', 'confirm it')
    .action(async (options: Decided) => {
      const { scope: scope_id, reason, yes } = options;
      await run({ command: 'offboard', scope_id, reason, yes: yes as true }, options, offboardView);
    });

  withScopeAndReason(addAct(program, 'reinstate', 'let an offboarded scope save endpoints again')).action(
    async (options: Decided) => {
      await run({ command: 'reinstate', scope_id: options.scope, reason: options.reason }, options, reinstateView);
    },
  );
}

/** It reads just one page ahead of what it has printed, so memory stays flat however long the export is. */
async function printExport(operator: Operator, { scope, since, until, withNotes }: Exporting): Promise<void> {
  const readPage = (cursor?: string): Promise<ExportPage> =>
    operator({ command: 'export', scope_id: scope ?? null, since, until, with_notes: withNotes, cursor });
  const print = (text: string): Promise<NodeJS.ErrnoException | null | undefined> =>
    new Promise((done) => process.stdout.write(printableLines(text), done));

  let page: ExportPage | null = await readPage();
  while (page) {
    const reading: Promise<ExportPage> | null = page.next_cursor ? readPage(page.next_cursor) : null;
    const [error] = await Promise.all([print(page.text), reading]);
    // A reader such as `head` may leave early. A full disk must not pass for a whole export.
    if (error?.code === 'EPIPE') return;
    if (error) throw error;
    page = await reading;
  }
}

function withTarget(command: Command): Command {
  return command
    .option('--scope <uuid>', 'one scope')
    .option('--endpoint <uuid>', 'one endpoint of that scope')
    .addOption(new Option('--all', 'the whole service').conflicts(['scope', 'endpoint']));
}

function targetOf({ scope, all, endpoint }: Targeted): { scope_id: string | null; webhook_id?: string } {
  if (scope === undefined && endpoint !== undefined) throw new Error("Give the endpoint's --scope <uuid> too.");
  if (scope === undefined && !all) throw new Error('Say which: --scope <uuid> or --all.');
  return { scope_id: scope ?? null, webhook_id: endpoint };
}

function withPeriod(command: Command): Command {
  return command
    .option('--since <time>', 'from this time on, such as 2026-08-01T09:30:00Z')
    .option('--until <time>', 'up to but not including this time');
}

function withScopeAndReason(command: Command): Command {
  return command.requiredOption('--scope <uuid>', 'the scope').requiredOption(...REASON);
}
