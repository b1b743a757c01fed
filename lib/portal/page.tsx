import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { BackOfficeError, createBackOffice } from '../client/back-office.ts';
import { type Account, AccountContext, type Host, HostContext, useAccount, useHost } from './context.ts';
import { EndpointForm, type Saved } from './editing/form.tsx';
import { EndpointCard } from './endpoint/card.tsx';
import type { PortalOptions } from './options.ts';
import { useReading } from './reading.ts';
import { isAllWell, readOverview, StandingNotice, standingOf } from './standing.tsx';
import { Badge, Button, ErrorNotice, Link, Live, Notice } from './widgets.tsx';
import { createSay } from './words/say.ts';

const DEFAULT_REFRESH_SECONDS = 5;

function Endpoints({ saved, onEdit }: { saved: Saved | undefined; onEdit(id: string): void }): VNode {
  const { say } = useHost();
  const { endpoints, mayWrite, closed } = useAccount();
  return (
    <>
      {endpoints.length === 0 && !closed && (
        <div class="card empty">
          <h3>{say('emptyTitle')}</h3>
          <p>{say(mayWrite ? 'emptyText' : 'emptyTextForReader')}</p>
        </div>
      )}
      {endpoints.map((endpoint, index) => (
        <EndpointCard
          key={endpoint.id}
          endpoint={endpoint}
          startsOpen={index === 0}
          saved={saved?.webhook_id === endpoint.id && saved.version === endpoint.version ? saved : undefined}
          onEdit={() => onEdit(endpoint.id)}
        />
      ))}
    </>
  );
}

function Trouble({ error, isShown }: { error: unknown; isShown: boolean }): VNode {
  const { say, signInUrl } = useHost();
  if (statusOf(error) !== 401) return <ErrorNotice title={say(isShown ? 'outOfDate' : 'notLoaded')} error={error} />;
  return (
    <Notice tone="warn" title={say('signedOutTitle')} action={<Link href={signInUrl}>{say('signIn')}</Link>}>
      {say('signedOutText')}
    </Notice>
  );
}

function statusOf(error: unknown): number | undefined {
  return error instanceof BackOfficeError ? error.status : undefined;
}

function Webhooks(): VNode {
  const { backOffice, say, refreshMs, stepUp, preview } = useHost();
  const { value, error, refresh } = useReading(() => readOverview(backOffice), [backOffice], refreshMs);
  const [dialog, setDialog] = useState<VNode>();
  const [saved, setSaved] = useState<Saved>();

  const isSignedOut = statusOf(error) === 401;
  // What was read under a session is not left on the screen after it, or for someone else. It stays withheld
  // until a read succeeds, though the next failure may be of another kind.
  const withheld = useRef<typeof value>(undefined);
  if (isSignedOut || statusOf(error) === 403) withheld.current = value;
  const shown = value === withheld.current ? undefined : value;
  const isReader = !stepUp || Boolean(preview);
  const mayWrite = !isReader && !value?.closed;
  // A dialog that came back after a spell of reading only would begin its resend again.
  useLayoutEffect(() => setDialog(undefined), [isReader]);

  const openDialog: Account['openDialog'] = (dialogFor) => {
    // A slow write can report after its dialog has closed, and must not close the next one.
    const opened: VNode = dialogFor(() => setDialog((open) => (open === opened ? undefined : open)));
    setDialog(opened);
    setSaved(undefined);
  };
  const edit = (id: string): void => openDialog((close) => <EndpointForm id={id} onSaved={setSaved} onClose={close} />);

  return (
    <AccountContext.Provider
      value={value && { ...value, mayWrite, isSignedOut, isOutOfDate: Boolean(error), refresh, openDialog }}
    >
      <div class="page stack" tabIndex={-1}>
        <header class="heading">
          <div>
            <div class="title">
              <h2>{say('title')}</h2>
              {shown && !error && isAllWell(shown) && <Badge tone="good">{say('sending')}</Badge>}
            </div>
            <p class="muted">{say('subtitle')}</p>
          </div>
          {shown && mayWrite && (
            <Button class="primary" onClick={() => edit(crypto.randomUUID())}>
              {say('addEndpoint')}
            </Button>
          )}
        </header>
        <Live>
          {preview && (
            <Notice tone="plain" title={say('previewTitle')}>
              {say('previewText')}
            </Notice>
          )}
          {Boolean(error) && <Trouble error={error} isShown={Boolean(shown)} />}
          {shown && <StandingNotice of={standingOf(shown)} />}
          {!value && !error && <p class="card none">{say('loading')}</p>}
        </Live>
        {shown && <Endpoints saved={saved} onEdit={edit} />}
      </div>
      {!isReader && dialog}
    </AccountContext.Provider>
  );
}

export function Page({ options }: { options: PortalOptions }): VNode {
  const { scopeId, baseUrl, words, locale, refreshSeconds } = options;
  const host: Host = {
    ...options,
    backOffice: useMemo(() => createBackOffice({ scopeId, baseUrl }), [scopeId, baseUrl]),
    say: useMemo(() => createSay({ words, locale }), [words, locale]),
    names: useMemo(() => new Map(), []),
    refreshMs: (refreshSeconds || DEFAULT_REFRESH_SECONDS) * 1_000,
  };
  return (
    <HostContext.Provider value={host}>
      <div class="portal">
        <Webhooks />
      </div>
    </HostContext.Provider>
  );
}
