import { afterAll, expect, onTestFinished, test } from 'vitest';
import { rawJson } from '../../lib/client/publish.ts';
import { createVerifier } from '../../lib/client/verify.ts';
import { hostFor, merchantOn, newEndpoint, recorder } from '../client/merchant.ts';
import { serve } from '../client/serve.ts';
import { startTestStack } from '../support/stack.ts';
import { gone, launchChromium, openProfile, press, screenshot, see, signIn, stepUp } from './browser.ts';

const browser = await launchChromium();
const stack = await startTestStack();
const { origin } = stack;
afterAll(() => Promise.all([browser.close(), stack.stop()]));

async function signedIn(account) {
  const profile = await openProfile(browser);
  await signIn(profile.page, origin, account);
  const { scopeId } = await profile.page.evaluate(async () => (await fetch('/back-office/session')).json());
  return { ...profile, merchant: await merchantOn(origin, scopeId) };
}

/** A write that lacks nothing, its step-up token included, so that only where it comes from can stop it. */
async function completeWrite(merchant) {
  const { id, version: _, ...fields } = newEndpoint('https://hooks.elsewhere.co/in');
  const body = JSON.stringify({ ...fields, scope_id: merchant.scopeId, api_version: '2026-08-01' });
  const headers = {
    'Content-Type': 'application/json',
    'Idempotency-Key': id,
    'X-Correlation-Id': id,
    'If-Match': '"0"',
  };
  const url = `${origin}/v1/bo/webhooks/${id}`;
  const challenge = await (
    await fetch(url, { method: 'PUT', body, headers: { ...headers, ...merchant.headers } })
  ).json();
  return {
    url,
    init: {
      method: 'PUT',
      body,
      credentials: 'include',
      headers: { ...headers, 'X-Step-Up-Token': await merchant.stepUp(challenge.request_digest) },
    },
  };
}

const attempt = (page, write) =>
  page.evaluate(
    ({ url, init }) =>
      fetch(url, init).then(
        async (response) => (await response.json()).code ?? response.status,
        () => 'blocked',
      ),
    write,
  );

test('an owner saves a wrong URL, sees it fail, fixes it and resends, and each event arrives once with its first bytes', async () => {
  const { page, context, answers, merchant } = await signedIn('Merchant owner');
  const { port, received } = await recorder(({ url }) => (url === '/right-path' ? 204 : 404));
  const host = await hostFor(origin, port, 'hooks.merchant.co');
  const label = '<img src=x onerror=alert(1)> & <b>Live</b>';
  const cookie = (await context.cookies()).find(({ name }) => name === '__Host-bo_session');
  expect(cookie).toMatchObject({ secure: true, httpOnly: true });
  await see(page, 'No endpoints yet');
  await screenshot(page, 'empty');

  const puts = [];
  page.on('request', (request) => request.method() === 'PUT' && puts.push(request.postData()));
  await press(page, 'Add endpoint');
  await page.getByLabel('Label').fill(label);
  await page.getByLabel('Deposit URL', { exact: true }).fill(` https://${host}/wrong-path `);
  await press(page, 'Save');
  const asked = await stepUp(page);
  await page.getByRole('heading', { name: label }).waitFor();
  const challenge = JSON.parse(answers.find(({ status }) => status === 403).text);
  expect(asked).toMatchObject({ max_age: '0', nonce: challenge.request_digest });
  expect(puts).toEqual([puts[0], puts[0]]);

  const ids = ['dep_1', 'dep_2', 'dep_3'];
  for (const id of ids) await merchant.publish(id, rawJson('{"z": 1234567890123456789, "a": 1.10}'));
  await expect.poll(() => page.locator('summary', { hasText: 'Refused with 404' }).count()).toBe(3);
  await page.getByText('dep_1').click();
  await see(page, /Check the path.*Next attempt/);
  await screenshot(page, 'failing');

  await press(page, 'Edit');
  await page.getByLabel('Deposit URL choice').selectOption('Enter a new URL');
  await page.getByLabel('Deposit URL', { exact: true }).fill(`https://${host}/right-path`);
  await press(page, 'Save');
  await see(page, 'Changing the path cancels 3 pending deliveries');
  await screenshot(page, 'cancel-warning');
  await stepUp(page);
  await see(page, '3 deliveries were cancelled');
  await see(page, '3 events were missed');
  await screenshot(page, 'resend-offer');
  await press(page, 'Resend them');
  await stepUp(page);
  await press(page, 'Close');
  await expect.poll(() => page.locator('summary', { hasText: 'Accepted with 204' }).count()).toBe(3);
  await press(page, 'Revisions');
  await see(page, /By Merchant owner.*Cancelled 3 deliveries/);
  await screenshot(page, 'recovered');

  expect((await merchant.endpoints())[0].deliveries).toEqual({ pending: 0, delivered: 3, failed: 0, cancelled: 3 });
  const verify = createVerifier({ keysUrl: `${origin}/v1/webhook-keys`, scopeId: merchant.scopeId });
  const accepted = received.filter(({ status }) => status === 204);
  const events = await Promise.all(accepted.map(({ body, headers }) => verify(body, headers)));
  expect(events.map(({ id }) => id).sort()).toEqual(ids);
  for (const [index, { id }] of events.entries()) {
    const first = received.find(({ headers }) => headers['x-webhook-id'] === id);
    expect(first).toMatchObject({ status: 404, body: accepted[index].body });
  }
  expect(await page.locator('img, b').count()).toBe(0);
  expect(answers.map(({ text }) => text).join() + (await page.locator('.portal').innerHTML())).not.toMatch(
    /wrong-path|right-path/,
  );
});

test("another origin's page cannot write, though the browser sends it the session", async () => {
  const { page, merchant } = await signedIn('Merchant owner');
  const cookies = [];
  const elsewhere = await serve(({ headers }, response) => {
    cookies.push(headers.cookie);
    response.writeHead(200, { 'Content-Type': 'text/html' }).end('<title>Elsewhere</title>');
  });
  onTestFinished(elsewhere.close);
  const write = await completeWrite(merchant);
  const before = (await merchant.endpoints()).length;

  // Another port is another origin of the same site, so SameSite is no help here.
  await page.goto(elsewhere.origin);
  expect(cookies[0]).toContain('__Host-bo_session');
  expect(await attempt(page, write)).toBe('blocked');
  // A form needs no preflight, so this one gets as far as the service.
  await page.setContent(
    `<form method="post" enctype="text/plain" action="${write.url}/tests"><button>Go</button></form>`,
  );
  const [answer] = await Promise.all([page.waitForResponse(`${write.url}/tests`), press(page, 'Go')]);
  expect(await answer.json()).toMatchObject({ code: 'cross_origin' });
  expect(await merchant.endpoints()).toHaveLength(before);

  await page.goto(origin);
  expect(await attempt(page, write)).toBe(201);
});

test('a preview shows the data, offers no write, gets no step-up and is refused by the API', async () => {
  const { page, context, merchant } = await signedIn('Merchant owner');
  await merchant.backOffice.saveEndpoint(
    newEndpoint('https://shop.merchant.co/in', { label: 'Shop' }),
    merchant.stepUp,
  );
  await press(page, 'Sign out');
  await see(page, 'Sign in to see');
  await screenshot(page, 'signed-out');
  await signIn(page, origin, 'Theme preview');
  await see(page, 'This is a preview');
  await page.getByRole('heading', { name: 'Shop' }).waitFor();
  await screenshot(page, 'preview');

  expect(await page.getByRole('button', { name: /Add|Edit|Send a|Resend…/ }).count()).toBe(0);
  const { value } = (await context.cookies()).find(({ name }) => name === '__Host-bo_session');
  expect(JSON.parse(Buffer.from(value.split('.')[1], 'base64url'))).toMatchObject({ preview: true, roles: [] });
  expect(await attempt(page, await completeWrite(merchant))).toBe('preview_read_only');
  await page.goto(`${origin}/back-office/step-up?nonce=${'0'.repeat(64)}`);
  await see(page, 'cannot confirm a change');
});

test('Back after signing in returns to the page, and a sign-out in another tab is followed', async () => {
  const { page, context } = await openProfile(browser);
  await signIn(page, origin, 'Merchant owner');
  await page.goBack();
  await see(page, 'Add endpoint');

  const other = await context.newPage();
  await other.goto(origin);
  await press(other, 'Sign out');
  await see(page, 'Your session has ended');
  await gone(page, /Merchant owner|Add endpoint|Sign out/);
  await signIn(other, origin, 'Merchant support');
  await see(page, 'Read-only');
});

test('a step-up that is blocked or has gone stale says so, in the popup or in the form', async () => {
  const { page, context } = await openProfile(browser);
  await signIn(page, origin, 'Merchant owner');
  await press(page, 'Add endpoint');
  await page.getByLabel('Label').fill('Slow');
  await page.getByLabel('Deposit URL').fill('https://slow.merchant.co');
  await press(page, 'Save');
  await page.evaluate(() => {
    const { open } = window;
    window.open = () => {
      window.open = open;
      return null;
    };
  });
  await press(page, 'Continue');
  await see(page, 'Allow pop-ups');
  const authorization = context.waitForEvent('request', (request) => request.url().includes('/step-up?'));
  const [popup] = await Promise.all([page.waitForEvent('popup'), press(page, 'Continue')]);
  await see(popup, 'Sign in again');
  await context.clearCookies({ name: /^_interaction/ });
  await popup.getByRole('button', { name: 'Merchant owner' }).click();
  await see(popup, 'This window was open for too long');

  const nonce = new URL((await authorization).url()).searchParams.get('nonce');
  const token = await stack.issuer.token('step_up', { nonce, auth_time: Math.floor(Date.now() / 1000) - 600 });
  await page.evaluate(([name, token]) => new BroadcastChannel(name).postMessage(token), [`step-up:${nonce}`, token]);
  await see(page, 'Your confirmation has expired');
  await screenshot(page, 'stale-step-up');
  await press(page, 'Save');
  await stepUp(page);
  await see(page, 'Endpoint added');
});
