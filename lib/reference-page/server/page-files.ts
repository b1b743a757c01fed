import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import type { Metafile, Plugin } from 'esbuild';
import { assetPath } from '../../runtime/assets.ts';

const SOURCES = { 'main.js': 'main.ts', 'stepped-up.js': 'stepped-up.ts', 'style.css': 'style.css' };

/** What any bundle that holds the portal needs. */
export const portalPlugin: Plugin = {
  name: 'portal',
  setup({ onLoad, onResolve, resolve, esbuild }) {
    // The portal never calls tldts, whose list would more than double its size. This lets the bundler leave it out.
    onResolve({ filter: /^tldts$/ }, async ({ path, kind, resolveDir, pluginData }) =>
      pluginData ? undefined : { ...(await resolve(path, { kind, resolveDir, pluginData: true })), sideEffects: false },
    );
    // The portal adopts its style sheet into a shadow root, so it needs the sheet as text.
    onLoad({ filter: /portal\.css$/ }, async ({ path }) => {
      const { outputFiles } = await esbuild.build({ entryPoints: [path], bundle: true, minify: true, write: false });
      return { contents: outputFiles[0]?.text, loader: 'text' };
    });
  },
};

/** The page's scripts and styles, by file name. The package's build writes them to dist/page/. */
export async function bundlePage(): Promise<{ files: Map<string, string>; metafile: Metafile }> {
  const { build } = await import('esbuild');
  const { outputFiles, metafile } = await build({
    absWorkingDir: assetPath(),
    entryPoints: Object.values(SOURCES).map((source) => assetPath('lib/reference-page/browser', source)),
    outdir: assetPath('dist/page'),
    write: false,
    metafile: true,
    bundle: true,
    minify: true,
    format: 'esm',
    plugins: [portalPlugin],
  });
  return { files: new Map(outputFiles.map(({ path, text }) => [basename(path), text])), metafile };
}

/** A checkout bundles its sources, so that a stale build is never served. The package has only the build. */
export async function pageFiles(): Promise<Map<string, string>> {
  if (existsSync(assetPath('lib/reference-page/browser', SOURCES['main.js']))) return (await bundlePage()).files;
  const read = async (name: string) => [name, await readFile(assetPath('dist/page', name), 'utf8')] as const;
  return new Map(await Promise.all(Object.keys(SOURCES).map(read)));
}
