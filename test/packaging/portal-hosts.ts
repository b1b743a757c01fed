// A team's own back-office on its dev server: the two hosts that the docs show, with the portal from the installed package.
import { copyFileSync, readFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { build } from 'esbuild';
import { onTestFinished } from 'vitest';
import { assetPath } from '../../lib/runtime/assets.ts';
import { serve } from '../client/serve.ts';

const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; require-trusted-types-for 'script'";

/** It aims at every element, class and variable that the portal uses, and at all that can be inherited. */
const HOSTILE_CSS = `
  html { font-size: 40px; --accent: lime; --tone: lime; --control: 3px; --inset: 90px }
  * { color: lime !important; font: italic 900 31px/3 serif !important; letter-spacing: 4px !important; text-transform: uppercase !important;
      text-align: right !important; white-space: pre !important; cursor: wait !important; box-sizing: content-box !important }
  #webhooks * { display: inline !important; padding: 30px !important; border: 5px dotted red !important; rotate: 5deg; opacity: 0.3 }
  #webhooks *::before { content: 'hostile' !important; display: block !important }
  button, input, dialog, section, table, h2, h3, .card, .notice { display: none !important }`;

const REACT_APP = `
  import { createElement as h, StrictMode } from 'react';
  import { createRoot } from 'react-dom/client';
  import { Webhooks } from './webhooks.tsx';
  const element = document.querySelector('#webhooks');
  const root = createRoot(element);
  window.show = (props) => root.render(h(StrictMode, null, props && h(Webhooks, { scopeId: element.dataset.scopeId, ...props })));
  show({ isOwner: true });`;

const STEP_UP = `
  import { finishStepUp } from '/assets/portal.js';
  const nonce = new URLSearchParams(location.search).get('nonce');
  const answer = await fetch('/_local/tokens', { method: 'POST', body: JSON.stringify({ kind: 'step_up', claims: { nonce } }) });
  finishStepUp(nonce, (await answer.json()).token);`;

async function bundleReactApp(project) {
  copyFileSync(assetPath('docs/examples/portal-react.tsx'), join(project, 'webhooks.tsx'));
  const stdin = { contents: REACT_APP, resolveDir: project };
  const options = {
    stdin,
    bundle: true,
    format: 'esm',
    jsx: 'automatic',
    write: false,
    nodePaths: [assetPath('node_modules')],
  };
  return (await build(options)).outputFiles[0].text;
}

/** Serves /plain, /hostile and /react. It proxies all else to `stack.origin`, with the Host changed as dev servers do. */
export async function startDevServer(project, scopeId) {
  const page = (script, style) =>
    `<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="/${style}.css"><script type="module" src="/${script}.js"></script>
     <p class="badge bad">The host's own</p><div id="webhooks" data-scope-id="${scopeId}"></div>`;
  const files = {
    '/plain': page('plain', 'none'),
    '/hostile': page('plain', 'hostile'),
    '/react': page('react', 'theme'),
    '/auth/step-up': page('step-up', 'none'),
    '/plain.js': readFileSync(assetPath('docs/examples/portal-plain.js')),
    '/react.js': await bundleReactApp(project),
    '/step-up.js': STEP_UP,
    '/assets/portal.js': readFileSync(join(project, 'node_modules/paygate-webhooks/dist/client/portal.js')),
    '/none.css': '',
    '/hostile.css': HOSTILE_CSS,
    '/theme.css': `:root { color-scheme: light dark }
      #webhooks { --paygate-accent: light-dark(rgb(0, 110, 100), rgb(90, 220, 200)); --paygate-radius: 0px; --paygate-font: serif }`,
  };
  const stack = { origin: '' };
  const server = await serve(({ method, url, headers: { host: _, ...headers } }, response, body) => {
    const [path] = url.split('?');
    const type = { js: 'text/javascript', css: 'text/css' }[path.split('.')[1]] ?? 'text/html';
    if (path in files)
      return response.writeHead(200, { 'Content-Type': type, 'Content-Security-Policy': POLICY }).end(files[path]);
    httpRequest(stack.origin + url, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    )
      .on('error', () => response.destroy())
      .end(body);
  });
  onTestFinished(server.close);
  return { origin: server.origin, stack };
}

/** The size and look of each element in the portal. */
export const looksOf = (page) =>
  page.locator('.portal *').evaluateAll((elements) =>
    elements.map((element) => {
      const { color, backgroundColor, font, letterSpacing, textTransform, textAlign, cursor } =
        getComputedStyle(element);
      const { width, height } = element.getBoundingClientRect();
      return [
        element.localName,
        Math.round(width),
        Math.round(height),
        color,
        backgroundColor,
        font,
        letterSpacing,
        textTransform,
        textAlign,
        cursor,
      ].join();
    }),
  );
