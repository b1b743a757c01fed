import { expect, test } from 'vitest';
import { gone, press, screenshot, see } from '../reference-page/browser.ts';
import {
  confirm,
  dialogText,
  focusedText,
  hasToken,
  holdBack,
  loseAnswers,
  portalText,
  row,
  startPages,
} from './merchant-page.ts';

const { sql, openPage } = await startPages();
const deliveredIds = (received) =>
  received.filter(({ status }) => status === 204).map(({ headers }) => headers['x-webhook-id']);

test('what is missed is still offered after a reload, and exactly that is resent', async () => {
  const { page, server, received, save, publishMany, counts } = await openPage();
  await publishMany(5, 'early_');
  await counts({ delivered: 5 });
  server.statusFor = (id) => (id.endsWith('0') ? 410 : 500);
  await publishMany(120);
  await counts({ pending: 108, failed: 12 });
  await save({ deposit_url: 'https://payouts.merchant.co/fixed' });
  server.statusFor = () => 204;

  await page.reload();
  await see(page, '120 events were missed');
  await see(row(page, 'URL changed'), 'Not resent yet');
  await screenshot(page, 'missed');
  await press(page, 'Resend them');
  await see(page, '120 events will be sent');
  await press(page, 'Continue');
  await see(page, '120 events queued to be resent');
  await screenshot(page, 'queued');
  await press(page, 'Close');
  await counts({ delivered: 125, pending: 0 });
  expect(new Set(deliveredIds(received)).size).toBe(125);

  await see(page, '12 failed, 108 cancelled.');
  await gone(page, 'events were missed');
  await page.getByLabel('Event ID').fill('dep_10');
  await expect
    .poll(() => row(page, 'dep_10').allTextContents())
    .toEqual([expect.stringMatching(/^Delivered.*Resend/), expect.stringMatching(/^Failed.*Resent later/)]);
  await press(page, 'Resends');
  await see(page, '120 of 120 events queued');
  await screenshot(page, 'resent');
});

test('a choice is counted before it is confirmed, zero included', async () => {
  const { page, merchant, id, server, publishMany, counts } = await openPage();
  server.statusFor = (eventId) => (eventId === 'dep_1' ? 500 : 410);
  await publishMany(3);
  await counts({ failed: 2 });
  await press(page, 'Resend…');
  await page.getByLabel('Which events').selectOption('period');
  await press(page, 'Resend');
  await see(page, 'Give a whole date');
  await page.getByLabel('Published since').fill('2099-01-01');
  await see(page, 'Give a date and time in the past');
  await page.getByLabel('Published since').fill('2020-01-01');
  await see(page, '2 events will be sent');
  await page.getByLabel('Time (optional)').pressSequentially('05');
  await see(page, 'Finish the time');
  await page.getByLabel('Time (optional)').fill('05:30');
  await page.getByLabel('wait for a retry').check();
  await see(page, '3 events will be sent');
  await screenshot(page, 'resend-period');
  server.statusFor = () => 204;
  await confirm(page, 'Resend');
  await counts({ delivered: 3, pending: 0 });
  const [resend] = (await merchant.backOffice.resends(id)).items;
  expect(resend).toMatchObject({ since: '2020-01-01T00:00:00.000Z', include_pending: true });

  await press(page, 'Close');
  await press(page, 'Resend…');
  await see(page, 'No events to resend');
  expect(await page.getByRole('button', { name: 'Resend', exact: true }).isDisabled()).toBe(true);
  await screenshot(page, 'resend-nothing');
});

test('a count that has stopped says so', async () => {
  const { page, merchant, save, publishMany, counts } = await openPage();
  await sql("select webhooks.pause_delivery($1, 'maintenance')", merchant.scopeId);
  await publishMany(10_001);
  await counts({ pending: 10_001 });
  await save({ deposit_url: 'https://payouts.merchant.co' });
  await see(page, '10,000+ events were missed');
  await screenshot(page, 'capped');
});

test('a double click resends once, and the result of a searched-for event is shown at once', async () => {
  const { page, merchant, id, server, publishMany, counts } = await openPage();
  server.statusFor = () => 410;
  await publishMany(3);
  await counts({ failed: 3 });
  server.statusFor = () => 204;
  await page.getByLabel('Event ID').fill('dep_1');
  await gone(page, 'dep_2');
  await row(page, 'dep_1').click();
  await page.getByRole('button', { name: 'Resend this event' }).dblclick();
  await press(page, 'Continue');
  await see(page, 'Your server answered');
  await press(page, 'Close');
  await see(row(page, 'Resend'), 'Accepted with 204');
  await gone(page, 'The list has changed');
  expect((await merchant.backOffice.resends(id)).items).toHaveLength(1);
});

test('the second person to resend an event is told, before confirming or after, and one copy is sent', async () => {
  const { page, server, received, resend, publishMany, counts } = await openPage();
  server.statusFor = () => 410;
  await publishMany(2);
  await counts({ failed: 2 });
  server.statusFor = () => 204;
  await row(page, 'dep_1').click();
  await press(page, 'Resend this event');
  await see(page, 'will be sent again');
  await resend({ event_id: 'dep_1' });
  await see(page, 'has already been resent');
  await see(page, 'Your server answered');
  await screenshot(page, 'already-resent');
  await press(page, 'Close');

  await gone(page, 'Resend this event');
  await row(page, 'dep_2').click();
  const slow = await holdBack(page, hasToken);
  await confirm(page, 'Resend this event');
  await slow.arrived();
  await resend({ event_id: 'dep_2' });
  await slow.release();
  await see(page, 'has already been resent');
  await counts({ delivered: 2, pending: 0 });
  expect(deliveredIds(received)).toEqual(['dep_1', 'dep_2']);
});

test('after a lost answer and Cancel, a new resend sends what has failed since, and leaves no stale notice', async () => {
  const { page, server, publishMany, counts } = await openPage();
  server.statusFor = (id) => (id.startsWith('dep_') ? 410 : 204);
  await publishMany(5);
  await see(page, '5 events were missed');
  server.statusFor = (id) => (id.startsWith('new_') ? 410 : 204);
  const { mend } = await loseAnswers(page);
  await confirm(page, 'Resend them');
  await see(page, 'The resend was not confirmed');
  await press(page, 'Cancel');
  await mend();
  await counts({ delivered: 5 });

  await publishMany(3, 'new_');
  await see(page, '3 events were missed');
  const again = await loseAnswers(page);
  await confirm(page, 'Resend them');
  await see(page, 'The resend was not confirmed');
  await again.mend();
  await see(page, '3 events queued');
  expect(await dialogText(page)).not.toMatch(/not confirmed/);
  await counts({ failed: 11 });
  await press(page, 'Close');
  await see(page, '3 events were missed');
  expect(await portalText(page)).not.toMatch(/queued/);
});

test('events that wait for a retry can be sent now', async () => {
  const { page, server, merchant, id, publishMany, counts } = await openPage();
  server.statusFor = () => 500;
  await publishMany(30);
  await expect.poll(async () => (await merchant.backOffice.missed(id)).waiting).toBe(30);
  // Left alone, the first retries would fall due during the test.
  await sql("update webhooks.open_bindings set due_at = due_at + interval '1 hour' where attempts > 0");
  await see(page, '30 events are waiting for a retry');
  await screenshot(page, 'waiting');
  server.statusFor = () => 204;
  await press(page, 'Send now');
  await see(page, '30 events will be sent');
  await press(page, 'Continue');
  await counts({ delivered: 30, pending: 0 });
  await gone(page, 'are waiting for a retry');
  await press(page, 'Close');
  expect(await focusedText(page)).toMatch(/^Production events/);
});

test('disabling says that events pass the endpoint by, the card counts them, and they are sent once', async () => {
  const { page, server, received, publishMany, counts } = await openPage();
  server.statusFor = () => 500;
  await publishMany(1, 'before_');
  await press(page, 'Edit');
  await page.getByRole('checkbox').uncheck();
  await press(page, 'Save');
  await see(page, 'New events will pass this endpoint by');
  await see(page, 'This cancels 1 pending delivery');
  await screenshot(page, 'disabling');
  await press(page, 'Continue');
  await see(page, 'New events pass this endpoint by');
  await publishMany(3, 'meanwhile_');
  await see(page, '3 events passed it by');
  expect(await page.locator('.counts div').allTextContents()).toEqual([
    'Delivered0',
    'Pending0',
    'Missed1',
    'Passed by3',
  ]);
  expect(await portalText(page)).not.toMatch(/Sending normally/);
  await screenshot(page, 'disabled');
  server.statusFor = () => 204;

  await press(page, 'Edit');
  await page.getByRole('checkbox').check();
  await confirm(page, 'Save');
  await confirm(page, 'Resend it');
  await press(page, 'Close');
  await press(page, 'Send them');
  await see(page, '3 events will be sent');
  await press(page, 'Continue');
  await counts({ delivered: 4 });
  expect(deliveredIds(received).sort()).toEqual(['before_1', 'meanwhile_1', 'meanwhile_2', 'meanwhile_3']);
  await gone(page, 'passed it by');
});

test('a resend that the service would refuse says so before the step-up, and a count that fails is not passed off as current', async () => {
  const { page, server, save, publishMany } = await openPage();
  server.statusFor = () => 410;
  await publishMany(2);
  await press(page, 'Resend them');
  await see(page, '2 events will be sent');
  await save({ enabled: false });
  await see(page, 'The endpoint is disabled. Enable it first.');
  expect(await dialogText(page)).not.toMatch(/will be sent|Continue/);
  await press(page, 'Close');
  await page.route('**/missed?*', (route) => route.fulfill({ status: 504 }));
  await see(page, 'The events could not be counted');
});

test('an unanswered resend is not passed off as the result of another choice', async () => {
  const { page, server, merchant, id, publishMany, counts } = await openPage();
  server.statusFor = () => 410;
  await publishMany(2);
  await counts({ failed: 2 });
  await press(page, 'Resend…');
  await see(page, '2 events will be sent');
  const { mend } = await loseAnswers(page);
  await confirm(page, 'Resend');
  await see(page, 'The resend was not confirmed');
  await page.getByLabel('wait for a retry').check();
  await publishMany(1, 'new_');
  await counts({ failed: 5 });
  await mend();
  await see(page, '3 events were missed');
  await confirm(page, 'Resend');
  await see(page, '3 events queued');
  expect((await merchant.backOffice.resends(id)).items).toMatchObject([{ include_pending: true }, { count: 2 }]);
});
