import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PROBLEM_STATUS } from '../../lib/contract/api/problems.ts';
import { requestDigest } from '../../lib/contract/api/request-digest.ts';
import { URL_RULES } from '../../lib/contract/api/url-policy.ts';
import { SCHEMAS } from '../../lib/contract/openapi/operations.ts';
import { identitySchema } from '../../lib/contract/settings/identity.ts';

const pages = ['api', 'identity'].map((page) => readFileSync(`docs/${page}.md`, 'utf8')).join('\n');

test.each([...pages.matchAll(/```json ?(\w*)\n(.*?)```/gs)].map(([, name, text]) => [name, text]))(
  'the example of %s fits its schema',
  (name, text) => {
    expect({ ...SCHEMAS, Identity: identitySchema }[name].safeParse(JSON.parse(text)).error).toBeUndefined();
  },
);

test('every problem code and URL rule is in the manual', () => {
  expect(Object.keys({ ...PROBLEM_STATUS, ...URL_RULES }).filter((name) => !pages.includes(`\`${name}\``))).toEqual([]);
});

test('the shell recipe computes the request digest', async () => {
  const env = {
    BODY: '{"label":"ไทย"}\n',
    WEBHOOK_ID: 'id',
    IDEMPOTENCY_KEY: 'k',
    CORRELATION_ID: 'c',
    IF_MATCH: '"0"',
  };
  const printed = execFileSync('sh', ['-c', /```sh\n(.*?)```/s.exec(pages)[1]], { env: { ...process.env, ...env } });
  const request = { body: env.BODY, webhookId: 'ID', idempotencyKey: 'k', correlationId: 'c', ifMatch: '"0"' };
  expect(String(printed).trim()).toBe(await requestDigest({ route: 'putEndpoint', ...request }));
});
