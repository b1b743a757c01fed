import type { Words } from './words/english.ts';

/**
 * Has the person sign in again, with `max_age=0` and this `nonce`, and gives the ID token. It is called during a click,
 * so it may open a popup or a dialog of your own. `signal` aborts once the token is no longer wanted.
 *
 * @example
 * const stepUp: PortalStepUp = stepUpInPopup((nonce) => `/auth/step-up?nonce=${nonce}`);
 */
export type PortalStepUp = (nonce: string, correlationId: string, signal: AbortSignal) => Promise<string>;

/**
 * What the host tells the portal. It only decides what is shown: the API checks every request against the session.
 *
 * @example
 * const options: PortalOptions = { scopeId, stepUp: isOwner ? stepUp : undefined, supportUrl: '/help' };
 */
export interface PortalOptions {
  /** The signed-in merchant's scope. */
  scopeId: string;
  /** Leave it out for a person who may only read. */
  stepUp?: PortalStepUp;
  /** Says that this is a theme preview, and offers no change even if `stepUp` is given. */
  preview?: boolean;
  /** Turns the `sub` of the person who made a change into a name. It is asked once for each person. */
  nameOf?(personId: string): string | undefined | Promise<string | undefined>;
  /** Replaces any of the phrases in `ENGLISH`. */
  words?: Partial<Words>;
  /** For dates, numbers and the plurals of `words`, such as `de-CH`. The default is the browser's. */
  locale?: string;
  /** Linked to when the platform has paused or closed the account. */
  supportUrl?: string;
  /** Opened in a new tab when the session has ended, so that an open form is kept. */
  signInUrl?: string;
  /** How often a visible page reads again. The default is 5. */
  refreshSeconds?: number;
  /** What comes before `/v1/bo` on the page's own origin, such as `/api`. */
  baseUrl?: string;
}
