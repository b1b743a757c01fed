// For a page with <div id="webhooks" data-scope-id="…">, which loads this file with <script type="module">.
// With no bundler, serve node_modules/paygate-webhooks/dist/client/portal.js yourself. It imports nothing.
import { mountPortal, stepUpInPopup } from '/assets/portal.js';

const element = document.querySelector('#webhooks');
mountPortal(element, {
  scopeId: element.dataset.scopeId,
  stepUp: stepUpInPopup((nonce) => `/auth/step-up?nonce=${nonce}`),
  supportUrl: '/help',
});
