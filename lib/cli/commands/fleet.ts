import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Page } from '../../contract/api/history.ts';
import type { Operator } from '../../operator/operator.ts';
import type { Standing } from '../../store/fleet.ts';
import type { TracedDelivery } from '../../store/on-call.ts';
import { importView, scopesView } from '../views/fleet.ts';
import { testView } from '../views/trace.ts';
import { type Options, print, REASON, type Toolkit } from './toolkit.ts';

// An attempt may take 15 seconds, and a sender may have to start first.
const TEST_WAIT_MS = 40_000;

type TestOptions = Options & { scope: string; endpoint: string; route?: 'deposit' };

/** The commands that bring merchants in, and find those in trouble. */
export function addFleetCommands(program: Command, { add, addAct, connect }: Toolkit): void {
  add(program, 'scopes', 'list every merchant, with its state, host and last result')
    .option('--failing', 'only those that fail, answer 410 or are behind')
    .action(async (options: Options & { failing?: boolean }) => {
      const operator = await connect(options);
      const [items, without_endpoint] = await Promise.all([
        allPages((cursor) => operator({ command: 'scopes', failing: options.failing, cursor })),
        options.failing ? undefined : allPages((cursor) => operator({ command: 'scopes.without-endpoint', cursor })),
      ]);
      print({ items: items.sort(byTrouble), without_endpoint }, options, scopesView);
    });

  addAct(program, 'test', 'send a signed test event to one endpoint, and print its result')
    .requiredOption('--scope <uuid>', 'the scope')
    .requiredOption('--endpoint <uuid>', 'its endpoint, which `scopes` and `scope` list')
    .option('--route <route>', 'deposit (the default), withdrawal or account')
    .option(...REASON)
    .action(async (options: TestOptions) => {
      const { scope: scope_id, endpoint: webhook_id, route, reason, actor } = options;
      const operator = await connect(options);
      const { event_id } = await operator({ command: 'test', scope_id, webhook_id, route, reason, actor });
      const delivery = await resultOf(operator, scope_id, event_id);
      print(delivery, options, testView);
      if (delivery.state !== 'delivered') process.exitCode = 1;
    });

  addAct(program, 'import <file>', 'check a CSV of endpoints and, with --reason and --yes, create them')
    .option(...REASON)
    .option('--yes', 'create, and not only check')
    .addHelpText(
      'after',
      '\nColumns: scope_id, deposit_url, and optionally label, withdrawal_url, account_url, enabled.',
    )
    .action(async (file: string, options: Options) => {
      const { yes, reason, actor } = options;
      const table = await (await import('../import/csv.ts')).readTable(file);
      const { runImport } = await import('../import/run.ts');
      const report = await runImport(await connect(options), table, { yes, reason, actor }, progressLines());
      print(report, options, importView);
      if (report.counts.refused > 0) process.exitCode = 1;
    });
}

async function allPages<Item>(read: (cursor?: string) => Promise<Page<Item>>): Promise<Item[]> {
  const pages = [await read()];
  for (let cursor = pages[0]?.next_cursor; cursor; cursor = pages.at(-1)?.next_cursor) pages.push(await read(cursor));
  return pages.flatMap(({ items }) => items);
}

function byTrouble(one: Standing, other: Standing): number {
  const time = ({ since }: Standing): number => (since === null ? Number.MAX_SAFE_INTEGER : Date.parse(since));
  return time(one) - time(other);
}

/** Waits for the test's one attempt, unless a pause or an outage holds it. */
async function resultOf(operator: Operator, scope_id: string, event_id: string): Promise<TracedDelivery> {
  const deadline = performance.now() + TEST_WAIT_MS;
  for (;;) {
    const { events } = await operator({ command: 'trace', event_id, scope_id });
    const delivery = events[0]?.deliveries[0] as TracedDelivery;
    const { waiting } = delivery;
    if (!waiting || waiting.for === 'pause' || waiting.for === 'outage' || performance.now() > deadline)
      return delivery;
    await sleep(250);
  }
}

/** A line for each tenth of a file that takes more than one call. */
function progressLines(): (done: number, total: number) => void {
  let shown = 0;
  return (done, total) => {
    const tenths = Math.floor((10 * done) / total);
    if (tenths === shown || (shown === 0 && done === total)) return;
    shown = tenths;
    console.error(`${done.toLocaleString('en')} of ${total.toLocaleString('en')} rows`);
  };
}
