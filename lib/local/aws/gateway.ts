import { randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { APIGatewayProxyEvent, APIGatewayProxyResult, Context } from 'aws-lambda';
import { isLoopbackHost } from '../../client/protected-url.ts';
import { PROBLEM_MEDIA_TYPE, type Problem, type ProblemCode } from '../../contract/api/problems.ts';
import { API_ROUTES, type ApiLambda, type ApiRoute, matchRoute } from '../../contract/api/routes.ts';
import type { Log } from '../../runtime/log.ts';
import { type Listening, listenOnLoopback } from '../network/loopback.ts';
import { lambdaContext, proxyEvent } from './proxy-event.ts';

const MAX_BODY_BYTES = 10 * 1024 * 1024;
const MAX_HEADER_BYTES = 10_240;

export type ApiHandler = (event: APIGatewayProxyEvent, context: Context) => Promise<APIGatewayProxyResult>;
export type MountedHandler = (request: IncomingMessage, response: ServerResponse) => unknown;

export interface Gateway extends Listening {
  /** A route whose Lambda is not here yet answers 503. */
  lambdas: Partial<Record<ApiLambda, ApiHandler>>;
  /** Serves a path and all below it, with `request.url` left whole. The longest wins, and `/` is only itself. */
  mount(path: string, handler: MountedHandler): void;
}

/** Thrown by a route to answer with a problem document. */
export class GatewayProblem extends Error {
  readonly status: number;
  readonly code: ProblemCode;

  constructor(status: number, code: ProblemCode, detail: string) {
    super(detail);
    this.status = status;
    this.code = code;
  }
}

/** API Gateway's part, on loopback. */
export async function startGateway(port: number, log: Log): Promise<Gateway> {
  const lambdas: Gateway['lambdas'] = {};
  const mounts: { path: string; handler: MountedHandler }[] = [];

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    // Not by `new URL`, which would repair a path that API Gateway passes on as it is.
    const [, path = '', query = ''] = /^([^?]*)\??(.*)$/s.exec(request.url ?? '') ?? [];
    const mounted = mounts.find((mount) => path === mount.path || path.startsWith(`${mount.path}/`));
    if (mounted) {
      requireLoopbackName(request);
      return mounted.handler(request, response);
    }

    const { route, id } = routeOf(String(request.headers['x-http-method-override'] ?? request.method), path);
    if (route.access === 'iam') refuseOtherSites(request);
    const handler = lambdas[route.lambda];
    if (handler === undefined) throw new GatewayProblem(503, 'unavailable', 'The local stack is starting.');

    const event = proxyEvent(request, { route, id, path, query, body: await readBody(request) });
    const result = await handler(event, lambdaContext(route.lambda));
    response.statusCode = result.statusCode;
    for (const [name, value] of Object.entries({ ...result.headers, ...result.multiValueHeaders })) {
      response.setHeader(name, [value].flat().map(String));
    }
    return response.end(Buffer.from(result.body ?? '', result.isBase64Encoded ? 'base64' : 'utf8'));
  }

  const server = createServer({ maxHeaderSize: MAX_HEADER_BYTES, keepAliveTimeout: 310_000 }, (request, response) => {
    serve(request, response).catch((error) => {
      if (error instanceof GatewayProblem) return sendProblem(response, error);
      if (request.readableAborted) return response.destroy();
      log.error({ error }, 'request failed');
      return sendProblem(response, new GatewayProblem(502, 'internal_error', 'The handler failed.'));
    });
  });
  const listening = await listenOnLoopback(server, port).catch((error) => {
    throw new Error(`Cannot listen on port ${port} (${error.code}). Choose another with --port; 0 picks a free one.`);
  });

  return {
    ...listening,
    lambdas,
    mount(path, handler) {
      mounts.push({ path, handler });
      mounts.sort((a, b) => b.path.length - a.path.length);
    },
  };
}

function routeOf(method: string, path: string): { route: ApiRoute; id: string | undefined } {
  const match = matchRoute(path);
  const route: ApiRoute | undefined = match && API_ROUTES[match.name];
  const isWholePath = route?.path.replace('{id}', () => match?.id ?? '') === path.replace(/\/$/, '');
  if (route?.method === method && isWholePath) return { route, id: match?.id };
  // As API Gateway answers.
  throw new GatewayProblem(403, 'forbidden', 'No route has this method and path.');
}

/** Without this check, a page whose own host name was pointed at 127.0.0.1 would count as same-origin. */
function requireLoopbackName({ headers }: IncomingMessage): void {
  if (isLoopbackHost((headers.host ?? '').replace(/:\d+$/, ''))) return;
  throw new GatewayProblem(403, 'cross_origin', 'This route is served only as 127.0.0.1 or localhost.');
}

/** For routes with no authentication here, which any page in the developer's browser could otherwise call. */
export function refuseOtherSites(request: IncomingMessage): void {
  requireLoopbackName(request);
  const { host, origin = `http://${host}`, 'sec-fetch-site': site = 'none' } = request.headers;
  if (origin === `http://${host}` && (site === 'none' || site === 'same-origin')) return;
  throw new GatewayProblem(403, 'cross_origin', "This route cannot be called from another origin's page.");
}

export async function readBody(request: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  // An oversize body is read to its end, or its sender would see a broken connection and not the answer.
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (size > MAX_BODY_BYTES) throw new GatewayProblem(413, 'invalid_request', 'The body is too large.');
  return Buffer.concat(chunks);
}

function sendProblem(response: ServerResponse, { status, code, message }: GatewayProblem): ServerResponse {
  if (response.headersSent) return response.destroy();
  const title = STATUS_CODES[status] ?? '';
  const id = randomUUID();
  const problem: Problem = { type: 'about:blank', title, status, code, detail: message, correlation_id: id };
  response.writeHead(status, {
    'Content-Type': PROBLEM_MEDIA_TYPE,
    'Cache-Control': 'no-store',
    'X-Correlation-Id': id,
  });
  return response.end(JSON.stringify(problem));
}
