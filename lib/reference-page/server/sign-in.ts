import type { IncomingMessage, ServerResponse } from 'node:http';
import { parse, serialize } from 'cookie';
import { createRemoteJWKSet, jwtVerify } from 'jose';
import * as oidc from 'openid-client';
import { SESSION_COOKIE } from './demo-merchant.ts';
import { documentOf, escapeHtml, redirect, sendHtml } from './html.ts';
import { type BackOfficeSettings, CALLBACK_PATH, type Handler, type Session } from './settings.ts';

// Chromium and Firefox take 127.0.0.1 for a secure origin, so `Secure` and `__Host-` work without TLS.
const COOKIE = { httpOnly: true, secure: true, sameSite: 'lax', path: '/' } as const;
const FLOW_SECONDS = 600;

interface Flow {
  client: 'session' | 'stepUp';
  nonce: string;
  verifier: string;
}

interface Claims {
  sub: string;
  name?: string;
  scope_id: string;
  roles?: string[];
  permissions?: string[];
  preview?: unknown;
}

function sessionOf(claims: Claims): Session {
  const preview = claims.preview !== undefined && claims.preview !== false;
  const isManager = claims.roles?.includes('merchant_owner') && claims.permissions?.includes('webhooks:manage');
  return { person: claims.name ?? claims.sub, scopeId: claims.scope_id, preview, mayWrite: !preview && !!isManager };
}

function handOverPage(nonce: string, token: string): string {
  const data = `data-nonce="${escapeHtml(nonce)}" data-token="${escapeHtml(token)}"`;
  return documentOf('Back-office', `<p class="prompt" ${data}>You can close this window.</p>`, {
    script: 'stepped-up.js',
  });
}

/** The back-office's own routes. Signing in and stepping up are one authorisation code flow, for two clients. */
export async function signInRoutes(settings: BackOfficeSettings): Promise<Record<string, Handler>> {
  const { origin, issuer, audiences, clientSecret } = settings;
  const discover = (clientId: string): Promise<oidc.Configuration> =>
    oidc.discovery(new URL(issuer), clientId, clientSecret, undefined, { execute: [oidc.allowInsecureRequests] });
  const clients = { session: await discover(audiences.session), stepUp: await discover(audiences.stepUp) };
  const keys = createRemoteJWKSet(new URL(clients.session.serverMetadata().jwks_uri as string));
  const cookieOf = (request: IncomingMessage, name: string): string => parse(request.headers.cookie ?? '')[name] ?? '';

  async function claimsOf(request: IncomingMessage): Promise<Claims | undefined> {
    const verifying = jwtVerify<Claims>(cookieOf(request, SESSION_COOKIE), keys, {
      issuer,
      audience: audiences.session,
    });
    return (await verifying.catch(() => undefined))?.payload;
  }

  async function begin(
    response: ServerResponse,
    client: Flow['client'],
    parameters: { nonce: string } & Record<string, string>,
  ): Promise<void> {
    const state = oidc.randomState();
    const flow: Flow = { client, nonce: parameters.nonce, verifier: oidc.randomPKCECodeVerifier() };
    const url = oidc.buildAuthorizationUrl(clients[client], {
      ...parameters,
      state,
      redirect_uri: origin + CALLBACK_PATH,
      code_challenge: await oidc.calculatePKCECodeChallenge(flow.verifier),
      code_challenge_method: 'S256',
    });
    response.setHeader(
      'Set-Cookie',
      serialize(`__Host-flow_${state}`, JSON.stringify(flow), { ...COOKIE, maxAge: FLOW_SECONDS }),
    );
    redirect(response, url.href);
  }

  return {
    'GET /back-office/sign-in': (_request, response) =>
      begin(response, 'session', { scope: 'openid merchant', prompt: 'login', nonce: oidc.randomNonce() }),

    'GET /back-office/step-up': async (request, response, url) => {
      const claims = await claimsOf(request);
      const nonce = url.searchParams.get('nonce') ?? '';
      if (!claims) throw new Error('Your session has ended. Close this window, and sign in again.');
      if (!sessionOf(claims).mayWrite)
        throw new Error('You are signed in to read only, so you cannot confirm a change.');
      if (!/^[\da-f]{64}$/.test(nonce)) throw new Error('The nonce must be a request digest.');
      await begin(response, 'stepUp', { scope: 'openid', max_age: '0', login_hint: claims.sub, nonce });
    },

    [`GET ${CALLBACK_PATH}`]: async (request, response, url) => {
      const expectedState = url.searchParams.get('state') ?? '';
      const flowCookie = `__Host-flow_${expectedState}`;
      if (!cookieOf(request, flowCookie))
        throw new Error('This sign-in has expired, or the browser did not keep its cookie.');
      const flow: Flow = JSON.parse(cookieOf(request, flowCookie));
      const checks = { expectedState, expectedNonce: flow.nonce, pkceCodeVerifier: flow.verifier };
      const token = (await oidc.authorizationCodeGrant(clients[flow.client], url, checks)).id_token as string;

      response.setHeader('Set-Cookie', serialize(flowCookie, '', { ...COOKIE, maxAge: 0 }));
      if (flow.client === 'stepUp') return sendHtml(response, handOverPage(flow.nonce, token));
      response.appendHeader('Set-Cookie', serialize(SESSION_COOKIE, token, COOKIE));
      redirect(response, '/back-office/');
    },

    'GET /back-office/session': async (request, response) => {
      const claims = await claimsOf(request);
      response
        .writeHead(200, { 'Content-Type': 'application/json' })
        .end(JSON.stringify(claims ? sessionOf(claims) : null));
    },

    'POST /back-office/sign-out': (request, response) => {
      if (request.headers.origin !== origin) throw new Error('Only the back-office itself can sign you out.');
      response.setHeader('Set-Cookie', serialize(SESSION_COOKIE, '', { ...COOKIE, maxAge: 0 }));
      redirect(response, '/back-office/');
    },
  };
}
