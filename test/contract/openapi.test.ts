import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { openApiDocument } from '../../lib/contract/openapi/document.ts';
import { assertDocumented, committedDocument } from '../support/openapi.ts';

test('docs/openapi.json is what `npm run openapi` writes today', () => {
  expect(committedDocument).toEqual(openApiDocument());
});

test('Redocly finds no error and no warning in the document', async () => {
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ['node_modules/@redocly/cli/bin/cli.js', 'lint', 'docs/openapi.json', '--extends=recommended', '--format=json'],
    { env: { ...process.env, REDOCLY_TELEMETRY: 'off', REDOCLY_SUPPRESS_UPDATE_NOTICE: 'true' } },
  );
  expect(JSON.parse(stdout)).toMatchObject({ problems: [], totals: { errors: 0, warnings: 0 } });
});

test('the validator refuses an undocumented status, content type or body', () => {
  const check = (status, type, body) => () =>
    assertDocumented('GET', '/v1/webhook-keys', {
      status,
      headers: new Headers({ 'content-type': type }),
      text: JSON.stringify(body),
    });
  const keyset = { keys: [], test_vector: null };
  expect(check(200, 'application/json', keyset)).not.toThrow();
  expect(check(500, 'application/json', keyset)).toThrow('not documented');
  expect(check(200, 'text/plain', keyset)).toThrow('not documented');
  expect(check(200, 'application/json', { ...keyset, keys: [{}] })).toThrow('undocumented body');
});
