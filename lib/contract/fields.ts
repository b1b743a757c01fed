import { z } from 'zod';
import { EVENT_TYPES, type EventType, ROUTES } from './delivery.ts';

export const uuid = z.guid('Must be a UUID.').toLowerCase();

export const eventId = z.string().regex(/^[A-Za-z0-9_.:-]{1,128}$/, 'Must be 1 to 128 letters, digits and _.:-');

export const eventType = z
  .string()
  .regex(
    new RegExp(`^(${ROUTES.join('|')})\\.[A-Za-z0-9_.-]{1,50}$`),
    'must be deposit, withdrawal or account, then a dot, then 1 to 50 of A-Z a-z 0-9 _ . -',
  )
  .describe(`${EVENT_TYPES.join(', ')}, or a type that the platform has added.`) as z.ZodType<EventType>;

export const sentEventType = z.union([eventType, z.literal('webhook.test')]);

/** `Idempotency-Key` and `X-Correlation-Id`. */
export const headerKey = z.string().regex(/^[!-~]{1,255}$/, 'Must be 1 to 255 visible ASCII characters.');

export const ifMatch = z.string().regex(/^"\d+"$/, 'Must be one number in double quotes, such as "0".');

export const utcTime = z.iso.datetime();

export const version = z.int().min(1);

export const count = z.int().min(0);

/** Counts code points. PostgreSQL can store neither NUL nor half of a surrogate pair. */
export function plainText(maxLength: number): z.ZodString {
  return z
    .string()
    .refine((text) => text !== '' && [...text].length <= maxLength, {
      error: `Must be 1 to ${maxLength} characters.`,
      params: { rule: 'length' },
    })
    .refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), {
      error: 'Must not hold tabs, line breaks or other characters that cannot be shown.',
      params: { rule: 'character' },
    })
    .meta({ minLength: 1, maxLength });
}

const EARLIEST = Date.parse('0001-01-01T00:00:00Z');
const LATEST = Date.parse('9999-12-31T23:59:59.999Z');

/** Any RFC 3339 time, read as UTC. Events are stamped in milliseconds, so rounding up keeps a range's bounds exact. */
export const rangeBound = z
  .string()
  .meta({ format: 'date-time' })
  .overwrite((text) => text.toUpperCase().replace(' ', 'T'))
  // strftime writes an offset as +0700, and PostgreSQL as +07.
  .overwrite((text) => text.replace(/([+-]\d\d)(\d\d)?$/, (_, hours, minutes = '00') => `${hours}:${minutes}`))
  .pipe(z.iso.datetime({ offset: true, error: 'Must be an RFC 3339 time with a zone, such as 2026-08-01T09:30:00Z.' }))
  .transform((text) => Date.parse(text.replace(/(\.\d{3})\d+/, '$1')) + (/\.\d{3}0*[1-9]/.test(text) ? 1 : 0))
  .refine((time) => time >= EARLIEST && time <= LATEST, {
    error: 'Must fall in the years 0001 to 9999, in UTC.',
    params: { rule: 'range' },
  })
  .transform((time) => new Date(time).toISOString());
