import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { scratch } from './synth.ts';
import { run } from './tools.ts';

/**
 * What an update from a release would remove or replace, as `cdk diff` judges it from CloudFormation's own schemas.
 * Each file in released/ is that release's template with no settings, made by its own code with placeholder bundles.
 */
export async function changesFrom(version, { directory }) {
  const text = gunzipSync(readFileSync(`test/stack/released/${version}.json.gz`)).toString();
  const file = join(scratch, `${version}.json`);
  writeFileSync(file, text);
  const options = ['--app', directory, '--template', file, '--no-change-set', '--no-notices', '--no-color'];
  const { stdout, stderr } = await run('cdk', 'diff', ...options);
  const lines = `${stdout}${stderr}`.matchAll(/^\[[-~]\] \S+::.* (\w+) (destroy|orphan|replace|may be replaced)$/gm);
  return { released: JSON.parse(text).Resources, changes: [...lines].map(([, id, impact]) => ({ id, impact })) };
}
