import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Delivery, Endpoint } from '../../client/back-office.ts';
import { BINDING_STATES } from '../../contract/delivery.ts';
import { useHost } from '../context.ts';
import { withoutInvisibles } from '../editing/urls.ts';
import { Select } from '../widgets.tsx';
import { DeliveryRow } from './delivery-row.tsx';
import { PagedList } from './list.tsx';

type State = Delivery['state'] | '';

/** An ID is often copied from JSON or a log, with its name, quotes or a comma around it, or the whole body. */
function eventIdIn(pasted: string): string {
  const text = withoutInvisibles(pasted).trim();
  const value = /"id":\s*"([^"]+)"/.exec(text)?.[1] ?? text.replace(/^.*(?:["']:|:\s|=)/, '');
  // Text with no ID in it is left as it is, to be refused. As an empty search it would match every delivery.
  return value.replace(/^[^\w.:-]+|[^\w.:-]+$/g, '') || text;
}

export function Deliveries({ endpoint }: { endpoint: Endpoint }): VNode {
  const { backOffice, say } = useHost();
  const [state, setState] = useState<State>('');
  const [search, setSearch] = useState('');
  const searchField = useRef<HTMLInputElement>(null);
  const eventId = eventIdIn(search);
  const filter = { state: state || undefined, event_id: eventId || undefined };
  const states = BINDING_STATES.map((name): [State, string] => [name, say(`state_${name}`)]);

  function showEvent(id: string): void {
    setState('');
    setSearch(id);
    searchField.current?.focus();
  }

  return (
    <>
      <div class="filters">
        <Select<State>
          aria-label={say('state')}
          value={state}
          choices={[['', say('allStates')], ...states]}
          onChoose={setState}
        />
        <input
          ref={searchField}
          type="search"
          aria-label={say('eventId')}
          placeholder={say('eventId')}
          autocapitalize="off"
          spellcheck={false}
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
      </div>
      {/^[\w.:-]{0,128}$/.test(eventId) ? (
        <PagedList<Delivery>
          key={JSON.stringify(filter)}
          emptyText={say(state || eventId ? 'noMatch' : 'noDeliveries')}
          load={(paging) => backOffice.deliveries(endpoint.id, { ...paging, ...filter })}
          loadUnfiltered={(paging) => backOffice.deliveries(endpoint.id, { ...paging, event_id: filter.event_id })}
          alwaysFollows={Boolean(eventId) && !state}
          keyOf={({ id }) => id}
        >
          {(delivery) => (
            <DeliveryRow
              endpoint={endpoint}
              delivery={delivery}
              onShowEvent={eventId && !state ? undefined : showEvent}
            />
          )}
        </PagedList>
      ) : (
        <p class="none">{say('notAnEventId')}</p>
      )}
    </>
  );
}
