import { batchEnvelopeSchema } from '../contract/api/events.ts';
import type { OfferedEvent } from '../store/events.ts';
import { parseJson } from './http/body.ts';
import { invalidFields } from './http/refusal.ts';
import { validate } from './http/validation.ts';
import { elementsAt, membersAt } from './json-spans.ts';
import { readEvent } from './offered-event.ts';

/** Splits a batch into events. Each `data` is cut from the text, since parsing it would round numbers and move keys. */
export function readBatch(bytes: Buffer): OfferedEvent[] {
  const json = parseJson(bytes);
  if ('fault' in json) throw invalidFields([{ pointer: '', rule: 'json', detail: json.fault }], json.fault);
  validate(batchEnvelopeSchema, json.value);

  const [events, ...repeats] = membersAt(json.text).filter((member) => member.name === 'events');
  if (!events || repeats.length > 0) {
    throw invalidFields([{ pointer: '/events', rule: 'repeated', detail: 'Must be given once.' }]);
  }
  return elementsAt(json.text, events.start).map((span) => readEvent(json.text, span));
}
