import { z } from 'zod';

const name = z.string().min(1);

// Plain HTTP is for the local stack. `readApiEnvironment` refuses it, so no deployment can ask for it.
const jwksUrl = z.url().regex(/^(https:\/\/|http:\/\/(127\.0\.0\.1|localhost)(:\d+)?\/)/, 'must be an https URL');

export const identitySchema = z
  .strictObject({
    issuer: name,
    audience: name,
    jwksUrl,
    cookieName: z
      .string()
      .regex(/^[\w!#$%&'*+.^`|~-]+$/, 'must be a cookie name')
      .default('__Host-bo_session'),
    /** Where the session token holds each claim: a name, or a dotted path such as `realm_access.roles`. */
    claims: z
      .strictObject({
        sub: name.default('sub'),
        scope_id: name.default('scope_id'),
        scope_type: name.default('scope_type'),
        roles: name.default('roles'),
        permissions: name.default('permissions'),
        contracts: name.default('contracts'),
        preview: name.default('preview'),
      })
      .prefault({}),
    stepUp: z.strictObject({
      audience: name,
      /** By default the session's, as is `jwksUrl`. */
      issuer: name.optional(),
      jwksUrl: jwksUrl.optional(),
      /** The claim of the step-up token that must equal the session's person. */
      subjectClaim: name.default('sub'),
      acr: name.optional(),
    }),
  })
  .refine((identity) => identity.stepUp.audience !== identity.audience, {
    error: "must differ from the session's audience, or a session token could pass for a step-up token",
    path: ['stepUp', 'audience'],
  });

/** How to verify sessions and step-up tokens, as a deployment states it. */
export type IdentitySettings = z.input<typeof identitySchema>;
export type Identity = z.output<typeof identitySchema>;

export const originsSchema = z
  .array(
    z
      .string()
      .refine(
        (origin) => /^https?:/.test(origin) && URL.canParse(origin) && new URL(origin).origin === origin,
        'must be an origin as browsers send it, such as https://backoffice.merchant.co, with no path or trailing slash',
      ),
  )
  .min(1);

function jsonText<Value>(schema: z.ZodType<Value>): z.ZodType<Value, string> {
  return z
    .string()
    .transform((text, context): unknown => {
      try {
        return JSON.parse(text);
      } catch {
        context.addIssue('is not JSON');
        return z.NEVER;
      }
    })
    .pipe(schema);
}

/** `IDENTITY` is the JSON of the identity settings. */
export const readApiEnvironment = z.object({
  IDENTITY: jsonText(
    identitySchema.refine(
      ({ jwksUrl, stepUp }) => !jwksUrl.startsWith('http:') && !stepUp.jwksUrl?.startsWith('http:'),
      'each jwksUrl must be an https URL',
    ),
  ),
});

/** `BACK_OFFICE_ORIGINS` is a JSON array. */
export const writeApiEnvironment = readApiEnvironment.extend({ BACK_OFFICE_ORIGINS: jsonText(originsSchema) });
