import type { Failure } from '../contract/delivery.ts';
import type { Revision } from './back-office.ts';

interface OfScope {
  /** The same in each repeat of a notice. */
  notice_id: string;
  created_at: string;
  scope_id: string;
}

interface OfEndpoint extends OfScope, Pick<Revision, 'label' | 'routes'> {
  webhook_id: string;
}

interface Destination {
  webhook_id: string;
  host: string;
}

/**
 * The `detail` of each type of notice.
 *
 * @example
 * const since = (detail: NoticeDetails['endpoint.failing']) => new Date(detail.failing_since);
 */
export interface NoticeDetails {
  /** `imported` is true only if an operator's import made the endpoint. No session's save can set it. */
  'endpoint.changed': OfEndpoint & Revision & { imported: boolean };
  'endpoint.failing': OfEndpoint & { failing_since: string };
  'endpoint.recovered': OfEndpoint;
  'delivery.failed': OfEndpoint & {
    delivery_id: string;
    event_id: string;
    reason: 'gone' | 'attempts_exhausted';
    attempts: number;
    http_status: number | null;
    failure: Failure;
  };
  'event.voided': OfScope & {
    event_id: string;
    cancelled_deliveries: number;
    received_by: Destination[];
    /** A request had left for these and had no answer yet. */
    in_flight_to: Destination[];
    /** An attempt there ended in a way that does not show whether the server kept the event, such as a timeout. */
    may_have_reached: Destination[];
    /** All three lists are empty. */
    is_safe_to_replace: boolean;
  };
  'scope.offboarded': OfScope & { disabled_endpoints: number; cancelled_deliveries: number };
}

/**
 * A notice as EventBridge hands it to a rule's target, without the fields that EventBridge adds to every event.
 *
 * @example
 * export async function handler(notice: Notice) {
 *   if (notice['detail-type'] === 'endpoint.failing') await mailOwner(notice.detail.scope_id, notice.detail.label);
 * }
 */
export type Notice = {
  [Type in keyof NoticeDetails]: { source: 'paygate.webhooks'; 'detail-type': Type; detail: NoticeDetails[Type] };
}[keyof NoticeDetails];
