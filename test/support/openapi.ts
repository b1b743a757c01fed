import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { API_ROUTES, matchRoute } from '../../lib/contract/api/routes.ts';

export const committedDocument = JSON.parse(readFileSync(new URL('../../docs/openapi.json', import.meta.url), 'utf8'));

const ajv = new Ajv2020({ strict: false, allErrors: true, formats: { base64: true } });
addFormats(ajv);
ajv.addSchema(committedDocument, 'openapi');

const problemContent = { 'application/problem+json': { schema: { $ref: '#/components/schemas/Problem' } } };

export interface Answer {
  status: number;
  headers: Headers;
  text: string;
}

/** Throws unless docs/openapi.json lists this status for the route, with this content type, headers and body. */
export function assertDocumented(method: string, path: string, { status, headers, text }: Answer): void {
  const route = matchRoute(path.replace(/\?.*/s, ''));
  const operation = route && committedDocument.paths[API_ROUTES[route.name].path][method.toLowerCase()];
  const responses = operation?.responses ?? { [route ? 405 : 404]: { content: problemContent } };
  const subject = `${method} ${path} answered ${status}`;

  const response = responses[status];
  if (!response) throw new Error(`${subject}, which is not documented: ${text}`);
  const content = response.content[headers.get('content-type') ?? ''];
  if (!content) throw new Error(`${subject} as ${headers.get('content-type')}, which is not documented`);
  for (const [name, header] of Object.entries<{ required?: boolean }>(response.headers ?? {})) {
    if (header.required && !headers.has(name)) throw new Error(`${subject} without ${name}`);
  }
  assertMatches(content.schema.$ref, text, subject);
}

/** Throws unless this is the documented body of a request to a merchant. */
export function assertDocumentedEvent(text: string): void {
  assertMatches('#/components/schemas/Event', text, 'A delivery came');
}

/** `fetch` that checks every answer from under `/v1/` against the document. */
export const documentedFetch: typeof fetch = async (input, init) => {
  const response = await fetch(input, init);
  const { pathname } = new URL(response.url);
  if (pathname.includes('/v1/')) {
    const method = init?.method ?? (input instanceof Request ? input.method : 'GET');
    const { status, headers } = response;
    assertDocumented(method, pathname, { status, headers, text: await response.clone().text() });
  }
  return response;
};

function assertMatches(reference: string, text: string, subject: string): void {
  if (!ajv.validate(`openapi${reference}`, JSON.parse(text))) {
    throw new Error(`${subject} with an undocumented body (${ajv.errorsText()}): ${text}`);
  }
}
