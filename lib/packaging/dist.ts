import { mkdir, writeFile } from 'node:fs/promises';
import { type BuildOptions, build, type Metafile } from 'esbuild';
import { bundlePage, portalPlugin } from '../reference-page/server/page-files.ts';
import { assetPath } from '../runtime/assets.ts';
import { bundleLambdas, NODE_BUNDLE } from './lambda-bundles.ts';

export const CLIENTS = [
  'lib/client/verify.ts',
  'lib/client/publish.ts',
  'lib/client/back-office.ts',
  'lib/client/notices.ts',
];
export const TESTING = 'lib/local/testing.ts';
export const PORTAL = 'lib/portal/index.ts';
export const CONSTRUCT = 'lib/stack/index.ts';

/** Writes all the code that the package ships into dist/. */
export function writeBundles(): Promise<Metafile[]> {
  return Promise.all([
    // Split at each `import()`, so that a command loads only what it runs. Only a checkout calls esbuild.
    bundle({
      ...NODE_BUNDLE,
      // The testing export shares the local stack's chunks with the command.
      entryPoints: { cli: 'bin/cli.ts', testing: TESTING },
      outdir: 'dist/cli',
      splitting: true,
      external: [...NODE_BUNDLE.external, 'esbuild'],
    }),
    // The construct finds dist/lambdas by a relative path, so its bundle must be two folders deep, like its source.
    bundle({ ...NODE_BUNDLE, entryPoints: [CONSTRUCT], outdir: 'dist/stack', external: ['aws-cdk-lib', 'constructs'] }),
    // Each client is one unminified file that needs nothing from Node.
    bundle({ entryPoints: CLIENTS, outdir: 'dist/client', bundle: true, platform: 'browser', format: 'esm' }),
    // A page with no bundler serves the portal as it is, so it is minified.
    bundle({
      entryPoints: [PORTAL],
      outfile: 'dist/client/portal.js',
      bundle: true,
      minify: true,
      format: 'esm',
      plugins: [portalPlugin],
    }),
    bundleLambdas(),
    writePage(),
  ]);
}

async function bundle(options: BuildOptions): Promise<Metafile> {
  return (await build({ ...options, absWorkingDir: assetPath(), target: 'es2023', metafile: true })).metafile;
}

async function writePage(): Promise<Metafile> {
  const { files, metafile } = await bundlePage();
  await mkdir(assetPath('dist/page'), { recursive: true });
  for (const [name, text] of files) await writeFile(assetPath('dist/page', name), text);
  return metafile;
}
