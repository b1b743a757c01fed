import { createContext, type VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { BackOffice, Endpoint, Integrations, WebhookStatus } from '../client/back-office.ts';
import type { PortalOptions } from './options.ts';
import type { Say } from './words/say.ts';

/** What the host gave, ready for use. */
export interface Host extends PortalOptions {
  backOffice: BackOffice;
  say: Say;
  refreshMs: number;
  /** The answers of `nameOf`, by person. */
  names: Map<string, Promise<string | undefined>>;
}

export type Overview = Integrations & WebhookStatus;

/** The signed-in merchant's webhooks, as they were last read. */
export interface Account extends Overview {
  mayWrite: boolean;
  isSignedOut: boolean;
  /** The last read failed, and the page says so at its top. */
  isOutOfDate: boolean;
  /** Reads the endpoints now, and gives nothing if that fails. */
  refresh(): Promise<Overview | undefined>;
  /** A dialog belongs to the page, so it stays open whatever becomes of the row or card that opened it. */
  openDialog(dialog: (close: () => void) => VNode): void;
}

export const HostContext = createContext<Host | undefined>(undefined);
export const AccountContext = createContext<Account | undefined>(undefined);

export function useHost(): Host {
  return useContext(HostContext) as Host;
}

export function useAccount(): Account {
  return useContext(AccountContext) as Account;
}

/** The endpoint as it is now. An erased account loses its endpoints, and then the one that was given stands in. */
export function useLatest(endpoint: Endpoint): Endpoint {
  return useAccount().endpoints.find(({ id }) => id === endpoint.id) ?? endpoint;
}

export function isPaused({ paused, paused_endpoints }: WebhookStatus, id: string): boolean {
  return paused || paused_endpoints.includes(id);
}
