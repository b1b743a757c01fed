import { z } from 'zod';
import { isInOrder, OUT_OF_ORDER } from '../contract/api/history.ts';
import { plainText, uuid } from '../contract/fields.ts';
import { exportPage } from '../store/export.ts';
import { listRejections, readScope, readStatus, traceEvent } from '../store/on-call.ts';
import { looking, unlessRefused } from './command.ts';
import { period } from './fields.ts';

const cursorOf = (pattern: RegExp): z.ZodOptional<z.ZodString> =>
  z.string().regex(pattern, 'Must be the next_cursor of an earlier page.').optional();

/** The commands that only look. */
export const INSPECTION = {
  status: looking(z.strictObject({}), (_, { database }) => readStatus(database)),

  trace: looking(
    // Looser than an event's id, so that one which was rejected for its id can be found.
    z.strictObject({ event_id: plainText(256), scope_id: uuid.optional() }),
    (input, { database }) => unlessRefused(traceEvent(database, input.event_id, input.scope_id ?? null), input),
  ),

  scope: looking(z.strictObject({ scope_id: uuid }), (input, { database }) =>
    unlessRefused(readScope(database, input.scope_id), input),
  ),

  rejections: looking(
    z.strictObject({
      scope_id: uuid.optional(),
      cursor: cursorOf(/^\d{1,18}$/),
      limit: z.int('Must be a whole number from 1 to 100.').min(1).max(100).default(50),
    }),
    (input, { database }) => unlessRefused(listRejections(database, input), input),
  ),

  export: looking(
    z
      .strictObject({
        scope_id: uuid.nullable(),
        ...period,
        with_notes: z.boolean().default(false),
        cursor: cursorOf(/^\d{1,10}\.[0-2]\.\d{1,15}$/),
      })
      .refine(isInOrder, OUT_OF_ORDER),
    async (input, { database }) => {
      const place = (input.cursor ?? '0.0.0').split('.').map(Number);
      // The platform's export is for the platform, and says little without who and why.
      const asked = { ...input, with_notes: input.with_notes || input.scope_id === null };
      const { text, next } = await unlessRefused(exportPage(database, asked, place), input);
      return { text, next_cursor: next?.join('.') ?? null };
    },
  ),
};
