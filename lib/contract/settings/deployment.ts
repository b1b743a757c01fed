import { z } from 'zod';
import { eventType } from '../fields.ts';
import { rolePrefixSchema } from './roles.ts';
import { SIGNING_MODES } from './signing.ts';

/** What a deployment can set in the database. One that is left out has the schema's default. */
export const limitsSchema = z
  .strictObject({
    retentionDays: z.int32().min(30),
    maxEnabledEndpoints: z.int32().min(1),
    maxEndpoints: z.int32().min(1),
    backlogPending: z.int32().min(0),
    backlogOverdueSeconds: z.int32().min(1),
    // The least is twice the 30 s between probes, so that one late probe causes no outage.
    evidenceSeconds: z.int32().min(60),
  })
  .partial();
export type Limits = z.infer<typeof limitsSchema>;

/** What the stack hands to the migrate Lambda. */
export const deploymentSchema = z.object({
  limits: limitsSchema,
  eventTypes: z.array(eventType).optional(),
  keyArns: z.array(z.string()).min(1),
  signing: z.enum(SIGNING_MODES),
  wrappingKeyArn: z.string().min(1),
  rolePrefix: rolePrefixSchema.optional(),
});
export type Deployment = z.infer<typeof deploymentSchema>;
