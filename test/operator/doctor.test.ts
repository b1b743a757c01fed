import { generateKeyPairSync } from 'node:crypto';
import { createServer } from 'node:http';
import type { SendMessageCommand } from '@aws-sdk/client-sqs';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { writeApiSelfCheck } from '../../lib/api/self-check.ts';
import { examine } from '../../lib/cli/doctor/examine.ts';
import { lambdaClient } from '../../lib/cli/invoke.ts';
import { doctorView } from '../../lib/cli/views/doctor.ts';
import { CHECKED_FUNCTIONS } from '../../lib/contract/operator/doctor.ts';
import { AwsError, localClientConfig } from '../../lib/local/aws/service.ts';
import { listenOnLoopback } from '../../lib/local/network/loopback.ts';
import { checkDatabase } from '../../lib/runtime/self-check.ts';
import { openDatabase } from '../../lib/store/database.ts';
import { runCli } from '../support/cli.ts';
import { startTestStack, type TestStack } from '../support/stack.ts';

let stack: TestStack;
beforeAll(async () => {
  stack = await startTestStack();
});
afterAll(() => stack.stop());
afterEach(() => {
  vi.restoreAllMocks();
  stack.kms.beforeCall = stack.eventBus.beforeCall = stack.eventBus.failsEntry = stack.eventBus.isGone = undefined;
});

const doctorAt = (endpoint, name = 'operator') => examine(lambdaClient(name, localClientConfig(endpoint)), name);
const doctor = (name?) => doctorAt(`${stack.origin}/_local/doctor`, name);
const inState = ({ links }, state) =>
  links.filter((line) => line.state === state).map((line) => [line.function, line.link, line.fault].join('/'));
const broken = async () => inState(await doctor(), 'broken');
const refuse = (action, name) => (asked) => {
  if (asked === action) throw new AwsError(name, 'x-amz-security-token:SECRET');
};

/** Runs the first statement as the owner now, and the second when the test ends. */
async function tamper(change, undo) {
  await stack.database.owner.query(change);
  onTestFinished(async () => void (await stack.database.owner.query(undo)));
}

async function closedOrigin() {
  const { origin, stop } = await listenOnLoopback(createServer());
  await stop();
  return origin;
}

test('a sound stack has a line for each link, goes on delivering, and puts no notice on the bus', async () => {
  const report = await doctor('operator:inspect');
  expect(report.ok).toBe(true);
  const linksOf = (name) => report.links.filter((line) => line.function === name).map((line) => line.link);
  expect(CHECKED_FUNCTIONS.map(linksOf)).toEqual([
    ['database', 'session keys'],
    ['database', 'session keys'],
    ['database'],
    ['database'],
    ['database', 'queue', 'event bus'],
    ['database', 'signing key', 'wrapped key', 'way out'],
    ['database', 'kms', 'schedule', 'queue trigger', 'calls', 'deliveries'],
  ]);
  expect(inState(report, 'ok')).toHaveLength(19);
  expect(stack.eventBus.events).toEqual([{ source: 'doctor.paygate-webhooks', type: 'doctor.check', detail: {} }]);

  const endpoint = await stack.endpoint();
  await endpoint.publish();
  await endpoint.received(1);
  expect(stack.logs.filter((line) => line.level === 'ERROR')).toEqual([]);
});

test('the command exits with 1 and gives the cause and the mend, but not what AWS said', async () => {
  stack.eventBus.beforeCall = refuse('PutEvents', 'AccessDeniedException');
  const { code, stdout } = await runCli(['doctor', '--json', '--origin', stack.origin]);
  const report = JSON.parse(stdout);
  expect([code, report.ok, inState(report, 'broken')]).toEqual([1, false, ['scheduler/event bus/denied']]);
  expect(stdout).not.toContain('SECRET');
  expect(doctorView(report)).toMatch(
    /scheduler +event bus +BROKEN +AccessDeniedException\n.*Likely cause: A policy refuses events:PutEvents.*\n {2}Mend: /s,
  );
});

test('an entry that the bus refuses inside a 200 is a broken link', async () => {
  stack.eventBus.failsEntry = () => true;
  expect(await broken()).toEqual(['scheduler/event bus/other']);
});

test('a bus that is gone is named, although it accepts the event', async () => {
  stack.eventBus.isGone = true;
  expect(await broken()).toEqual(['scheduler/event bus/missing']);
});

test("the advice for a database that cannot be reached has the proxy's name", async () => {
  const Variables = { DOCTOR_FUNCTIONS: '{}', DATABASE_HOST: 'payments.proxy-c1.eu-west-1.rds.amazonaws.com' };
  const findings = [{ link: 'database', state: 'broken', fault: 'unreachable', detail: 'ETIMEDOUT' }];
  const lambda = createServer(({ method }, response) =>
    response.end(JSON.stringify(method === 'GET' ? { Environment: { Variables } } : findings)),
  );
  const { origin, stop } = await listenOnLoopback(lambda);
  onTestFinished(stop);
  expect(doctorView(await doctorAt(origin))).toContain('describe-db-proxy-targets --db-proxy-name payments,');
});

test('a new wrapped key that does not sign yet is named, with the time when it will', async () => {
  const setStart = (time) =>
    `update webhooks.signing_keys set signs_from = '${time}' where wrapped_private_key is not null`;
  await tamper(setStart('2999-01-01T00:00:00Z'), setStart('-infinity'));
  const report = await doctor();
  expect([report.ok, inState(report, 'waiting')]).toEqual([true, ['sender/wrapped key/']]);
  expect(doctorView(report)).toContain('Waiting for the wrapped key: large events wait until 2999-01-01T00:00:00.000Z');
});

test('a queue that is gone is named', async () => {
  const send = stack.sqs.client.send.bind(stack.sqs.client);
  vi.spyOn(stack.sqs.client, 'send').mockImplementation((command: SendMessageCommand, ...rest) => {
    if (command.input.MessageBody) command.input.QueueUrl += '-deleted';
    return send(command, ...rest);
  });
  expect(await broken()).toEqual(['scheduler/queue/missing']);
});

test.each([
  ['Sign', 'AccessDeniedException', 'sender/signing key/denied'],
  ['Sign', 'ThrottlingException', 'sender/signing key/busy'],
  ['Decrypt', 'DisabledException', 'sender/wrapped key/disabled'],
  ['GetPublicKey', 'NotFoundException', 'operator/kms/missing'],
])('KMS answering %s with %s breaks %s', async (action, name, line) => {
  stack.kms.beforeCall = refuse(action, name);
  expect(await broken()).toEqual([line]);
});

test('a KMS key that is not the published one is named', async () => {
  const [arn, key] = [...stack.kms.keys].find(([, key]) => key.type === 'private');
  stack.kms.keys.set(arn, generateKeyPairSync('ed25519').privateKey);
  onTestFinished(() => void stack.kms.keys.set(arn, key));
  expect(await broken()).toEqual(['sender/signing key/mismatch']);
});

test('a missing wrapped key is broken only in a mode that has one', async () => {
  const setState = (state) =>
    `update webhooks.signing_keys set state = '${state}' where wrapped_private_key is not null`;
  await tamper(setState('previous'), setState('active'));
  expect(await broken()).toEqual(['sender/wrapped key/missing']);
  await tamper(
    "update webhooks.installation set signing = 'kms-only'",
    "update webhooks.installation set signing = 'kms'",
  );
  expect(await broken()).toEqual([]);
});

test('no way out, and a control host with a private address, are told apart', async () => {
  stack.internet.setUp(false);
  expect(await broken()).toEqual(['sender/way out/unreachable']);
  stack.internet.setUp(true);
  stack.internet.setHost('control.paygate.co', { a: ['10.0.0.1'] });
  onTestFinished(() => stack.internet.setHost('control.paygate.co', {}));
  expect(await broken()).toEqual(['sender/way out/denied']);
});

test('a revoked grant breaks the link of that role alone', async () => {
  const grant = 'execute on function webhooks.read_keyset';
  await tamper(`revoke ${grant} from webhooks_read_api`, `grant ${grant} to webhooks_read_api`);
  const report = await doctor();
  expect(inState(report, 'broken')).toEqual(['read-api/database/mismatch']);
  expect(report.links[0].detail).toMatch(/^webhooks_read_api cannot call .*read_keyset$/);
});

test('without the database the other links are still tried, and its advice is given once', async () => {
  await tamper('alter schema webhooks rename to gone', 'alter schema gone rename to webhooks');
  const report = await doctor();
  expect(inState(report, 'broken')).toEqual(CHECKED_FUNCTIONS.map((name) => `${name}/database/mismatch`));
  expect([inState(report, 'ok').length, inState(report, 'skipped').length]).toEqual([5, 7]);
  expect(doctorView(report).match(/Mend:/g)).toHaveLength(1);
});

test.each([
  ['unreachable', async (url) => Object.assign(url, { port: new URL(await closedOrigin()).port })],
  ['denied', (url) => Object.assign(url, { username: 'nobody', password: 'SECRET' })],
  ['missing', (url) => Object.assign(url, { pathname: '/nothing' })],
  ['disabled', (url) => Object.assign(url, { search: '?options=-c default_transaction_read_only=on' })],
])('a log-in can be %s', async (fault, change) => {
  const database = openDatabase({ connectionString: (await change(new URL(stack.database.url))).href });
  onTestFinished(() => database.close());
  const finding = await checkDatabase(database, 'sender');
  expect(finding).toMatchObject({ state: 'broken', fault });
  expect(finding.detail).not.toContain('SECRET');
});

describe('the identity provider', () => {
  async function stepUpKeysAt(jwksUrl) {
    const { identity } = stack.issuer;
    const stepUp = { ...identity.stepUp, jwksUrl: `${jwksUrl}/keys?token=SECRET` };
    const findings = await writeApiSelfCheck(stack.database.as('write_api'), { ...identity, stepUp })();
    expect(findings.map(({ state }) => state)).toEqual(['ok', 'ok', 'broken']);
    expect(JSON.stringify(findings)).not.toContain('SECRET');
    return findings[2];
  }

  test.each([
    [404, '{}'],
    [200, '<html>SECRET'],
    [200, '{"keys":[{"kty":"oct","k":"SECRET"}]}'],
  ])('that answers %i %s is named', async (status, body) => {
    const { origin, stop } = await listenOnLoopback(
      createServer((_, response) => response.writeHead(status).end(body)),
    );
    onTestFinished(stop);
    expect(await stepUpKeysAt(origin)).toMatchObject({ link: 'step-up keys', fault: 'mismatch' });
  });

  test('that is down, or was never set, is named', async () => {
    expect(await stepUpKeysAt(await closedOrigin())).toMatchObject({ fault: 'unreachable' });
    expect(await stepUpKeysAt('https://login.invalid')).toMatchObject({ fault: 'missing' });
  });
});

test.each(['sender', 'operator'])('a %s function that cannot start hides no other', async (name) => {
  vi.spyOn(stack.selfChecks, name).mockRejectedValue(new Error('Invalid settings. DATABASE_HOST: is missing'));
  const report = await doctor();
  expect(inState(report, 'broken')).toEqual([`${name}/function/other`]);
  expect(inState(report, 'ok')).toHaveLength(name === 'sender' ? 15 : 13);
  expect(doctorView(report)).toContain('DATABASE_HOST: is missing');
});

test('a caller whom Lambda refuses is told which grant it needs', async () => {
  const denial = createServer((_, response) =>
    response.writeHead(403, { 'X-Amzn-ErrorType': 'AccessDeniedException' }).end('{"message":"Not authorized"}'),
  );
  const { origin, stop } = await listenOnLoopback(denial);
  onTestFinished(stop);
  expect(await doctorAt(origin)).toMatchObject({
    ok: false,
    links: [{ mend: expect.stringContaining('grantInspect') }],
  });
});

test('a queue that starts no sender, and a schedule that does not fire, are named', async () => {
  const forget = (subject) =>
    stack.database.owner.query('update webhooks.evidence set confirmed_at = null where subject = $1', [subject]);
  await stack.poller.stop();
  await forget('consumer');
  await expect.poll(broken).toEqual(['operator/queue trigger/other']);
  await stack.scheduler.stop();
  await forget('heartbeat');
  expect(await broken()).toEqual(['operator/schedule/other']);
});
