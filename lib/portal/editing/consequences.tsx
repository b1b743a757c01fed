import type { VNode } from 'preact';
import type { Endpoint, RouteSummary, WebhookStatus } from '../../client/back-office.ts';
import { ROUTES } from '../../contract/delivery.ts';
import { useHost } from '../context.ts';
import { Notice } from '../widgets.tsx';
import type { Route } from '../words/phrases.ts';
import type { Say } from '../words/say.ts';
import type { Draft, Settings } from './draft.ts';
import { judgeUrl } from './urls.ts';

/** A draft, the version that it would replace, and the account's other endpoints. */
export interface Proposal {
  draft: Draft;
  base: Settings | undefined;
  others: Endpoint[];
}

/** The service checks its limits only after the step-up, so the form warns of them before. */
export function limitFault(say: Say, limits: WebhookStatus['limits'], { draft, base, others }: Proposal): string {
  if (!base && others.length >= limits.endpoints) return say('tooManyEndpoints', { count: limits.endpoints });
  const isFull = others.filter(({ enabled }) => enabled).length >= limits.enabled_endpoints;
  return isFull && draft.enabled && !base?.enabled ? say('tooManyEnabled', { count: limits.enabled_endpoints }) : '';
}

/** Where a route would lead. `keptFrom` names the route whose saved URL it would use. */
function destination(
  draft: Draft,
  saved: Settings | undefined,
  route: Route,
): (Omit<RouteSummary, 'fallback'> & { keptFrom?: Route }) | undefined {
  const choice = draft[`${route}_url`];
  if (choice === null) return destination(draft, saved, 'deposit');
  if (typeof choice !== 'string') return saved && { ...saved.routes[route], keptFrom: route };
  const verdict = judgeUrl(choice);
  return verdict.ok ? { host: verdict.host, has_path: verdict.hasPath } : undefined;
}

/** A saved path is never shown, so the page cannot tell whether another path on the same host is the same one. */
function changesUrl(draft: Draft, saved: Settings, route: Route): 'yes' | 'no' | 'maybe' {
  const before = saved.routes[route];
  const after = destination(draft, saved, route);
  if (after?.keptFrom === (before.fallback ? 'deposit' : route)) return 'no';
  if (after?.host !== before.host || after.has_path !== before.has_path) return 'yes';
  return before.has_path ? 'maybe' : 'no';
}

/** What a save would do to the events of an endpoint that is enabled. */
export function EventWarnings({ draft, endpoint }: { draft: Draft; endpoint: Endpoint }): VNode | null {
  const { say } = useHost();
  const changes = draft.enabled ? ROUTES.map((route) => changesUrl(draft, endpoint, route)) : ['yes'];
  if (!endpoint.enabled || changes.every((change) => change === 'no')) return null;
  const count = endpoint.deliveries.pending;
  const isCertain = changes.includes('yes');
  const title = say(`${isCertain ? 'cancels' : 'mayCancel'}${count > 0 ? 'Some' : 'Any'}`, { count });
  const sentences = [!isCertain && say('unlessSameUrl'), count === 0 && say('nonePending'), say('cancelledAreKept')];
  return (
    <>
      {!draft.enabled && (
        <Notice tone="warn" title={say('disablingTitle')}>
          {say('disablingText')}
        </Notice>
      )}
      <Notice tone={count > 0 ? 'warn' : 'plain'} title={title}>
        {sentences.filter(Boolean).join(' ')}
      </Notice>
    </>
  );
}

/** Warns when a save would start sending events to a host that already gets them through another endpoint. */
export function TwinWarning({ draft, base, others }: Proposal): VNode | null {
  const { say } = useHost();
  const hostOf = (route: Route): string | undefined => destination(draft, base, route)?.host;
  const moved = ROUTES.filter((route) => !base?.enabled || hostOf(route) !== base.routes[route].host);
  const twin = others.find(
    ({ enabled, routes }) => enabled && moved.some((route) => routes[route].host === hostOf(route)),
  );
  if (!twin || !draft.enabled) return null;
  return (
    <Notice tone="warn" title={say('twinTitle')}>
      {say.around('twinText', { label: <bdi>{twin.label}</bdi> })}
    </Notice>
  );
}
