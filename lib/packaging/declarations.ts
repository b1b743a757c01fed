import { execFile } from 'node:child_process';
import { cp, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { assetPath } from '../runtime/assets.ts';
import { CLIENTS, CONSTRUCT, PORTAL, TESTING } from './dist.ts';

const RELATIVE_IMPORT = /(?<=(?:from |import\()['"])\.[^'"]+/g;

/** Writes the declarations of the exports into dist/types, with only those that they lead to. */
export async function writeDeclarations(): Promise<void> {
  const emitted = await mkdtemp(join(tmpdir(), 'paygate-types-'));
  try {
    await emit(emitted);
    const reached = new Set([...CLIENTS, PORTAL, CONSTRUCT, TESTING].map((source) => join(source.replace('lib/', ''))));
    for (const source of reached) {
      const name = source.replace(/\.ts$/, '.d.ts');
      await cp(join(emitted, name), assetPath('dist/types', name));
      for (const imported of (await readFile(join(emitted, name), 'utf8')).match(RELATIVE_IMPORT) ?? []) {
        reached.add(join(dirname(source), imported));
      }
    }
  } finally {
    await rm(emitted, { recursive: true });
  }
}

async function emit(outDir: string): Promise<void> {
  const project = {
    extends: assetPath('tsconfig.json'),
    include: [...CLIENTS, PORTAL, CONSTRUCT, TESTING].map((source) => assetPath(source)),
    compilerOptions: {
      noEmit: false,
      declaration: true,
      emitDeclarationOnly: true,
      rootDir: assetPath('lib'),
      typeRoots: [assetPath('node_modules/@types')],
      outDir,
    },
  };
  await writeFile(join(outDir, 'tsconfig.json'), JSON.stringify(project));
  await promisify(execFile)(process.execPath, [assetPath('node_modules/typescript/bin/tsc'), '--project', outDir]);
}
