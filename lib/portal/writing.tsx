import type { VNode } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { BackOfficeError, type StepUp } from '../client/back-office.ts';
import { useHost } from './context.ts';
import { SetModalContext } from './dialog.tsx';
import { PopupBlocked } from './popup.ts';
import { Button, ErrorNotice, Live, Notice, type Parent, Spotlight } from './widgets.tsx';
import type { Word } from './words/say.ts';

/** Until a write is `sending`, abandoning it leaves nothing, because the service stores nothing without the token. */
type Step =
  | { name: 'idle'; failure?: { error?: unknown; mayBeStored: boolean } }
  | { name: 'checking' }
  | { name: 'confirming'; nonce: string; correlationId: string; proceed(token: string): void }
  | { name: 'sending' };

export interface Write {
  step: Step;
  /** Whether `Confirm` is to be shown in place of the form. */
  isConfirming: boolean;
  /** Does nothing while an earlier write is under way. It resolves when this one has ended or is abandoned. */
  start(write: (stepUp: StepUp, signal: AbortSignal) => Promise<void>): Promise<void>;
  abandon(): void;
}

function isRefusal(error: unknown): boolean {
  return error instanceof BackOfficeError && error.status !== undefined && error.status >= 400 && error.status < 500;
}

/** Runs one write at a time, and tells which step it has reached. */
export function useWrite(): Write {
  const [step, setStep] = useState<Step>({ name: 'idle' });
  const running = useRef<AbortController | undefined>(undefined);
  // A write that went out with its token and was not refused may have been stored, whatever a later try is told.
  const mayBeStored = useRef(false);
  const abandon = (): void => running.current?.abort();
  useLayoutEffect(() => abandon, []);

  async function start(write: Parameters<Write['start']>[0]): Promise<void> {
    if (running.current) return;
    running.current = new AbortController();
    const { signal } = running.current;
    let token: string | undefined;

    async function stepUp(nonce: string, correlationId: string): Promise<string> {
      signal.throwIfAborted();
      token = await new Promise<string>((proceed) => setStep({ name: 'confirming', nonce, correlationId, proceed }));
      signal.throwIfAborted();
      setStep({ name: 'sending' });
      return token;
    }

    setStep({ name: 'checking' });
    try {
      const abandoned = new Promise((_, reject) => signal.addEventListener('abort', reject));
      await Promise.race([write(stepUp, signal), abandoned]);
      setStep({ name: 'idle' });
    } catch (error) {
      mayBeStored.current ||= Boolean(token) && !isRefusal(error);
      const failure = { error: signal.aborted ? undefined : error, mayBeStored: mayBeStored.current };
      setStep({ name: 'idle', failure: signal.aborted && !token ? undefined : failure });
    }
    running.current = undefined;
  }

  return { step, isConfirming: step.name === 'confirming' || step.name === 'sending', start, abandon };
}

/** Why the last write failed. */
export function WriteFailure({ write: { step }, what }: { write: Write; what: 'save' | 'resend' }): VNode | null {
  const { say } = useHost();
  if (step.name !== 'idle' || !step.failure) return null;
  const { error, mayBeStored } = step.failure;
  const title = say(mayBeStored ? `${what}Unconfirmed` : `${what}Refused`);
  return (
    <Spotlight>
      {error ? (
        <ErrorNotice title={title} error={error} />
      ) : (
        <Notice tone="warn" title={title}>
          {say('mayStillArrive')}
        </Notice>
      )}
    </Spotlight>
  );
}

export function Submit({ write, disabled, children }: Parent & { write: Write; disabled?: boolean }): VNode {
  return (
    <button type="submit" class="primary" aria-busy={write.step.name === 'checking'} disabled={disabled}>
      {children}
    </button>
  );
}

/** Calls the host's `stepUp` from a click of its own, because browsers block a popup that follows a fetch. */
function AskForStepUp({ step, onBack }: { step: Extract<Step, { name: 'confirming' }>; onBack(): void }): VNode {
  const { say, stepUp } = useHost();
  const setModal = useContext(SetModalContext);
  const [note, setNote] = useState<Word>('stepUpNext');
  const asking = useRef<AbortController | undefined>(undefined);
  useLayoutEffect(
    () => () => {
      asking.current?.abort();
      setModal(true);
    },
    [],
  );

  async function ask(): Promise<void> {
    asking.current?.abort();
    asking.current = new AbortController();
    const { signal } = asking.current;
    setModal(false);
    setNote('stepUpWaiting');
    try {
      const token = await stepUp?.(step.nonce, step.correlationId, signal);
      if (!token) throw new Error('stepUp gave no token.');
      step.proceed(token);
    } catch (error) {
      if (signal.aborted) return;
      setModal(true);
      setNote(error instanceof PopupBlocked ? 'stepUpBlocked' : 'stepUpFailed');
    }
  }

  return (
    <>
      <p class={note === 'stepUpBlocked' || note === 'stepUpFailed' ? 'error' : 'muted'} role="status">
        {say(note)}
      </p>
      <div class="actions">
        <Button onClick={onBack}>{say('goBack')}</Button>
        <Button class="primary" onClick={ask}>
          {say('continue')}
        </Button>
      </div>
    </>
  );
}

/** Shows what is about to happen, and has the person confirm it. The children stay live during the step-up. */
export function Confirm({ write, onBack, children }: Parent & { write: Write; onBack(): void }): VNode | null {
  const { say } = useHost();
  const { step } = write;
  if (step.name === 'confirming') {
    return (
      <Spotlight key="confirming">
        <Live>{children}</Live>
        <AskForStepUp step={step} onBack={onBack} />
      </Spotlight>
    );
  }
  if (step.name !== 'sending') return null;
  return (
    <Spotlight key="sending">
      <p>{say('onItsWay')}</p>
      <div class="actions">
        <Button onClick={write.abandon}>{say('stopWaiting')}</Button>
      </div>
    </Spotlight>
  );
}
