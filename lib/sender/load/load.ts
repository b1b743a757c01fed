import { LOAD, MOST_BYTES, MOST_RUNNING, MOST_SOCKETS } from './limits.ts';

type InHand = { running: number; bytes: number };

/** What a sender does about scopes, from the share that it uses of whatever it is shortest of. */
export function stanceAt({ running, bytes }: InHand, sockets: number, cpuShare: number): 'takes' | 'keeps' | 'sheds' {
  // Shedding a scope does not close its idle connections, so open sockets alone never make a sender shed.
  const socketShare = (sockets / MOST_SOCKETS) * LOAD.shedsAbove;
  const load = Math.max(running / MOST_RUNNING, bytes / MOST_BYTES, socketShare, cpuShare);
  if (load < LOAD.takesBelow) return 'takes';
  return load > LOAD.shedsAbove ? 'sheds' : 'keeps';
}
