import type { VNode } from 'preact';
import type { Delivery } from '../../client/back-office.ts';
import { useAccount, useHost } from '../context.ts';
import { type Reading, useReading } from '../reading.ts';
import { holdUpOf, StandingNotice } from '../standing.tsx';
import { ErrorNotice, Notice } from '../widgets.tsx';
import { adviceOn, outcomeOf } from '../words/phrases.ts';

// The person is watching for this answer, so it is read more often than the page.
const WATCHED_MS = 1_000;

/** The event's newest delivery to the endpoint, or null while there is none. */
export function useNewestDelivery(id: string, event_id: string): Reading<Delivery | null> {
  const { backOffice, refreshMs } = useHost();
  const read = async (): Promise<Delivery | null> =>
    (await backOffice.deliveries(id, { event_id, limit: 1 })).items[0] ?? null;
  return useReading(read, [event_id], Math.min(WATCHED_MS, refreshMs));
}

/** How one delivery is going, for a person who has just asked for it. */
export function Progress(props: { id: string; delivery: Delivery | null | undefined; error: unknown }): VNode {
  const { id, delivery, error } = props;
  const { say } = useHost();
  const holdUp = holdUpOf(useAccount(), id);
  const attempt = delivery?.attempts.at(-1);

  if (attempt) {
    const sentences = [
      attempt.failure
        ? adviceOn(say, attempt)
        : say('answeredIn', { duration: say.duration(attempt.duration_ms ?? 0) }),
      delivery?.next_attempt_at && say('nextAttempt', { time: say.time(delivery.next_attempt_at) }),
    ];
    return (
      <Notice tone={attempt.failure ? 'bad' : 'good'} title={outcomeOf(say, attempt)}>
        {sentences.filter(Boolean).join(' ')}
      </Notice>
    );
  }
  if (delivery?.reason) {
    return (
      <Notice tone="warn" title={say(`state_${delivery.state}`)}>
        {say(`why_${delivery.reason}`)}
      </Notice>
    );
  }
  if (error) return <ErrorNotice title={say('noResultYet')} error={error} />;
  if (holdUp) return <StandingNotice of={holdUp} />;
  return (
    <Notice tone="plain" title={say('inFlightTitle')}>
      {say('inFlightText')}
    </Notice>
  );
}
