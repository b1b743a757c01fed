import { readFileSync } from 'node:fs';

// CPU time is read from Linux's /proc, so that a process that is overloaded need not answer for itself.
const MICROS_PER_TICK = 10_000;
const read = (path) => readFileSync(`/proc/${path}`, 'utf8');

/** The user and system time of a process, and then the same of its children that have ended. */
const ticksOf = (pid) => read(`${pid}/stat`).split(') ')[1].split(' ').slice(11, 15).map(Number);

/** With all of its threads. */
export function cpuMicros(pid) {
  const [user, system] = ticksOf(pid);
  return (user + system) * MICROS_PER_TICK;
}

/** A PostgreSQL server's CPU time with that of its children, living and ended. */
export function familyCpuMicros(pid) {
  const [, , endedUser, endedSystem] = ticksOf(pid);
  let micros = (endedUser + endedSystem) * MICROS_PER_TICK;
  for (const member of [pid, ...read(`${pid}/task/${pid}/children`).split(' ').filter(Boolean)]) {
    try {
      micros += Number.parseInt(read(`${member}/schedstat`), 10) / 1000;
    } catch {
      // It ended just now, and is counted with the ended ones next time.
    }
  }
  return micros;
}
