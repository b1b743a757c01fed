import { once } from 'node:events';
import { renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { describeArrival } from '../local/receiver.ts';
import { type LocalStack, type StackOptions, startStack } from '../local/stack.ts';
import { printable } from './terminal.ts';

export interface ServeOptions extends StackOptions {
  stateFile?: string;
  verbose?: boolean;
}

/** Runs a stack until the signal. `prepare` returns what to tell the person once it is ready. */
export async function serve(
  { stateFile, verbose, ...options }: ServeOptions,
  signal: AbortSignal,
  prepare: (stack: LocalStack) => Promise<string>,
): Promise<void> {
  const interrupted = signal.aborted || once(signal, 'abort');
  if (stateFile && statSync(stateFile, { throwIfNoEntry: false })?.isFile() === false) {
    throw new Error(`--state-file must name a regular file, and ${stateFile} is not one.`);
  }

  const stack = await startStack({
    logLevel: verbose ? 'info' : 'warn',
    logDestination: process.stdout,
    onArrival: (arrival) => console.log(printable(describeArrival(arrival))),
    onNotice: ({ type, detail }) => console.log(`notice ${type} ${printable(JSON.stringify(detail))}`),
    ...options,
    signal,
  }).catch((error) => {
    if (!signal.aborted) throw error;
  });
  if (!stack) return;

  try {
    console.log(await prepare(stack));
    if (stateFile) writeState(stateFile, stack);
    await interrupted;
    if (stateFile) rmSync(stateFile, { force: true });
  } finally {
    await stack.stop();
  }
}

/**
 * The file is written atomically, because other programs poll it. Only its owner can read it, since it holds a
 * password.
 */
function writeState(file: string, { origin, databaseUrl, intakeQueueUrl, sqs }: LocalStack): void {
  const draft = `${file}.${process.pid}`;
  const state = { origin, database_url: databaseUrl, sqs_endpoint: sqs.endpoint, intake_queue_url: intakeQueueUrl };
  writeFileSync(draft, `${JSON.stringify(state)}\n`, { mode: 0o600, flag: 'wx' });
  renameSync(draft, file);
}
