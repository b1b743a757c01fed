import { setTimeout as sleep } from 'node:timers/promises';
import type { DestinationStream } from 'pino';
import { createIntake } from '../api/intake.ts';
import { createPublishApi } from '../api/publish-api.ts';
import { createReadApi } from '../api/read-api.ts';
import { publishingSelfCheck, readApiSelfCheck, writeApiSelfCheck } from '../api/self-check.ts';
import { createWriteApi } from '../api/write-api.ts';
import type { EventType } from '../contract/delivery.ts';
import type { SigningMode } from '../contract/settings/signing.ts';
import { setUpSigning } from '../deploy/register-key.ts';
import { createOperator, type Operator } from '../operator/operator.ts';
import { operatorSelfCheck } from '../operator/self-check.ts';
import { createLog, type Log } from '../runtime/log.ts';
import { createScheduler } from '../scheduler/scheduler.ts';
import { schedulerSelfCheck } from '../scheduler/self-check.ts';
import { senderSelfCheck } from '../sender/self-check.ts';
import { createSender } from '../sender/sender.ts';
import { kmsSigner, kmsUnwrapper } from '../sender/signing/signer.ts';
import { type Database, openDatabase } from '../store/database.ts';
import { readStatus } from '../store/on-call.ts';
import { activateKey } from '../store/signing-keys.ts';
import { mountDoctorAliases, type SelfChecks } from './aws/doctor-aliases.ts';
import { emulatorKeys, emulatorQueues, refuseEmulatorsPair } from './aws/emulator.ts';
import { type BusEvent, type LocalEventBus, startEventBus } from './aws/event-bus.ts';
import { type Gateway, startGateway } from './aws/gateway.ts';
import { startIntakeQueue } from './aws/intake-queue.ts';
import { builtInKeys, ensureKey, type KeySource } from './aws/key-source.ts';
import { type LocalKms, startKms } from './aws/kms.ts';
import { startPoller } from './aws/poller.ts';
import { startSchedule } from './aws/schedule.ts';
import { type LocalSqs, startSqs } from './aws/sqs.ts';
import { mountBackOffice } from './back-office.ts';
import { createIssuer, type Issuer } from './issuer.ts';
import { type Restartable, restartable, Teardown } from './lifecycle.ts';
import { type LocalInternet, startInternet } from './network/internet.ts';
import { startCluster } from './postgres/cluster.ts';
import { prepareDatabase, type RoleOptions } from './postgres/prepare.ts';
import { type OnArrival, startReceiver } from './receiver.ts';
import { mountLocalRoutes } from './routes.ts';

const CONTROL_HOST = 'control.paygate.co';

const READY_WITHIN_MS = 30_000;
// How long a stack that is stopping waits for attempts in flight.
const GRACE_MS = 4_000;

export interface StackOptions extends Omit<RoleOptions, 'warn'> {
  /** By default a free one. */
  port?: number;
  /** Origins that may write besides the stack's own, such as a dev server that proxies `/v1/bo`. */
  allowOrigin?: string[];
  /** By default a throwaway cluster, whose commits wait for the disk if it is `durable`. */
  databaseUrl?: string;
  durable?: boolean;
  /** An emulator whose SQS and, unless `builtInKms`, KMS replace the built-in ones. */
  awsEndpoint?: string;
  builtInKms?: boolean;
  /** By default `kms`. */
  signing?: SigningMode;
  /** Accepted besides the standard three. */
  eventTypes?: EventType[];
  /** Columns of `webhooks.settings`. */
  settings?: Record<string, number>;
  logDestination?: DestinationStream;
  logLevel?: 'info' | 'warn' | 'silent';
  /** Sees what reaches the built-in receiver. */
  onArrival?: OnArrival;
  onNotice?(notice: BusEvent): void;
  /** Abandons the start, and undoes what there is of it. */
  signal?: AbortSignal;
}

export interface LocalStack {
  origin: string;
  /** As the schema's owner. */
  databaseUrl: string;
  intakeQueueUrl: string;
  gateway: Gateway;
  issuer: Issuer;
  internet: LocalInternet;
  kms: LocalKms;
  sqs: LocalSqs;
  eventBus: LocalEventBus;
  operator: Operator;
  /** What `doctor` runs. */
  selfChecks: SelfChecks;
  scheduler: Restartable;
  poller: Restartable;
  /** The id of the key that took over because the database's active one was not in this KMS. */
  replacementKid: string | undefined;
  stop(): Promise<void>;
}

/** The deployed handlers, each under its own role, among local parts. Resolves once the sender is ready. */
export async function startStack(options: StackOptions = {}): Promise<LocalStack> {
  const teardown = new Teardown(options.signal);
  try {
    return await assemble(options, teardown);
  } catch (error) {
    await teardown.run();
    throw error;
  }
}

async function assemble(options: StackOptions, teardown: Teardown): Promise<LocalStack> {
  const { awsEndpoint, durable, signal, logLevel = 'info' } = options;
  const logOf = (service: string): Log => createLog(service, options.logDestination).child({}, { level: logLevel });

  const gateway = teardown.add(await startGateway(options.port ?? 0, logOf('gateway')));
  const { origin } = gateway;
  const sqs = teardown.add(await (awsEndpoint === undefined ? startSqs() : emulatorQueues(awsEndpoint, gateway.port)));
  const databaseUrl = options.databaseUrl ?? teardown.add(await startCluster({ durable, signal })).url;
  const warn = (detail: string): void => logOf('migrate').warn({ detail }, 'roles are shared');
  const settings = { added_event_types: options.eventTypes, ...options.settings };
  const as = await prepareDatabase(databaseUrl, settings, { ...options, warn });
  teardown.add({ stop: () => Promise.all(Object.values(as).map((pool) => pool.close())) });

  const kms = teardown.add(await startKms());
  const hasEmulatorKms = awsEndpoint && !options.builtInKms;
  const keys = hasEmulatorKms ? emulatorKeys(awsEndpoint) : await builtInKeys(kms, databaseUrl);
  const replacementKid = await ensureKey(as.operator, keys);
  const signing = setUpLocalSigning(databaseUrl, keys, options.signing ?? 'kms');
  await (hasEmulatorKms ? signing.catch(refuseEmulatorsPair) : signing);
  const eventBus = teardown.add(await startEventBus(options.onNotice));
  const receiver = teardown.add(await startReceiver(origin, options.onArrival ?? (() => {})));
  const internet = teardown.add(await startInternet(receiver.port));
  const issuer = await createIssuer(origin);
  const { identity } = issuer;
  const origins = [origin, ...(options.allowOrigin ?? [])];

  const operator = createOperator({ database: as.operator, kms: keys.client, log: logOf('operator') });
  Object.assign(gateway.lambdas, {
    'read-api': createReadApi({ database: as.read_api, log: logOf('read-api'), identity }),
    'write-api': createWriteApi({ database: as.write_api, log: logOf('write-api'), identity, origins }),
    publish: createPublishApi({ database: as.publish_api, log: logOf('publish') }),
  });
  mountLocalRoutes(gateway, { issuer, internet, keys, operator, origins });
  mountBackOffice(gateway, issuer);
  const intake = teardown.add(
    await startIntakeQueue({
      endpoint: sqs.endpoint,
      name: `paygate-webhooks-${gateway.port}-intake`,
      handler: createIntake({ database: as.publish_api, log: logOf('intake') }),
      log: logOf('poller'),
    }),
  );

  const queues = { sqs: sqs.client, queueUrl: sqs.queueUrl };
  const sending = {
    database: as.sender,
    sign: kmsSigner(keys.client),
    unwrap: kmsUnwrapper(keys.client),
    network: internet.network,
    controlHosts: [CONTROL_HOST],
    log: logOf('sender'),
  };
  const poller = teardown.add(
    restartable(() =>
      startPoller({
        ...queues,
        log: logOf('poller'),
        graceMs: GRACE_MS,
        createInstance: () => createSender(sending),
      }),
    ),
  );

  const log = logOf('scheduler');
  const bus = { eventBridge: eventBus.client, eventBusName: eventBus.name };
  const schedulerHandler = createScheduler({ database: as.scheduler, ...queues, ...bus, log });
  const scheduler = teardown.add(restartable(() => startSchedule(schedulerHandler, log)));

  const selfChecks: SelfChecks = {
    'read-api': readApiSelfCheck(as.read_api, identity),
    'write-api': writeApiSelfCheck(as.write_api, identity),
    publish: publishingSelfCheck(as.publish_api),
    intake: publishingSelfCheck(as.publish_api),
    scheduler: schedulerSelfCheck({ database: as.scheduler, ...queues, ...bus }),
    sender: senderSelfCheck(sending),
    operator: operatorSelfCheck({ database: as.operator, kms: keys.client }),
  };
  mountDoctorAliases(gateway, selfChecks);

  await untilReady(as.operator, replacementKid, signal);
  const parts = { gateway, issuer, internet, kms, sqs, eventBus, operator, selfChecks, scheduler, poller };
  return { origin, databaseUrl, intakeQueueUrl: intake.url, ...parts, replacementKid, stop: () => teardown.run() };
}

async function setUpLocalSigning(ownerUrl: string, keys: KeySource, signing: SigningMode): Promise<void> {
  const wrappingKeyArn = await keys.wrappingKey();
  const owner = openDatabase({ connectionString: ownerUrl });
  await setUpSigning(owner, keys.client, { signing, wrappingKeyArn }).finally(() => owner.close());
}

/** A pause that an earlier run left in the database is no fault, and can only be lifted once the stack is up. */
async function untilReady(operator: Database, replacementKid: string | undefined, signal?: AbortSignal): Promise<void> {
  const deadline = performance.now() + READY_WITHIN_MS;
  for (;;) {
    const hasKey = replacementKid === undefined || (await activateKey(operator, replacementKid, true)) === 'active';
    const { gauges, evidence, pauses, keys } = await readStatus(operator);
    const areProven = keys.every((key) => key.proven || key.state !== 'active');
    const isOnlyPaused = pauses.some((pause) => pause.scope_id === null) && Object.values(evidence).every(Boolean);
    if (hasKey && areProven && (gauges.outage === null || isOnlyPaused)) return;
    if (performance.now() > deadline)
      throw new Error(`The sender did not become ready: ${gauges.outage ?? 'a key is not proven'}.`);
    await sleep(25, undefined, { signal });
  }
}
