/// <reference path="./styles/css.d.ts" />
import { h, render } from 'preact';
import type { PortalOptions } from './options.ts';
import { Page } from './page.tsx';
import styles from './styles/portal.css';

export type { PortalOptions, PortalStepUp } from './options.ts';
export { finishStepUp, stepUpInPopup } from './popup.ts';
export { ENGLISH, type Phrase, type Words } from './words/english.ts';

/**
 * A portal that is on the page.
 *
 * @example
 * useEffect(() => mountPortal(element.current, options).unmount, []);
 */
export interface Portal {
  /** Changes these options and keeps the rest. An open dialog stays, unless it may no longer write to its scope. */
  update(changes: Partial<PortalOptions>): void;
  /** Stops its reading, abandons a write that is under way, and leaves the element as it was. */
  unmount(): void;
}

/**
 * Shows a merchant's webhooks at the end of an element. The page must be on the origin that serves `/v1/bo`.
 *
 * @example
 * const portal = mountPortal(document.querySelector('#webhooks'), { scopeId, stepUp });
 */
export function mountPortal(element: Element | null, options: PortalOptions): Portal {
  if (!element) throw new TypeError('mountPortal needs an element. Call it once the element is in the page.');
  if (!options?.scopeId) throw new TypeError("mountPortal needs scopeId, the UUID of the signed-in merchant's scope.");

  const shell = document.createElement('paygate-portal');
  const root = shell.attachShadow({ mode: 'open' });
  // A content security policy that forbids inline styles still allows a sheet that a script constructs.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(styles);
  root.adoptedStyleSheets = [sheet];
  for (const type of ['keydown', 'keypress', 'keyup']) root.addEventListener(type, keepTypingInside);

  let current: PortalOptions | undefined = options;
  const draw = (): void => render(current ? h(Page, { key: current.scopeId, options: current }) : null, root);
  element.append(shell);
  draw();
  return {
    update(changes) {
      current &&= { ...current, ...changes };
      draw();
    },
    unmount() {
      current = undefined;
      draw();
      shell.remove();
    },
  };
}

/** The host cannot see that the focus is in a field, so a shortcut of its own, such as "/", would swallow the key. */
function keepTypingInside(event: Event): void {
  if ((event.target as Element).matches('input, select')) event.stopPropagation();
}
