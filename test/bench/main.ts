import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { Command, InvalidArgumentError, Option } from 'commander';
import { latencyChart } from './chart.ts';
import { CONTENDERS, startHarness } from './harness.ts';
import { busyHour } from './measures/busy-hour.ts';
import { drain } from './measures/drain.ts';
import { highestRate } from './measures/highest-rate.ts';
import { largeHistory } from './measures/large-history.ts';
import { progress } from './stats.ts';
import { judgeTargets } from './targets.ts';

const from = (module, name) => async (harness, options) =>
  (await import(`./measures/${module}.ts`))[name](harness, options);

/** What the command line gives overrides a measure's own settings. */
const steady = (measure, settings) => (harness, options, measured) => {
  const times = options.quick
    ? { warmUpSeconds: 7, seconds: 8, patienceMs: 5_000 }
    : { warmUpSeconds: 10, seconds: 12 };
  return measure(harness, { rate: 1_000, ...times, ...settings, ...options }, measured);
};

const backlog =
  (workload, settings) =>
  (harness, { names, quick, events = 20_000 }) =>
    drain(harness, {
      names,
      workload: { events, ...workload },
      rounds: 1,
      ...settings,
      ...(quick && { rounds: 1, peerProcesses: [1] }),
    });

/** Those with a target come first. */
const MEASURES = {
  busy_hour: steady(busyHour, { countsStorage: true }),
  drain: backlog({ endpoints: 200 }, { rounds: 3, peerProcesses: [1, 2] }),
  highest_rate: steady(highestRate, { seconds: 8 }),
  busy_hour_in_batches: steady(busyHour, { rate: 1_600, inBatches: true }),
  drain_to_one_server: backlog({ endpoints: 1 }, { peerProcesses: [1, 2], tuning: { connections: 32 } }),
  drain_to_slow_servers: backlog(
    { endpoints: 200, kind: 'exactly200' },
    { tuning: { connections: 5, concurrency: 1_000 } },
  ),
  drain_through_kms: backlog({ endpoints: 200 }, { signer: 'kms' }),
  large_history: steady(largeHistory, { buffersMegabytes: 64 }),
  incidents: from('incidents', 'incidents'),
  fleet: from('fleet', 'fleet'),
  quiet_hour: steady(busyHour, { rate: 100, warmUpSeconds: 4, seconds: 8 }),
  busy_hour_with_burst: steady(busyHour, { burst: 20_000, seconds: 8 }),
  neighbours: from('neighbours', 'neighbours'),
  sender_memory: from('memory', 'senderMemory'),
  limited_servers: async () => (await import('../sender/limited-servers.ts')).drainToLimitedServers(),
};
const QUICK = ['busy_hour', 'drain'];

function wholeNumber(text) {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number above 0.');
}

const options = new Command('npm run bench --')
  .option('--json', 'print one JSON object')
  .option('--out <file>', 'write that JSON to a file as each measure ends')
  .option('--chart <file>', 'with highest_rate: draw latency against rate, as SVG')
  .option('--quick', 'only a short busy hour and drain')
  .addOption(new Option('--only <measures...>', 'only these').choices(Object.keys(MEASURES)))
  .addOption(new Option('--names <contenders...>', 'only these contenders').choices(CONTENDERS))
  .option('--cases <names...>', 'with neighbours: only these cases')
  .option('--rate <n>', 'events a second of steady traffic; highest_rate starts its search there', wholeNumber)
  .option('--warm-up-seconds <n>', 'how long that rate takes to build up', wholeNumber)
  .option('--seconds <n>', 'how long it is then measured', wholeNumber)
  .option('--no-hand-over', 'let no sender reach the end of its time')
  .option('--seed <n>', 'draws other merchants and traffic', wholeNumber, 1)
  .option('--events <n>', "the size of a drain's backlog", wholeNumber)
  .option('--buffers-megabytes <n>', 'with large_history: shared_buffers, which is a tenth of the history', wholeNumber)
  .option('--peers <json>', "overrides the peers' settings in contenders/peers.ts", (text) => JSON.parse(text))
  .option('--profile <folder>', 'write a CPU profile of each sender, scheduler and peer')
  .parse()
  .opts();

process.env.AWS_EC2_METADATA_DISABLED = 'true';
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

const harness = await startHarness(options);
const machine = `${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}, PostgreSQL ${harness.postgresVersion}`;
const [measures, failures] = [{}, {}];

/** JSON has no infinity, so a latency that fell among the missing events is null. */
function asJson() {
  const rates = Object.entries(measures.drain ?? {}).map(([name, result]) => [name, result.per_second]);
  const summary = { busy_hour: measures.busy_hour, drain: Object.fromEntries(rates), targets: judgeTargets(measures) };
  return JSON.stringify({ machine, ...summary, measures, failures }, null, 2);
}

function print(name, results) {
  console.log(`\n${name}`);
  const rowsOf = ([row, result]) =>
    result.points?.map((point) => [`${row} at ${point.rate}`, point]) ?? [[row, result]];
  console.table(Object.fromEntries(Object.entries(results).flatMap(rowsOf)));
}

progress(machine);
for (const name of options.only ?? (options.quick ? QUICK : Object.keys(MEASURES))) {
  progress(`Measuring ${name}, at ${Math.round(performance.now() / 1_000)} s`);
  try {
    measures[name] = await MEASURES[name](harness, options, measures);
    if (!options.json) print(name, measures[name]);
    if (options.chart && name === 'highest_rate') writeFileSync(options.chart, latencyChart(measures[name]));
  } catch (error) {
    // The other measures are still worth having. A missed target is no failure, but a lost event in a drain is one.
    console.error(`${name} failed:`, error);
    failures[name] = error.message;
    process.exitCode = 1;
  }
  if (options.out) writeFileSync(options.out, asJson());
}
await harness.stop();

if (options.json) console.log(asJson());
else print('targets', judgeTargets(measures));
