// The whole of what a back-office does in the browser: find out who is signed in, and mount the portal for them.
import { mountPortal, type Portal, stepUpInPopup } from '../../portal/index.ts';
import { DEMO_NAMES } from '../server/demo-merchant.ts';
import type { Session } from '../server/settings.ts';

const REFRESH_SECONDS = 1;

const part = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;
let mounted: { session: string; portal: Portal } | undefined;

function show(session: Session | null): void {
  part('loading').hidden = true;
  part('signed-in').hidden = !session;
  part('person').textContent = session?.person ?? '';
  part('read-only').hidden = session?.mayWrite ?? true;
  // A portal outlives its session, so that the same person can sign in again and finish their form.
  part('signed-out').hidden = Boolean(session ?? mounted);
  if (!session || JSON.stringify(session) === mounted?.session) return;

  mounted?.portal.unmount();
  const portal = mountPortal(part('webhooks'), {
    scopeId: session.scopeId,
    stepUp: session.mayWrite ? stepUpInPopup((nonce) => `/back-office/step-up?nonce=${nonce}`) : undefined,
    preview: session.preview,
    nameOf: (id) => DEMO_NAMES.get(id),
    signInUrl: '/back-office/sign-in',
    refreshSeconds: REFRESH_SECONDS,
  });
  mounted = { session: JSON.stringify(session), portal };
}

/** Another tab can end or replace the session. A read that fails is made up for by the next. */
async function followSession(): Promise<void> {
  await fetch('/back-office/session', { signal: AbortSignal.timeout(10_000) })
    .then((response) => response.json())
    .then(show, () => {});
  setTimeout(followSession, REFRESH_SECONDS * 1_000);
}

void followSession();
