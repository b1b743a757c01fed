import { STATUS_CODES } from 'node:http';
import { ResponseType, type RestApi } from 'aws-cdk-lib/aws-apigateway';
import { PROBLEM_MEDIA_TYPE, PROBLEM_STATUS, type Problem, type ProblemCode } from '../../contract/api/problems.ts';

const NOT_SIGNED = 'The request is not signed by an IAM principal that may publish.';

/** The details are fixed, because the gateway's own messages can quote a request's headers. */
const PROBLEMS: [ResponseType, ProblemCode, string, number?][] = [
  [ResponseType.DEFAULT_4XX, 'invalid_request', 'The gateway refused the request.'],
  [
    ResponseType.MISSING_AUTHENTICATION_TOKEN,
    'forbidden',
    'No route has this method and path, or it needs an IAM signature.',
  ],
  [ResponseType.ACCESS_DENIED, 'forbidden', NOT_SIGNED],
  [ResponseType.UNAUTHORIZED, 'unauthenticated', NOT_SIGNED],
  [ResponseType.INVALID_SIGNATURE, 'forbidden', 'The IAM signature does not match the request.'],
  [ResponseType.EXPIRED_TOKEN, 'forbidden', 'The IAM credentials have expired.'],
  [ResponseType.WAF_FILTERED, 'forbidden', 'The firewall refused the request.'],
  [ResponseType.RESOURCE_NOT_FOUND, 'not_found', 'No route has this path.'],
  [ResponseType.REQUEST_TOO_LARGE, 'invalid_request', 'The request is too large.', 413],
  [ResponseType.THROTTLED, 'rate_limited', 'Too many requests. Try again in a moment.'],
  [ResponseType.DEFAULT_5XX, 'unavailable', 'The service did not answer. Try again.'],
];

/** Makes the errors that never reach a Lambda look like those that do. */
export function addGatewayProblems(api: RestApi): void {
  for (const [type, code, detail, status = PROBLEM_STATUS[code]] of PROBLEMS) {
    const title = STATUS_CODES[status] as string;
    const problem: Problem = { type: 'about:blank', title, status, code, detail, correlation_id: '$context.requestId' };
    api.addGatewayResponse(type.responseType, {
      type,
      statusCode: String(status),
      responseHeaders: {
        'Content-Type': `'${PROBLEM_MEDIA_TYPE}'`,
        'Cache-Control': "'no-store'",
        'X-Correlation-Id': 'context.requestId',
      },
      templates: { 'application/json': JSON.stringify(problem) },
    });
  }
}
