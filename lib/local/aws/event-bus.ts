import { randomUUID } from 'node:crypto';
import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { z } from 'zod';
import { NOTICE_SOURCE } from '../../contract/delivery.ts';
import { AwsError, type AwsService, localClientConfig, startAwsService } from './service.ts';

const BUS_NAME = 'paygate-webhooks';

const entry = z.object({
  EventBusName: z.literal(BUS_NAME),
  Source: z.string().min(1),
  DetailType: z.string().min(1).max(128),
  Detail: z.string(),
});
const putRequest = z.object({ Entries: z.array(entry).min(1).max(10) });

export interface BusEvent {
  source: string;
  type: string;
  detail: Record<string, unknown>;
}

export interface LocalEventBus extends AwsService {
  client: EventBridgeClient;
  name: string;
  /** All that the bus has taken, oldest first. */
  events: BusEvent[];
  /** An entry that this picks fails inside a 200, as EventBridge's can. */
  failsEntry?: (event: BusEvent) => boolean;
  /** A bus that has been deleted still answers `PutEvents` with success, and drops the events. */
  isGone?: boolean;
}

/** EventBridge's `PutEvents` and `DescribeEventBus`. */
export async function startEventBus(onNotice?: (notice: BusEvent) => void): Promise<LocalEventBus> {
  const service = await startAwsService({
    DescribeEventBus() {
      if (bus.isGone) throw new AwsError('ResourceNotFoundException', `Event bus ${BUS_NAME} does not exist.`);
      return { Name: BUS_NAME };
    },
    PutEvents(input) {
      const Entries = putRequest.parse(input).Entries.map(({ Source, DetailType, Detail }) => {
        const event = { source: Source, type: DetailType, detail: JSON.parse(Detail) };
        if (bus.failsEntry?.(event)) return { ErrorCode: 'InternalFailure' };
        if (!bus.isGone) bus.events.push(event);
        if (Source === NOTICE_SOURCE) onNotice?.(event);
        return { EventId: randomUUID() };
      });
      return { Entries, FailedEntryCount: Entries.filter((result) => result.ErrorCode).length };
    },
  });
  const client = new EventBridgeClient(localClientConfig(service.endpoint));
  const bus: LocalEventBus = Object.assign(service, { client, name: BUS_NAME, events: [] });
  return bus;
}
