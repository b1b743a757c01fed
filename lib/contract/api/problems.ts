import { z } from 'zod';

export const PROBLEM_MEDIA_TYPE = 'application/problem+json';

/** Each stable `code` with its status. `invalid_request` is also the code of 413 and 415. */
export const PROBLEM_STATUS = {
  invalid_request: 400,
  unauthenticated: 401,
  forbidden: 403,
  cross_origin: 403,
  preview_read_only: 403,
  step_up_required: 403,
  not_found: 404,
  method_not_allowed: 405,
  idempotency_key_reused: 409,
  endpoint_limit: 409,
  endpoint_disabled: 409,
  event_voided: 409,
  version_mismatch: 412,
  validation_failed: 422,
  precondition_required: 428,
  rate_limited: 429,
  internal_error: 500,
  unavailable: 503,
} as const;
export type ProblemCode = keyof typeof PROBLEM_STATUS;

const fieldErrorSchema = z.object({
  pointer: z.string().describe('A JSON Pointer into the request body.'),
  rule: z.string().describe('The broken rule, such as `required` or, for a URL, `query`.'),
  detail: z.string(),
});
export type FieldError = z.output<typeof fieldErrorSchema>;

export const problemSchema = z
  .object({
    type: z.literal('about:blank'),
    title: z.string(),
    status: z.int().min(400).max(599),
    code: z.enum(Object.keys(PROBLEM_STATUS) as ProblemCode[]),
    detail: z.string().describe('Names the cause, for people. Programs read `code`.'),
    correlation_id: z.string(),
    errors: z.array(fieldErrorSchema).optional().describe('With `validation_failed`.'),
    request_digest: z.string().optional().describe('With `step_up_required`: the nonce that the token must carry.'),
  })
  .describe('An RFC 9457 problem.');
export type Problem = z.output<typeof problemSchema>;
