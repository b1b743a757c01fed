type ProblemCode =
  | 'invalid_request'
  | 'unauthenticated'
  | 'forbidden'
  | 'cross_origin'
  | 'preview_read_only'
  | 'step_up_required'
  | 'not_found'
  | 'method_not_allowed'
  | 'idempotency_key_reused'
  | 'endpoint_limit'
  | 'endpoint_disabled'
  | 'event_voided'
  | 'version_mismatch'
  | 'validation_failed'
  | 'precondition_required'
  | 'rate_limited'
  | 'internal_error'
  | 'unavailable';

/**
 * A field that was refused.
 *
 * @example
 * const inputOf = ({ pointer }: FieldError) => form.elements.namedItem(pointer.slice(1));
 */
export interface FieldError {
  pointer: string;
  rule: string;
  detail: string;
}

export interface Problem {
  /** `no_answer` is the client's own: the service was not reached, or something else answered in its place. */
  code: ProblemCode | 'no_answer';
  detail: string;
  correlation_id?: string;
  errors?: FieldError[];
  request_digest?: string;
}

/**
 * A refusal, with the service's stable `code`. After `no_answer` or a 5xx a write may have been committed. It is
 * safe to make the same call again.
 *
 * @example
 * if (error instanceof BackOfficeError && error.code === 'version_mismatch') await showTheNewerVersion();
 */
export class BackOfficeError extends Error {
  override readonly name = 'BackOfficeError';
  readonly code: Problem['code'];
  /** Undefined when no answer came. */
  readonly status: number | undefined;
  readonly correlationId: string | undefined;
  readonly errors: FieldError[];
  /** The nonce that a `step_up_required` asks for. */
  readonly requestDigest: string | undefined;

  constructor(problem: Problem, status: number | undefined, options?: ErrorOptions) {
    super(problem.detail, options);
    this.code = problem.code;
    this.status = status;
    this.correlationId = problem.correlation_id;
    this.errors = problem.errors ?? [];
    this.requestDigest = problem.request_digest;
  }
}
