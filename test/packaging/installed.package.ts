import { cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { DEMO_SCOPE_ID } from '../../lib/reference-page/server/demo-merchant.ts';
import { assetPath } from '../../lib/runtime/assets.ts';
import { FUNCTION_NAMES } from '../../lib/stack/function-names.ts';
import { merchantOn } from '../client/merchant.ts';
import { launchChromium, openProfile, press, screenshot, see } from '../reference-page/browser.ts';
import { launch } from '../support/cli.ts';
import { looksOf, startDevServer } from './portal-hosts.ts';
import { createProject, createRepository, npm, run, scratch, tool } from './projects.ts';

const MAX_INSTALLED_BYTES = 13e6;
const MAX_PORTAL_GZIPPED_BYTES = 35_000;
const NPX = ['npx', '--no-install', 'paygate-webhooks'];
const { version, peerDependencies } = JSON.parse(readFileSync(assetPath('package.json'), 'utf8'));
const tarball = join(scratch, `paygate-webhooks-${version}.tgz`);
let merchant: string;

const installedIn = (project, ...path) => join(project, 'node_modules/paygate-webhooks', ...path);
const filesOf = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => statSync(join(folder, name)).isFile())
    .sort();

beforeAll(async () => {
  await npm(assetPath(), 'pack', '--pack-destination', scratch);
  merchant = await createProject('merchant', 'module', [tarball]);
});

test('publint and Are the Types Wrong find nothing', async () => {
  expect(await run(scratch, tool('publint'), 'run', tarball, '--strict', '--level', 'warning')).toContain('All good');
  // The one rule left out describes a Node that cannot require() an ES module. The CDK app below does so.
  const ignored = ['--ignore-rules', 'cjs-resolves-to-esm', '--exclude-entrypoints', 'openapi.json'];
  expect(await run(scratch, tool('attw'), tarball, '--no-definitely-typed', ...ignored)).toContain('No problems found');
});

test('a merchant installs one small package, with its licence notices and no sources or maps', () => {
  expect(readdirSync(join(merchant, 'node_modules')).filter((name) => name[0] !== '.')).toEqual(['paygate-webhooks']);
  const files = filesOf(installedIn(merchant));
  const bytes = files.reduce((sum, name) => sum + statSync(installedIn(merchant, name)).size, 0);
  console.log(`${files.length} files, ${bytes} bytes installed, ${statSync(tarball).size} packed`);
  expect(bytes).toBeLessThan(MAX_INSTALLED_BYTES);
  expect(files).toEqual(expect.arrayContaining(['LICENSE', 'docs/openapi.json']));
  expect(files.filter((name) => /(\.map|(?<!\.d)\.ts)$/.test(name) && !name.startsWith('docs/examples/'))).toEqual([]);

  const notices = readFileSync(installedIn(merchant, 'dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
  for (const library of ['pg', 'zod', 'tldts', 'aws4fetch', 'oidc-provider', '@aws-sdk/client-kms']) {
    expect(notices).toMatch(new RegExp(`^${library} \\d`, 'm'));
  }
  expect(notices).not.toMatch(/^(aws-cdk-lib|cdk-nag|esbuild) \d/m);
});

test('the package lists the libraries in its bundles for scanners', () => {
  const read = (name) => readFileSync(installedIn(merchant, 'dist', name), 'utf8');
  const { bomFormat, metadata, components } = JSON.parse(read('sbom.cdx.json'));
  expect([bomFormat, metadata.component.purl]).toEqual(['CycloneDX', `pkg:npm/paygate-webhooks@${version}`]);
  const purls = components.map((component) => component.purl);
  expect(new Set(purls).size).toBe(purls.length);

  const locked = JSON.parse(readFileSync(assetPath('package-lock.json'), 'utf8')).packages;
  const bundlesOf = (purl, name) =>
    components
      .find((component) => component.purl === `pkg:npm/${purl}@${locked[`node_modules/${name}`].version}`)
      .evidence.occurrences.map(({ location }) => location);
  expect(bundlesOf('pg', 'pg')).toContain('dist/lambdas/publish/index.mjs');
  expect(bundlesOf('%40aws-sdk/client-kms', '@aws-sdk/client-kms')).toContain('dist/lambdas/sender/index.mjs');
  expect(bundlesOf('%40aws-sdk/client-kms', '@aws-sdk/client-kms')).not.toContain('dist/lambdas/publish/index.mjs');

  const notices = read('THIRD-PARTY-NOTICES.txt');
  const files = filesOf(installedIn(merchant));
  for (const component of components) {
    expect(notices).toContain(`${component.name} ${component.version}`);
    expect(files).toEqual(expect.arrayContaining(component.evidence.occurrences.map(({ location }) => location)));
  }
});

test('the package holds every page that the README leads to, with its pictures and examples', () => {
  const files = filesOf(installedIn(merchant));
  const reached = new Set(['README.md']);
  for (const file of reached) {
    expect(files).toContain(file);
    if (!file.endsWith('.md')) continue;
    for (const [, link] of readFileSync(installedIn(merchant, file), 'utf8').matchAll(/\]\(([\w./-]+\.\w+)[#)]/g)) {
      const target = join(dirname(file), link);
      // Pages for maintainers also link to sources, which only a checkout has.
      if (/^(docs\/|[^/]+$)/.test(target)) reached.add(target);
    }
  }
  expect([...reached]).toEqual(expect.arrayContaining(['docs/runbook.md', 'SECURITY.md']));
});

test('npx paygate-webhooks demo tells its whole story', async () => {
  expect(await run(merchant, ...NPX, 'demo')).toMatch(
    /signature verified.+0 pending, \d+ delivered, 0 failed, 1 cancelled/s,
  );
});

test('the installed start serves its printed commands, the other commands, the clients and the page', async () => {
  const command = [...NPX, 'start', '--port', '0', '--state-file', 'STATE'];
  const start = launch(['sh', '-c', 'cd "$0" && exec "$@"', merchant, ...command]);
  const { origin } = await start.state();
  await expect.poll(() => start.stdout).toContain('Ctrl-C');

  const pasted = start.stdout.split('\n').filter((line) => line.startsWith('  '));
  await run(merchant, 'sh', '-ec', pasted.join('\n'));
  await expect.poll(() => start.stdout).toMatch(/received deposit.settled evt_\d+, attempt 1, signature verified/);
  expect(await run(merchant, ...NPX, 'status', '--origin', origin)).toContain('The sender is ready');
  await run(merchant, ...NPX, 'trigger', 'withdrawal.terminal', '--origin', origin);
  await expect.poll(() => start.stdout).toMatch(/received withdrawal.terminal .+ signature verified/);

  cpSync(assetPath('test/packaging/users/clients.mjs'), join(merchant, 'clients.mjs'));
  expect(JSON.parse(await run(merchant, 'node', 'clients.mjs', origin, DEMO_SCOPE_ID))).toMatchObject({
    signed: 'not_an_event',
    forged: 'invalid_signature',
    published: [{ status: 'accepted' }],
    signedOut: 'unauthenticated',
    url: { rule: 'query' },
  });

  const page = async (name) => (await fetch(`${origin}/back-office/${name}`)).text();
  expect(await page('')).toContain('main.js');
  for (const name of ['main.js', 'stepped-up.js', 'style.css']) {
    expect(await page(name)).toBe(readFileSync(installedIn(merchant, 'dist/page', name), 'utf8'));
  }
  const signIn = ['--fail', '--silent', '--location', '--cookie', '', `${origin}/back-office/sign-in`];
  expect(await run(merchant, 'curl', ...signIn)).toContain('<form');
  expect(start.stderr).toBe('');
});

test('the portal is small, and a server that renders pages can import it', async () => {
  const { length } = gzipSync(readFileSync(installedIn(merchant, 'dist/client/portal.js')));
  console.log(`the portal is ${length} bytes gzipped`);
  expect(length).toBeLessThan(MAX_PORTAL_GZIPPED_BYTES);
  const script = "import { ENGLISH } from 'paygate-webhooks/portal'; console.log(ENGLISH.title)";
  expect(await run(merchant, 'node', '--input-type=module', '--eval', script)).toBe('Webhooks\n');
});

test("the installed portal works on a team's dev server, in a plain page with hostile CSS and in a React app", async () => {
  const dev = await startDevServer(merchant, DEMO_SCOPE_ID);
  const command = [...NPX, 'start', '--port', '0', '--state-file', 'STATE', '--allow-origin', `${dev.origin}/`];
  dev.stack.origin = (await launch(['sh', '-c', 'cd "$0" && exec "$@"', merchant, ...command]).state()).origin;
  const owner = await merchantOn(dev.stack.origin, DEMO_SCOPE_ID);
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const { page, context } = await openProfile(browser);
  const [name, value] = owner.headers.Cookie.split('=');
  await context.addCookies([{ name, value, domain: '127.0.0.1', path: '/', secure: true }]);
  const styleOf = (selector, property) =>
    page
      .locator(selector)
      .first()
      .evaluate((element, property) => getComputedStyle(element)[property], property);
  async function saveAs(label) {
    await page.getByLabel('Label').fill(label);
    await press(page, 'Save');
    await press(page, 'Continue');
    await page.getByRole('heading', { name: label }).waitFor();
  }
  async function looksAt(path) {
    await page.goto(dev.origin + path);
    await see(page, 'Nothing has been sent yet');
    await see(page.locator('.counts div', { hasText: 'Missed' }), '0');
    await page.getByRole('button', { name: 'Edit' }).press('Enter');
    await see(page, 'Edit endpoint');
    await page.mouse.move(0, 0);
    return looksOf(page);
  }

  await page.goto(`${dev.origin}/hostile`);
  await press(page, 'Add endpoint');
  await page.getByLabel('Deposit URL', { exact: true }).fill('https://hooks.merchant.co/paygate');
  await saveAs('From a plain page');
  await screenshot(page, 'host-hostile');
  expect(await styleOf('body > p', 'color')).toBe('rgb(0, 255, 0)');
  const underHostileCss = await looksAt('/hostile');
  expect(underHostileCss.length).toBeGreaterThan(50);
  expect(underHostileCss).toEqual(await looksAt('/plain'));
  // The host's paragraph has two of the portal's class names.
  expect(await styleOf('body > p', 'color')).toBe('rgb(0, 0, 0)');

  await page.goto(`${dev.origin}/react`);
  await press(page, 'Edit');
  await saveAs('From React');
  expect(await owner.endpoints()).toMatchObject([{ label: 'From React', version: 2 }]);
  await screenshot(page, 'host-react');
  expect(await styleOf('.primary', 'backgroundColor')).toBe('rgb(0, 110, 100)');
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await styleOf('.primary', 'backgroundColor')).toBe('rgb(90, 220, 200)');
  await page.evaluate(() => show({ isOwner: false }));
  await expect.poll(() => page.getByRole('button').allTextContents()).toEqual(['Deliveries', 'Resends', 'Revisions']);
  await page.evaluate(() => show(null));
  await expect.poll(() => page.locator('#webhooks').innerHTML()).toBe('');
});

test("a ledger's tests start the installed service under node:test and vitest, and both then end", async () => {
  const [forNode, forVitest] = ['ledger-node.test.mjs', 'ledger-vitest.test.ts'];
  for (const name of [forNode, forVitest]) cpSync(installedIn(merchant, 'docs/examples', name), join(merchant, name));
  expect(await run(merchant, 'node', '--test', '--test-reporter', 'tap', forNode)).toContain('# pass 1');
  const { numPassedTests } = JSON.parse(
    await run(merchant, tool('vitest'), 'run', '--reporter', 'json', '--no-cache', forVitest),
  );
  expect(numPassedTests).toBe(1);
});

test("a platform team's CommonJS app on the oldest peers synthesises under ts-node, and the exports have types", async () => {
  const peers = Object.entries(peerDependencies).map(([name, range]) => `${name}@${range.replace('^', '')}`);
  const compilers = ['ts-node@10.9.2', 'typescript@5.9.3', '@types/node@20.19.43'];
  const platform = await createProject('platform', 'commonjs', [tarball, ...peers, ...compilers]);
  cpSync(assetPath('test/packaging/users'), platform, { recursive: true });
  const [, example] = /^```ts\n(.*?)^```/ms.exec(readFileSync(assetPath('docs/deploying.md'), 'utf8'));
  writeFileSync(join(platform, 'platform-stack.ts'), example);
  const compilerOptions = { target: 'esnext', module: 'nodenext', strict: true, skipLibCheck: false, noEmit: true };
  writeFileSync(join(platform, 'tsconfig.json'), JSON.stringify({ compilerOptions }));

  await run(platform, tool('tsc'));
  await run(platform, 'npx', '--no-install', 'ts-node', 'app.ts');

  const { Resources } = JSON.parse(readFileSync(join(platform, 'cdk.out/Platform.template.json'), 'utf8'));
  for (const name of FUNCTION_NAMES) {
    const { Properties } = Object.values(Resources).find(
      (each) => each.Properties?.Description === `paygate-webhooks ${name}`,
    );
    const asset = join(platform, 'cdk.out', `asset.${Properties.Code.S3Key.replace('.zip', '')}`);
    const applied = filesOf(assetPath('migrations')).filter((file) => file !== 'schema.sql');
    const migrations = name === 'migrate' ? applied.map((file) => `migrations/${file}`) : [];
    expect(filesOf(asset)).toEqual(['index.mjs', ...migrations]);
  }
});

test('an install from git, and npm ci after it, give the files of the tarball', async () => {
  const project = await createProject('from-git', 'module', [await createRepository()]);
  // A chunk's name holds the hash of its contents.
  const expected = filesOf(installedIn(merchant));
  expect(filesOf(installedIn(project))).toEqual(expected);

  rmSync(join(project, 'node_modules'), { recursive: true });
  await npm(project, 'ci');
  expect(filesOf(installedIn(project))).toEqual(expected);
  expect(await run(project, ...NPX, 'demo')).toContain('signature verified');
});
