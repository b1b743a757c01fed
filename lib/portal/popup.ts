import type { PortalStepUp } from './options.ts';

export class PopupBlocked extends Error {}

// The token comes back by a channel, because a provider's opener policy may cut `window.opener`.
const channelFor = (nonce: string): BroadcastChannel => new BroadcastChannel(`step-up:${nonce}`);

/**
 * A `stepUp` that opens your sign-in in a popup. The popup's last page, on your origin, calls `finishStepUp`.
 *
 * @example
 * const stepUp = stepUpInPopup((nonce) => `/auth/step-up?nonce=${nonce}`);
 */
export function stepUpInPopup(urlFor: (nonce: string) => string): PortalStepUp {
  return (nonce, _correlationId, signal) =>
    new Promise((resolve, reject) => {
      const popup = window.open(urlFor(nonce), '_blank', 'popup,width=480,height=640');
      if (!popup) throw new PopupBlocked('The browser blocked the popup.');
      const channel = channelFor(nonce);
      channel.onmessage = ({ data: token }) => resolve(token);
      signal.addEventListener('abort', () => {
        channel.close();
        popup.close();
        reject(signal.reason);
      });
    });
}

/**
 * Hands the ID token to the tab that asked for this nonce, and closes the popup.
 *
 * @example
 * finishStepUp(nonce, idToken);
 */
export function finishStepUp(nonce: string, idToken: string): void {
  channelFor(nonce).postMessage(idToken);
  window.close();
}
