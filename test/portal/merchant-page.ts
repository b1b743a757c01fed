import { build } from 'esbuild';
import { afterAll, expect, onTestFinished } from 'vitest';
import { documentOf, SECURITY_HEADERS } from '../../lib/reference-page/server/html.ts';
import { portalPlugin } from '../../lib/reference-page/server/page-files.ts';
import { hostFor, merchantOn, newEndpoint, recorder } from '../client/merchant.ts';
import { createProfile, DESKTOP, launchChromium, openProfile, press, see } from '../reference-page/browser.ts';
import { startTestStack } from '../support/stack.ts';

// This host needs no popup for a step-up, and reads often, which keeps the tests quick.
const HOST_SCRIPT = `
  import { mountPortal } from './lib/portal/index.ts';
  const tokenFor = (nonce) => fetch('/_local/tokens', { method: 'POST', body: JSON.stringify({ kind: 'step_up', claims: { nonce } }) })
    .then((response) => response.json()).then(({ token }) => token);
  const options = { scopeId: location.search.slice(1), stepUp: tokenFor, refreshSeconds: 0.5, supportUrl: '/help', signInUrl: '/back-office/sign-in' };
  Object.assign(window, { mountPortal, tokenFor, options, portal: mountPortal(document.querySelector('main'), options) });`;

/** A page on the stack's origin that embeds the portal, under the reference page's strict content security policy. */
async function mountHost({ gateway }) {
  const stdin = { contents: HOST_SCRIPT, resolveDir: '.' };
  const { outputFiles } = await build({ stdin, bundle: true, format: 'esm', write: false, plugins: [portalPlugin] });
  const serve = (path, type, text) =>
    gateway.mount(path, (_request, response) =>
      response.writeHead(200, { ...SECURITY_HEADERS, 'Content-Type': type }).end(text),
    );
  serve('/host', 'text/html', documentOf('Back-office', '', { script: 'host.js' }));
  serve('/back-office/host.js', 'text/javascript', outputFiles[0].text);
}

/** A browser, a tab and a stack for one test file. Starting a tab costs more than most tests do. */
export async function startPages() {
  const [browser, stack] = await Promise.all([launchChromium(), startTestStack()]);
  const { origin } = stack;
  const sql = async (text, ...values) => (await stack.database.owner.query(text, values)).rows;
  afterAll(() => Promise.all([browser.close(), stack.stop()]));
  const [shared] = await Promise.all([createProfile(browser), mountHost(stack)]);

  async function borrowTab(viewport) {
    const { page, context, check } = shared;
    onTestFinished(async () => {
      await page.evaluate(() => window.portal?.unmount());
      await page.unrouteAll({ behavior: 'ignoreErrors' });
      await context.setOffline(false);
      page.removeAllListeners('dialog');
      check();
    });
    await page.setViewportSize(viewport);
    return shared;
  }

  /** The page of a new merchant with one endpoint. Its server answers as `server.statusFor` says of an event's id. */
  async function openPage(fields = {}, { viewport = DESKTOP, needsOwnTab = false } = {}) {
    const [merchant, profile] = await Promise.all([
      merchantOn(origin),
      needsOwnTab ? openProfile(browser) : borrowTab(viewport),
    ]);
    const { scopeId } = merchant;
    const server = { statusFor: (_id) => 204 };
    const { port, received } = await recorder(({ headers }) => server.statusFor(headers['x-webhook-id']));
    for (const host of ['hooks.merchant.co', 'payouts.merchant.co']) await hostFor(origin, port, host);
    let settings = newEndpoint('https://hooks.merchant.co/paygate', fields);
    const { id } = settings;

    /** Saves as a colleague would, from elsewhere. */
    async function save(changes) {
      const version = (await merchant.endpoints())[0]?.version ?? 0;
      settings = { ...settings, ...changes, version };
      await merchant.backOffice.saveEndpoint(settings, merchant.stepUp);
    }
    await save({});
    // Pending retries would otherwise reach the next test's server, which has the same host.
    onTestFinished(() => sql("select webhooks.pause_delivery($1, 'the test has ended')", scopeId));

    const [name, value] = merchant.headers.Cookie.split('=');
    const signIn = () => profile.context.addCookies([{ name, value, domain: '127.0.0.1', path: '/', secure: true }]);
    await signIn();
    await profile.page.goto(`${origin}/host?${scopeId}`);
    await see(profile.page, settings.label);
    return {
      ...profile,
      merchant,
      id,
      server,
      received,
      save,
      signIn,
      /** Resends as a colleague would. */
      resend: async (events) =>
        merchant.backOffice.redeliver(
          { id, version: (await merchant.endpoints())[0].version, ...events },
          merchant.stepUp,
        ),
      /** Calls one of the operator's SQL functions for this scope. */
      operate: (name, ...values) =>
        sql(`select webhooks.${name}(${['$1', ...values.map((_, index) => `$${index + 2}`)]})`, scopeId, ...values),
      publishMany: (count, prefix = 'dep_') =>
        sql(
          "select webhooks.publish($1::text, $2 || n, 'deposit.settled', '{}'::json) from generate_series(1, $3) n",
          scopeId,
          prefix,
          count,
        ),
      counts: (deliveries) =>
        expect.poll(async () => (await merchant.endpoints())[0].deliveries).toMatchObject(deliveries),
    };
  }

  return { stack, sql, openPage };
}

export const ACT = { actor: 'on-call', reason: 'fraud review' };

export async function enterUrl(page, field, url) {
  await page.getByLabel(`${field} choice`).selectOption('Enter a new URL');
  await page.getByLabel(field, { exact: true }).fill(url);
}

export async function confirm(page, button) {
  await press(page, button);
  await press(page, 'Continue');
}

/** Holds back the requests that match, as a slow network would, until `release`. */
export async function holdBack(page, matches) {
  const held = [];
  let isHolding = true;
  await page.route('**/v1/bo/**', (route) =>
    isHolding && matches(route.request()) ? held.push(route) : route.fallback(),
  );
  return {
    arrived: () => expect.poll(() => held.length).toBeGreaterThan(0),
    /** Lets later requests through, and loses those that it holds. */
    lose() {
      isHolding = false;
      return Promise.all(held.map((route) => route.abort()));
    },
    release() {
      isHolding = false;
      return Promise.all(held.map((route) => route.fallback()));
    },
  };
}

/** Lets the next confirmed write be stored, and then loses its answer and every later one until `mend`. */
export async function loseAnswers(page) {
  let isLost = false;
  await page.route('**/v1/bo/**', async (route) => {
    if (hasToken(route.request())) {
      isLost = true;
      await route.fetch();
    }
    // The portal begins to look for its resend as it sends it, so that read could overtake the loss.
    await (isLost || route.request().url().includes('/resends?') ? route.abort() : route.continue());
  });
  return { mend: () => page.unrouteAll({ behavior: 'wait' }) };
}

export const hasToken = (request) => 'x-step-up-token' in request.headers();
export const dialogText = (page) => page.locator('dialog').innerText();
export const portalText = (page) => page.locator('.portal').innerText();
export const row = (page, text) => page.locator('summary.delivery', { hasText: text });
export const focused = (page) => page.locator('.portal :focus');
export const focusedText = (page) =>
  page.evaluate(() => document.querySelector('paygate-portal').shadowRoot.activeElement?.textContent);
