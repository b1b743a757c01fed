// What the platform's side means for the merchant's events: a closed account, a pause, an outage or a backlog.
import type { VNode } from 'preact';
import type { BackOffice, Endpoint } from '../client/back-office.ts';
import { isPaused, type Overview, useAccount, useHost } from './context.ts';
import { Link, Notice, type Tone } from './widgets.tsx';
import type { Word } from './words/say.ts';

const STANDINGS = {
  closed: { tone: 'bad', text: 'closedText', asksSupport: true },
  paused: { tone: 'warn', text: 'pausedText', asksSupport: true },
  endpointPaused: { tone: 'warn', text: 'pausedText', asksSupport: true },
  outage: { tone: 'bad', text: 'outageText', asksSupport: false },
  backlog: { tone: 'warn', text: 'backlogText', asksSupport: false },
  noneEnabled: { tone: 'warn', text: 'noneEnabledText', asksSupport: false },
} satisfies Record<string, { tone: Tone; text: Word; asksSupport: boolean }>;
type Standing = keyof typeof STANDINGS;

export async function readOverview(backOffice: BackOffice): Promise<Overview> {
  async function read(): Promise<Overview> {
    const [integrations, status] = await Promise.all([backOffice.integrations(), backOffice.status()]);
    return { ...integrations, ...status };
  }
  const overview = await read();
  // A pause that begins or ends between the two answers looks like this outage, so look again before telling of one.
  return overview.sender.reason === 'scheduler_composition_unavailable' && !overview.paused ? read() : overview;
}

/** Why nothing is sent to this endpoint, or to any if none is named. */
export function holdUpOf(overview: Overview, id = ''): Standing | undefined {
  if (overview.closed) return 'closed';
  if (overview.paused) return 'paused';
  if (isPaused(overview, id)) return 'endpointPaused';
  return overview.sender.status === 'unavailable' ? 'outage' : undefined;
}

export function standingOf(overview: Overview): Standing | undefined {
  const { sender, endpoints } = overview;
  // Events pile up behind a paused endpoint, which is no reason for the merchant to check a server.
  const isHeldBack = endpoints.some(({ id, deliveries }) => deliveries.pending > 0 && isPaused(overview, id));
  const holdUp = holdUpOf(overview);
  if (holdUp) return holdUp;
  if (sender.status === 'degraded' && !isHeldBack) return 'backlog';
  return endpoints.length > 0 && !endpoints.some(({ enabled }) => enabled) ? 'noneEnabled' : undefined;
}

export function isAllWell(overview: Overview): boolean {
  const enabled = overview.endpoints.filter((endpoint) => endpoint.enabled);
  return !standingOf(overview) && enabled.length > 0 && !enabled.some(({ id }) => isPaused(overview, id));
}

export function StandingNotice({ of }: { of: Standing | undefined }): VNode | null {
  const { say, supportUrl } = useHost();
  if (!of) return null;
  const { tone, text, asksSupport } = STANDINGS[of];
  const support = asksSupport && <Link href={supportUrl}>{say('contactSupport')}</Link>;
  return (
    <Notice tone={tone} title={say(`${of}Title`)} action={support}>
      {say(text)}
    </Notice>
  );
}

/** For a dialog that is about to send something to this endpoint. */
export function HoldUpNotice({ id }: { id: string }): VNode {
  return <StandingNotice of={holdUpOf(useAccount(), id)} />;
}

/** Why the service would refuse a resend, so that nobody is asked for a step-up in vain. */
export function useResendRefusal({ enabled }: Endpoint): VNode | undefined {
  const { say } = useHost();
  if (useAccount().closed) return <StandingNotice of="closed" />;
  return enabled ? undefined : <Notice tone="warn" title={say('error_endpoint_disabled')} />;
}
