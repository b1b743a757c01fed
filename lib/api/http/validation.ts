import type { z } from 'zod';
import type { FieldError } from '../../contract/api/problems.ts';
import { invalidFields } from './refusal.ts';

const MAX_ERRORS = 20;

// An unknown name is repeated only if it looks like a field's, since it could be a URL or a token.
export const FIELD_NAME = /^[A-Za-z_][\w-]{0,31}$/;

const RULES: Partial<Record<z.core.$ZodIssue['code'], string>> = {
  invalid_type: 'type',
  invalid_union: 'type',
  invalid_format: 'format',
  too_small: 'length',
  too_big: 'length',
};

/** The body's fields, or a 422 that lists what is wrong with them. */
export function validate<Fields>(schema: z.ZodType<Fields>, body: unknown): Fields {
  const parsed = schema.safeParse(body, { reportInput: true });
  if (parsed.success) return parsed.data;
  throw invalidFields(parsed.error.issues.flatMap(fieldErrors).slice(0, MAX_ERRORS));
}

function fieldErrors(issue: z.core.$ZodIssue): FieldError[] {
  const pointer = issue.path.map((name) => `/${String(name)}`).join('');
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((name) => ({
      pointer: FIELD_NAME.test(name) ? `${pointer}/${name}` : pointer,
      rule: 'unknown_field',
      detail: 'An unknown field is not allowed.',
    }));
  }
  if (issue.code === 'custom') return [{ pointer, rule: issue.params?.rule, detail: issue.message }];
  if (issue.input === undefined) return [{ pointer, rule: 'required', detail: 'This field is required.' }];
  return [{ pointer, rule: RULES[issue.code] ?? 'value', detail: issue.message.replace(/(?<!\.)$/, '.') }];
}
