import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { BackOffice, Endpoint, Missed, Resend } from '../../client/back-office.ts';
import { useAccount, useHost, useLatest } from '../context.ts';
import { Conclusion, Dialog } from '../dialog.tsx';
import { useReading } from '../reading.ts';
import { HoldUpNotice, useResendRefusal } from '../standing.tsx';
import { Button, ErrorNotice, Form, Live, Notice } from '../widgets.tsx';
import { Confirm, Submit, useWrite, WriteFailure } from '../writing.tsx';
import { type Choice, ChoiceFields, FIRST_CHOICE, faultOf, sinceOf } from './choice.tsx';

export type Several =
  { while_disabled: true } | (({ missed: true } | { since: string }) & { include_pending?: boolean });
type Count = Pick<Missed, 'count' | 'capped'> & { oldest_created_at?: string | null };

function eventsOf(choice: Choice): Several | undefined {
  const { kind, include_pending } = choice;
  if (faultOf(choice)) return undefined;
  return kind === 'missed'
    ? { missed: true, include_pending }
    : { since: sinceOf(choice).toISOString(), include_pending };
}

async function countOf(backOffice: BackOffice, id: string, events: Several): Promise<Count> {
  if ('while_disabled' in events) {
    const { while_disabled, while_disabled_capped } = await backOffice.missed(id);
    return { count: while_disabled, capped: while_disabled_capped };
  }
  const since = 'since' in events ? events.since : undefined;
  return backOffice.missed(id, { since, include_pending: events.include_pending });
}

/** How many events a resend would send. It gives no count that was made for an earlier choice. */
function useCount(id: string, events: Several | undefined): { counted?: Count; error?: unknown } {
  const { backOffice, refreshMs } = useHost();
  const choice = JSON.stringify(events);
  const read = async () => ({ choice, counted: events && (await countOf(backOffice, id, events)) });
  const { value, error } = useReading(read, [choice], refreshMs);
  return { counted: value?.choice === choice ? value?.counted : undefined, error };
}

/** A resend whose answer is slow or lost is found among the endpoint's resends, by its correlation id. */
function useOwnResend(id: string, tried: string[]): Resend | undefined {
  const { backOffice, refreshMs } = useHost();
  const read = async (): Promise<Resend[]> => (tried.length > 0 ? (await backOffice.resends(id)).items : []);
  return useReading(read, [tried], refreshMs).value?.find(({ correlation_id }) => tried.includes(correlation_id ?? ''));
}

function Forecast({ counted, error }: { counted?: Count; error?: unknown }): VNode {
  const { say } = useHost();
  if (error) return <ErrorNotice title={say('notCounted')} error={error} />;
  if (!counted) return <Notice tone="plain" title={say('counting')} />;
  const { count, capped, oldest_created_at } = counted;
  return (
    <Notice tone="plain" title={say(count > 0 ? 'willBeSent' : 'nothingToResend', { count, capped })}>
      {oldest_created_at && say('oldestFrom', { time: say.time(oldest_created_at) })}
    </Notice>
  );
}

function Queued({ id, count, capped }: Count & { id: string }): VNode {
  const { say } = useHost();
  return (
    <>
      <Notice
        tone={count > 0 ? 'good' : 'plain'}
        title={say(count > 0 ? 'queuedTitle' : 'nothingToResend', { count, capped })}
      >
        {count > 0 && say('queuedText')}
      </Notice>
      <HoldUpNotice id={id} />
    </>
  );
}

interface Props {
  endpoint: Endpoint;
  /** Without these, the person chooses. */
  events?: Several;
  onSent(): void;
  onClose(): void;
}

export function ResendSeveral({ endpoint, events: given, onSent, onClose }: Props): VNode {
  const { backOffice, say } = useHost();
  const { refresh } = useAccount();
  const latest = useLatest(endpoint);
  const { id, version } = latest;
  const refusal = useResendRefusal(latest);
  const [choice, setChoice] = useState(FIRST_CHOICE);
  const [wasSubmitted, setSubmitted] = useState(false);
  const [tried, setTried] = useState<string[]>([]);
  const [receipt, setReceipt] = useState<Count>();
  const events = given ?? eventsOf(choice);
  const forecast = useCount(id, events);
  const own = useOwnResend(id, tried);
  const write = useWrite();
  const queued = receipt ?? (own && { count: own.count ?? 0, capped: own.capped });

  function resend(): void {
    setSubmitted(true);
    if (!events) return;
    void write.start(async (stepUp, signal) => {
      const confirm = async (nonce: string, correlationId: string): Promise<string> => {
        const token = await stepUp(nonce, correlationId);
        setTried((earlier) => [...earlier, correlationId]);
        return token;
      };
      setReceipt(
        await backOffice.redeliver({ id, version, ...events }, confirm, { signal }).finally(() => void refresh()),
      );
    });
  }
  useLayoutEffect(() => given && resend(), []);
  useLayoutEffect(() => queued && onSent(), [Boolean(queued)]);

  function choose(changes: Partial<Choice>): void {
    const next = { ...choice, ...changes };
    // A request that is still being checked, or was never answered, is for the earlier choice. It must be neither
    // confirmed nor reported as this one.
    if (JSON.stringify(eventsOf(next)) !== JSON.stringify(events)) {
      write.abandon();
      setTried([]);
    }
    setChoice(next);
  }

  const settled = refusal ?? (queued && <Queued id={id} count={queued.count} capped={queued.capped} />);
  const goesBack = !settled && write.isConfirming && (!given || write.step.name === 'sending');
  const leave = goesBack ? write.abandon : onClose;
  const outlook = (
    <>
      {events && <Forecast {...forecast} />}
      <HoldUpNotice id={id} />
    </>
  );
  return (
    <Dialog title={say('resendEvents')} onEscape={leave}>
      {settled ? (
        <Conclusion onClose={onClose}>{settled}</Conclusion>
      ) : (
        <>
          <Confirm write={write} onBack={leave}>
            {given && 'include_pending' in given && <p>{say('withMissed')}</p>}
            {outlook}
          </Confirm>
          <Form hidden={write.isConfirming} onSubmit={resend}>
            <WriteFailure write={write} what="resend" />
            {!given && <ChoiceFields choice={choice} wasSubmitted={wasSubmitted} onChange={choose} />}
            <Live>{outlook}</Live>
            <div class="actions">
              <Button onClick={onClose}>{say('cancel')}</Button>
              <Submit write={write} disabled={forecast.counted?.count === 0}>
                {say('resend')}
              </Submit>
            </div>
          </Form>
        </>
      )}
    </Dialog>
  );
}
