import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { GetQueueAttributesCommand } from '@aws-sdk/client-sqs';
import { createVerifier, type WebhookEvent } from '../client/verify.ts';
import { pathOf } from '../contract/api/routes.ts';
import type { EventType } from '../contract/delivery.ts';
import { eventType } from '../contract/fields.ts';
import type { SigningMode } from '../contract/settings/signing.ts';
import { withConnection } from '../deploy/owner-session.ts';
import { bodyOf, LocalMerchant } from './merchant.ts';
import type { Arrival } from './receiver.ts';
import { type LocalStack, startStack } from './stack.ts';

const SETTLED_WITHIN_MS = 30_000;
const LOOK_EVERY_MS = 10;

// One statement sees one moment, so an event cannot slip past it while it moves from one table to the other.
const OPEN_WORK = `select exists (select from webhooks.unbound_events) or exists (select from webhooks.open_bindings)
  as "isOpen"`;

/**
 * How to start the service for a test.
 *
 * @example
 * const options: TestOptions = { eventTypes: ['deposit.refunded'] };
 */
export interface TestOptions {
  /** As on your stack. */
  eventTypes?: EventType[];
  signing?: SigningMode;
  /** A test database of your own, whose user owns it and may create roles. By default a throwaway PostgreSQL starts. */
  databaseUrl?: string;
  /** Each further database on one server needs its own. */
  rolePrefix?: string;
}

/**
 * A merchant with one endpoint, which accepts every event that verifies.
 *
 * @example
 * expect(await merchant.events()).toMatchObject([{ type: 'deposit.settled' }]);
 */
export interface TestMerchant {
  scopeId: string;
  /** Waits until everything has settled, and gives each event that arrived, verified, in the order of publishing. */
  events(): Promise<WebhookEvent[]>;
  /** The same events as the text that was signed, in which `1.10` is still `1.10`. */
  bodies(): Promise<string[]>;
}

/**
 * The whole service, running in this process.
 *
 * @example
 * const ledger = new pg.Pool({ connectionString: webhooks.databaseUrl });
 */
export interface TestWebhooks {
  /** The API's, and what the commands take as `--origin`. */
  origin: string;
  /** For the SQL publisher. The ledger may keep its own tables there. */
  databaseUrl: string;
  /** For `createHttpPublisher`. */
  publishUrl: string;
  /** For an SQS client, with any credentials. */
  sqsEndpoint: string;
  intakeQueueUrl: string;
  /** The merchant gets the events that are published from now on. Its id is random unless you give one. */
  addMerchant(scopeId?: string): Promise<TestMerchant>;
  /** Resolves once every event that has been committed or queued has been delivered or rejected. */
  settled(): Promise<void>;
  /** Waits until everything has settled, and gives the events that the service rejected, oldest first. */
  rejections(): Promise<{ id: string | null; scope_id: string | null; code: string; detail: string }[]>;
  stop(): Promise<void>;
}

/**
 * Starts the service for a ledger's own tests. It needs real timers.
 *
 * @example
 * const webhooks = await startWebhooks();
 * const merchant = await webhooks.addMerchant();
 * await settleDeposit(webhooks.databaseUrl, merchant.scopeId);
 * expect(await merchant.events()).toMatchObject([{ type: 'deposit.settled' }]);
 * await webhooks.stop();
 */
export async function startWebhooks(options: TestOptions = {}): Promise<TestWebhooks> {
  const { error } = eventType.array().optional().safeParse(options.eventTypes);
  if (error) throw new TypeError(`eventTypes: ${error.issues[0]?.message}`);
  const arrivals: Arrival[] = [];
  const onArrival = (arrival: Arrival): void => void arrivals.push(arrival);
  const stack = await startStack({ ...options, onArrival, logLevel: 'warn', logDestination: process.stderr });
  const { origin, databaseUrl, intakeQueueUrl, stop } = stack;

  async function addMerchant(scopeId: string = randomUUID()): Promise<TestMerchant> {
    const verify = createVerifier({ keysUrl: origin + pathOf('readKeyset'), scopeId });
    const webhookId = randomUUID();
    const host = `${webhookId}.merchant.co`;
    bodyOf(await new LocalMerchant(origin, scopeId).saveEndpoint(webhookId, { deposit_url: `https://${host}` }));

    async function received(): Promise<{ event: WebhookEvent; text: string }[]> {
      const sql = 'select id from webhooks.events where scope_id = $1 order by seq';
      const published = await readOnceSettled<{ id: string }>(stack, sql, scopeId);
      const byId = new Map(arrivals.filter((each) => each.host === host).map((each) => [each.eventId, each]));
      const inOrder = published.flatMap(({ id }) => byId.get(id) ?? []);
      return Promise.all(
        inOrder.map(async ({ body, headers }) => ({ event: await verify(body, headers), text: `${body}` })),
      );
    }
    return {
      scopeId,
      events: async () => (await received()).map(({ event }) => event),
      bodies: async () => (await received()).map(({ text }) => text),
    };
  }

  return {
    origin,
    databaseUrl,
    publishUrl: origin + pathOf('publishEvents'),
    sqsEndpoint: stack.sqs.endpoint,
    intakeQueueUrl,
    addMerchant,
    settled: async () => void (await readOnceSettled(stack, 'select')),
    rejections: () =>
      readOnceSettled(stack, 'select id, scope_id, code, detail from webhooks.rejected_events order by key'),
    stop,
  };
}

function readOnceSettled<Row>(stack: LocalStack, sql: string, ...values: string[]): Promise<Row[]> {
  return withConnection({ connectionString: stack.databaseUrl }, async (client) => {
    const deadline = performance.now() + SETTLED_WITHIN_MS;
    // The queue comes first, because a message leaves it only after its event is in the database.
    while ((await hasQueuedEvents(stack)) || (await client.query(OPEN_WORK)).rows[0].isOpen) {
      if (performance.now() > deadline) {
        throw new Error(
          `Events are still on their way after ${SETTLED_WITHIN_MS / 1_000} s. Delivery may be paused, or an endpoint ` +
            `that addMerchant did not make may be failing: see "paygate-webhooks status --origin ${stack.origin}".`,
        );
      }
      await sleep(LOOK_EVERY_MS);
    }
    return (await client.query(sql, values)).rows;
  });
}

async function hasQueuedEvents({ sqs, intakeQueueUrl: QueueUrl }: LocalStack): Promise<boolean> {
  const AttributeNames = (['', 'NotVisible', 'Delayed'] as const).map(
    (state) => `ApproximateNumberOfMessages${state}` as const,
  );
  const { Attributes = {} } = await sqs.client.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames }));
  return AttributeNames.some((name) => Attributes[name] !== '0');
}
