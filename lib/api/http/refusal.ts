import { type FieldError, PROBLEM_STATUS, type Problem, type ProblemCode } from '../../contract/api/problems.ts';

interface Extras {
  status?: number;
  headers?: Record<string, string>;
  members?: Pick<Problem, 'errors' | 'request_digest'>;
  /** This is logged, and never sent to the caller. */
  cause?: Error;
}

/** Thrown by any check, and answered as a problem. Its detail names the cause and never quotes the request. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
  readonly code: ProblemCode;
  readonly status: number;
  readonly extras: Extras;

  constructor(code: ProblemCode, detail: string, extras: Extras = {}) {
    super(detail);
    this.code = code;
    this.status = extras.status ?? PROBLEM_STATUS[code];
    this.extras = extras;
  }
}

export function invalidFields(errors: FieldError[], detail: string = errors.map(inWords).join(' ')): Refusal {
  return new Refusal('validation_failed', detail, { members: { errors } });
}

function inWords({ pointer, detail }: FieldError): string {
  return `${pointer || 'The body'}: ${detail}`;
}
