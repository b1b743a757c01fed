import { z } from 'zod';
import { PROBLEM_MEDIA_TYPE } from '../api/problems.ts';
import { STEP_UP_ACTIONS } from '../api/request-digest.ts';
import { API_ROUTES, type RouteName } from '../api/routes.ts';
import { API_VERSION, DELIVERY_HEADERS, EVENT_TYPES, MOST_ATTEMPTS } from '../delivery.ts';
import { eventId, headerKey, ifMatch, uuid } from '../fields.ts';
import { OPERATIONS, REFUSALS, SCHEMAS, type SchemaName } from './operations.ts';

type Fields = Record<string, z.ZodType>;

const ORIGIN: Fields = { Origin: z.string().describe('A configured back-office origin. Browsers send it.') };

const STEP_UP_HEADERS: Fields = {
  'Idempotency-Key': headerKey.describe('Send the same key again to get the first answer again.'),
  'X-Correlation-Id': headerKey,
  'If-Match': ifMatch.describe('The current version in quotes, or "0" to create.'),
  'X-Step-Up-Token': z
    .string()
    .optional()
    .describe('An ID token whose nonce is the request digest. Without one, the answer is a 403 that gives the digest.'),
};

const RECEIPT_HEADERS = {
  ETag: { description: "The endpoint's version in quotes.", required: true, schema: { type: 'string' } },
  'Idempotent-Replayed': { description: 'Present on a replay.', schema: { type: 'string', const: 'true' } },
};

const SIGNATURE_HEADERS: Fields = {
  [DELIVERY_HEADERS.id]: eventId.describe("Not signed: deduplicate on the body's id."),
  [DELIVERY_HEADERS.attempt]: z.int().min(1).max(MOST_ATTEMPTS),
  [DELIVERY_HEADERS.keyId]: z.string().describe('The kid of a key in the keyset.'),
  [DELIVERY_HEADERS.signature]: z.base64().describe('The Ed25519 signature of the raw body.'),
};

/** The OpenAPI 3.1 document of every route and of what merchants receive. */
export function openApiDocument(): object {
  const routes = Object.keys(API_ROUTES) as RouteName[];
  return {
    openapi: '3.1.0',
    info: {
      title: 'paygate-webhooks',
      version: API_VERSION,
      description: 'Outbound payment webhooks: the back-office, publishing, and what merchants receive.',
      license: { name: 'MIT', identifier: 'MIT' },
    },
    servers: [{ url: '/', description: "The deployment's origin, with its stage or base path if it has one." }],
    paths: Object.fromEntries(
      routes.map((name) => [API_ROUTES[name].path, { [API_ROUTES[name].method.toLowerCase()]: operation(name) }]),
    ),
    webhooks: Object.fromEntries([...EVENT_TYPES, 'webhook.test'].map((type) => [type, { post: webhook(type) }])),
    components: {
      schemas: namedSchemas(),
      securitySchemes: {
        session: { type: 'apiKey', in: 'cookie', name: '__Host-bo_session', description: "The back-office's JWT." },
        iam: { type: 'apiKey', in: 'header', name: 'Authorization', description: 'AWS Signature Version 4.' },
      },
    },
  };
}

function operation(name: RouteName): object {
  const { method, path, access } = API_ROUTES[name];
  const { summary, description, query, request, response, successes, refusals } = OPERATIONS[name];
  const hasStepUp = name in STEP_UP_ACTIONS;
  const answers = Object.entries(successes).map(([status, description]) => [
    status,
    { description, ...(hasStepUp && { headers: RECEIPT_HEADERS }), content: content(response) },
  ]);
  const problems = ([400, ...refusals, 503] as const).map((status) => [
    status,
    { description: REFUSALS[status], content: content('Problem', PROBLEM_MEDIA_TYPE) },
  ]);
  return {
    operationId: name,
    summary,
    description,
    security: access === 'public' ? [] : [{ [access]: [] }],
    parameters: [
      ...parameters('path', path.includes('{id}') ? { id: uuid.describe("The endpoint's id.") } : {}),
      ...parameters('query', query?.shape ?? {}),
      ...parameters('header', access === 'session' && method !== 'GET' ? ORIGIN : {}),
      ...parameters('header', hasStepUp ? STEP_UP_HEADERS : {}),
    ],
    ...(request && { requestBody: { required: true, content: content(request) } }),
    responses: Object.fromEntries([...answers, ...problems]),
  };
}

function webhook(type: string): object {
  const delivered = { description: 'Delivered.' };
  return {
    operationId: type.replace(/[._](.)/g, (_, letter: string) => letter.toUpperCase()),
    summary: `Receive ${type}`,
    description: 'Verify the signature, check that `scope_id` is yours, deduplicate on `id` and answer within 15 s.',
    security: [],
    parameters: parameters('header', SIGNATURE_HEADERS),
    requestBody: {
      required: true,
      content: {
        'application/json': {
          schema: { allOf: [{ $ref: schemaUri('Event') }, { type: 'object', properties: { type: { const: type } } }] },
        },
      },
    },
    responses: {
      200: delivered,
      201: delivered,
      202: delivered,
      204: delivered,
      410: { description: 'This delivery fails for good.' },
      default: { description: `The attempt fails. An event has ${MOST_ATTEMPTS} attempts, and a test has one.` },
    },
  };
}

function parameters(place: 'path' | 'query' | 'header', fields: Fields): object[] {
  return Object.entries(fields).map(([name, field]) => {
    const { $schema, description, ...schema } = z.toJSONSchema(field, { io: 'input' });
    return { name, in: place, required: !field.safeParse(undefined).success, description, schema };
  });
}

function schemaUri(name: string): string {
  return `#/components/schemas/${name}`;
}

function content(schema: SchemaName, mediaType = 'application/json'): object {
  return { [mediaType]: { schema: { $ref: schemaUri(schema) } } };
}

// As input, an object stays open to fields that are added later, unless its schema is strict.
function namedSchemas(): object {
  const registry = z.registry<{ id: string }>();
  for (const [id, schema] of Object.entries(SCHEMAS)) registry.add(schema, { id });
  const { schemas } = z.toJSONSchema(registry, { io: 'input', uri: schemaUri });
  return Object.fromEntries(Object.entries(schemas).map(([name, { $schema, $id, ...schema }]) => [name, schema]));
}
