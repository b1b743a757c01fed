import type { ServerResponse } from 'node:http';

export const SECURITY_HEADERS = {
  'Content-Security-Policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; form-action 'self'; " +
    "base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'X-Content-Type-Options': 'nosniff',
  'Referrer-Policy': 'same-origin',
  'Cache-Control': 'no-store',
};

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** The arguments are markup: escape what goes into them. */
export function documentOf(site: string, main: string, { script = '', header = '' } = {}): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${site}</title>
<link rel="stylesheet" href="/back-office/style.css">
${script ? `<script type="module" src="/back-office/${script}"></script>` : ''}
<header><strong>${site}</strong>${header}</header>
<main>${main}</main>
</html>`;
}

/** The page that hosts the portal. Its script shows and hides the parts. */
export function hostPage(site: string): string {
  const header = `<form id="signed-in" method="post" action="/back-office/sign-out" hidden>
    <small id="read-only">Read-only</small><span id="person"></span><button>Sign out</button></form>`;
  const main = `<p id="loading" class="muted">Loading… If nothing appears, reload the page.</p>
    <div id="signed-out" class="prompt" hidden><h1>Webhooks</h1><p>Sign in to see your endpoints and their deliveries.</p>
      <a class="account" href="/back-office/sign-in">Sign in</a></div>
    <div id="webhooks"></div>`;
  return documentOf(site, main, { script: 'main.js', header });
}

export function failureCard(cause: string): string {
  return `<div class="prompt"><h1>That did not work</h1><p>${escapeHtml(cause)}</p>
    <a href="/back-office/">Back to the back-office</a></div>`;
}

export function sendHtml(response: ServerResponse, html: string, status = 200): void {
  response.writeHead(status, { 'Content-Type': 'text/html; charset=utf-8' }).end(html);
}

export function redirect(response: ServerResponse, location: string): void {
  response.writeHead(303, { Location: location }).end();
}
