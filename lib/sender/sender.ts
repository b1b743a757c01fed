import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import type { Log } from '../runtime/log.ts';
import type { Database } from '../store/database.ts';
import { type Admission, admitSender } from '../store/tick.ts';
import { cpu } from './load/cpu.ts';
import { Readiness } from './readiness.ts';
import { Shift } from './shift.ts';
import { kidsOf, Signatures } from './signing/signatures.ts';
import type { Sign, Unwrap } from './signing/signer.ts';
import { SigningQueue } from './signing/signing-queue.ts';
import { Ticks } from './ticks.ts';
import { Connector } from './transport/connector.ts';
import type { Network } from './transport/network.ts';

const POINTER = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
// A sender stays this long after its last work, so that a trickle of events does not start one each.
const IDLE_MS = 5_000;

export interface SenderDependencies {
  database: Database;
  sign: Sign;
  unwrap: Unwrap;
  network: Network;
  /** Public hosts that are nearly always up. If neither they nor any merchant can be reached, the fault is ours. */
  controlHosts: string[];
  log: Log;
  /** How long a sender stays with nothing to do. */
  idleMs?: number;
}

export type Sender = (event: SQSEvent, context: Pick<Context, 'getRemainingTimeInMillis'>) => Promise<SQSBatchResponse>;

/** The SQS handler. A pointer only admits a sender: what it may send, the database decides. */
export function createSender(dependencies: SenderDependencies): Sender {
  const { database, sign, network, log, idleMs = IDLE_MS } = dependencies;

  async function serve(pointer: string, remainingMs: () => number): Promise<void> {
    // If this fails, the scheduler sends another pointer three seconds later.
    const admission = await admitSender(database, pointer).catch((error) => log.error({ error }, 'admission failed'));
    if (!admission) return;
    const ticks = new Ticks(database, pointer);
    const queue = new SigningQueue(sign, log);
    const readiness = new Readiness(dependencies, queue);
    const connector = new Connector(network, readiness.wayOut);
    cpu.invocations++;
    try {
      if (admission.isProbe || admission.key === null) return await probe(ticks, readiness, admission);
      const postpone = ticks.postpone.bind(ticks);
      const signatures = new Signatures(admission.key, admission.largeKey, { queue, readiness, postpone, log });
      await new Shift({ ticks, signatures, connector, readiness, log, idleMs, remainingMs }).run();
    } finally {
      cpu.invocations--;
      // Nothing outlives the invocation, since Lambda freezes the process.
      connector.close();
      await readiness.close();
      queue.close();
    }
  }

  /** A tick with no work, which renews the evidence that senders can start and reach the database. */
  async function probe(ticks: Ticks, readiness: Readiness, admission: Admission): Promise<void> {
    await ticks
      .call({ kids: kidsOf(admission), isOpen: false, isLast: true, oldestUnsettled: 0 }, true)
      .then(({ upkeep }) => upkeep?.checkDue && readiness.checkAll())
      .catch((error) => log.error({ error }, 'tick failed'));
  }

  return async ({ Records }, context) => {
    const malformed: SQSRecord[] = [];
    for (const record of Records) {
      if (POINTER.test(record.body)) await serve(record.body, () => context.getRemainingTimeInMillis());
      else malformed.push(record);
    }
    for (const { messageId } of malformed) log.error({ message_id: messageId }, 'malformed pointer');
    // SQS offers these again, and in the end moves them to the dead-letter queue.
    return { batchItemFailures: malformed.map((record) => ({ itemIdentifier: record.messageId })) };
  };
}
