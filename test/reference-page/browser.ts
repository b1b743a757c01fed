import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { assertDocumented } from '../support/openapi.ts';
import { requireProgram } from '../support/programs.ts';

export function launchChromium() {
  return chromium.launch({
    executablePath: requireProgram('chromium', ['--version'], 'chromium'),
    args: ['--disable-quic'],
  });
}

export const DESKTOP = { width: 1120, height: 800 };

/**
 * A fresh browser profile. `check` asserts that since its last call every answer of the API matched the OpenAPI
 * document, and that no page threw, broke its content security policy or asked another machine for anything.
 */
export async function createProfile(browser) {
  const context = await browser.newContext({
    viewport: DESKTOP,
    locale: 'en-GB',
    timezoneId: 'Asia/Kolkata',
  });
  context.setDefaultTimeout(15_000);
  const faults = [];
  const answers = [];
  context.on('weberror', (error) => faults.push(error.error().message));
  context.on(
    'console',
    (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
  );
  context.on('request', (request) => new URL(request.url()).hostname !== '127.0.0.1' && faults.push(request.url()));
  context.on('requestfinished', async (request) => {
    const path = new URL(request.url()).pathname;
    if (!path.startsWith('/v1/')) return;
    // A page that has gone takes its answers with it.
    const response = await request.response().catch(() => undefined);
    const text = await response?.text().catch(() => undefined);
    if (text)
      answers.push({
        method: request.method(),
        path,
        status: response.status(),
        headers: new Headers(response.headers()),
        text,
      });
  });
  function check() {
    expect(faults.splice(0)).toEqual([]);
    expect(answers.length).toBeGreaterThan(0);
    // Most answers repeat an earlier one, because the page polls.
    const distinct = new Map(answers.splice(0).map((answer) => [answer.path + answer.text, answer]));
    for (const answer of distinct.values()) assertDocumented(answer.method, answer.path, answer);
  }
  return { context, page: await context.newPage(), answers, check };
}

/** A profile for one test, which is checked when the test ends. */
export async function openProfile(browser) {
  const profile = await createProfile(browser);
  onTestFinished(() => profile.context.close().then(profile.check));
  return profile;
}

export const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
export const see = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();

export const gone = (page, text) => expect.poll(() => page.getByText(text).filter({ visible: true }).count()).toBe(0);

/** If SCREENSHOTS names a folder, saves pictures there: at a desktop's width and a phone's, in both themes. */
export async function screenshot(page, name) {
  if (!process.env.SCREENSHOTS) return;
  const size = page.viewportSize();
  const fullPage = (await page.locator('dialog[open]').count()) === 0;
  for (const [width, height] of [
    [1120, 800],
    [375, 740],
  ]) {
    await page.setViewportSize({ width, height });
    for (const colorScheme of ['dark', 'light']) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.${width}.${colorScheme}.png`), fullPage });
    }
  }
  await page.setViewportSize(size);
}

export async function signIn(page, origin, account) {
  await page.goto(origin);
  await page.getByRole('link', { name: 'Sign in' }).click();
  await page.getByRole('button', { name: account }).click();
  await see(page, /^(No endpoints yet|Version \d+)$/);
}

/** Goes through the provider's popup, and gives the parameters that the provider was sent. */
export async function stepUp(page, proceed = () => press(page, 'Continue')) {
  const authorization = page.context().waitForEvent('request', (request) => request.url().includes('code_challenge'));
  const [popup] = await Promise.all([page.waitForEvent('popup'), proceed()]);
  await see(popup, 'Sign in again');
  await Promise.all([
    popup.waitForEvent('close'),
    popup.getByRole('button', { name: 'Merchant owner' }).click({ noWaitAfter: true }),
  ]);
  return Object.fromEntries(new URL((await authorization).url()).searchParams);
}
