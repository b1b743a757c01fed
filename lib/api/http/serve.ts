import { randomUUID } from 'node:crypto';
import middy, { type MiddlewareObj } from '@middy/core';
import type { APIGatewayProxyEvent, APIGatewayProxyResult, Context } from 'aws-lambda';
import { API_ROUTES, matchRoute, type RouteName } from '../../contract/api/routes.ts';
import { headerKey } from '../../contract/fields.ts';
import type { Log } from '../../runtime/log.ts';
import { DatabaseFault, DatabaseUnavailable } from '../../store/database.ts';
import { Refusal } from './refusal.ts';
import { type ApiRequest, header } from './request.ts';
import { respondWithProblem } from './response.ts';

export type Api = (event: APIGatewayProxyEvent, context: Context) => Promise<APIGatewayProxyResult>;
export type RouteHandler = (request: ApiRequest) => Promise<APIGatewayProxyResult>;
type Handlers = Partial<Record<RouteName, RouteHandler>>;

/** One Lambda's handler: it routes, answers every failure as a problem, and logs one line a request. */
export function serve(log: Log, handlers: Handlers): Api {
  return middy<APIGatewayProxyEvent, APIGatewayProxyResult>({ timeoutEarlyInMillis: 500, timeoutEarlyResponse })
    .use(answerAndLog(log))
    .handler((event) => route(event, handlers));
}

async function route(event: APIGatewayProxyEvent, handlers: Handlers): Promise<APIGatewayProxyResult> {
  const match = matchRoute(event.path);
  if (!match) throw noSuchRoute();
  const { method } = API_ROUTES[match.name];
  if (event.httpMethod !== method) {
    throw new Refusal('method_not_allowed', `This route takes ${method} only.`, { headers: { Allow: method } });
  }
  // API Gateway obeys this header, so the method above may not be the one that the browser and any firewall saw.
  if (header({ event }, 'X-HTTP-Method-Override') !== undefined) {
    throw new Refusal('invalid_request', 'X-HTTP-Method-Override is not supported.');
  }
  const handler = handlers[match.name];
  if (!handler) throw noSuchRoute();
  return handler({ event, id: match.id });
}

function noSuchRoute(): Refusal {
  return new Refusal('not_found', 'There is no such route.');
}

function timeoutEarlyResponse(): never {
  throw new Refusal('unavailable', 'The request took too long. Send it again unchanged.');
}

function answerAndLog(log: Log): MiddlewareObj<APIGatewayProxyEvent, APIGatewayProxyResult> {
  const started = new WeakMap<object, number>();

  function finish(request: middy.Request<APIGatewayProxyEvent, APIGatewayProxyResult>): void {
    const { event, error } = request;
    const requestId = event.requestContext?.requestId;
    const correlationId = headerKey.safeParse(header({ event }, 'X-Correlation-Id')).data ?? requestId ?? randomUUID();
    const refusal = error ? refusalFor(error) : undefined;
    const response = refusal ? respondWithProblem(refusal, correlationId) : (request.response as APIGatewayProxyResult);
    request.response = { ...response, headers: { ...response.headers, 'X-Correlation-Id': correlationId } };

    const match = matchRoute(event.path);
    const line = {
      method: event.httpMethod,
      route: match ? API_ROUTES[match.name].path : null,
      status: response.statusCode,
      code: refusal?.code,
      correlation_id: correlationId,
      request_id: requestId,
      duration_ms: Math.round(performance.now() - (started.get(request) ?? 0)),
      error: refusal?.extras.cause,
    };
    log[response.statusCode >= 500 ? 'error' : 'info'](line, 'request');
  }

  return { before: (request) => void started.set(request, performance.now()), after: finish, onError: finish };
}

function refusalFor(error: Error): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof DatabaseUnavailable) {
    return new Refusal('unavailable', 'The database cannot be reached. Send the request again unchanged.', {
      cause: error,
    });
  }
  if (error instanceof DatabaseFault) return new Refusal('internal_error', 'The service failed.', { cause: error });
  // An unforeseen error's message could quote the request, so the log gets only its kind and place.
  const place = error.stack?.slice(String(error).length).trim();
  return new Refusal('internal_error', 'The service failed.', { cause: new Error(`${error.name} ${place}`) });
}
