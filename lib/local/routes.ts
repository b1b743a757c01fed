import type { IncomingMessage, ServerResponse } from 'node:http';
import { z } from 'zod';
import type { Operator, OperatorCommand } from '../operator/operator.ts';
import { type Gateway, GatewayProblem, readBody, refuseOtherSites } from './aws/gateway.ts';
import type { KeySource } from './aws/key-source.ts';
import { type Issuer, JWKS_PATH } from './issuer.ts';
import { hostSchema, type LocalInternet } from './network/internet.ts';

const HOSTS_PATH = '/_local/hosts';
const TOKENS_PATH = '/_local/tokens';

const tokenRequest = z.strictObject({
  kind: z.enum(['session', 'step_up']),
  claims: z.record(z.string(), z.unknown()).optional(),
});

interface Parts {
  issuer: Issuer;
  internet: LocalInternet;
  keys: KeySource;
  operator: Operator;
  /** The origins that may write. */
  origins: string[];
}

/** The routes that exist only on the local stack. */
export function mountLocalRoutes(gateway: Gateway, { issuer, internet, keys, operator, origins }: Parts): void {
  function route(
    method: string,
    path: string,
    answer: (request: IncomingMessage, response: ServerResponse) => unknown,
  ): void {
    gateway.mount(path, async (request, response) => {
      // A team's own back-office needs tokens, and its dev server's proxy may have changed the Host header.
      const isForBackOffice = path === TOKENS_PATH && origins.includes(request.headers.origin ?? '');
      if (!isForBackOffice) refuseOtherSites(request);
      if (request.method !== method) {
        response.setHeader('Allow', method);
        throw new GatewayProblem(405, 'method_not_allowed', `Use ${method}.`);
      }
      const body = JSON.stringify(await answer(request, response));
      response.setHeader('Content-Type', 'application/json').setHeader('Cache-Control', 'no-store').end(body);
    });
  }

  route('GET', JWKS_PATH, () => issuer.jwks);

  route('POST', TOKENS_PATH, async (request) => {
    const { kind, claims } = checked(tokenRequest, await readJson(request));
    return { token: await issuer.token(kind, claims) };
  });

  route('PUT', HOSTS_PATH, async (request) => {
    const hostname = checked(z.hostname('The path must end in a hostname'), request.url?.slice(HOSTS_PATH.length + 1));
    const settings = checked(hostSchema, await readJson(request));
    internet.setHost(hostname, settings);
    return settings;
  });

  route('PUT', '/_local/network', async (request) => {
    const { up } = checked(z.strictObject({ up: z.boolean() }), await readJson(request));
    internet.setUp(up);
    return { up };
  });

  route('POST', '/_local/keys', async () => ({ arn: await keys.newKey() }));

  // Lambda's Invoke API, so that the command reaches this stack and a deployed one by the same code.
  route('POST', '/_local/lambda', async (request, response) =>
    operator((await readJson(request)) as OperatorCommand, { invokedFunctionArn: invokedArn(request) }).catch(
      (error: Error) => {
        response.setHeader('X-Amz-Function-Error', 'Unhandled');
        return { errorType: error.name, errorMessage: error.message };
      },
    ),
  );
}

/** The path names the function and its alias. Nothing here plays IAM, so any caller may name any alias. */
function invokedArn({ url = '' }: IncomingMessage): string {
  const name = /\/functions\/([^/]+)/.exec(url)?.[1] ?? '';
  return `arn:aws:lambda:local:000000000000:function:${name.replaceAll('%3A', ':')}`;
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  const text = new TextDecoder().decode(await readBody(request));
  try {
    return JSON.parse(text || '{}');
  } catch {
    throw new GatewayProblem(400, 'invalid_request', 'The body is not JSON.');
  }
}

function checked<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(input);
  if (error) throw new GatewayProblem(400, 'invalid_request', z.prettifyError(error));
  return data;
}
