import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { createVerifier, type WebhookEvent } from '../../client/verify.ts';
import type { Delivery } from '../../contract/api/history.ts';
import { pathOf } from '../../contract/api/routes.ts';
import { EVENT_TYPES, type EventType } from '../../contract/delivery.ts';
import { LocalMerchant } from '../../local/merchant.ts';
import { type Arrival, startReceiver } from '../../local/receiver.ts';
import type { LocalStack } from '../../local/stack.ts';
import { sampleEvent } from '../samples.ts';

const HOST = 'hooks.merchant.co';
const DEPOSIT_URL = `https://${HOST}/paygate/deposits`;
const RETRY_SECONDS = 10;
const FILLS = 2_000;
const PATIENCE_MS = 15_000;

type Print = (line: string) => void;

/** Prints what the stack answered at each step, and throws at the first answer that is wrong. */
export async function tellStory({ origin, internet }: LocalStack, print: Print): Promise<void> {
  const story = new Story(origin, print);
  const receiver = await startReceiver(origin, (arrival) => story.receive(arrival));
  internet.setHost(HOST, { forward_port: receiver.port });
  try {
    await story.saveEndpoint();
    await story.refuseBadUrl();
    await story.deliverEachType();
    await story.deliverLargeEvent();
    await story.retry();
    await story.cancel();
    await story.readHealth();
  } finally {
    await receiver.stop();
  }
}

class Story {
  readonly #merchant: LocalMerchant;
  readonly #print: Print;
  readonly #verify: ReturnType<typeof createVerifier>;
  readonly #webhookId = randomUUID();
  readonly #verified: (Arrival & { event: WebhookEvent })[] = [];
  #isServerDown = false;

  constructor(origin: string, print: Print) {
    this.#merchant = new LocalMerchant(origin);
    this.#print = print;
    this.#verify = createVerifier({ keysUrl: origin + pathOf('readKeyset'), scopeId: this.#merchant.scopeId });
  }

  /** The merchant's server. A signature that does not verify throws, which answers 500. */
  async receive(arrival: Arrival): Promise<number> {
    this.#verified.push({ ...arrival, event: await this.#verify(arrival.body, arrival.headers) });
    return this.#isServerDown ? 503 : 204;
  }

  async saveEndpoint(): Promise<void> {
    this.#print(`\n1. A merchant's owner saves the endpoint ${DEPOSIT_URL}`);
    const { status, body, challenge } = await this.#merchant.saveEndpoint(this.#webhookId, {
      deposit_url: DEPOSIT_URL,
    });
    this.#show(`With only a session: ${challenge?.status} ${challenge?.body.code}`, challenge?.status, 403);
    this.#show(
      `After step-up for that very request: ${status}, version ${body.version}`,
      [status, body.version],
      [201, 1],
    );
  }

  async refuseBadUrl(): Promise<void> {
    const url = `${DEPOSIT_URL}?token=secret`;
    this.#print(`\n2. The owner tries ${url}`);
    const { status, body } = await this.#merchant.saveEndpoint(this.#webhookId, { deposit_url: url }, 1);
    const { rule, detail } = body.errors?.[0] ?? {};
    this.#show(`${status} ${body.code}, rule "${rule}": ${detail}`, [status, rule], [422, 'query']);
  }

  async deliverEachType(): Promise<void> {
    this.#print("\n3. The ledger publishes each type of event, and the merchant's server verifies it");
    for (const type of EVENT_TYPES) {
      const { id, data } = await this.#publish(type);
      const { state, attempts } = await this.#afterAttempt(id, 1);
      const arrival = this.#verified.find(({ event }) => event.id === id);
      const signature = arrival ? `signature verified with key ${arrival.kid.slice(0, 8)}` : 'not verified';
      this.#show(
        `${type.padEnd(23)} ${id}: ${signature}, answered ${attempts[0]?.http_status}, ${state}`,
        [state, arrival?.event.type, arrival?.event.data],
        ['delivered', type, data],
      );
    }
  }

  async deliverLargeEvent(): Promise<void> {
    this.#print('\n4. A payout lists more fills than KMS can sign, so the key that KMS wraps signs it');
    const fills = Array.from({ length: FILLS }, (_, index) => ({ fill_id: `fill_${index + 1}`, amount: '125.00' }));
    const { id, data } = await this.#publish('withdrawal.terminal', { fills });
    const { state } = await this.#afterAttempt(id, 1);
    const arrival = this.#verified.find(({ event }) => event.id === id);
    const signature = arrival ? `signature verified with key ${arrival.kid.slice(0, 8)}` : 'not verified';
    this.#show(
      `${id}: ${arrival?.body.length.toLocaleString('en-US')} bytes, ${signature}, ${state}`,
      [state, isDeepStrictEqual(arrival?.event.data, data), arrival?.kid === this.#verified[0]?.kid],
      ['delivered', true, false],
    );
  }

  async retry(): Promise<void> {
    this.#print(`\n5. The merchant's server is down for a moment, so the retry comes after ${RETRY_SECONDS} seconds`);
    const { event_id } = await this.#failOnce();
    const { state, attempts } = await this.#afterAttempt(event_id, 2);
    const [firstAt = 0, secondAt = 0] = attempts.map((attempt) => Date.parse(attempt.started_at));
    const seconds = (secondAt - firstAt) / 1_000;
    const [first, second] = this.#verified.filter(({ event }) => event.id === event_id);
    const bytes = second && first?.body.equals(second.body) ? 'the same bytes' : 'other bytes';
    this.#show(
      `${event_id}: attempt 2 came ${seconds.toFixed(1)} s later with ${bytes}, answered ${attempts[1]?.http_status}, ${state}`,
      [state, bytes, seconds >= RETRY_SECONDS],
      ['delivered', 'the same bytes', true],
    );
  }

  async cancel(): Promise<void> {
    this.#print('\n6. The owner changes the URL while a delivery waits for its retry');
    const { event_id } = await this.#failOnce();
    const change = { deposit_url: 'https://payments.merchant.co/webhooks' };
    const { status, body } = await this.#merchant.saveEndpoint(this.#webhookId, change, 1);
    const receipt = [status, body.version, body.cancelled_deliveries];
    this.#show(`Saved: ${status}, version ${body.version}, cancelled deliveries: ${receipt[2]}`, receipt, [200, 2, 1]);
    const { state, next_attempt_at } = await this.#afterAttempt(event_id, 1);
    this.#show(
      `${event_id}: ${state}, next attempt: ${next_attempt_at ?? 'none'}`,
      [state, next_attempt_at],
      ['cancelled', null],
    );
  }

  async readHealth(): Promise<void> {
    this.#print('\n7. The back-office reads the health, which shows hosts and never paths');
    const { sender, endpoints } = await this.#merchant.integrations();
    this.#show(`Sender: ${sender.status}`, sender, { status: 'healthy', reason: null });
    const { routes, deliveries } = endpoints[0] ?? {};
    const counts = Object.entries(deliveries ?? {}).map(([state, count]) => `${count} ${state}`);
    this.#show(
      `${routes?.deposit.host}: ${counts.join(', ')}`,
      [routes?.deposit, deliveries],
      [
        { host: 'payments.merchant.co', has_path: true, fallback: false },
        { pending: 0, delivered: EVENT_TYPES.length + 2, failed: 0, cancelled: 1 },
      ],
    );
  }

  async #failOnce(): Promise<Delivery> {
    this.#isServerDown = true;
    const { id } = await this.#publish('deposit.settled');
    const delivery = await this.#afterAttempt(id, 1);
    this.#isServerDown = false;
    const status = delivery.attempts[0]?.http_status;
    this.#show(`${id}: attempt 1 answered ${status}, ${delivery.state}`, [status, delivery.state], [503, 'pending']);
    return delivery;
  }

  async #publish(type: EventType, moreData: object = {}): Promise<ReturnType<typeof sampleEvent>> {
    const sample = sampleEvent(type);
    const event = { ...sample, data: { ...sample.data, ...moreData } };
    check(await this.#merchant.publish(event), [{ id: event.id, status: 'accepted' }]);
    return event;
  }

  async #afterAttempt(eventId: string, number: number): Promise<Delivery> {
    const deadline = performance.now() + PATIENCE_MS;
    while (performance.now() < deadline) {
      const delivery = (await this.#merchant.deliveries(this.#webhookId)).find(({ event_id }) => event_id === eventId);
      if (delivery && delivery.attempts.length >= number) return delivery;
      await sleep(100);
    }
    throw new Error(`Attempt ${number} of ${eventId} did not come within ${PATIENCE_MS / 1_000} seconds.`);
  }

  #show(line: string, seen: unknown, expected: unknown): void {
    this.#print(`   ${line}`);
    check(seen, expected);
  }
}

function check(seen: unknown, expected: unknown): void {
  if (isDeepStrictEqual(seen, expected)) return;
  throw new Error(`Wrong answer: expected ${JSON.stringify(expected)} and got ${JSON.stringify(seen)}.`);
}
