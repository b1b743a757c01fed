import { createContext, type VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { useAccount, useHost } from './context.ts';
import { Button, Link, Live, Notice, type Parent, Spotlight } from './widgets.tsx';

/**
 * Makes the enclosing dialog modal or not. A modal dialog covers and disables the whole page, and so also a prompt
 * that the host shows for its step-up.
 */
export const SetModalContext = createContext<(isModal: boolean) => void>(() => {});

function focusedIn(node: Node): HTMLElement | null {
  return (node.getRootNode() as ShadowRoot).activeElement as HTMLElement | null;
}

/** A modal dialog that is open for as long as it is rendered. Escape only calls `onEscape`. */
export function Dialog({ title, onEscape, children }: Parent & { title: string; onEscape(): void }): VNode {
  const { say, signInUrl } = useHost();
  const { isSignedOut } = useAccount();
  const element = useRef<HTMLDialogElement>(null);

  function setModal(isModal: boolean): void {
    const dialog = element.current;
    if (!dialog?.isConnected || (dialog.open && dialog.matches(':modal') === isModal)) return;
    const focused = focusedIn(dialog);
    dialog.close();
    dialog.previousElementSibling?.toggleAttribute('inert', !isModal);
    if (isModal) dialog.showModal();
    else dialog.show();
    if (dialog.contains(focused)) focused?.focus();
  }

  useLayoutEffect(() => {
    const dialog = element.current as HTMLDialogElement;
    const opener = focusedIn(dialog);
    const surroundings = opener?.closest<HTMLElement>('[tabindex="-1"]');
    setModal(true);
    return () => {
      element.current = null;
      dialog.previousElementSibling?.removeAttribute('inert');
      dialog.close();
      // A button such as "Resend them" goes once its work is done.
      (opener?.isConnected ? opener : surroundings)?.focus({ preventScroll: true });
    };
  }, []);

  function dismiss(event: Event): void {
    event.preventDefault();
    onEscape();
  }

  return (
    <dialog
      ref={element}
      aria-label={title}
      onKeyDown={(event) => event.key === 'Escape' && !event.isComposing && dismiss(event)}
      onCancel={dismiss}
      // Browsers close a dialog at a second request whatever `cancel` does, so it is opened again.
      onClose={() => element.current?.open || setModal(true)}
    >
      <h3>{title}</h3>
      <Live>
        {isSignedOut && (
          <Notice tone="warn" title={say('signedOutTitle')} action={<Link href={signInUrl}>{say('signIn')}</Link>}>
            {say('signedOutInForm')}
          </Notice>
        )}
      </Live>
      <SetModalContext.Provider value={setModal}>{children}</SetModalContext.Provider>
    </dialog>
  );
}

/** The end of a dialog: what came of it, and a way out. */
export function Conclusion({ onClose, children }: Parent & { onClose(): void }): VNode {
  const { say } = useHost();
  return (
    <Spotlight>
      <Live>{children}</Live>
      <div class="actions">
        <Button onClick={onClose}>{say('close')}</Button>
      </div>
    </Spotlight>
  );
}
