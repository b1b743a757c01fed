import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { App } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { expect, test } from 'vitest';
import { bundleLambdas } from '../../lib/packaging/lambda-bundles.ts';
import { scratch } from './synth.ts';
import { run } from './tools.ts';

const page = readFileSync('docs/deploying.md', 'utf8');
const blocks = (language) =>
  [...page.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map((match) => match[1]);

const synth = (...args) =>
  run('cdk', 'synth', '--no-notices', '--no-lookups', '--json', '--output', join(scratch, 'cdk.out'), ...args);

test('cdk synth works with no settings and no account', async () => {
  expect(JSON.parse((await synth()).stdout).Outputs).toHaveProperty('ApiUrl');
});

test("cdk synth takes the page's settings", async () => {
  const settings = Object.assign({}, ...blocks('json').map((block) => JSON.parse(block)));
  const { stdout } = await synth(
    ...Object.entries(settings).flatMap(([name, value]) => ['-c', `${name}=${JSON.stringify(value)}`]),
  );
  for (const text of [settings.identity.issuer, settings.network.vpcId, settings.database.host])
    expect(stdout).toContain(text);
});

test('cdk synth stops at a wrong setting with its name and an example, and no stack trace', async () => {
  const { stderr } = await synth('-c', 'size=small').catch((error) => error);
  expect(stderr).toMatch(/size: .*\n.*Example: "size": "development"/);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test("the page's construct example compiles and synthesises", async () => {
  const example = join(scratch, 'platform-stack.mts');
  writeFileSync(example, blocks('ts')[0].replace('paygate-webhooks/stack', relative(scratch, 'lib/stack/index.ts')));
  symlinkSync(resolve('node_modules'), join(scratch, 'node_modules'));
  writeFileSync(
    join(scratch, 'tsconfig.json'),
    JSON.stringify({ extends: resolve('tsconfig.json'), include: [example] }),
  );
  const [compiled] = await Promise.all([run('tsc', '--project', scratch).catch((error) => error), bundleLambdas()]);
  expect(compiled, compiled.stdout).not.toBeInstanceOf(Error);

  const { PlatformStack } = await import(example);
  const template = JSON.stringify(
    Template.fromStack(new PlatformStack(new App({ outdir: join(scratch, 'example') }), 'Platform')),
  );
  expect(template).toContain('"PathPattern":"/v1/bo/*"');
  expect(template).toMatch(/"execute-api:Invoke".{0,400}\/POST\/v1\/events/);
});
