import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Endpoint, Missed } from '../../client/back-office.ts';
import { useAccount, useHost } from '../context.ts';
import { type Reading, useReading } from '../reading.ts';
import type { Several } from '../sending/resend-several.tsx';
import { holdUpOf } from '../standing.tsx';
import { Button, Notice } from '../widgets.tsx';

const QUIET_REFRESHES = 6;

/** The service's counts of what an endpoint has not had. */
export function useOwed(endpoint: Endpoint, isWatched: boolean): Reading<Missed> {
  const { backOffice, refreshMs } = useHost();
  const { id, version, enabled, deliveries } = endpoint;
  const [isOwing, setOwing] = useState(false);

  async function read(): Promise<Missed> {
    const missed = await backOffice.missed(id);
    setOwing(missed.count + missed.while_disabled > 0);
    return missed;
  }

  // An account may have a hundred endpoints, so only counts that can move without one of the inputs are read often.
  const mayMove = enabled ? isOwing || deliveries.pending > 0 : isWatched;
  const inputs = [version, deliveries.failed, deliveries.cancelled, deliveries.pending > 0];
  return useReading(read, inputs, mayMove ? refreshMs : refreshMs * QUIET_REFRESHES);
}

interface Props {
  endpoint: Endpoint;
  owed: Missed;
  onResend(events: Several): void;
}

export function OwedNotices({ endpoint: { id, enabled }, owed, onResend }: Props): VNode | null {
  const { say } = useHost();
  const account = useAccount();
  // Nothing that these notices advise can be done in a closed account.
  if (account.closed) return null;
  const missed = { count: owed.count, capped: owed.capped };
  const passedBy = { count: owed.while_disabled, capped: owed.while_disabled_capped };
  const offer = (text: string, events: Several): VNode | false =>
    account.mayWrite && enabled && <Button onClick={() => onResend(events)}>{text}</Button>;

  return (
    <>
      {owed.oldest_created_at && (
        <Notice
          tone="bad"
          title={say('missedTitle', missed)}
          action={offer(say('resendMissed', missed), { missed: true })}
        >
          {say('missedText', { ...missed, time: say.time(owed.oldest_created_at) })} {!enabled && say('enableToResend')}
        </Notice>
      )}
      {(passedBy.count > 0 || !enabled) && (
        <Notice
          tone={passedBy.count > 0 ? 'warn' : 'plain'}
          title={say(passedBy.count > 0 ? 'passedByTitle' : 'disabledTitle', passedBy)}
          action={offer(say('sendPassedBy', passedBy), { while_disabled: true })}
        >
          {say(enabled ? 'passedByText' : 'disabledText')}
        </Notice>
      )}
      {owed.waiting > 0 && !holdUpOf(account, id) && (
        <Notice
          tone="warn"
          title={say('waitingTitle', { count: owed.waiting, capped: owed.waiting_capped })}
          action={offer(say('sendNow'), { missed: true, include_pending: true })}
        >
          {say('waitingText')}
        </Notice>
      )}
    </>
  );
}
