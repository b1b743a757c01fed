import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { BackOfficeError, type Delivery, type Endpoint, type RedeliveryReceipt } from '../../client/back-office.ts';
import { useAccount, useHost, useLatest } from '../context.ts';
import { Conclusion, Dialog } from '../dialog.tsx';
import { HoldUpNotice, useResendRefusal } from '../standing.tsx';
import { Button, Form, Notice } from '../widgets.tsx';
import { Confirm, Submit, useWrite, WriteFailure } from '../writing.tsx';
import { Progress, useNewestDelivery } from './progress.tsx';

interface Props {
  endpoint: Endpoint;
  /** The delivery that the person is looking at. The service makes no copy if the event has a newer one by then. */
  delivery: Delivery;
  onClose(): void;
}

/** Resends one event, and stays open to show how that goes. */
export function ResendOne({ endpoint, delivery, onClose }: Props): VNode {
  const { backOffice, say } = useHost();
  const { refresh } = useAccount();
  const latest = useLatest(endpoint);
  const { id, version } = latest;
  const refusal = useResendRefusal(latest);
  const { event_id } = delivery;
  const reading = useNewestDelivery(id, event_id);
  const [receipt, setReceipt] = useState<RedeliveryReceipt>();
  const write = useWrite();
  const { step } = write;

  const newest = reading.value ?? delivery;
  const isReplaced = newest.id !== delivery.id;
  const error = step.name === 'idle' && step.failure?.error;
  const isVoided = newest.voided || (error instanceof BackOfficeError && error.code === 'event_voided');
  const eventId = <code>{event_id}</code>;

  function resend(): void {
    void write.start(async (stepUp, signal) => {
      const redelivery = { id, version, event_id, delivery_id: delivery.id };
      setReceipt(await backOffice.redeliver(redelivery, stepUp, { signal }).finally(() => void refresh()));
    });
  }
  useLayoutEffect(resend, []);

  /** What has become of the event, once there is nothing left to confirm. */
  function outcome(): ComponentChildren {
    if (isVoided) return <Notice tone="warn" title={say('why_voided')} />;
    if (refusal) return refusal;
    // While the person's own request is on its way, a newer delivery is most likely its result.
    if (!receipt && (!isReplaced || step.name === 'sending')) return undefined;
    const wasDue = receipt?.count === 0 && receipt.previous_delivery?.id === delivery.id;
    return (
      <>
        {receipt?.count ? (
          <p>{say.around('eventResent', { id: eventId })}</p>
        ) : (
          <Notice tone="warn" title={say(wasDue ? 'alreadyDueTitle' : 'alreadyResentTitle')}>
            {say('noFurtherCopy')}
          </Notice>
        )}
        <Progress id={id} delivery={isReplaced || wasDue ? newest : undefined} error={reading.error} />
      </>
    );
  }

  const settled = outcome();
  const outlook = (
    <>
      <p>{say.around('eventWillBeSent', { id: eventId })}</p>
      {newest.event_accepted && <Notice tone="warn" title={say('secondCopy')} />}
      <HoldUpNotice id={id} />
    </>
  );
  return (
    <Dialog title={say('resendEvent')} onEscape={step.name === 'sending' && !settled ? write.abandon : onClose}>
      {settled ? (
        <Conclusion onClose={onClose}>{settled}</Conclusion>
      ) : (
        <>
          <Confirm write={write} onBack={onClose}>
            {outlook}
          </Confirm>
          <Form hidden={write.isConfirming} onSubmit={resend}>
            <WriteFailure write={write} what="resend" />
            {outlook}
            <div class="actions">
              <Button onClick={onClose}>{say('cancel')}</Button>
              <Submit write={write}>{say('resend')}</Submit>
            </div>
          </Form>
        </>
      )}
    </Dialog>
  );
}
