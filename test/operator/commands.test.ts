import { afterAll, expect, test } from 'vitest';
import { freePort } from '../../lib/local/network/loopback.ts';
import { runCli } from '../support/cli.ts';
import { exportedLines } from '../support/export.ts';
import { startTestStack } from '../support/stack.ts';

const stack = await startTestStack();
afterAll(() => stack.stop());
const UNKNOWN = 'ffffffff-0000-4000-8000-000000000000';
const cli = (...args) => runCli([...args, '--origin', stack.origin]);

test('trace tells whether the merchant got an event, even one whose id starts with a hyphen', async () => {
  const endpoint = await stack.endpoint(() => 410);
  const event_id = await endpoint.publish('-h1');
  await expect
    .poll(() => stack.operator({ command: 'trace', event_id }))
    .toMatchObject({ events: [{ deliveries: [{ state: 'failed' }] }] });

  const [found, unknown] = await Promise.all([cli('trace', event_id), cli('trace', 'evt_unknown')]);
  expect(found).toMatchObject({ code: 0, stdout: expect.stringContaining(`${endpoint.webhookId}: failed (gone)`) });
  expect(found.stdout).toMatch(/\n1 +\S+Z +\d+ ms +410 +status +1 +[\w-]{43}\n/);
  expect(unknown).toMatchObject({ code: 1, stdout: expect.stringContaining('No event has this id') });
});

test("status shows users' text without its terminal escapes, as a table and as JSON", async () => {
  const { merchant } = await stack.endpoint();
  const id = 'a\u001b[2J\u009b\u202e\nb';
  await merchant.publish({ id, type: 'deposit.settled', data: {} });

  const [people, scripts] = await Promise.all([cli('status'), cli('status', '--json')]);
  expect(people.stdout).toContain('The sender is ready.');
  expect(people.stdout).toContain(String.raw`a\u001b[2J\u009b\u202e\u000ab`);
  expect(JSON.parse(scripts.stdout).rejections).toMatchObject([{ id, code: 'invalid_event' }]);
  expect(people.stdout + scripts.stdout).toMatch(/^[ -~\n]+$/);
});

test('pause must be told whom, and resume says which pauses still hold', async () => {
  const scope = (await stack.endpoint()).merchant.scopeId;
  const [unscoped] = await Promise.all([
    cli('pause'),
    cli('pause', '--scope', scope.toUpperCase(), '--reason', 'Moving'),
  ]);
  expect(unscoped).toMatchObject({ code: 1, stderr: expect.stringContaining('--scope <uuid> or --all') });
  const { stdout } = await cli('resume', '--all');
  expect(stdout).toMatch(new RegExp(`no such pause. These pauses still hold:[^]+${scope} .+ Moving`));
});

test("pause refuses a UUID that is no scope, such as an endpoint's id, and changes nothing", async () => {
  const { merchant, webhookId } = await stack.endpoint();
  await expect(stack.operator({ command: 'pause', scope_id: webhookId })).rejects.toThrow(
    `${webhookId} is not a scope. It is an endpoint of the scope ${merchant.scopeId}`,
  );
  expect(JSON.stringify((await stack.operator({ command: 'status' })).pauses)).not.toContain(webhookId);
});

test('through the alias, every command that looks works and every one that changes is refused', async () => {
  const { merchant, publish } = await stack.endpoint();
  const [scope_id, event_id, reason] = [merchant.scopeId, await publish(), 'Testing'];
  const arn = 'arn:aws:lambda:eu-west-1:000000000000:function:operator';
  const inspect = (command) => stack.operator(command, { invokedFunctionArn: `${arn}:inspect` });
  await inspect({ command: 'status' });
  await inspect({ command: 'keys.list' });
  await inspect({ command: 'trace', event_id });
  for (const command of ['scope', 'export', 'rejections', 'resend']) await inspect({ command, scope_id });
  for (const command of [
    ...['pause', 'resume', 'reinstate'].map((command) => ({ command, scope_id, reason })),
    ...['resend', 'offboard'].map((command) => ({ command, scope_id, reason, yes: true })),
    { command: 'void', scope_id, event_id, reason },
    { command: 'keys.add', arn: stack.kms.createKey() },
    ...['keys.activate', 'keys.retire'].map((command) => ({ command, kid: 'any' })),
  ]) {
    await expect(inspect(command), command.command).rejects.toThrow('can only look');
  }

  await stack.operator(
    { command: 'pause', scope_id, actor: 'on-call' },
    { invokedFunctionArn: arn, awsRequestId: 'r-1' },
  );
  const lines = await exportedLines(inspect, { scope_id, with_notes: true });
  expect(lines.filter((line) => line.type === 'act')).toMatchObject([
    { command: 'pause', actor: 'on-call', request_id: 'r-1' },
  ]);
});

test('keys add --wrapped publishes a key that the list shows as wrapped', async () => {
  const { kid } = JSON.parse((await cli('keys', 'add', '--wrapped', '--json')).stdout);
  expect((await cli('keys', 'list')).stdout).toMatch(new RegExp(`${kid} +wrapped +next`));
});

test('keys add makes a local key, and a refusal exits non-zero with its reason', async () => {
  const { kid, state } = JSON.parse((await cli('keys', 'add', '--json')).stdout);
  expect(state).toBe('next');
  const [early, retired] = [await cli('keys', 'activate', kid), await cli('keys', 'retire', kid)];
  expect(early).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/No sender has signed|receivers may not have/),
  });
  expect(retired.stdout).toContain(`Key ${kid} is retired`);
});

test("--function invokes the Lambda, signed with the caller's credentials in the ARN's region", async () => {
  const requests = [];
  stack.gateway.mount('/lambda', (request, response) => {
    requests.push([decodeURIComponent(request.url), request.headers.authorization]);
    response.end('[]');
  });
  const arn = 'arn:aws:lambda:eu-west-1:000000000000:function:operator';
  const { stdout } = await runCli(['keys', 'list', '--json', '--function', arn], {
    AWS_ENDPOINT_URL: `${stack.origin}/lambda`,
    AWS_ACCESS_KEY_ID: 'caller',
    AWS_SECRET_ACCESS_KEY: 'dummy',
  });
  expect(JSON.parse(stdout)).toEqual([]);
  expect(requests).toEqual([
    [
      `/lambda/2015-03-31/functions/${arn}/invocations`,
      expect.stringMatching(/Credential=caller\/\d+\/eu-west-1\/lambda/),
    ],
  ]);
});

test('with no stack running, a command says how to reach one', async () => {
  const { code, stderr } = await runCli(['status', '--origin', `127.0.0.1:${await freePort()}`]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/No local stack is running.+--function/)]);
});

test.each([
  [{ command: 'pause' }, 'scope_id'],
  [{ command: 'pause', scope_id: 'all' }, 'Must be a UUID'],
  [{ command: 'keys.add', arn: 'alias/webhooks' }, 'not an alias'],
  [{ command: 'keys.retire', kid: 'unknown' }, 'No key has this id'],
  [{ command: 'pause', scope_id: null, webhook_id: UNKNOWN }, 'give the scope'],
  [{ command: 'resend', scope_id: null, yes: true }, 'must say why'],
  [{ command: 'resend', scope_id: null, since: 'yesterday' }, 'since: Must be an RFC 3339 time'],
  [{ command: 'resend', scope_id: null, undelivered: true }, 'since: Say from when'],
  [{ command: 'offboard', scope_id: UNKNOWN, reason: 'Left' }, '--yes'],
  ...['scope', 'export', 'rejections', 'resend', 'resume'].map((command) => [
    { command, scope_id: UNKNOWN },
    `${UNKNOWN} is not a known scope`,
  ]),
  [{ command: 'drop' }, 'command'],
  [null, 'input'],
])('the operator refuses %j', async (command, cause) => {
  await expect(stack.operator(command)).rejects.toMatchObject({
    name: 'CommandRefused',
    message: expect.stringContaining(cause),
  });
});
