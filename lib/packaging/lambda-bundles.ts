import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type BuildOptions, build, type Metafile, type Plugin } from 'esbuild';
import { BUNDLES_DIRECTORY, FUNCTION_NAMES } from '../stack/function-names.ts';
import { SCHEMA_FINGERPRINT } from '../store/schema-fingerprint.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Leaves out large modules that the libraries import and we never use. */
const omitUnused: Plugin = {
  name: 'omit-unused',
  setup(bundler) {
    // This index imports zod's messages in every language. The English ones are imported by their own path.
    bundler.onLoad({ filter: /node_modules.zod.v4.locales.index\.js$/ }, () => ({ contents: 'export {}' }));
  },
};

/** A deployed function has no SQL beside it to take the fingerprint from. */
const inlineFingerprint: Plugin = {
  name: 'inline-fingerprint',
  setup(bundler) {
    const contents = `export const SCHEMA_FINGERPRINT = '${SCHEMA_FINGERPRINT}'`;
    bundler.onLoad({ filter: /store.schema-fingerprint\.ts$/ }, () => ({ contents }));
  },
};

/** How the Lambdas, the command and the construct are all bundled. */
export const NODE_BUNDLE = {
  bundle: true,
  minify: true,
  // Node prints the whole source line of an uncaught error, so lines are kept short.
  lineLimit: 500,
  // Logs and checks go by an error's class name.
  keepNames: true,
  platform: 'node',
  format: 'esm',
  // The SDK's ES modules can be tree-shaken; its CommonJS ones cannot.
  mainFields: ['module', 'main'],
  // pg and pino `require` Node's own modules.
  banner: { js: "import{createRequire as __require}from'node:module';const require=__require(import.meta.url);" },
  external: ['pg-native'],
  plugins: [omitUnused],
} satisfies BuildOptions;

/** Writes `<directory>/<function>/index.mjs` for each Lambda, and the migrations beside the one that applies them. */
export async function bundleLambdas(directory: string = BUNDLES_DIRECTORY): Promise<Metafile> {
  const { outputFiles, metafile } = await build({
    ...NODE_BUNDLE,
    plugins: [omitUnused, inlineFingerprint],
    absWorkingDir: ROOT,
    entryPoints: FUNCTION_NAMES.map((name) => ({ in: `lambdas/${name}.ts`, out: `${name}/index` })),
    outdir: directory,
    outExtension: { '.js': '.mjs' },
    target: 'node24',
    metafile: true,
    write: false,
  });
  await Promise.all(outputFiles.map((file) => replaceFile(directory, file.path, file.contents)));
  for (const folder of ['tables', 'functions']) await copyMigrations(directory, folder);
  return metafile;
}

async function copyMigrations(directory: string, folder: string): Promise<void> {
  const source = join(ROOT, 'migrations', folder);
  const target = join(directory, 'migrate', 'migrations', folder);
  const names = await readdir(source, { recursive: true });
  for (const name of names.filter((path) => path.endsWith('.sql'))) {
    await replaceFile(directory, join(target, name), await readFile(join(source, name)));
  }
  for (const name of await readdir(target, { recursive: true })) {
    if (!names.includes(name)) await rm(join(target, name), { recursive: true, force: true });
  }
}

/** Writes a draft outside every bundle and then renames it, so that a concurrent synth never sees half a file. */
async function replaceFile(directory: string, path: string, contents: Uint8Array): Promise<void> {
  const draft = join(directory, `.${randomUUID()}`);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, contents);
  await rename(draft, path);
}
