import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { APIGatewayProxyEvent, Context } from 'aws-lambda';
import type { ApiRoute } from '../../contract/api/routes.ts';
import { LOCAL_ACCOUNT, LOCAL_REGION } from './service.ts';

const STAGE = 'local';
const TIMEOUT_MS = 29_000;

export interface RoutedRequest {
  route: ApiRoute;
  id: string | undefined;
  path: string;
  query: string;
  body: Buffer;
}

/** A REST API's proxy event: names keep their case, the last duplicate wins, and what is absent is null. */
export function proxyEvent(
  request: IncomingMessage,
  { route, id, path, query, body }: RoutedRequest,
): APIGatewayProxyEvent {
  const { rawHeaders } = request;
  const headers = rawHeaders.flatMap((name, at): [string, string][] =>
    at % 2 ? [] : [[name, rawHeaders[at + 1] ?? '']],
  );
  const parameters = [...new URLSearchParams(query)];
  return {
    resource: route.path,
    path,
    httpMethod: route.method,
    headers: Object.fromEntries(headers),
    multiValueHeaders: grouped(headers),
    queryStringParameters: parameters.length > 0 ? Object.fromEntries(parameters) : null,
    multiValueQueryStringParameters: parameters.length > 0 ? grouped(parameters) : null,
    pathParameters: id === undefined ? null : { id },
    stageVariables: null,
    // The deployed API treats every media type as binary, which keeps a body's bytes as they were sent.
    body: body.length > 0 ? body.toString('base64') : null,
    isBase64Encoded: body.length > 0,
    requestContext: {
      accountId: LOCAL_ACCOUNT,
      apiId: STAGE,
      authorizer: undefined,
      domainName: request.headers.host,
      protocol: `HTTP/${request.httpVersion}`,
      httpMethod: route.method,
      path: `/${STAGE}${path}`,
      stage: STAGE,
      requestId: randomUUID(),
      requestTimeEpoch: Date.now(),
      resourceId: STAGE,
      resourcePath: route.path,
      identity: {
        accessKey: null,
        accountId: null,
        apiKey: null,
        apiKeyId: null,
        caller: null,
        clientCert: null,
        cognitoAuthenticationProvider: null,
        cognitoAuthenticationType: null,
        cognitoIdentityId: null,
        cognitoIdentityPoolId: null,
        principalOrgId: null,
        sourceIp: request.socket.remoteAddress ?? '',
        user: null,
        userAgent: request.headers['user-agent'] ?? null,
        userArn: null,
      },
    },
  };
}

function grouped(pairs: [string, string][]): Record<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const [name, value] of pairs) groups.set(name, [...(groups.get(name) ?? []), value]);
  return Object.fromEntries(groups);
}

export function lambdaContext(functionName: string): Context {
  const endsAt = Date.now() + TIMEOUT_MS;
  return {
    functionName,
    invokedFunctionArn: `arn:aws:lambda:${LOCAL_REGION}:${LOCAL_ACCOUNT}:function:${functionName}`,
    awsRequestId: randomUUID(),
    getRemainingTimeInMillis: () => endsAt - Date.now(),
  } as Context;
}
