import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { registerKmsKey, setUpSigning } from '../../../lib/deploy/register-key.ts';
import { startPoller } from '../../../lib/local/aws/poller.ts';
import { createQueues } from '../../../lib/local/aws/sqs.ts';
import { NODE_BUNDLE } from '../../../lib/packaging/lambda-bundles.ts';
import { openDatabase } from '../../../lib/store/database.ts';
import { startChild } from '../child.ts';
import { createEndpoints, install } from '../seed.ts';
import { kmsClient, log } from './parts.ts';

// Lambda's poller starts with five invocations, and promises no delay for each further one.
const FIRST_INVOCATIONS = 5;
const RAMP_MS = 5_000;
// A sender stops taking work when its invocation has this long left.
const WIND_DOWN_MS = 150_000;
const READY_MS = 60_000;

/** The sender and the scheduler, bundled as the Lambdas are, but with names that a profile can show. */
export async function bundleOurs() {
  const folder = mkdtempSync(join(tmpdir(), 'paygate-bench-'));
  const here = (path) => new URL(path, import.meta.url);
  await build({
    ...NODE_BUNDLE,
    minify: false,
    // Unless it minifies, esbuild itself uses the name that the usual banner takes.
    banner: { js: NODE_BUNDLE.banner.js.replaceAll('__require', 'createRequireOfBundle') },
    entryPoints: ['sender', 'scheduler'].map((name) => fileURLToPath(here(`../processes/${name}.ts`))),
    outdir: folder,
    outExtension: { '.js': '.mjs' },
    // The module that takes the schema's fingerprint finds the SQL from its own place in the checkout.
    define: { 'import.meta.url': JSON.stringify(here('../../../lib/store/schema-fingerprint.ts')) },
  });
  return {
    urlOf: (name) => pathToFileURL(join(folder, `${name}.mjs`)),
    stop: async () => rmSync(folder, { recursive: true }),
  };
}

async function setUpKeys(world) {
  const owner = openDatabase({ connectionString: world.databaseUrl });
  const signing = { signing: world.signer ?? 'wrapped', wrappingKeyArn: world.aws.wrappingKeyArn };
  await registerKmsKey(owner, kmsClient(world), world.aws.keyArn);
  await setUpSigning(owner, kmsClient(world), signing);
  return owner.call('read_keyset').finally(owner.close);
}

/** The shipped scheduler and senders under their roles, each in a process with Lambda's limit on file descriptors. */
export async function startOurs({ world, client, merchants, bundles, nodeFlags, teardown }) {
  await install(world.databaseUrl);
  await createEndpoints(client, merchants);
  const keyset = await setUpKeys(world);
  const queues = teardown.add(await createQueues(world.aws.sqs, { prefix: crypto.randomUUID() }));

  const processes = { senders: [], scheduler: [] };
  async function startLambda(name, group) {
    const execArgv = ['--nofile=1024', process.execPath, ...nodeFlags];
    const child = teardown.add(await startChild(bundles.urlOf(name), { execPath: 'prlimit', execArgv }));
    group.push(child);
    await child.call('start', world, queues.queueUrl);
    return child;
  }
  const startSender = () => startLambda('sender', processes.senders);
  // These are started beforehand, since Lambda's cold starts do not share the running senders' cores.
  const unused = await Promise.all(Array.from({ length: FIRST_INVOCATIONS }, startSender));

  /** The senders whose invocations are running and have not been cut short, oldest first. */
  const staying = new Set();
  let mostRunning = 0;
  function createInstance() {
    const starting = unused.pop() ?? startSender();
    return async (event, context) => {
      const sender = await starting;
      staying.add(sender);
      mostRunning = Math.max(mostRunning, poller.running());
      return sender.call('invoke', event, context.getRemainingTimeInMillis()).finally(() => staying.delete(sender));
    };
  }
  const poller = startPoller({ sqs: queues.client, queueUrl: queues.queueUrl, log, createInstance, rampMs: RAMP_MS });
  // This is not awaited, because its invocations end when their processes do, which is next.
  teardown.add({ stop: async () => void poller.stop() });
  await startLambda('scheduler', processes.scheduler);

  const isEmpty = async (query) => (await client.query(`${query} limit 1`)).rowCount === 0;
  const unready = `select where webhooks.read_gauges() ->> 'outage' is not null
    union all select from webhooks.signing_keys where test_signature is null`;
  for (const giveUpAt = performance.now() + READY_MS; !(await isEmpty(unready)); await sleep(20)) {
    if (performance.now() > giveUpAt) throw new Error('The service did not become ready');
  }

  return {
    keyset,
    processes,
    isRecorded: () =>
      isEmpty('select from webhooks.endpoints where pending > 0 union all select from webhooks.unbound_events'),
    /** The most invocations at once since the last call, with probes and senders that are leaving. */
    takeMostRunning() {
      const most = mostRunning;
      mostRunning = poller.running();
      return most;
    },
    /** Cuts the oldest sender's time short, so that it must stop taking work in `ms`. Says whether there was one. */
    async handOverIn(ms) {
      const [oldest] = staying;
      staying.delete(oldest);
      await oldest?.call('setRemaining', WIND_DOWN_MS + ms);
      return oldest !== undefined;
    },
  };
}
