import type { VNode } from 'preact';
import type { Resend } from '../../client/back-office.ts';
import { useHost } from '../context.ts';
import { Badge, Person, Time } from '../widgets.tsx';
import { PagedList } from './list.tsx';

const TONES = { running: 'warn', done: 'good', cancelled: 'plain' } as const;

function Row({ kind, event_id, since, until, state, count, capped, resent, actor, created_at }: Resend): VNode {
  const { say } = useHost();
  const facts = [
    since && say('since', { time: say.time(since) }),
    until && say('until', { time: say.time(until) }),
    count !== null && say('resendProgress', { resent: resent ?? 0, count, capped }),
    state === 'cancelled' && say('resendStopped'),
  ];
  return (
    <div class="row record">
      <Badge tone={TONES[state]}>{say(`resend_${state}`)}</Badge>
      <div>
        <p>{say.around(`resendOf_${kind}`, { id: <code>{event_id}</code> })}</p>
        <small>
          {say.around('by', { name: actor ? <Person id={actor} /> : say('thePlatform') })}
          {facts.map((fact) => fact && ` · ${fact}`)}
        </small>
      </div>
      <Time of={created_at} />
    </div>
  );
}

export function Resends({ id }: { id: string }): VNode {
  const { backOffice, say } = useHost();
  return (
    <PagedList<Resend>
      emptyText={say('noResends')}
      load={(paging) => backOffice.resends(id, paging)}
      keyOf={(resend) => resend.id}
    >
      {(resend) => <Row {...resend} />}
    </PagedList>
  );
}
