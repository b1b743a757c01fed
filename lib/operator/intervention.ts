import { z } from 'zod';
import { isInOrder, OUT_OF_ORDER } from '../contract/api/history.ts';
import { eventId, uuid } from '../contract/fields.ts';
import {
  offboardScope,
  pauseDelivery,
  reinstateScope,
  resendForOperator,
  resumeDelivery,
  voidEvent,
} from '../store/acts.ts';
import { changing, unlessRefused } from './command.ts';
import { hasScopeForEndpoint, NEEDS_SCOPE, period, reason, target } from './fields.ts';

const pauseInput = z.strictObject({ ...target, reason: reason.optional() }).refine(hasScopeForEndpoint, NEEDS_SCOPE);

const resendInput = z
  .strictObject({
    ...target,
    ...period,
    include_pending: z.boolean().default(false),
    undelivered: z.boolean().default(false),
    reason: reason.optional(),
    yes: z.boolean().default(false),
  })
  .refine(hasScopeForEndpoint, NEEDS_SCOPE)
  .refine(isInOrder, OUT_OF_ORDER)
  .refine((input) => !input.undelivered || input.since, {
    error: 'Say from when, since this also takes events from before an endpoint existed.',
    path: ['since'],
  })
  .refine((input) => !input.yes || input.reason, { error: 'A resend must say why.', path: ['reason'] });

const offboardInput = z.strictObject({
  scope_id: uuid,
  reason,
  yes: z.literal(true, "This disables the scope's endpoints and cancels what is pending. Confirm with --yes."),
});

/** The commands that change what is sent. Each is recorded in the transaction that carries it out. */
export const INTERVENTION = {
  pause: changing(pauseInput, (input, { database, act }) => unlessRefused(pauseDelivery(database, input, act), input)),

  resume: changing(pauseInput, (input, { database, act }) =>
    unlessRefused(resumeDelivery(database, input, act), input),
  ),

  resend: changing(
    resendInput,
    (input, { database, act }) => unlessRefused(resendForOperator(database, input, input.yes ? act : null), input),
    (input) => input.yes,
  ),

  void: changing(z.strictObject({ scope_id: uuid, event_id: eventId, reason }), (input, { database, act }) =>
    unlessRefused(voidEvent(database, input.scope_id, input.event_id, act), input),
  ),

  offboard: changing(offboardInput, (input, { database, act }) =>
    unlessRefused(offboardScope(database, input.scope_id, act), input),
  ),

  reinstate: changing(z.strictObject({ scope_id: uuid, reason }), (input, { database, act }) =>
    unlessRefused(reinstateScope(database, input.scope_id, act), input),
  ),
};
