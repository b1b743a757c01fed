import { expect, onTestFinished, test } from 'vitest';
import { gone, press, screenshot, see } from '../reference-page/browser.ts';
import {
  ACT,
  confirm,
  dialogText,
  enterUrl,
  focusedText,
  hasToken,
  holdBack,
  portalText,
  row,
  startPages,
} from './merchant-page.ts';

const { sql, openPage } = await startPages();

async function publishTraffic({ merchant, page, server }) {
  server.statusFor = (id) => (id.startsWith('dep_90') ? 500 : 204);
  await merchant.publish('dep_7c41:settled');
  await merchant.publish('wd_2e18:fill:1', {}, 'withdrawal.partial_fill');
  await merchant.publish('wd_2e18:terminal', {}, 'withdrawal.terminal');
  await merchant.publish('dep_90b3:settled');
  await row(page, 'Refused with 500').click();
}

test('a test is sent and an endpoint renamed by keyboard alone, at phone width, with controls for a finger', async () => {
  const opened = await openPage({}, { viewport: { width: 360, height: 740 } });
  const { page, merchant } = opened;
  const { keyboard } = page;
  const overflow = () =>
    page
      .locator('html, dialog, .card')
      .evaluateAll((boxes) => Math.max(...boxes.map((box) => box.scrollWidth - box.clientWidth)));
  const smallControls = () =>
    page
      .locator('.portal :is(button, a, select, summary, .check, input:not([type=checkbox])):visible')
      .evaluateAll((controls) =>
        controls.filter(({ offsetHeight }) => offsetHeight < 44).map(({ outerHTML }) => outerHTML),
      );
  async function choose(name) {
    for (let presses = 0; presses < 30 && (await focusedText(page)) !== name; presses++) await keyboard.press('Tab');
    expect(await focusedText(page)).toBe(name);
    await keyboard.press('Enter');
  }

  await choose('Send a test');
  await choose('Send');
  await see(page, 'Your server answered');
  await keyboard.press('Escape');
  await expect.poll(() => focusedText(page)).toBe('Send a test');

  await choose('Edit');
  await keyboard.press('Home');
  await keyboard.type('EU ');
  expect([await overflow(), await smallControls()]).toEqual([0, []]);
  await keyboard.press('Enter');
  await see(page, 'Confirm your changes');
  await choose('Continue');
  await see(page, 'Saved as version 2');
  expect(await focusedText(page)).toBe('Edit');
  expect(await merchant.endpoints()).toMatchObject([{ label: 'EU Production events' }]);

  await publishTraffic(opened);
  expect([await overflow(), await smallControls()]).toEqual([0, []]);
});

test("a backlog and an outage are told in a merchant's words", async () => {
  const opened = await openPage({ withdrawal_url: 'https://payouts.merchant.co/paygate' });
  const { page, merchant } = opened;
  await publishTraffic(opened);
  await see(page, 'Sending normally');
  await see(page, '1 event is waiting for a retry');
  await screenshot(page, 'healthy');

  await sql('update webhooks.settings set backlog_pending = 1');
  onTestFinished(() => sql('update webhooks.settings set backlog_pending = default'));
  await merchant.publish('dep_90f7:settled');
  await see(page, 'Deliveries are running behind');
  await sql("select webhooks.pause_delivery(null, 'maintenance')");
  onTestFinished(() => sql('select webhooks.resume_delivery(null)'));
  await see(page, 'Deliveries are delayed on our side');
  expect(await portalText(page)).not.toMatch(/scheduler|sender|degraded|unavailable|Sending normally/i);
  await screenshot(page, 'outage');
});

test("the platform's pause or closing is told as that, with what becomes of events and whom to ask", async () => {
  const { page, id, operate, publishMany, counts } = await openPage();
  await sql('update webhooks.settings set backlog_pending = 1');
  onTestFinished(() => sql('update webhooks.settings set backlog_pending = default'));
  await operate('pause_delivery', ACT.reason, id);
  await publishMany(2);
  await counts({ pending: 2 });
  await row(page, 'dep_1').click();
  await see(page, 'It waits until the platform ends its pause');
  await see(page.locator('section'), 'The platform has paused this endpoint');
  await see(page.locator('.counts .warn'), '2');
  expect(await page.getByRole('link', { name: 'Contact support' }).getAttribute('href')).toBe('/help');
  expect(await portalText(page)).not.toMatch(/Sending normally|running behind|fraud/);
  await screenshot(page, 'endpoint-paused');
  await press(page, 'Send a test');
  await see(page.locator('dialog'), 'are sent when the pause ends');
  await screenshot(page, 'test-paused');

  await operate('pause_delivery', ACT.reason);
  await see(page.locator('dialog'), 'The platform has paused webhooks for your account');
  expect(await portalText(page)).not.toMatch(/on our side|Sending…/);
  await press(page, 'Close');

  await press(page, 'Edit');
  await page.getByLabel('Label').fill('Renamed');
  await press(page, 'Save');
  await see(page, 'Confirm your changes');
  await operate('offboard_scope', ACT);
  await see(page.locator('dialog'), 'The platform has closed webhooks');
  await press(page, 'Cancel');
  await press(page, 'Revisions');
  await see(page, 'By the platform');
  expect(await portalText(page)).not.toMatch(/Enable the|Edit|Add endpoint|fraud|on-call/);
  await screenshot(page, 'closed');
});

test("a test's result goes when another route is chosen, and does not hide why no other can be sent", async () => {
  const { page, operate } = await openPage();
  await press(page, 'Send a test');
  await press(page, 'Send');
  await see(page, 'Your server answered');
  await screenshot(page, 'test');
  await operate('pause_delivery', ACT.reason);
  await see(page.locator('dialog'), 'The platform has paused');
  await see(page, 'No test can be sent');
  await operate('resume_delivery');
  await see(page, 'Your server answered');
  await page.getByLabel('Route').selectOption('withdrawal');
  expect(await dialogText(page)).not.toMatch(/Accepted|answered/);
});

test('a failed read says whose fault it is, keeps what is shown, and mends itself', async () => {
  const { page, context } = await openPage();
  for (const status of [502, 504]) {
    await page.route('**/integrations?*', (route) => route.fulfill({ status }));
    await page.reload();
    await see(page, 'could not be loaded');
    await see(page, 'Our service is unavailable');
    await screenshot(page, 'not-loaded');
    await page.unrouteAll({ behavior: 'wait' });
    await see(page, 'Production events');
  }
  await context.setOffline(true);
  await see(page, 'What you see may be out of date');
  await see(page, 'You are offline');
  await see(page, 'Production events');
  await gone(page, 'Sending normally');
  await screenshot(page, 'offline');
});

test('what was read under an ended session does not come back when a later read fails', async () => {
  const { page, context, signIn } = await openPage();
  await context.clearCookies();
  await see(page, 'Your session has ended');
  await context.setOffline(true);
  await see(page, 'You are offline');
  expect(await portalText(page)).not.toMatch(/Production events/);
  await signIn();
  await context.setOffline(false);
  await see(page, 'Production events');
});

test('the host gives words, a locale and names, none of which is read as markup', async () => {
  const { page, server, publishMany } = await openPage();
  server.statusFor = () => 410;
  await publishMany(3);
  await page.evaluate(() => {
    window.asked = [];
    portal.update({
      locale: 'pl_PL',
      words: {
        title: '<b>Powiadomienia</b>',
        missedTitle: { one: '{count} zdarzenie', few: '{count} zdarzenia', other: '{count} zdarzeń' },
        url_query: 'Usuń znak zapytania.',
      },
      nameOf: async (id) => asked.push(id) && '<i>Zofia</i>',
    });
  });
  await see(page, '<b>Powiadomienia</b>');
  await see(page, '3 zdarzenia');
  expect(await page.locator('time').first().textContent()).toMatch(/^\d+ \p{Ll}{3} \d{4}/u);
  await press(page, 'Edit');
  await enterUrl(page, 'Deposit URL', 'https://hooks.merchant.co/?a');
  await see(page, 'Usuń znak zapytania.');
  await page.getByLabel('Deposit URL', { exact: true }).fill('https://hooks.merchant.co/a');
  await confirm(page, 'Save');
  await press(page, 'Revisions');
  await expect.poll(() => page.getByText('By <i>Zofia</i>').count()).toBe(2);
  expect(await page.evaluate(() => asked)).toEqual(['demo-owner']);
});

test("a step-up may be a prompt in the host's own page, and may fail, and the host's shortcuts leave typing alone", async () => {
  const { page } = await openPage();
  await page.evaluate(() => {
    document.addEventListener('keydown', (event) => event.key === '/' && event.preventDefault());
    const stepUp = (nonce) =>
      new Promise((resolve, reject) => {
        const code = Object.assign(document.createElement('input'), { ariaLabel: 'One-time code' });
        code.onchange = () => (code.value === '123' ? resolve(tokenFor(nonce)) : reject(new Error('Wrong code')));
        document.querySelector('header').replaceChildren(code);
        code.focus();
      });
    portal.update({ stepUp });
  });
  await press(page, 'Edit');
  await page.getByLabel('Label').pressSequentially('EU/');
  await press(page, 'Save');
  for (const [code, outcome] of [
    ['999', 'The sign-in did not finish'],
    ['123', 'Saved as version 2'],
  ]) {
    await press(page, 'Continue');
    await page.keyboard.type(`${code}\n`);
    await see(page, outcome);
  }
  await see(page, 'EU/');
  await press(page, 'Edit');
  await see(page, 'Edit endpoint');
});

test('a preview offers no write, and unmounting leaves nothing behind, not even a request', async () => {
  const { page } = await openPage({}, { needsOwnTab: true });
  await page.clock.install();
  await page.reload();
  await page.evaluate(() => portal.update({ preview: true }));
  await see(page, 'Production events');
  await see(page, 'This is a preview');
  expect(await page.getByRole('button').allTextContents()).toEqual(['Deliveries', 'Resends', 'Revisions']);
  await page.evaluate(() => portal.update({ preview: false }));
  await press(page, 'Edit');
  await page.getByLabel('Label').fill('Unsaved');

  await page.evaluate(() => {
    portal.unmount();
    window.requests = [];
    const { fetch } = window;
    window.fetch = (url, init) => requests.push(url) && fetch(url, init);
  });
  await page.clock.runFor(60_000);
  const left = () => [
    document.querySelector('main').innerHTML,
    requests,
    dispatchEvent(new Event('beforeunload', { cancelable: true })),
  ];
  expect(await page.evaluate(left)).toEqual(['', [], true]);

  await page.evaluate(() => {
    window.portal = mountPortal(document.querySelector('main'), { ...options, baseUrl: location.origin });
  });
  await see(page, 'Production events');
  expect(await page.evaluate(() => requests[0].startsWith(`${location.origin}/v1/bo/`))).toBe(true);
  await page.evaluate(() => portal.update({ scopeId: crypto.randomUUID() }));
  await see(page, 'You do not have access');
  await gone(page, 'Production events');
});

test('a finished resend is not begun again after a preview, and one that is under way reads nothing once unmounted', async () => {
  const { page, server, publishMany } = await openPage();
  server.statusFor = () => 410;
  await publishMany(1);
  await confirm(page, 'Resend it');
  await see(page, '1 event queued');
  await page.evaluate(() => {
    portal.update({ preview: true });
    portal.update({ preview: false });
  });
  expect.soft(await page.locator('dialog').count()).toBe(0);

  await page.reload();
  const hanging = await holdBack(page, hasToken);
  await confirm(page, 'Resend it');
  await hanging.arrived();
  await page.evaluate(() => {
    const { fetch } = window;
    window.requests = [];
    window.fetch = (url, init) => requests.push(url) && fetch(url, init);
    portal.unmount();
    return new Promise((resolve) => setTimeout(resolve, 300));
  });
  expect(await page.evaluate(() => requests)).toEqual([]);
});
