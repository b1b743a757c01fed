import { randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import Provider, { type AsymmetricSigningAlgorithm, type ClientMetadata, errors } from 'oidc-provider';
import { DEMO_NAMES, DEMO_OWNER } from './demo-merchant.ts';
import { documentOf, escapeHtml, failureCard, redirect, sendHtml } from './html.ts';
import { memoryAdapter } from './provider-memory.ts';
import { type BackOfficeSettings, CALLBACK_PATH, type Handler } from './settings.ts';

const SITE = 'Local identity provider';
const SESSION_SECONDS = 8 * 3600;

interface Account {
  may: string;
  claims: typeof DEMO_OWNER & { preview?: true };
}

const READER = { ...DEMO_OWNER, roles: [], permissions: ['settings:read', 'webhooks:read'] };
const ACCOUNTS: Account[] = [
  { may: 'Reads and changes webhooks', claims: DEMO_OWNER },
  { may: 'Only reads', claims: { ...READER, sub: 'demo-support' } },
  {
    may: 'Only reads, as a preview',
    claims: { ...READER, sub: 'demo-preview', preview: true },
  },
];

function loginPage(accounts: Account[], again: boolean): string {
  const buttons = accounts.map(
    ({ may, claims }) =>
      `<button class="account" name="sub" value="${escapeHtml(claims.sub)}">${DEMO_NAMES.get(claims.sub)} <small>${may}</small></button>`,
  );
  return documentOf(
    SITE,
    `<form class="prompt" method="post"><h1>${again ? 'Sign in again' : 'Sign in'}</h1>
      <p class="muted">A real provider asks for a password or a passkey here.</p>${buttons.join('')}</form>`,
  );
}

/** A stock OpenID Connect provider with two clients. It makes every token itself, and knows nothing of webhooks. */
export function createProvider(settings: BackOfficeSettings): Handler {
  const { origin, issuer, privateKey, audiences, clientSecret } = settings;
  const mountPath = new URL(issuer).pathname;
  const client = (client_id: string): ClientMetadata => ({
    client_id,
    client_secret: clientSecret,
    token_endpoint_auth_method: 'client_secret_post',
    redirect_uris: [origin + CALLBACK_PATH],
    id_token_signed_response_alg: privateKey.alg as AsymmetricSigningAlgorithm,
    require_auth_time: true,
  });

  const provider = new Provider(issuer, {
    adapter: memoryAdapter,
    clients: [client(audiences.session), client(audiences.stepUp)],
    jwks: { keys: [privateKey] },
    cookies: { keys: [randomUUID()] },
    claims: {
      openid: ['sub'],
      merchant: ['name', 'scope_id', 'scope_type', 'roles', 'permissions', 'contracts', 'preview'],
    },
    conformIdTokenClaims: false,
    ttl: {
      AccessToken: 60,
      Interaction: 600,
      Grant: SESSION_SECONDS,
      Session: SESSION_SECONDS,
      IdToken: SESSION_SECONDS,
    },
    // The built-in pages load a font from the internet.
    features: { devInteractions: { enabled: false }, rpInitiatedLogout: { enabled: false } },
    renderError(context, { error, error_description }) {
      context.type = 'html';
      context.body = documentOf(SITE, failureCard(error_description ?? error));
    },
    interactions: {
      url: (_context, { uid, params }) => `${mountPath}/login/${uid}${params.login_hint ? '?again' : ''}`,
    },
    findAccount(_context, sub) {
      const account = ACCOUNTS.find(({ claims }) => claims.sub === sub);
      return account && { accountId: sub, claims: () => ({ ...account.claims, name: DEMO_NAMES.get(sub) }) };
    },
    // The clients are the platform's own, so nobody is asked for consent.
    async loadExistingGrant({ oidc }) {
      const grant = new oidc.provider.Grant({ accountId: oidc.session?.accountId, clientId: oidc.client?.clientId });
      grant.addOIDCScope('openid merchant');
      await grant.save();
      return grant;
    },
  });
  const serveProvider = provider.callback();

  return async (request, response, url) => {
    if (!url.pathname.startsWith(`${mountPath}/login/`)) {
      return serveProvider(
        Object.assign(request, { originalUrl: request.url, url: request.url?.slice(mountPath.length) }),
        response,
      );
    }
    const interaction = await provider.interactionDetails(request, response).catch((error) => {
      if (!(error instanceof errors.SessionNotFound)) throw error;
    });
    // The sign-in is over: it has expired, or the person finished it and pressed Back.
    if (!interaction) {
      if (!url.searchParams.has('again')) return redirect(response, '/back-office/');
      throw new Error('This window was open for too long. Close it, and press Continue again.');
    }
    const { login_hint } = interaction.params;
    const offered = ACCOUNTS.filter(({ claims }) => !login_hint || claims.sub === login_hint);
    const chosen = request.method === 'POST' && new URLSearchParams(await text(request)).get('sub');
    if (!chosen || !offered.some(({ claims }) => claims.sub === chosen)) {
      return sendHtml(response, loginPage(offered, Boolean(login_hint)));
    }
    await provider.interactionFinished(request, response, { login: { accountId: chosen } });
  };
}
