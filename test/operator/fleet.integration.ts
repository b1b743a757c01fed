import { createHash, createPublicKey, randomUUID, verify } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { announce } from '../../docs/examples/cut-over.ts';
import { runCli } from '../support/cli.ts';
import { startTestStack } from '../support/stack.ts';

// Moving in, finding who fails, answering a dispute and a theft, each played through the real command.

const arrivals = [];
/** What a host answers, if not 204 to a good signature. */
const answers = new Map();
const stack = await startTestStack({
  settings: { evidence_seconds: 3_600 },
  onArrival(arrival) {
    const status = answers.get(arrival.host) ?? (arrival.isVerified ? 204 : 400);
    arrivals.push({ ...arrival, status });
    return status;
  },
});
const folder = mkdtempSync(join(tmpdir(), 'paygate-fleet-'));
afterAll(async () => {
  rmSync(folder, { recursive: true });
  await stack.stop();
});

const { owner } = stack.database;
const cli = (...args) => runCli([...args, '--origin', stack.origin], { PAYGATE_OPERATOR_ACTOR: 'on-call' });
const json = async (...args) => JSON.parse((await cli(...args, '--json')).stdout);
const YES = ['--reason', 'A test', '--yes'];
const publish = (scope, id, data = '{}') =>
  owner.query("select webhooks.publish($1, $2, 'deposit.settled', $3)", [scope, id, data]);
const traced = async (event_id) => (await stack.operator({ command: 'trace', event_id })).events[0];
const keyset = async () => (await (await fetch(`${stack.origin}/v1/webhook-keys`)).json()).keys;

function merchantsFile(merchants) {
  const path = join(folder, `${randomUUID()}.csv`);
  writeFileSync(path, `Scope ID;Deposit URL\r\n${merchants.map(({ scope, url }) => `${scope};${url}\r\n`).join('')}`);
  return path;
}

function newMerchant() {
  const scope = randomUUID();
  const host = `shop-${scope.slice(0, 8)}.merchant.co`;
  return { scope, host, url: `https://${host}/secret` };
}

test('400 merchants move in, 40 are refused and mended, and every one that fails is found', async () => {
  const merchants = Array.from({ length: 400 }, newMerchant);
  const file = merchantsFile(merchants.map((one, n) => (n % 10 === 9 ? { ...one, url: `${one.url}?key=1` } : one)));
  const imported = await cli('import', file, ...YES);
  expect(imported).toMatchObject({ code: 1, stderr: expect.stringContaining('200 of 400 rows\n400 of 400 rows') });
  expect(imported.stdout).toContain('Created 360 endpoints. Refused: 40 rows');
  expect(imported.stdout).toMatch(new RegExp(`\n11 +${merchants[9].scope} +deposit_url +.+Move what follows`));

  const [early, troubled] = [merchants[9], merchants.filter((_, n) => n % 10 === 0).slice(0, 17)];
  for (const [n, { host }] of troubled.entries()) answers.set(host, n === 0 ? 410 : 503);
  for (const { scope } of [early, merchants[1], ...troubled]) await publish(scope, `first-${scope}`);
  await expect.poll(async () => (await stack.operator({ command: 'scopes', failing: true })).items).toHaveLength(17);
  const [all, failing] = await Promise.all([cli('scopes'), cli('scopes', '--failing')]);
  expect(all.stdout).toContain('361 scopes: 17 failing or behind, 1 with events and no endpoint.');
  expect(all.stdout.split('\n').slice(1, 18).join()).not.toContain(' ok ');
  for (const [n, { scope, host }] of troubled.entries()) {
    expect(failing.stdout).toMatch(
      new RegExp(`${scope} +\\S+ +${n === 0 ? 'gone +\\S+Z +0 +410' : 'failing +\\S+Z +1 +503'} +${host}`),
    );
  }

  const mended = await cli('import', merchantsFile(merchants), ...YES);
  expect(mended).toMatchObject({ code: 0, stdout: 'Created 40 endpoints. Imported before: 360 rows.\n' });
  await cli('resend', '--scope', early.scope, '--since', '2020-01-01T00:00:00Z', '--undelivered', ...YES);
  await expect.poll(() => arrivals.filter(({ host }) => host === early.host)).toHaveLength(1);
  expect(JSON.stringify([imported, all, failing, stack.logs, stack.eventBus.events])).not.toContain('secret');
});

test("with --function, only the administrator's output imports, and it serves doctor too", async () => {
  const deployed = (service, ...args) =>
    runCli(args, {
      AWS_ENDPOINT_URL: `${stack.origin}/_local/${service}`,
      AWS_REGION: 'eu-west-1',
      AWS_ACCESS_KEY_ID: 'caller',
      AWS_SECRET_ACCESS_KEY: 'dummy',
    });
  const file = merchantsFile([newMerchant()]);
  const [operating, administering, doctor] = await Promise.all([
    deployed('lambda', 'import', file, ...YES, '--function', 'operator'),
    deployed('lambda', 'import', file, ...YES, '--function', 'operator:administer'),
    deployed('doctor', 'doctor', '--json', '--function', 'operator:administer'),
  ]);
  expect(operating).toMatchObject({ code: 1, stderr: expect.stringContaining('use AdministratorFunction') });
  expect(administering).toMatchObject({ code: 0, stdout: 'Created 1 endpoint.\n' });
  expect(JSON.parse(doctor.stdout).links).toContainEqual(
    expect.objectContaining({ function: 'operator', link: 'database', state: 'ok' }),
  );
});

test('a cut-over and the way back, under traffic, have each event sent by exactly one system', async () => {
  const [moving, returning, unready] = [newMerchant(), newMerchant(), newMerchant()];
  const merchants = [moving, returning, unready];
  await owner.query(
    'create table merchants (id uuid primary key, has_moved boolean); create table old_outbox (event jsonb)',
  );
  await owner.query('insert into merchants select unnest($1::uuid[]), false', [merchants.map(({ scope }) => scope)]);
  const turn = ({ scope }, on) => owner.query('update merchants set has_moved = $2 where id = $1', [scope, on]);

  const committed = [];
  let isOn = true;
  const ledgers = merchants.map(async ({ scope }) => {
    const client = await owner.connect();
    for (let n = 0; isOn; n++) {
      const id = `${scope}:${n}`;
      await client.query('begin');
      await announce(client, { scope_id: scope, id, type: 'deposit.settled', data: {} });
      // The payment stays open for a while, so that switches are turned in the middle of one. Some roll back.
      await sleep(50);
      await client.query(n % 7 === 6 ? 'rollback' : 'commit');
      if (n % 7 !== 6) committed.push(id);
    }
    client.release();
  });
  async function stopTraffic() {
    isOn = false;
    await Promise.all(ledgers);
  }
  onTestFinished(stopTraffic);

  // The old system is taken to send whatever its outbox gets.
  const byOld = async () => (await owner.query("select event ->> 'id' as id from old_outbox")).rows.map(({ id }) => id);
  const byNew = (...some) =>
    arrivals
      .filter(
        ({ host, eventId, status }) =>
          some.some((one) => one.host === host) && status === 204 && !/^test_/.test(eventId),
      )
      .map(({ eventId }) => eventId);

  answers.set(unready.host, 401);
  const { rows } = await json('import', merchantsFile(merchants), ...YES);
  const tests = await Promise.all(
    rows.map((row) => cli('test', '--scope', row.scope_id, '--endpoint', row.webhook_id)),
  );
  expect(tests.map(({ code }) => code)).toEqual([0, 0, 1]);
  expect(tests[2].stdout).toMatch(/: failed\n.+ 401 /s);
  expect(byNew(...merchants)).toEqual([]);
  for (const merchant of [moving, returning]) await turn(merchant, true);
  await expect.poll(() => Math.min(byNew(moving).length, byNew(returning).length)).toBeGreaterThan(3);

  answers.set(returning.host, 401);
  await expect
    .poll(() => arrivals.filter(({ host, status }) => host === returning.host && status === 401).length)
    .toBeGreaterThan(1);
  await turn(returning, false);
  const sentBefore = (await byOld()).filter((id) => id.startsWith(returning.scope)).length;
  await expect
    .poll(async () => (await byOld()).filter((id) => id.startsWith(returning.scope)).length)
    .toBeGreaterThan(sentBefore);
  const lines = (await cli('export', '--scope', returning.scope)).stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const stuck = lines.filter(({ type, state }) => type === 'delivery' && state !== 'delivered');
  expect(stuck.length).toBeGreaterThan(1);
  for (const { event_id } of stuck) {
    const voidIt = () =>
      stack.operator({ command: 'void', scope_id: returning.scope, event_id, reason: 'Moving back' });
    await expect.poll(voidIt).toMatchObject({ in_flight_to: [] });
    if ((await voidIt()).received_by.length === 0)
      await owner.query('insert into old_outbox values ($1)', [{ id: event_id }]);
  }
  answers.delete(returning.host);

  await stopTraffic();
  const scopes = merchants.map(({ scope }) => scope);
  const open = `select from webhooks.unbound_events union all select from webhooks.endpoints where pending > 0 and scope_id = any($1)`;
  await expect.poll(async () => (await owner.query(open, [scopes])).rowCount, { timeout: 30_000 }).toBe(0);
  expect([...(await byOld()), ...byNew(...merchants)].sort()).toEqual(committed.sort());
});

test('test says why it has no result, and shares the limit on tests', async () => {
  const { merchant, webhookId } = await stack.endpoint();
  const target = { scope_id: merchant.scopeId, webhook_id: webhookId };
  await stack.operator({ command: 'pause', ...target, reason: 'Abuse' });
  const held = await cli('test', '--scope', merchant.scopeId, '--endpoint', webhookId, '--route', 'account');
  expect(held).toMatchObject({ code: 1, stdout: expect.stringMatching(/pause of this endpoint.+no result yet/s) });
  for (let count = 1; count < 10; count++) await stack.operator({ command: 'test', ...target });
  await expect(stack.operator({ command: 'test', ...target })).rejects.toThrow(/Wait \d+ seconds/);
  await expect(stack.operator({ command: 'test', ...target, webhook_id: randomUUID() })).rejects.toThrow(
    'has no endpoint',
  );
});

test('trace and evidence say exactly what was sent, and the listed public key verifies it', async () => {
  const endpoint = await stack.endpoint();
  const scope = ['--scope', endpoint.merchant.scopeId];
  await publish(
    endpoint.merchant.scopeId,
    'disputed',
    `{"amount": 1.10,\n"name": "é\u009b\\u0000${'x'.repeat(5_000)}"}`,
  );
  const [{ body, kid, headers }] = await endpoint.received(1);
  await expect.poll(() => traced('disputed')).toMatchObject({ deliveries: [{ state: 'delivered' }] });

  const file = join(folder, 'body.json');
  const [trace, shown, evidence, keys] = await Promise.all([
    cli('trace', 'disputed'),
    cli('evidence', 'disputed', ...scope, '--body-file', file, '--reason', 'A dispute'),
    json('evidence', 'disputed', ...scope),
    cli('keys', 'list'),
  ]);
  const hash = createHash('sha256').update(body).digest('hex');
  expect(trace.stdout).toContain(`${body.length.toLocaleString('en')} bytes and the SHA-256 ${hash}`);
  expect(trace.stdout).toMatch(new RegExp(`204 +ok +1 +${kid}`));
  expect(trace.stdout + JSON.stringify(stack.logs)).not.toContain('amount');
  expect([readFileSync(file), Buffer.from(evidence.body)]).toEqual([body, body]);
  expect(shown.stdout).toContain('spelt out. --body-file gives the bytes');
  expect(shown.stdout).not.toContain('\u009b');

  const [{ public_key: x }] = evidence.keys;
  const key = createPublicKey({ key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' });
  expect(verify(null, body, key, Buffer.from(headers['x-webhook-signature'], 'base64'))).toBe(true);
  expect(keys.stdout).toContain(`${kid}  ${x}`);
  const acts = await owner.query(
    "select actor, reason from webhooks.operator_acts where command = 'evidence' order by reason",
  );
  expect(acts.rows).toEqual([
    { actor: 'on-call', reason: 'A dispute' },
    { actor: 'on-call', reason: null },
  ]);
});

test('after a stolen sender no old key stays in the keyset, and waiting events of both sizes go out with new ones', async () => {
  const { kid: second } = await stack.operator({ command: 'keys.add', arn: stack.kms.createKey() });
  await expect
    .poll(() => stack.operator({ command: 'keys.activate', kid: second, force: true }), { timeout: 30_000 })
    .toBeDefined();
  await stack.operator({ command: 'keys.add-wrapped' });
  const states = (await stack.operator({ command: 'keys.list' })).map(({ state }) => state);
  expect(states).toEqual(['previous', 'active', 'active', 'next']);
  const stolen = (await keyset()).map(({ kid }) => kid);

  await expect(stack.operator({ command: 'keys.recover' })).rejects.toThrow('still trusted');
  await expect(stack.operator({ command: 'keys.revoke', reason: 'Theft' })).rejects.toThrow('--yes');
  expect((await cli('keys', 'revoke', ...YES)).stdout).toMatch(/^Retired 4 keys.+keys recover/s);
  const endpoint = await stack.endpoint();
  await endpoint.publish('small');
  await publish(endpoint.merchant.scopeId, 'large', `{"note": "${'x'.repeat(5_000)}"}`);
  expect(await cli('keys', 'recover')).toMatchObject({ code: 1, stdout: expect.stringContaining('No new KMS key') });
  expect([await keyset(), endpoint.arrivals]).toEqual([[], []]);

  await stack.operator({ command: 'keys.add', arn: stack.kms.createKey() });
  expect(await cli('keys', 'recover')).toMatchObject({ code: 0, stdout: expect.stringContaining('deliveries go on') });
  const fresh = (await keyset()).map(({ kid }) => kid);
  expect(fresh.filter((kid) => stolen.includes(kid))).toEqual([]);
  const arrived = await endpoint.received(2);
  expect(arrived).toMatchObject(Array(2).fill({ attempt: 1, isVerified: true }));
  expect(arrived.map(({ kid }) => kid).sort()).toEqual(fresh.sort());
  expect(await stack.operator({ command: 'keys.recover' })).toMatchObject({ waits_for: null, keys: [{}, {}] });
});
