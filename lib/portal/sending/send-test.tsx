import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Endpoint } from '../../client/back-office.ts';
import { ROUTES } from '../../contract/delivery.ts';
import { useAccount, useHost, useLatest } from '../context.ts';
import { Dialog } from '../dialog.tsx';
import { HoldUpNotice, holdUpOf } from '../standing.tsx';
import { Button, ErrorNotice, Field, Form, Live, Select } from '../widgets.tsx';
import { addressOf, type Route } from '../words/phrases.ts';
import { Progress, useNewestDelivery } from './progress.tsx';

function Result({ id, eventId }: { id: string; eventId: string }): VNode {
  const { value, error } = useNewestDelivery(id, eventId);
  return <Progress id={id} delivery={value} error={error} />;
}

export function SendTest({
  endpoint,
  onSent,
  onClose,
}: {
  endpoint: Endpoint;
  onSent(): void;
  onClose(): void;
}): VNode {
  const { backOffice, say } = useHost();
  const { id, routes } = useLatest(endpoint);
  const isHeldUp = Boolean(holdUpOf(useAccount(), id));
  // A result belongs to its route, so choosing another route replaces both.
  const [test, setTest] = useState<{ route: Route; isAsking?: boolean; eventId?: string; error?: unknown }>({
    route: 'deposit',
  });
  const { route, isAsking, eventId, error } = test;

  async function send(): Promise<void> {
    if (isAsking) return;
    const asking = { route, isAsking: true };
    setTest(asking);
    const outcome = await backOffice.sendTest(id, route).then(
      ({ event_id }) => ({ eventId: event_id }),
      (error) => ({ error }),
    );
    setTest((last) => (last === asking ? { route, ...outcome } : last));
    onSent();
  }

  return (
    <Dialog title={say('sendTest')} onEscape={onClose}>
      <p>{say.around('testText', { type: <code>webhook.test</code> })}</p>
      <Form onSubmit={send}>
        <Field label={say('route')}>
          {(control) => (
            <Select
              {...control}
              value={route}
              choices={ROUTES.map((name) => [name, `${say(`route_${name}`)}: ${addressOf(routes[name])}`])}
              onChoose={(next) => setTest({ route: next })}
            />
          )}
        </Field>
        <Live>
          <HoldUpNotice id={id} />
          {isHeldUp ? <p>{say('testHeldUp')}</p> : eventId && <Result key={eventId} id={id} eventId={eventId} />}
          {Boolean(error) && <ErrorNotice title={say('testFailed')} error={error} />}
        </Live>
        <div class="actions">
          <Button onClick={onClose}>{say('close')}</Button>
          <button type="submit" class="primary" aria-busy={isAsking} disabled={isHeldUp}>
            {say('send')}
          </button>
        </div>
      </Form>
    </Dialog>
  );
}
