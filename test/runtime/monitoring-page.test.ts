import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { startEventBus } from '../../lib/local/aws/event-bus.ts';
import { sendNotices } from '../../lib/scheduler/notices.ts';
import { offboardScope, voidEvent } from '../../lib/store/acts.ts';
import { test } from '../support/driver.ts';
import { page, tableOf } from '../support/monitoring-page.ts';

const textsIn = (...folders) =>
  folders.flatMap((folder) =>
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8')),
  );
const sorted = (names) => [...new Set(names)].sort();

test('docs/monitoring.md lists every message that a deployed function logs, and no other', () => {
  const sources = textsIn(
    ...['api', 'deploy', 'operator', 'runtime', 'scheduler', 'sender'].map((name) => `lib/${name}`),
  );
  const calls = sources.flatMap((text) => [
    ...text.matchAll(/log(?:\??\.(?:info|warn|error)|\[.*?\])\((.*?'),?\s*\)/gs),
  ]);
  // A call ends in its message, or in a choice between two.
  const messages = calls.flatMap(([, args]) => /(?:\? '([^']+)' : )?'([^']+)'$/.exec(args).slice(1).filter(Boolean));
  expect(sorted(Object.keys(tableOf('Log lines')))).toEqual(sorted(messages));
});

test("it lists every type of notice, and real notices and the page's sample fit the exported type", async ({
  driver,
}) => {
  const act = { reason: 'Test' };
  await driver.create();
  await driver.publish('evt_1');
  for (const status of [500, 500, 200]) {
    await driver.answer(status);
    await driver.advance(300);
  }
  await driver.publish();
  await driver.answer(410);
  await voidEvent(driver.operator, driver.scopeId, 'evt_1', act);
  await offboardScope(driver.operator, driver.scopeId, act);
  const bus = await startEventBus();
  onTestFinished(() => bus.stop());
  await sendNotices({ database: driver.scheduler, eventBridge: bus.client, eventBusName: bus.name });

  const documented = sorted(Object.keys(tableOf('Notices')));
  const inSql = textsIn('migrations/functions').flatMap(
    (sql) => sql.match(/(?<=')(endpoint|delivery|event|scope)\.[a-z_]+(?=')/g) ?? [],
  );
  expect(sorted(inSql)).toEqual(documented);
  expect(sorted(bus.events.map(({ type }) => type))).toEqual(documented);

  // The compiler refuses a literal that lacks a field of its type, and one that has a field too many.
  const notices = bus.events.map(({ source, type, detail }) => JSON.stringify({ source, 'detail-type': type, detail }));
  const folder = mkdtempSync(join(tmpdir(), 'paygate-notices-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(
    join(folder, 'notices.mts'),
    `import type { Notice } from '${relative(folder, 'lib/client/notices.ts')}';
     export const notices: Notice[] = [${[...notices, /```json(.*?)```/s.exec(page)[1]].join(',\n')}];`,
  );
  const project = { extends: resolve('tsconfig.json'), include: ['notices.mts'], compilerOptions: { types: [] } };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(project));
  const compiled = await promisify(execFile)('node_modules/.bin/tsc', ['--project', folder]).catch((error) => error);
  expect(compiled, compiled.stdout).not.toBeInstanceOf(Error);
});
