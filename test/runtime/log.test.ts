import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test.each([
  ['returns', ''],
  ['throws', 'throw new Error()'],
])('every line is out, in order, when a handler %s', async (_, ending) => {
  // The kill stands in for Lambda's freeze: nothing runs after it.
  const program = `
    import { createLog, withLogsWritten } from './lib/runtime/log.ts';
    const log = createLog('test');
    const handler = withLogsWritten(async (from, to) => {
      for (let n = from; n < to; n++) log.info({ n }, 'line');
      ${ending}
    });
    for (const [from, to] of [[0, 0], [0, 10], [10, 10], [10, 5000]]) await handler(from, to).catch(() => {});
    process.kill(process.pid, 'SIGKILL');`;
  const run = promisify(execFile)(process.execPath, ['--import', 'tsx', '--input-type', 'module', '--eval', program]);
  const { stdout, signal } = await run.catch((error) => error);
  expect(signal).toBe('SIGKILL');
  const numbers = stdout.match(/(?<="n":)\d+/g).map(Number);
  expect(numbers).toEqual(Array.from({ length: 5000 }, (_, n) => n));
});
