import { expect, test } from 'vitest';
import { gone, press, screenshot, see } from '../reference-page/browser.ts';
import { sqlSender } from '../support/sql-sender.ts';
import { ACT, dialogText, focusedText, row, startPages } from './merchant-page.ts';

const { stack, sql, openPage } = await startPages();
const shows = (page, prefix, from, to) =>
  expect
    .poll(() => page.locator('.event code').allTextContents())
    .toEqual(Array.from({ length: from - to + 1 }, (_, index) => `${prefix}${from - index}`));

/** Brings the scope's retries forward until none is left. */
async function retryNow(scopeId) {
  const open = `open_bindings where endpoint_key in (select key from endpoints where scope_id = '${scopeId}')`;
  const hurry = `set local search_path = webhooks;
    update open_bindings set due_at = clock() where (endpoint_key, id) in (select endpoint_key, id from ${open} and due_at > clock());
    select wake_scopes('{${scopeId}}');
    select from ${open}`;
  await expect.poll(async () => (await stack.database.owner.query(hurry)).at(-1).rowCount, { interval: 500 }).toBe(0);
}

test('pages adjoin while events arrive, and turning one brings its top and the focus into view', async () => {
  const { page, publishMany, counts } = await openPage({}, { viewport: { width: 360, height: 740 } });
  await publishMany(25);
  await shows(page, 'dep_', 25, 16);
  await page.getByRole('button', { name: 'Older' }).press('Enter');
  await shows(page, 'dep_', 15, 6);
  expect((await row(page, 'dep_15').boundingBox()).y).toBeGreaterThan(0);
  await page.keyboard.press('Tab');
  expect(await focusedText(page)).toContain('dep_15');

  await publishMany(26, 'new_');
  await counts({ delivered: 51 });
  await press(page, 'Newer');
  await shows(page, 'dep_', 25, 16);
  await screenshot(page, 'new-arrivals');
  await press(page, 'The list has changed. Show the latest');
  await shows(page, 'new_', 26, 17);
});

test('an open row and its focus outlast new events and a failed poll', async () => {
  const { page, publishMany } = await openPage();
  await publishMany(3);
  await row(page, 'dep_2').click();
  await publishMany(12, 'new_');
  await see(page, 'The list has changed. Show the latest');
  await page.route('**/deliveries?*', (route) => route.abort());
  await see(page, 'This list may be out of date');
  await screenshot(page, 'list-stale');
  await shows(page, 'dep_', 3, 1);
  expect(await focusedText(page)).toContain('dep_2');
  expect(await page.locator('.rows details[open]').count()).toBe(1);
});

test('an ID is found as it was pasted, and a 401 points at the signature', async () => {
  const { page, merchant, server } = await openPage();
  server.statusFor = () => 401;
  for (const id of ['dep:1', 'dep:2']) await merchant.publish(id);
  for (const pasted of [' dep:1\u200b ', '"dep:1",', '“dep:1”', '"id":"dep:1",', 'X-Webhook-Id: dep:1', 'id=dep:1;']) {
    await page.getByLabel('Event ID').fill('what is this?');
    await see(page, 'That is not an event ID');
    await page.getByLabel('Event ID').fill(pasted);
    await shows(page, 'dep:', 1, 1);
  }
  await page.getByLabel('Event ID').fill('存款');
  await see(page, 'That is not an event ID');
  await page.getByLabel('Event ID').fill('{"id":"dep:2","type":"deposit.settled","data":{"id":"other"}}');
  await shows(page, 'dep:', 2, 2);
  await row(page, 'Refused with 401').click();
  await see(page, 'verifies our signature');
  await page.getByLabel('State').selectOption('Delivered');
  await see(page, 'No delivery matches');
});

test('revisions say which field changed, and why in words', async () => {
  const { page, save } = await openPage({ withdrawal_url: 'https://payouts.merchant.co' });
  await save({ withdrawal_url: null, reason_code: 'URL_CORRECTION' });
  await save({ label: 'Shop', reason_code: 'NEW_BRAND_NAME' });
  await save({ deposit_url: 'https://hooks.merchant.co/other', reason_code: 'SERVER_MIGRATION' });
  await press(page, 'Revisions');
  await expect
    .poll(() => page.locator('.record > div').allTextContents())
    .toEqual([
      expect.stringMatching(/^Deposit URL changed to hooks.merchant.co\/…By .* Moving to another server$/),
      expect.stringMatching(/^Renamed to “Shop”By .* New brand name$/),
      expect.stringMatching(/^Withdrawal URL changed to the deposit URLBy .* Correcting a mistake$/),
      expect.stringMatching(/^Added as “Production events”/),
    ]);
  await screenshot(page, 'revisions');
});

test('a certificate that is not trusted is explained', async () => {
  const { page, merchant } = await openPage({ deposit_url: 'https://untrusted.merchant.co' });
  stack.internet.setHost('untrusted.merchant.co', { certificate: 'untrusted' });
  await merchant.publish('dep_1');
  await row(page, 'Certificate refused').click();
  await see(page, 'with its full chain');
  await screenshot(page, 'certificate');
});

test('an attempt whose sender died is explained', async () => {
  const { page, merchant, counts } = await openPage();
  await stack.poller.stop();
  await merchant.publish('dep_1');
  await counts({ pending: 1 });
  const [{ pointer }] = await sql(
    'insert into webhooks.senders (is_probe, is_open) values (false, true) returning pointer',
  );
  const dying = await sqlSender(stack.database.as('sender'), pointer);
  expect(await dying.begin(await dying.take())).toHaveLength(1);
  await stack.poller.start();
  // As if the scheduler had checked on it for a quarter of an hour.
  const forget = () => sql('update webhooks.senders set silent_checks = 1800 where pointer = $1 returning 1', pointer);
  await expect.poll(forget).toEqual([]);

  await row(page, 'dep_1').click();
  await see(page, 'Interrupted');
  await screenshot(page, 'interrupted');
});

test('a filtered page that is being read stays while retries succeed, and the change is announced', async () => {
  const { page, server, publishMany, counts, merchant } = await openPage();
  server.statusFor = (id) => (Number(id.slice(4)) % 2 ? 500 : 204);
  await publishMany(50);
  await counts({ delivered: 25 });
  const ids = () => page.locator('.event code').allTextContents();
  const evens = (from, length) => Array.from({ length }, (_, index) => `dep_${from - 2 * index}`);
  await page.getByLabel('State').selectOption('Delivered');
  await expect.poll(ids).toEqual(evens(50, 10));
  await press(page, 'Older');
  await row(page, 'dep_14').click();
  await press(page, 'Resend this event');
  await see(page, 'it will get a second copy');

  server.statusFor = () => 204;
  await retryNow(merchant.scopeId);
  await counts({ delivered: 50 });
  await see(page.getByRole('status'), 'The list has changed');
  expect(await ids()).toEqual(evens(30, 10));
  await press(page, 'Continue');
  await see(page.locator('dialog'), 'Accepted with 204');
  await screenshot(page, 'resent-one');
  await press(page, 'Close');
  await see(row(page, 'dep_14'), 'Resent later');

  await press(page, 'Older');
  await shows(page, 'dep_', 11, 2);
  await press(page, 'Newer');
  await expect.poll(ids).toEqual(evens(30, 10));
});

test('a row that stops matching its filter stays, and shows what became of it', async () => {
  const { page, server, merchant } = await openPage();
  server.statusFor = () => 500;
  await page.getByLabel('State').selectOption('Pending');
  await merchant.publish('dep_1');
  await row(page, 'Refused with 500').click();
  server.statusFor = () => 204;
  await retryNow(merchant.scopeId);
  await see(row(page, 'dep_1'), 'Accepted with 204');
  await press(page, 'The list has changed. Show the latest');
  await see(page, 'No delivery matches');
});

test('a voided event shows it in its closed row, and its open resend dialog has one message', async () => {
  const { page, publishMany, counts, operate } = await openPage();
  await publishMany(2);
  await counts({ delivered: 2 });
  await operate('void_event', 'dep_1', ACT);
  await see(row(page, 'dep_1'), 'Withdrawn');
  await row(page, 'dep_2').click();
  await press(page, 'Resend this event');
  await see(page, 'will be sent again');
  await operate('void_event', 'dep_2', ACT);
  await see(page.locator('dialog'), 'so it cannot be resent');
  expect(await dialogText(page)).not.toMatch(/will be sent again|Continue/);
  await screenshot(page, 'voided-dialog');
  await press(page, 'Close');
  await see(page, 'withdrew this event after your server accepted it');
  await gone(page, 'Resend this event');
  await screenshot(page, 'voided');
});
