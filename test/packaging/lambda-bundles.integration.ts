import { createPublicKey, randomUUID, verify } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { beforeAll, describe, expect, test } from 'vitest';
import { requestDigest } from '../../lib/contract/api/request-digest.ts';
import { CHECKED_FUNCTIONS } from '../../lib/contract/operator/doctor.ts';
import { FUNCTION_NAMES } from '../../lib/stack/function-names.ts';
import * as deployed from '../stack/deployed.ts';
import { metafile } from '../stack/synth.ts';
import { quotedIn, tableOf } from '../support/monitoring-page.ts';

const { stack, start, signToken, identity } = deployed;

const IAM_ACTIONS = {
  'sqs:SendMessageBatch': 'sqs:SendMessage',
  'eventbridge:PutEvents': 'events:PutEvents',
  'eventbridge:DescribeEventBus': 'events:DescribeEventBus',
};
// What Lambda's own poller does with the sender's role.
const POLLING = ['ReceiveMessage', 'DeleteMessage', 'ChangeMessageVisibility', 'GetQueueAttributes', 'GetQueueUrl'];

describe.each(FUNCTION_NAMES)('the bundle of %s', (name) => {
  const { inputs } = Object.values(metafile.outputs).find((output) => output.entryPoint === `lambdas/${name}.ts`);
  const sources = Object.keys(inputs).filter((path) => inputs[path].bytesInOutput > 0);

  test('is at most 1 MB and holds nothing of the local stack', () => {
    expect(statSync(join(stack.assetOf(name), 'index.mjs')).size).toBeLessThanOrEqual(1_000_000);
    expect(sources).toContain('lib/store/database.ts');
    expect(
      sources.filter((path) => /^(lib\/(local|stack)|test)\/|^lib\/store\/(owner|local-state)/.test(path)),
    ).toEqual([]);
  });

  test('may make the SDK calls that it holds, and no others', () => {
    const calls = sources.flatMap((path) => {
      if (path.includes('@aws-sdk/rds-signer/dist-es/Signer.js')) return ['rds-db:connect'];
      const [, service, command] = /@aws-sdk\/client-([\w-]+)\/dist-es\/commands\/(\w+)Command/.exec(path) ?? [];
      return service ? [`${service.replace('-', '')}:${command}`] : [];
    });
    const needed = calls.map((call) => IAM_ACTIONS[call] ?? call);
    if (name === 'sender' || name === 'intake') needed.push(...POLLING.map((action) => `sqs:${action}`));
    const granted = new Set(stack.allowed(stack.roleOf(name)).flatMap((statement) => statement.Action));
    expect([...granted].filter((action) => !/^(logs|ec2):/.test(action)).sort()).toEqual(needed.sort());
  });

  test('stops without its settings, and names each', async () => {
    const error = await start(name, {}).loaded.catch((error) => error);
    expect(error.message).toContain('Error: Invalid settings.');
    const settings = Object.keys(deployed.environmentOf(name)).filter((key) => !/^(NODE|DOCTOR)_/.test(key));
    expect(settings.length).toBeGreaterThanOrEqual(3);
    for (const setting of settings) expect(error.message).toContain(`${setting}: `);
  });
});

describe("the bundles, each in a fresh process with the template's environment", () => {
  const scopeId = randomUUID();
  const lambdas = {};

  /** As the gateway passes it on: every body in base64. */
  async function request(name, httpMethod, path, { headers = {}, body, query = null } = {}) {
    const session = await signToken({
      aud: identity.audience,
      scope_id: scopeId,
      scope_type: 'merchant',
      roles: ['merchant_owner'],
      permissions: ['settings:read', 'webhooks:read', 'webhooks:manage'],
      contracts: ['settings', 'webhooks'],
    });
    const response = await lambdas[name].invoke({
      httpMethod,
      path,
      headers: { Cookie: `__Host-bo_session=${session}`, 'Content-Type': 'application/json', ...headers },
      queryStringParameters: query,
      body: body ? Buffer.from(body).toString('base64') : null,
      isBase64Encoded: Boolean(body),
      requestContext: { requestId: randomUUID() },
    });
    expect(response.statusCode, response.body).toBeLessThan(300);
    return JSON.parse(response.body);
  }

  async function putEndpoint() {
    const webhookId = randomUUID();
    const body = JSON.stringify({
      scope_id: scopeId,
      label: 'Événements',
      api_version: '2026-08-01',
      deposit_url: 'https://hooks.merchant.co/deposits',
      withdrawal_url: null,
      account_url: null,
      enabled: true,
      reason_code: 'MERCHANT_CONFIG_UPDATE',
    });
    const nonce = await requestDigest({
      route: 'putEndpoint',
      webhookId,
      body,
      idempotencyKey: 'key',
      correlationId: 'id',
      ifMatch: '"0"',
    });
    const token = await signToken({ aud: identity.stepUp.audience, nonce, auth_time: Math.floor(Date.now() / 1000) });
    const headers = {
      Origin: deployed.origins[0],
      'Idempotency-Key': 'key',
      'X-Correlation-Id': 'id',
      'If-Match': '"0"',
      'X-Step-Up-Token': token,
    };
    await request('write-api', 'PUT', `/v1/bo/webhooks/${webhookId}`, { headers, body });
  }

  const largeEvent = (id) => ({ scope_id: scopeId, id, type: 'deposit.settled', data: { note: 'x'.repeat(200_000) } });

  /** A short run of the scheduler, and then the sender on all that it queued. */
  async function tick() {
    await lambdas.scheduler.invoke({}, 30_200);
    const { client, queueUrl } = deployed.sqs;
    const { Messages = [] } = await client.send(
      new ReceiveMessageCommand({ QueueUrl: queueUrl, MaxNumberOfMessages: 10 }),
    );
    const Records = Messages.map((message) => ({ messageId: message.MessageId, body: message.Body }));
    expect(await lambdas.sender.invoke({ Records }, 600_000)).toEqual({ batchItemFailures: [] });
  }

  beforeAll(async () => {
    for (const name of FUNCTION_NAMES) lambdas[name] = start(name);
    await lambdas.migrate.invoke({ RequestType: 'Create', ResourceProperties: deployed.migrationProperties }, 840_000);
    await putEndpoint();
    const events = [
      { scope_id: scopeId, id: 'evt_1', type: 'deposit.settled', data: { amount: '1.10' } },
      largeEvent('evt_large'),
    ];
    await request('publish', 'POST', '/v1/events', { body: JSON.stringify({ events }) });
    // Throttles one signature through all its tries, for the metric that counts them.
    const throttle = (action) => action === 'Sign' && deployed.kms.calls.Sign <= 4 && deployed.kms.fail('throttle', 1);
    deployed.kms.beforeCall = throttle;
    for (let ticks = 0; ticks < 20 && deployed.received.length < 2; ticks++) await tick();
    const errors = Object.values(lambdas).flatMap(({ lines }) => lines.filter((line) => line.level === 'ERROR'));
    expect(errors.filter((line) => line.message !== 'signing throttled')).toEqual([]);
  });

  test.each([
    ['evt_1', 0],
    ['evt_large', 1],
  ])('deliver %s, signed by key %i of the keyset', async (id, index) => {
    const { keys } = await request('read-api', 'GET', '/v1/webhook-keys');
    const { headers, body } = deployed.received.find((request) => request.headers['x-webhook-id'] === id);
    const signature = Buffer.from(headers['x-webhook-signature'], 'base64');
    expect(verify(null, body, createPublicKey({ format: 'jwk', key: keys[index] }), signature)).toBe(true);
    expect(JSON.parse(body)).toMatchObject({ id, scope_id: scopeId });
  });

  test('report a healthy sender, and put the change of endpoint on the bus', async () => {
    expect(await request('read-api', 'GET', '/v1/bo/integrations', { query: { scope_id: scopeId } })).toMatchObject({
      sender: { status: 'healthy' },
      endpoints: [{ label: 'Événements', deliveries: { delivered: 2 } }],
    });
    expect(deployed.bus.events).toMatchObject([{ type: 'endpoint.changed' }]);
  });

  test('answer the operator, and each logs in through the proxy as its own role', async () => {
    expect(JSON.stringify(await lambdas.operator.invoke({ command: 'status' }))).toContain(deployed.keyArn);
    await request('read-api', 'GET', '/v1/webhook-keys');
    expect(new Set(deployed.proxy.logins).size).toBe(FUNCTION_NAMES.length - 2);
  });

  test.each(CHECKED_FUNCTIONS)('check the links of %s through the doctor alias, whatever the payload', async (name) => {
    const logins = deployed.proxy.logins.length;
    const findings = await lambdas[name].invoke({ command: 'pause', scope_id: null, Records: [] }, 25_000, 'doctor');
    expect(findings[0].link).toBe('database');
    expect(findings.filter(({ state }) => state !== 'ok')).toEqual([]);
    expect(deployed.proxy.logins.length).toBeGreaterThan(logins);
  });

  test('run no self-check for a request that names the alias', async () => {
    const invokedFunctionArn = 'arn:aws:lambda:us-east-1:000000000000:function:test:doctor';
    const event = { httpMethod: 'GET', path: '/doctor', invokedFunctionArn, headers: { invokedFunctionArn } };
    expect(await lambdas['read-api'].invoke(event)).toMatchObject({ statusCode: 404 });
  });

  test('hold a large event back while KMS will not decrypt the wrapped key', async () => {
    deployed.kms.beforeCall = (action) => action === 'Decrypt' && deployed.kms.fail('deny', 1);
    await request('publish', 'POST', '/v1/events', { body: JSON.stringify({ events: [largeEvent('evt_held')] }) });
    const isPostponed = () => lambdas.sender.lines.some(({ message }) => message === 'large events postponed');
    for (let ticks = 0; ticks < 5 && !isPostponed(); ticks++) await tick();
    deployed.kms.beforeCall = undefined;
    expect([isPostponed(), deployed.received.length]).toEqual([true, 2]);
  });

  test('put an event back when KMS will not sign it', async () => {
    deployed.kms.beforeCall = (action, { Message = '' }) => {
      if (action !== 'Sign' || !atob(Message).includes('evt_deferred')) return;
      deployed.kms.beforeCall = undefined;
      deployed.kms.fail('deny', 1);
    };
    const events = [{ scope_id: scopeId, id: 'evt_deferred', type: 'deposit.settled', data: {} }];
    await request('publish', 'POST', '/v1/events', { body: JSON.stringify({ events }) });
    const deferral = () => lambdas.sender.lines.find(({ message }) => message === 'deferred');
    for (let ticks = 0; ticks < 5 && !deferral(); ticks++) await tick();
    expect(deferral()).toMatchObject({ level: 'WARN', scope_id: scopeId, cause: 'signing', count: 1 });
  });

  test('store an event from the intake queue', async () => {
    const event = { scope_id: randomUUID(), id: 'evt_queued', type: 'deposit.settled', data: {} };
    const Records = [{ messageId: '1', body: JSON.stringify(event), attributes: {} }];
    expect(await lambdas.intake.invoke({ Records })).toEqual({ batchItemFailures: [] });
    const { results } = await request('publish', 'POST', '/v1/events', { body: JSON.stringify({ events: [event] }) });
    expect(results).toEqual([{ id: 'evt_queued', status: 'duplicate' }]);
  });

  test.each(['read-api', 'write-api', 'publish', 'intake', 'operator'])(
    'answer the daily call that keeps %s from going inactive',
    async (name) => {
      const schedules = stack.schedulesOf(name);
      expect(schedules).toMatchObject([{ ScheduleExpression: 'rate(1 day)' }]);
      const answer = await lambdas[name].invoke(JSON.parse(schedules[0].Target.Input));
      const answers = { operator: [{ state: 'active' }, { state: 'active' }], intake: { batchItemFailures: [] } };
      expect(answer).toMatchObject(answers[name] ?? { statusCode: 404 });
      expect(lambdas[name].lines.filter((line) => line.level === 'ERROR')).toEqual([]);
    },
  );

  test('take an update of the stack, unless it would swap the database for an empty one', async () => {
    const update = { RequestType: 'Update', ResourceProperties: deployed.migrationProperties };
    await lambdas.migrate.invoke(update, 840_000);
    await expect(lambdas.migrate.invoke(update, 20_000)).rejects.toThrow('ran out of time');
    const moved = start('migrate', { ...deployed.environmentOf('migrate'), DATABASE_NAME: 'empty' });
    await expect(moved.invoke(update)).rejects.toThrow('holds none of its data');
  });

  test('leave the data alone when the stack is deleted', async () => {
    await lambdas.migrate.invoke({ RequestType: 'Delete', ResourceProperties: deployed.migrationProperties });
    expect((await request('read-api', 'GET', '/v1/webhook-keys')).keys).toHaveLength(2);
  });

  test("write an attempt's line with the fields that docs/monitoring.md names", () => {
    const { level, time, service, message, ...fields } = lambdas.sender.lines.find((line) => line.accepted_ms);
    expect(Object.keys(fields).sort()).toEqual(quotedIn(tableOf('Log lines').attempt).sort());
  });

  test.each(
    stack
      .all('Logs::MetricFilter')
      .map(({ Properties }) => [Properties.MetricTransformations[0].MetricName, Properties]),
  )(
    'write the line that the metric %s is made from',
    (_, { LogGroupName, FilterPattern, MetricTransformations: [{ MetricValue }] }) => {
      const writer = FUNCTION_NAMES.find(
        (name) => stack.lambda(name).Properties.LoggingConfig.LogGroup.Ref === LogGroupName.Ref,
      );
      const terms = [...FilterPattern.matchAll(/\$\.(\w+) = "([^"]+)"/g)].map(([, field, value]) => [field, value]);
      if (MetricValue !== '1') {
        expect(FilterPattern).toContain(`(${MetricValue} >= 0)`);
        terms.push([MetricValue.slice(2), expect.toSatisfy((value) => typeof value === 'number' && value >= 0)]);
      }
      expect(terms.length).toBe(FilterPattern.split('&&').length);
      expect(lambdas[writer].lines).toContainEqual(expect.objectContaining(Object.fromEntries(terms)));
    },
  );
});
