import { LOAD, MOST_BYTES, MOST_RUNNING, MOST_SOCKETS } from './limits.ts';

export type SocketUse = { open: number; inUse: number };

/** What a sender does about scopes, from the share that it uses of whatever it is shortest of. */
export function stanceAt({ open, inUse }: SocketUse, bytes: number, cpuShare: number): 'takes' | 'keeps' | 'sheds' {
  // Shedding a scope does not close its idle connections, so those alone never make a sender shed.
  const load = Math.max(inUse / MOST_RUNNING, (open / MOST_SOCKETS) * LOAD.shedsAbove, bytes / MOST_BYTES, cpuShare);
  if (load < LOAD.takesBelow) return 'takes';
  return load > LOAD.shedsAbove ? 'sheds' : 'keeps';
}
