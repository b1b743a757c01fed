import { generateKeyPairSync } from 'node:crypto';
import pg from 'pg';
import { expect, vi } from 'vitest';
import { registerKmsKey, setUpSigning } from '../../lib/deploy/register-key.ts';
import { createLog } from '../../lib/runtime/log.ts';
import { createScheduler } from '../../lib/scheduler/scheduler.ts';
import { inMemorySigner } from '../../lib/sender/signing/signer.ts';
import { createEndpoints } from '../bench/seed.ts';
import { createTestDatabase } from '../support/database.ts';
import { sqsEvent } from '../support/rig.ts';
import { withVirtualClock } from './clock.ts';
import { modelNetwork } from './network.ts';
import { cast, expectGroups, expectWithin } from './scenario.ts';

const TYPES = { deposit: 'deposit.settled', withdrawal: 'withdrawal.terminal' };
const SENDER_STARTS_MS = 100;

/** KMS's keys, in memory. The ciphertext of a wrapped key is its name. */
function modelKeys() {
  const pairs = new Map();
  const pairOf = (name) => pairs.get(name) ?? pairs.set(name, generateKeyPairSync('ed25519')).get(name);
  const publicKey = (name) => pairOf(name).publicKey.export({ format: 'der', type: 'spki' });
  const spec = 'ECC_NIST_EDWARDS25519';
  return {
    send: async ({ input: { KeyId } }) => ({
      KeyId,
      KeySpec: spec,
      KeyPairSpec: spec,
      PublicKey: publicKey(KeyId),
      PrivateKeyCiphertextBlob: Buffer.from(KeyId),
    }),
    sign: (arn, text) => inMemorySigner(pairOf(arn).privateKey)(text),
    unwrap: async (_arn, ciphertext) => pairOf(Buffer.from(ciphertext, 'base64').toString()).privateKey,
  };
}

/**
 * Plays a scenario to the shipped scheduler and senders and the real SQL, on the virtual clock. Beside what
 * scenario.ts describes, it may have:
 *
 * - `tickMs(second, call)`: how long a sender's call to the database takes, half before it commits and half after.
 * - `costs`: the CPU time of a request, of a handshake and of a call to KMS. All senders share one CPU.
 * - `kms`: a model server that signs. Without it, the wrapped key does.
 * - `lifeSeconds` of a sender, and `mostSenders` that may run at once.
 * - `acts`: by the second, functions that get `{sql, call, merchants, keys}`.
 */
export async function playToService(scenario) {
  const { seconds, tickMs = () => 2, lifeSeconds = 600, mostSenders = 10, acts = {} } = scenario;
  const world = cast(scenario);
  // The sender keeps its figures of the CPU for the whole process, and each run's clock starts again.
  vi.resetModules();
  const { createSender } = await import('../../lib/sender/sender.ts');
  const test = await createTestDatabase();
  const client = new pg.Client(test.url);
  await client.connect();
  const keys = modelKeys();
  try {
    await client.query(`set synchronous_commit = off; set simulation.now = '2027-01-01Z';
      create or replace function webhooks.clock() returns timestamptz language sql
      as $$ select current_setting('simulation.now')::timestamptz $$`);
    const owner = { call: (name, ...args) => callOn(client, '2027-01-01Z', name, args) };
    await registerKmsKey(owner, keys, 'first');
    await setUpSigning(owner, keys, { signing: scenario.kms ? 'kms' : 'wrapped', wrappingKeyArn: 'wrapping' });
    const secondKey = await registerKmsKey(owner, keys, 'second');
    for (const merchant of world.merchants)
      Object.assign(merchant, { scopeId: idOf(merchant.name), withdrawalUrl: `${merchant.url}/withdrawals` });
    await createEndpoints(client, world.merchants);

    return await withVirtualClock(async (clock) => {
      const { network, seen, restore } = modelNetwork(clock, world, scenario.costs);
      const lines = [];
      const log = createLog('simulation', {
        write: (line) => line.includes('"attempt"') || lines.push(JSON.parse(line)),
      });
      Object.assign(seen, { senders: 0, ticks: 0, lines });

      // One connection serves every call in turn, so that their order is the same in each run.
      let [latest, microseconds] = [Promise.resolve(), 0];
      function inTurn(work) {
        microseconds = Math.max(microseconds + 1, Math.round(clock.epochMs() * 1_000));
        const now = `${new Date(microseconds / 1_000).toISOString().slice(0, -1)}${`${microseconds}`.slice(-3)}Z`;
        const result = latest.then(() => work(now));
        latest = result.catch(() => {});
        return clock.real(result);
      }
      const call = (name, ...args) => inTurn((now) => callOn(client, now, name, args));
      const sql = (text, ...values) => inTurn(async () => (await client.query(text, values)).rows);
      async function sendersCall(name, ...args) {
        const ms = name === 'tick' && ++seen.ticks ? tickMs(performance.now() / 1_000, JSON.parse(args[1])) : 2;
        await clock.sleep(ms / 2);
        return clock.sleep(ms / 2, await call(name, ...args));
      }

      const askKms = scenario.kms?.(Math.random);
      async function sign(arn, text) {
        const { ms, status, isNonsense } = askKms?.({ now: performance.now() }) ?? { ms: 1 };
        clock.spend(scenario.costs?.signMs ?? 0);
        await clock.sleep(ms);
        if (status) throw Object.assign(new Error('Refused'), { name: 'ThrottlingException' });
        // No check expects a signature that is not text, so this stands for a fault in the sender's own code.
        return isNonsense && text.includes('scope_id') ? 0 : keys.sign(arn, text);
      }
      const controlHosts = ['control.paygate.co'];
      const sender = createSender({
        database: { call: sendersCall },
        sign,
        unwrap: keys.unwrap,
        network,
        controlHosts,
        log,
      });

      const invocations = [];
      let [isOver, running] = [false, 0];
      const lasting = (ms, endsAt = performance.now() + ms) => ({
        getRemainingTimeInMillis: () => (isOver ? 0 : endsAt - performance.now()),
      });
      async function invoke(pointer) {
        await clock.sleep(SENDER_STARTS_MS);
        const [{ is_probe } = {}] = await sql('select is_probe from webhooks.senders where pointer = $1', pointer);
        if (is_probe === false && running >= mostSenders) return;
        if (is_probe === false) [running, seen.senders] = [running + 1, seen.senders + 1];
        await sender(sqsEvent([pointer]), lasting(lifeSeconds * 1_000));
        if (is_probe === false) running--;
      }
      const sqs = { send: async ({ input }) => invocations.push(invoke(input.MessageBody)) };
      const eventBridge = { send: async ({ input }) => ({ Entries: input.Entries.map(() => ({ EventId: 'sent' })) }) };
      const scheduler = createScheduler({ database: { call }, sqs, eventBridge, log });
      invocations.push(scheduler({}, lasting(Number.POSITIVE_INFINITY)));

      const publishing = world.publish(clock, ({ scopeId }, events) => {
        const data = JSON.stringify({ padding: 'x'.repeat(events[0].bytes ?? 0) });
        const type = TYPES[events[0].route ?? 'deposit'];
        const columns = [events.map(() => scopeId), events.map(({ id }) => id), events.map(() => type)];
        return call(
          'publish_batch',
          ...columns,
          events.map(() => data),
        );
      });
      const acting = Object.entries(acts).map(async ([second, act]) => {
        await clock.until(Number(second));
        await act({ sql, call, merchants: world.merchants, secondKey, seen });
      });
      try {
        await Promise.all([publishing, ...acting, clock.until(seconds)]);
        return { ...world, seen: { ...seen, lines: [...lines] } };
      } finally {
        isOver = true;
        await Promise.all(invocations);
        restore();
      }
    });
  } finally {
    await client.end();
    await test.drop();
  }
}

/** Plays the scenario and checks its bounds, and that nothing went wrong on our side. */
export async function play(scenario) {
  const run = await playToService(scenario);
  expectGroups(run, scenario);
  expectWithin(run.seen, scenario.service ?? {});
  expect(run.seen.lines.filter(({ level }) => level === 'ERROR')).toEqual([]);
  return run;
}

async function callOn(client, now, name, args) {
  const placeholders = args.map((_, index) => `$${index + 2}`).join(', ');
  const text = `select set_config('simulation.now', $1, false), webhooks.${name}(${placeholders}) as result`;
  return (await client.query(text, [now, ...args])).rows[0].result;
}

const idOf = (name) =>
  `00000000-0000-4000-8000-${name
    .slice(1)
    .split('-')
    .map((part) => part.padStart(6, '0'))
    .join('')}`;
