import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Endpoint, Missed } from '../../client/back-office.ts';
import { ROUTES } from '../../contract/delivery.ts';
import { isPaused, useAccount, useHost } from '../context.ts';
import type { Saved } from '../editing/form.tsx';
import { Deliveries } from '../history/deliveries.tsx';
import { Resends } from '../history/resends.tsx';
import { Revisions } from '../history/revisions.tsx';
import { ResendSeveral, type Several } from '../sending/resend-several.tsx';
import { SendTest } from '../sending/send-test.tsx';
import { holdUpOf, StandingNotice } from '../standing.tsx';
import { Badge, Button, ErrorNotice, Live, Notice, Spotlight, type Tone } from '../widgets.tsx';
import { addressOf } from '../words/phrases.ts';
import type { Word } from '../words/say.ts';
import { OwedNotices, useOwed } from './owed.tsx';

const LISTS = ['deliveries', 'resends', 'revisions'] as const;

function Routes({ routes }: Endpoint): VNode {
  const { say } = useHost();
  return (
    <dl class="routes">
      {ROUTES.map((route) => (
        <div key={route}>
          <dt>{say(`route_${route}`)}</dt>
          <dd>{routes[route].fallback ? say('sameAsDeposits') : <code>{addressOf(routes[route])}</code>}</dd>
        </div>
      ))}
    </dl>
  );
}

function Count({ name, tone, count, capped }: { name: Word; tone: Tone; count?: number; capped?: boolean }): VNode {
  const { say } = useHost();
  return (
    <div class={count ? tone : 'plain'}>
      <dt>{say(name)}</dt>
      <dd>{count === undefined ? '–' : say.number(count, capped)}</dd>
    </div>
  );
}

/** A failed or cancelled delivery stays in the history after its event is resent, so only "Missed" raises an alarm. */
function Counts({ endpoint, owed }: { endpoint: Endpoint; owed: Missed | undefined }): VNode {
  const { say } = useHost();
  const { pending, delivered, failed, cancelled } = endpoint.deliveries;
  return (
    <div class="tally">
      <dl class="counts">
        <Count name="state_delivered" tone="good" count={delivered} />
        <Count name="state_pending" tone="warn" count={pending} />
        <Count name="missed" tone="bad" count={owed?.count} capped={owed?.capped} />
        {owed && owed.while_disabled > 0 && (
          <Count name="passedBy" tone="warn" count={owed.while_disabled} capped={owed.while_disabled_capped} />
        )}
      </dl>
      {failed + cancelled > 0 && <small>{say('inHistory', { failed, cancelled })}</small>}
    </div>
  );
}

function SavedNotice({ version, cancelled_deliveries: count }: Saved): VNode {
  const { say } = useHost();
  if (version === 1) {
    return (
      <Spotlight>
        <Notice tone="good" title={say('addedTitle')}>
          {say('addedText')}
        </Notice>
      </Spotlight>
    );
  }
  return (
    <Notice tone="good" title={say('savedTitle', { version })}>
      {count > 0 && say('savedText', { count })}
    </Notice>
  );
}

interface Props {
  endpoint: Endpoint;
  startsOpen: boolean;
  saved: Saved | undefined;
  onEdit(): void;
}

export function EndpointCard({ endpoint, startsOpen, saved, onEdit }: Props): VNode {
  const { say } = useHost();
  const account = useAccount();
  const { mayWrite, openDialog } = account;
  const { id, label, enabled, version } = endpoint;
  const [list, setList] = useState<(typeof LISTS)[number] | undefined>(startsOpen ? 'deliveries' : undefined);
  // The dialogs say that their results are under Deliveries, so each send opens that list afresh.
  const [sends, setSends] = useState(0);
  const owed = useOwed(endpoint, list !== undefined);
  const state = !enabled ? 'disabled' : isPaused(account, id) ? 'paused' : 'enabled';

  function onSent(): void {
    setSends((count) => count + 1);
    setList('deliveries');
    void owed.refresh();
  }
  const test = (): void => openDialog((close) => <SendTest endpoint={endpoint} onSent={onSent} onClose={close} />);
  const resend = (events?: Several): void =>
    openDialog((close) => <ResendSeveral endpoint={endpoint} events={events} onSent={onSent} onClose={close} />);

  return (
    <section class="card" aria-label={label} tabIndex={-1}>
      <div class="heading">
        <div class="title">
          <h3>
            <bdi>{label}</bdi>
          </h3>
          <Badge tone={({ enabled: 'good', paused: 'warn', disabled: 'plain' } as const)[state]}>{say(state)}</Badge>
          <small>{say('version', { version })}</small>
        </div>
        {mayWrite && (
          <div class="actions">
            {enabled && <Button onClick={test}>{say('sendTest')}</Button>}
            {enabled && <Button onClick={() => resend()}>{say('resendMenu')}</Button>}
            <Button onClick={onEdit}>{say('edit')}</Button>
          </div>
        )}
      </div>
      <div class="overview">
        <Routes {...endpoint} />
        <Counts endpoint={endpoint} owed={owed.value} />
      </div>
      <Live>
        {saved && <SavedNotice {...saved} />}
        {enabled && holdUpOf(account, id) === 'endpointPaused' && <StandingNotice of="endpointPaused" />}
        {Boolean(owed.error) && !account.isOutOfDate && <ErrorNotice title={say('notCounted')} error={owed.error} />}
        {owed.value && <OwedNotices endpoint={endpoint} owed={owed.value} onResend={resend} />}
      </Live>
      <div class="history">
        <div class="tabs">
          {LISTS.map((name) => (
            <Button key={name} aria-expanded={list === name} onClick={() => setList(list === name ? undefined : name)}>
              {say(name)}
            </Button>
          ))}
        </div>
        {list === 'deliveries' && <Deliveries key={sends} endpoint={endpoint} />}
        {list === 'resends' && <Resends id={id} />}
        {list === 'revisions' && <Revisions id={id} />}
      </div>
    </section>
  );
}
