import { randomUUID } from 'node:crypto';
import {
  documentOf,
  failureCard,
  hostPage,
  redirect,
  SECURITY_HEADERS,
  sendHtml,
} from '../reference-page/server/html.ts';
import { pageFiles } from '../reference-page/server/page-files.ts';
import type { BackOfficeSettings, Handler } from '../reference-page/server/settings.ts';
import type { Gateway, MountedHandler } from './aws/gateway.ts';
import type { Issuer } from './issuer.ts';

const PAGE_PATH = '/back-office/';
const SITE = 'Back-office';

function lazily<Value>(load: () => Promise<Value>): () => Promise<Value> {
  let loading: Promise<Value> | undefined;
  return () => {
    loading ??= load();
    return loading;
  };
}

/**
 * The reference page, its sign-in and the identity provider behind it. Nothing is loaded or bundled before a browser
 * asks, which keeps the stack's start quick.
 */
export function mountBackOffice(gateway: Gateway, { identity, privateJwk }: Issuer): void {
  const { origin } = gateway;
  const settings: BackOfficeSettings = {
    origin,
    issuer: identity.issuer,
    privateKey: privateJwk,
    audiences: { session: identity.audience, stepUp: identity.stepUp.audience },
    clientSecret: randomUUID(),
  };
  const files = lazily(pageFiles);
  const provider = lazily(async () => (await import('../reference-page/server/provider.ts')).createProvider(settings));
  const routes = lazily(async () => (await import('../reference-page/server/sign-in.ts')).signInRoutes(settings));

  const serve: Handler = async (request, response, url) => {
    if (url.href.startsWith(`${settings.issuer}/`)) return (await provider())(request, response, url);
    // Under another name, such as localhost, the page would not be the origin that may write.
    if (!url.pathname.startsWith(PAGE_PATH) || request.headers.host !== url.host) {
      return redirect(response, origin + PAGE_PATH);
    }
    if (url.pathname === PAGE_PATH) return sendHtml(response, hostPage(SITE));

    const name = url.pathname.slice(PAGE_PATH.length);
    const file = (await files()).get(name);
    if (file !== undefined) {
      const type = name.endsWith('.css') ? 'text/css' : 'text/javascript';
      return void response.writeHead(200, { 'Content-Type': `${type}; charset=utf-8` }).end(file);
    }
    const route = (await routes())[`${request.method} ${url.pathname}`];
    if (!route) return sendHtml(response, documentOf(SITE, failureCard('There is no such page.')), 404);
    return route(request, response, url);
  };

  const serveGuarded: MountedHandler = async (request, response) => {
    for (const [name, value] of Object.entries(SECURITY_HEADERS)) response.setHeader(name, value);
    try {
      await serve(request, response, new URL(origin + request.url));
    } catch (error) {
      const { error_description, message } = error as Error & { error_description?: string };
      sendHtml(response, documentOf(SITE, failureCard(error_description ?? message)), 400);
    }
  };
  for (const path of ['/', '/back-office', new URL(settings.issuer).pathname]) gateway.mount(path, serveGuarded);
}
