import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { InvalidArgumentError, Option, program } from 'commander';
import { Teardown } from '../../lib/local/lifecycle.ts';
import { drain } from './drain.ts';
import { allFaults, publishThroughFaults } from './faults/schedule.ts';
import { readHistory } from './history.ts';
import { judge } from './judge.ts';
import { createRecord } from './record.ts';
import { progress, report } from './report.ts';
import { startService } from './service.ts';
import { change } from './traffic.ts';

const PROGRESS_MS = 10_000;

const wholeNumber = (least, most) => (text) => {
  const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
  if (value >= least && value <= most) return value;
  throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
};
const options = program
  .name('npm run soak --')
  .description('Sends events through separate processes under every kind of fault, and checks the six promises.')
  .option('--events <n>', 'how many to publish', wholeNumber(200, 1_000_000), 100_000)
  .option('--seed <s>', 'orders the faults and the traffic', wholeNumber(0, 2 ** 32), randomInt(1_000_000))
  .option('--away <seconds>', 'how long the database is out of reach', wholeNumber(1, 120), 20)
  .addOption(new Option('--fault <names...>', 'makes only these faults').choices(Object.keys(allFaults(0))))
  .addOption(new Option('--without <names...>', 'leaves these faults out').choices(Object.keys(allFaults(0))))
  .addOption(new Option('--signing <mode>', 'which key signs small events').choices(['kms', 'wrapped']).default('kms'))
  .parse()
  .opts();

process.env.AWS_EC2_METADATA_DISABLED = 'true';
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

const limitSeconds = 300 + options.away + Math.ceil(options.events / 250);
const ending = new AbortController();
const teardown = new Teardown(ending.signal);
const seconds = () => performance.now() / 1_000;
let phase = 'starting';
const record = createRecord((name) => console.log(progress(record, `fault ${name}`, seconds())));

async function soak() {
  const service = await startService(record, teardown, ending, options.signing);
  for (const endpoint of record.endpoints) await change(service, endpoint);
  phase = 'publishing through faults';
  await publishThroughFaults(service, record, options);
  phase = 'moving the clock through the retries';
  await service.receiver.call('stopHanging');
  await drain(service, record);

  phase = 'judging';
  const histories = [];
  for (const endpoint of record.endpoints) histories.push(await readHistory(service, record, endpoint));
  await service.receiver.call('flush');
  for (const notice of service.bus.events) record.search('notices', JSON.stringify(notice));
  return judge(record, histories, service.database.clockAt);
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => ending.abort(new Error(signal)));
process.on('uncaughtException', (error) => ending.abort(error));
setTimeout(() => ending.abort(new Error(`Not done after ${limitSeconds} s`)), limitSeconds * 1_000);
const ticker = setInterval(() => console.log(progress(record, phase, seconds())), PROGRESS_MS);
console.log(
  `npm run soak -- --events ${options.events} --seed ${options.seed} --away ${options.away} --signing ${options.signing}`,
);

const run = soak();
try {
  const outcome = await Promise.race([run, once(ending.signal, 'abort')]);
  ending.signal.throwIfAborted();
  console.log(report(record, outcome, seconds()));
  process.exitCode = outcome.verdicts.some(({ breaches }) => breaches.length > 0) ? 1 : 0;
} catch (error) {
  console.error([...record.lastLines, `\nThe soak stopped while ${phase}: ${error.message}`].join('\n'));
  process.exitCode = 1;
}
clearInterval(ticker);
ending.abort();
// Whatever is still starting must be there before it can be stopped.
if (phase === 'starting') await run.catch(() => {});
await teardown.run();
process.exit();
