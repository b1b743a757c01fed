import { expect, onTestFinished, test } from 'vitest';
import { newEndpoint } from '../client/merchant.ts';
import { gone, press, screenshot, see } from '../reference-page/browser.ts';
import {
  confirm,
  dialogText,
  enterUrl,
  focused,
  focusedText,
  hasToken,
  holdBack,
  loseAnswers,
  startPages,
} from './merchant-page.ts';

const { openPage, sql } = await startPages();

test("the form shows its own and the service's errors at their fields, before any step-up", async () => {
  const { page } = await openPage();
  const url = page.getByLabel('Deposit URL', { exact: true });
  await press(page, 'Add endpoint');
  await url.pressSequentially('https://Hooks.merchant.co');
  await see(page, 'Write the host in lower case');
  await press(page, 'Save');
  await see(page, 'Give the endpoint a label');
  await screenshot(page, 'errors');

  await page.getByLabel('Label').fill('a\tb');
  await url.fill('https://shop.merchant.internal/in');
  await press(page, 'Save');
  await see(page, 'Remove the tabs');
  await see(page, 'must be in the public DNS');
  await expect.poll(() => focused(page).getAttribute('aria-invalid')).toBe('true');
});

test("a field that was changed and changed back does not undo a colleague's save", async () => {
  const { page, merchant, save } = await openPage();
  await press(page, 'Edit');
  await enterUrl(page, 'Withdrawal URL', 'https://typo.merchant.co');
  await page.getByLabel('Withdrawal URL choice').selectOption('Same as deposits');
  await page.getByRole('checkbox').uncheck();
  await page.getByRole('checkbox').check();
  await page.getByLabel('Label').fill('Renamed');
  await press(page, 'Save');
  await see(page, 'Confirm your changes');
  await save({ withdrawal_url: 'https://payouts.merchant.co', enabled: false, reason_code: 'SECURITY_INCIDENT' });
  await see(page, 'Withdrawal URL changed to payouts.merchant.co; Disabled.');
  await confirm(page, 'Save');
  await see(page, 'Saved as version 3');
  expect(await merchant.endpoints()).toMatchObject([
    { label: 'Renamed', enabled: false, routes: { withdrawal: { host: 'payouts.merchant.co' } } },
  ]);
});

test('where both changed a field, if only its path, the person chooses between the values before any step-up', async () => {
  const { page, merchant, id, save, answers } = await openPage();
  await press(page, 'Edit');
  await page.getByLabel('Label').fill('Mine');
  await enterUrl(page, 'Deposit URL', 'https://hooks.merchant.co/mine');
  await save({ label: 'Theirs', deposit_url: 'https://hooks.merchant.co/theirs' });
  await press(page, 'Save');
  await see(page, 'Someone saved version 2');
  await press(page, 'Save');
  await screenshot(page, 'conflict');
  expect(await page.locator('.clash button').allTextContents()).toEqual([
    'Keep theirs Theirs',
    'Use mine Mine',
    'Keep theirs hooks.merchant.co/…',
    'Use mine https://hooks.merchant.co/mine',
  ]);
  expect(answers.filter(({ method }) => method === 'PUT')).toEqual([]);

  await press(page, 'Use mine Mine');
  await press(page, 'Keep theirs hooks.merchant.co/…');
  await confirm(page, 'Save');
  await see(page, 'Saved as version 3');
  expect((await merchant.backOffice.revisions(id)).items[0]).toMatchObject({ label: 'Mine', changed: ['label'] });
});

test('the warning follows the pending deliveries, and claims no more than it knows', async () => {
  const { page, server, publishMany, merchant } = await openPage({ withdrawal_url: 'https://payouts.merchant.co' });
  server.statusFor = () => 500;
  await press(page, 'Edit');
  await enterUrl(page, 'Deposit URL', 'https://new.merchant.co/paygate');
  await press(page, 'Save');
  await see(page, 'This cancels any pending delivery');
  await publishMany(4);
  await see(page, 'This cancels 4 pending deliveries');
  await press(page, 'Go back');
  await expect.poll(() => focusedText(page)).toBe('Save');

  await enterUrl(page, 'Deposit URL', 'https://hooks.merchant.co/paygate');
  await press(page, 'Save');
  await see(page, 'If the URL is the same as the saved one, nothing is cancelled');
  await screenshot(page, 'maybe-cancels');
  await press(page, 'Go back');

  await page.getByLabel('Deposit URL choice').selectOption('keep');
  await enterUrl(page, 'Withdrawal URL', 'https://payouts.merchant.co:443/');
  await press(page, 'Save');
  await see(page, 'Confirm your changes');
  expect(await dialogText(page)).not.toMatch(/cancel/i);
  await press(page, 'Continue');
  await see(page, 'Saved as version 2');
  expect(await merchant.endpoints()).toMatchObject([{ deliveries: { pending: 4, cancelled: 0 } }]);
});

test("a save whose answer was lost is recognised as the person's own", async () => {
  const { page, merchant } = await openPage();
  const { mend } = await loseAnswers(page);
  await press(page, 'Edit');
  await page.getByLabel('Label').fill('First');
  await confirm(page, 'Save');
  await see(page, 'The save was not confirmed');
  await screenshot(page, 'unconfirmed');
  await page.getByLabel('Label').fill('Second');
  await Promise.all([page.waitForRequest((request) => request.method() === 'PUT'), press(page, 'Save')]);
  await see(page, 'The save was not confirmed');
  await mend();
  await see(page, 'Your earlier save went through, as version 2');
  await screenshot(page, 'own-save');
  expect(await dialogText(page)).not.toMatch(/Someone|not confirmed/);
  await confirm(page, 'Save');
  await see(page, 'Saved as version 3');
  expect(await merchant.endpoints()).toMatchObject([{ label: 'Second' }]);
});

test('adding an endpoint warns of a twin, shows the new card, and tells the limit before any step-up', async () => {
  const { page, merchant } = await openPage();
  await sql('update webhooks.settings set max_enabled_endpoints = 3');
  onTestFinished(() => sql('update webhooks.settings set max_enabled_endpoints = default'));
  await merchant.backOffice.saveEndpoint(newEndpoint('https://shop.merchant.co', { label: 'Shop' }), merchant.stepUp);
  async function add(label) {
    await press(page, 'Add endpoint');
    await page.getByLabel('Label').fill(label);
    await page.getByLabel('Deposit URL', { exact: true }).fill('https://hooks.merchant.co/paygate');
  }
  await add('Twin');
  await see(page, '“Production events” sends to it');
  await screenshot(page, 'twin');
  await confirm(page, 'Save');
  await see(page, 'Endpoint added');
  await expect.poll(() => focusedText(page)).toMatch(/^Endpoint added/);
  const { y } = await page.getByText('Endpoint added').boundingBox();
  expect(y > 0 && y < page.viewportSize().height).toBe(true);
  await screenshot(page, 'added');

  await add('One too many');
  await press(page, 'Save');
  await see(page, 'limit of enabled endpoints, which is 3');
  await screenshot(page, 'limit');
  await page.getByRole('checkbox').uncheck();
  await gone(page, 'limit of enabled endpoints, which is 3');
  await confirm(page, 'Save');
  await page.getByRole('heading', { name: 'One too many' }).waitFor();
});

test('what is confirmed is what is stored, though the form changes while Save is being checked', async () => {
  const { page, merchant, received } = await openPage();
  await press(page, 'Edit');
  await enterUrl(page, 'Deposit URL', 'https://hooks.merchant.co/v1');
  const url = page.getByLabel('Deposit URL', { exact: true });
  const slow = await holdBack(page, (request) => request.method() === 'PUT');
  await url.press('Enter');
  await slow.arrived();
  await url.press('Backspace');
  // Pasting often brings a zero-width space along.
  await url.pressSequentially('2\u200b');
  await slow.release();
  await url.press('Enter');
  await see(page, 'never shown again');
  expect(await page.locator('.changes > div').allTextContents()).toEqual([
    'Deposit URLhttps://hooks.merchant.co/v2Was: hooks.merchant.co/…',
  ]);
  await screenshot(page, 'confirm');
  await press(page, 'Continue');
  await see(page, 'Saved as version 2');
  await merchant.publish('dep_1');
  await expect.poll(() => received.map(({ path }) => path)).toEqual(['/v2']);

  await press(page, 'Edit');
  await page.getByRole('checkbox').uncheck();
  const slowAgain = await holdBack(page, (request) => request.method() === 'PUT');
  await press(page, 'Save');
  await slowAgain.arrived();
  await page.getByRole('checkbox').check();
  await page.getByLabel('Label').fill('Renamed');
  await slowAgain.release();
  await confirm(page, 'Save');
  await see(page, 'Saved as version 3');
  expect(await merchant.endpoints()).toMatchObject([{ label: 'Renamed', enabled: true }]);
});

test('a Save that a colleague overtakes while it is being checked asks for no step-up', async () => {
  const { page, save } = await openPage();
  await press(page, 'Edit');
  await page.getByLabel('Label').fill('Mine');
  const slow = await holdBack(page, (request) => request.method() === 'PUT');
  await press(page, 'Save');
  await slow.arrived();
  await save({ enabled: false });
  await see(page, 'Someone saved version 2');
  await slow.release();
  await expect.poll(() => page.locator('[aria-busy=true]').count()).toBe(0);
  expect(await dialogText(page)).not.toMatch(/Confirm your changes/);
});

test("typing goes on through a colleague's save and an ended session, and the form survives both", async () => {
  const { page, context, merchant, save, signIn } = await openPage();
  await press(page, 'Edit');
  await enterUrl(page, 'Withdrawal URL', 'https://payouts.merchant.co');
  await save({ label: 'Theirs' });
  await see(page, 'Someone saved version 2');
  await page.keyboard.type('m/pay');
  await context.clearCookies();
  await see(page, 'What you have entered is kept');
  await page.keyboard.type('outs');
  expect(await focused(page).inputValue()).toBe('https://payouts.merchant.com/payouts');
  expect(await page.locator('section.card').count()).toBe(0);
  await screenshot(page, 'session-ended');

  await signIn();
  await gone(page, 'Your session has ended');
  await confirm(page, 'Save');
  await see(page, 'Saved as version 3');
  expect(await merchant.endpoints()).toMatchObject([
    { label: 'Theirs', routes: { withdrawal: { host: 'payouts.merchant.com' } } },
  ]);
});

test('a form with no edits asks for no step-up, and one with edits outlasts Escape and warns of a reload', async () => {
  const { page, answers } = await openPage({}, { viewport: { width: 360, height: 640 } });
  async function isAboveButtons(text) {
    const { y, height } = await page.locator('.notice', { hasText: text }).boundingBox();
    return y + height <= (await page.locator('dialog .actions').boundingBox()).y;
  }
  await press(page, 'Edit');
  await press(page, 'Save');
  await expect.poll(() => isAboveButtons('Nothing has changed')).toBe(true);
  expect(answers.filter(({ method }) => method === 'PUT')).toEqual([]);

  await page.getByLabel('Label').fill('Renamed');
  await press(page, 'Save');
  await see(page, 'Confirm your changes');
  for (let presses = 0; presses < 4; presses++) await page.keyboard.press('Escape', { delay: 30 });
  await expect.poll(() => isAboveButtons('You have unsaved changes')).toBe(true);
  await screenshot(page, 'unsaved');
  const warnings = [];
  page.on('dialog', (warning) => warning.dismiss().then(() => warnings.push(warning.type())));
  await page.evaluate(() => location.reload());
  await expect.poll(() => warnings).toEqual(['beforeunload']);

  await press(page, 'Cancel');
  await page.reload();
  expect(warnings).toHaveLength(1);
});

test('a hanging save can be left, and is not said to be cancelled', async () => {
  const { page } = await openPage();
  const hanging = await holdBack(page, hasToken);
  await press(page, 'Edit');
  await page.getByLabel('Label').fill('Renamed');
  await confirm(page, 'Save');
  await see(page, 'can no longer be cancelled');
  await hanging.arrived();
  await screenshot(page, 'sending');
  await press(page, 'Stop waiting');
  await see(page, 'It may still go through');
  await hanging.lose();
  await confirm(page, 'Save');
  await see(page, 'Saved as version 2');
});
