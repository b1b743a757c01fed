import { STATUS_CODES } from 'node:http';
import type { APIGatewayProxyResult } from 'aws-lambda';
import { PROBLEM_MEDIA_TYPE, type Problem } from '../../contract/api/problems.ts';
import type { Refusal } from './refusal.ts';

type Headers = Record<string, string>;

/** Not to be cached, unless `headers` says otherwise. */
export function respondWithText(statusCode: number, body: string, headers: Headers = {}): APIGatewayProxyResult {
  return {
    statusCode,
    headers: {
      'Content-Type': 'application/json',
      'Cache-Control': 'no-store',
      'X-Content-Type-Options': 'nosniff',
      ...headers,
    },
    body,
  };
}

export function respond(statusCode: number, value: unknown, headers?: Headers): APIGatewayProxyResult {
  return respondWithText(statusCode, JSON.stringify(value), headers);
}

export function respondWithProblem(refusal: Refusal, correlationId: string): APIGatewayProxyResult {
  const problem: Problem = {
    type: 'about:blank',
    title: STATUS_CODES[refusal.status] ?? 'Error',
    status: refusal.status,
    code: refusal.code,
    detail: refusal.message,
    correlation_id: correlationId,
    ...refusal.extras.members,
  };
  return respond(refusal.status, problem, { 'Content-Type': PROBLEM_MEDIA_TYPE, ...refusal.extras.headers });
}
