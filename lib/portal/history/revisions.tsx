import type { VNode } from 'preact';
import type { Revision } from '../../client/back-office.ts';
import { useHost } from '../context.ts';
import { Badge, Person, Time } from '../widgets.tsx';
import { changesOf, reasonOf } from '../words/phrases.ts';
import { PagedList } from './list.tsx';

/** The service gives this in place of an operator's name. */
const OPERATOR = 'operator';

function Row(revision: Revision): VNode {
  const { say } = useHost();
  const { version, cancelled_deliveries: count, actor, reason_code, created_at } = revision;
  return (
    <div class="row record">
      <Badge tone="plain">{say('version', { version })}</Badge>
      <div>
        {changesOf(say, revision).map((change) => (
          <p key={change}>{change}</p>
        ))}
        <small>
          {say.around('by', { name: actor === OPERATOR ? say('thePlatform') : <Person id={actor} /> })} ·{' '}
          {reasonOf(say, reason_code)}
          {count > 0 && ` · ${say('cancelledDeliveries', { count })}`}
        </small>
      </div>
      <Time of={created_at} />
    </div>
  );
}

export function Revisions({ id }: { id: string }): VNode {
  const { backOffice, say } = useHost();
  return (
    <PagedList<Revision>
      emptyText={say('noRevisions')}
      load={(paging) => backOffice.revisions(id, paging)}
      keyOf={({ version }) => String(version)}
    >
      {(revision) => <Row {...revision} />}
    </PagedList>
  );
}
