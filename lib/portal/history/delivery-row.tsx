import type { VNode } from 'preact';
import type { Attempt, Delivery, Endpoint } from '../../client/back-office.ts';
import { isPaused, useAccount, useHost } from '../context.ts';
import { ResendOne } from '../sending/resend-one.tsx';
import { holdUpOf } from '../standing.tsx';
import { Badge, Button, Time, type Tone } from '../widgets.tsx';
import { adviceOn, outcomeOf } from '../words/phrases.ts';
import type { Say, Word } from '../words/say.ts';

const TONES: Record<Delivery['state'], Tone> = {
  pending: 'warn',
  delivered: 'good',
  failed: 'bad',
  cancelled: 'plain',
};

const isTest = ({ event_type }: Delivery): boolean => event_type === 'webhook.test';

function Attempts({ attempts }: { attempts: Attempt[] }): VNode {
  const { say } = useHost();
  return (
    <table>
      <thead>
        <tr>
          {(['attempt', 'started', 'result', 'took'] as const).map((column) => (
            <th key={column} scope="col">
              {say(column)}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {attempts.map((attempt) => (
          <tr key={attempt.number}>
            <td>{say.number(attempt.number)}</td>
            <td>{say.time(attempt.started_at)}</td>
            <td>{outcomeOf(say, attempt)}</td>
            <td>{attempt.duration_ms === null ? '–' : say.duration(attempt.duration_ms)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function explanationOf(say: Say, delivery: Delivery, isHeld: boolean): string {
  const { attempts, reason, voided, event_accepted, is_resend, next_attempt_at } = delivery;
  const last = attempts.at(-1);
  const sentences = [
    is_resend && say('isResend', { time: say.time(delivery.created_at) }),
    last ? adviceOn(say, last) : say('noAttempt'),
    isTest(delivery) ? say('testNotRetried') : reason && reason !== 'voided' && say(`why_${reason}`),
    voided && say(event_accepted ? 'withdrawnAfterDelivery' : 'why_voided'),
    next_attempt_at && (isHeld ? say('waitsForPause') : say('nextAttempt', { time: say.time(next_attempt_at) })),
  ];
  return sentences.filter(Boolean).join(' ');
}

/** Where the event stands, if the delivery's own state does not say. */
function remarkOn(delivery: Delivery): Word | undefined {
  const { state, voided, event_accepted, replaced_by } = delivery;
  if (replaced_by) return 'resentLater';
  if (voided || isTest(delivery) || state === 'pending' || state === 'delivered') return undefined;
  return event_accepted ? 'acceptedAllTheSame' : 'notResent';
}

interface Props {
  endpoint: Endpoint;
  delivery: Delivery;
  /** Left out when the list already shows only this event. */
  onShowEvent?(eventId: string): void;
}

export function DeliveryRow({ endpoint, delivery, onShowEvent }: Props): VNode {
  const { say } = useHost();
  const account = useAccount();
  const { event_id, event_type, state, reason, attempts, replaced_by, voided } = delivery;
  const last = attempts.at(-1);
  const isHeld = isPaused(account, endpoint.id);
  const isResendable =
    !isTest(delivery) && !voided && !replaced_by && (state !== 'pending' || (last && !holdUpOf(account, endpoint.id)));
  const explanation = explanationOf(say, delivery, isHeld);
  const remark = remarkOn(delivery);
  const outcome =
    state === 'cancelled' && reason ? say(`end_${reason}`) : last ? outcomeOf(say, last) : say('notAttempted');
  const resend = (): void =>
    account.openDialog((close) => <ResendOne endpoint={endpoint} delivery={delivery} onClose={close} />);

  return (
    <details>
      <summary class="row delivery">
        <Badge tone={voided || (remark && remark !== 'notResent' && state === 'failed') ? 'plain' : TONES[state]}>
          {say(`state_${state}`)}
        </Badge>
        <span class="event">
          <span>{event_type}</span>
          <code>{event_id}</code>
          {delivery.is_resend && <Badge tone="plain">{say('resendBadge')}</Badge>}
          {voided && reason !== 'voided' && <Badge tone="bad">{say('end_voided')}</Badge>}
        </span>
        <span class="outcome">
          {outcome}
          {remark && <small class={remark === 'notResent' ? 'error' : ''}>{say(remark)}</small>}
        </span>
        <Time of={delivery.bound_at} />
      </summary>
      <div class="attempts">
        {last && <Attempts attempts={attempts} />}
        {explanation && <p>{explanation}</p>}
        {account.mayWrite && endpoint.enabled && isResendable && (
          <Button onClick={resend}>{say(state === 'pending' ? 'sendNow' : 'resendEvent')}</Button>
        )}
        {onShowEvent && (replaced_by || delivery.is_resend) && (
          <Button class="quiet" onClick={() => onShowEvent(event_id)}>
            {say('showWholeEvent')}
          </Button>
        )}
      </div>
    </details>
  );
}
