import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const SERVICE = ['runtime', 'store', 'contract'];
const HANDLERS = ['api', 'scheduler', 'sender', 'operator', 'deploy'];

/** What each folder may import besides itself. A folder that is not listed may import none, and none may import it. */
const ALLOWED = {
  bin: ['dist', 'cli', 'packaging', 'stack', 'runtime', 'contract'],
  lambdas: [...HANDLERS, ...SERVICE],
  packaging: ['stack', 'reference-page', 'runtime', 'store'],
  cli: ['local', 'reference-page', 'operator', 'client', ...SERVICE],
  local: ['reference-page', 'client', ...HANDLERS, ...SERVICE],
  'reference-page': ['portal', 'runtime'],
  portal: ['client', 'contract'],
  api: SERVICE,
  scheduler: SERVICE,
  sender: SERVICE,
  operator: ['deploy', ...SERVICE],
  deploy: SERVICE,
  runtime: ['store', 'contract'],
  store: ['contract'],
  client: ['contract'],
  stack: ['contract'],
};
const MAY_IMPORT_PG = ['lib/store/database.ts', 'lib/deploy/', 'lib/local/postgres/owner.ts'];

const folderOf = (path) => path.replace(/^lib\//, '').split('/')[0];
const imports = ['bin', 'lambdas', 'lib']
  .flatMap((root) => readdirSync(root, { recursive: true }).map((path) => join(root, path)))
  .filter((file) => /\.[jt]sx?$/.test(file))
  .flatMap((file) => {
    // Examples in doc comments import things too.
    const code = readFileSync(file, 'utf8').replaceAll(/^\s*(\/\/|\/?\*).*$/gm, '');
    return [...code.matchAll(/\b(?:from |import |import\()'([^']+)'/g)].map(([, name]) => ({ file, name }));
  });

test('each folder imports only the folders that it is allowed', () => {
  const crossings = imports
    .filter(({ name }) => name.startsWith('.'))
    .map(({ file, name }) => ({ file, from: folderOf(file), to: folderOf(join(dirname(file), name)) }))
    .filter(({ from, to }) => from !== to && !to.endsWith('.json'));
  expect(crossings.length).toBeGreaterThan(100);
  expect(crossings.filter(({ from, to }) => !ALLOWED[from]?.includes(to))).toEqual([]);
});

test('only the pool, the deploy and the local owner import pg', () => {
  const files = imports.filter(({ name }) => /^pg($|[/-])/.test(name)).map(({ file }) => file);
  expect(files).toContain('lib/store/database.ts');
  expect(files.filter((file) => !MAY_IMPORT_PG.some((path) => file.startsWith(path)))).toEqual([]);
});
