import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { CLI, launch, runCli } from '../support/cli.ts';

const START = ['start', '--port', '0', '--state-file', 'STATE'];

test('the commands that npm start prints deliver an event, and SIGTERM to npm leaves nothing behind', async () => {
  const npm = launch(['npm', 'start', '--', ...START.slice(1)]);
  const { origin } = await npm.state();
  await expect.poll(() => npm.stdout).toContain('Ctrl-C');
  expect(npm.stdout).toContain(origin);

  const pasted = npm.stdout.split('\n').filter((line) => line.startsWith('  '));
  const { stdout } = await promisify(execFile)('sh', ['-ec', pasted.join('\n')]);
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([{ version: 1 }, { results: [{ status: 'accepted' }] }, { sender: { status: 'healthy' } }]);
  await expect.poll(() => npm.stdout).toMatch(/received deposit.settled evt_\d+, attempt 1, signature verified/);
  await expect.poll(() => npm.stdout).toMatch(/^notice endpoint.changed {.*"host":"hooks.merchant.co"/m);

  expect(npm.leftovers()).not.toEqual([]);
  npm.child.kill('SIGTERM');
  expect(await npm.exitCode).toBe(0);
  expect(npm.leftovers()).toEqual([]);
});

test('--event-types adds types that trigger can send, and names a type that has no route', async () => {
  const node = launch([...CLI, ...START, '--event-types', 'deposit.refunded, account.frozen,']);
  const { origin } = await node.state();
  expect(await runCli(['trigger', 'account.frozen', '--origin', origin])).toMatchObject({ code: 0 });
  const refused = await runCli([...START, '--event-types', 'refund.made']);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('must be deposit, withdrawal or account') });
});

test('Ctrl-C while PostgreSQL is starting leaves nothing behind', async () => {
  const node = launch([...CLI, ...START]);
  await expect.poll(() => node.leftovers().join()).toContain('initdb');
  process.kill(-node.child.pid, 'SIGINT');
  expect(await node.exitCode).toBe(0);
  expect([node.stderr, node.leftovers()]).toEqual(['', []]);
});

test('PostgreSQL and its folder go even when the stack is killed outright', async () => {
  const node = launch([...CLI, ...START]);
  await expect.poll(() => node.leftovers().join()).toContain('initdb');
  node.child.kill('SIGKILL');
  await expect.poll(node.leftovers).toEqual([]);
});

test('a setting that points at no PostgreSQL is named', async () => {
  const { code, stderr } = await runCli(['start', '--port', '0'], { PAYGATE_POSTGRES_BIN: '/nowhere' });
  expect([code, stderr]).toEqual([1, expect.stringContaining('PAYGATE_POSTGRES_BIN is /nowhere')]);
});
