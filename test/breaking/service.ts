import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { status } from '../support/receiver.ts';
import { createRig, HOST, sqsEvent } from '../support/rig.ts';

/** Each leaves a merchant with work that takes its own path through rounds and ticks. */
export const SCENARIOS = {
  accepted: ({ publish }) => publish(),
  refused: ({ publish, answer }) => publish(answer(() => status(410))),
  retried: ({ publish, answer }) =>
    publish(answer(({ headers }) => status(headers['X-Webhook-Attempt'] > 1 ? 200 : 503))),
  async 'published just before a change'({ driver, endpoint, publish }) {
    await publish();
    for (const enabled of [false, true]) await driver.put(endpoint, { enabled });
    await publish();
  },
  async 'left by a sender that died'({ driver, publish }) {
    await publish();
    const dead = await driver.lease();
    await dead.begin(dead.bindings);
    await driver.watch();
    await driver.advance(10, { renew: false });
  },
  'answered after its sender lapsed': ({ driver, publish, answer }) =>
    publish(answer(() => driver.watch().then(() => status(200)))),
};

/** Real rounds and real senders, on a clock that only the test moves. */
export async function createService() {
  const rig = await createRig();
  const { driver } = rig;
  // No evidence expires, as if every probe and check passed. Only the work itself can then show a fault.
  await driver.sql('update webhooks.settings set evidence_seconds = 1000000000');

  async function prepare(scenario) {
    const endpoint = await driver.create({}, randomUUID());
    rig.receiver.hosts[HOST] = {};
    const answer = (respond) => Object.assign(rig.receiver.hosts[HOST], { respond });
    await SCENARIOS[scenario]({ driver, endpoint, answer, publish: () => driver.publishMany(1, endpoint.scopeId) });
    return {
      health: async () => (await driver.health(endpoint.scopeId)).status,
      hasFlowed: async () =>
        (await driver.deliveries(endpoint)).at(-1)?.attempts.some((one) => one.http_status) ?? false,
      isDone: async () => ['delivered', 'failed'].includes((await driver.deliveries(endpoint)).at(-1)?.state),
    };
  }

  /** Makes rounds, and starts a sender for each pointer, until the function that it returns is called. */
  function run() {
    const senders = [];
    let remainingMs = 600_000;
    const rounds = (async () => {
      while (remainingMs > 0) {
        const { pointers = [] } = await driver.round(true).catch(() => ({}));
        for (const pointer of pointers) {
          senders.push(rig.sender(sqsEvent([pointer]), { getRemainingTimeInMillis: () => remainingMs || 60_000 }));
        }
        await sleep(40);
      }
    })();
    return async () => {
      remainingMs = 0;
      await rounds;
      await Promise.all(senders);
      await driver.sql('delete from webhooks.senders');
    };
  }

  return { driver, prepare, run, stop: rig.stop };
}
