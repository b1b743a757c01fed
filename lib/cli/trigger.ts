import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { createBackOffice } from '../client/back-office.ts';
import { createHttpPublisher, rawJson } from '../client/publish.ts';
import { pathOf } from '../contract/api/routes.ts';
import type { EventType } from '../contract/delivery.ts';
import { uuid } from '../contract/fields.ts';
import { LocalMerchant } from '../local/merchant.ts';
import { SESSION_COOKIE } from '../reference-page/server/demo-merchant.ts';
import { sampleEvent } from './samples.ts';

export interface TriggerOptions {
  origin: string;
  scope: string;
  data?: string;
  id?: string;
}

export async function trigger(type: EventType, { origin, scope, data, id }: TriggerOptions): Promise<void> {
  if (!uuid.safeParse(scope).success) throw new Error('--scope must be a UUID.');
  const sample = sampleEvent(type, id);
  const event = { ...sample, scope_id: scope, data: data === undefined ? sample.data : rawJson(await readData(data)) };

  const merchant = new LocalMerchant(origin, scope);
  const endpoints = (await merchant.integrations()).endpoints.filter((endpoint) => endpoint.enabled);
  const publish = createHttpPublisher({
    url: origin + pathOf('publishEvents'),
    onRejected({ code, detail }) {
      const mend = code === 'unsupported_event_type' ? '. Start the stack with --event-types to add others.' : '';
      throw new Error(`The event was rejected as ${code}: ${detail}${mend}`);
    },
  });
  const [result] = await publish(event);

  if (result?.status === 'duplicate') {
    // The service sends nothing for a duplicate, but whoever repeats an id wants to see their server get a copy.
    await resend(merchant, endpoints, event.id);
    console.log(`Resent ${type} ${event.id}, which was published before`);
  } else {
    console.log(`Published ${type} ${event.id}`);
  }
  if (endpoints.length === 0) {
    console.error('This scope has no enabled endpoint, so the event is stored and sent nowhere.');
  }
}

/** Gives the JSON as it was written, so that `1.10` and long integers reach the developer's server unchanged. */
async function readData(option: string): Promise<string> {
  try {
    const text = (option.startsWith('@') ? await readText(option.slice(1)) : option).trim();
    if (!text.startsWith('{')) throw new Error('this does not start with {');
    JSON.parse(text);
    return text;
  } catch (error) {
    throw new Error(`--data must be a JSON object, or @ and the name of a file with one: ${(error as Error).message}`);
  }
}

async function readText(file: string): Promise<string> {
  return new TextDecoder('utf-8', { fatal: true }).decode(
    await buffer(file === '-' ? process.stdin : createReadStream(file)),
  );
}

async function resend(
  merchant: LocalMerchant,
  endpoints: { id: string; version: number }[],
  eventId: string,
): Promise<void> {
  const { origin, scopeId } = merchant;
  const session = await merchant.token('session', { scope_id: scopeId });
  const headers = { Cookie: `${SESSION_COOKIE}=${session}`, Origin: origin };
  const backOffice = createBackOffice({ scopeId, baseUrl: origin, headers });
  for (const { id, version } of endpoints) {
    await backOffice.redeliver({ id, version, event_id: eventId }, (nonce) => merchant.token('step_up', { nonce }));
  }
}
