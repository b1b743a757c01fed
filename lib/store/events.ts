import type { Rejection } from '../contract/api/events.ts';
import type { Database } from './database.ts';

/** An event as it was offered. The database judges it, and rejects one with a null field as `invalid_event`. */
export interface OfferedEvent {
  scopeId: string | null;
  id: string | null;
  type: string | null;
  /** JSON text. With a `fault`, it is the whole of what was sent, which is kept for the operator. */
  data: string;
  /** Why this could not be read as an event. It is rejected as `invalid_event`, with this as the detail. */
  fault?: string;
  /** The intake queue's message that held it, which is kept only with a rejection. */
  message?: { id: string; source: string | null };
}

export type Outcome = 'accepted' | 'duplicate' | { code: Rejection; detail: string };

/** Stores the events in one transaction, and answers in their order. */
export async function publishBatch(database: Database, events: OfferedEvent[]): Promise<Outcome[]> {
  const isQueued = events.some((event) => event.message);
  const answers = await database.call<string[]>(
    'publish_batch',
    events.map((event) => storable(event.scopeId)),
    events.map((event) => storable(event.id)),
    events.map((event) => (event.fault ? null : storable(event.type))),
    events.map((event) => storable(event.data)),
    events.some((event) => event.fault) ? events.map((event) => event.fault) : null,
    isQueued ? events.map(({ message }) => storable(message?.id ?? null)) : null,
    isQueued ? events.map(({ message }) => storable(message?.source ?? null)) : null,
  );
  return answers.map((answer) => {
    if (answer === 'accepted' || answer === 'duplicate') return answer;
    const [code, ...detail] = answer.split(': ');
    return { code: code as Rejection, detail: detail.join(': ') };
  });
}

// A NUL would fail the whole statement. No valid event holds one, so it is replaced by another invalid character, and
// only its own event is rejected.
function storable(text: string | null): string | null {
  return text?.replaceAll('\0', '\uFFFD') ?? null;
}
