import { syncBuiltinESMExports } from 'node:module';
import promisedTimers from 'node:timers/promises';

const realImmediate = setImmediate;
const EPOCH = Date.UTC(2027, 0, 1);

/** Replaces properties until the returned function is called. Importers of Node's own modules see the change too. */
export function replace(changes) {
  const originals = changes.map(([object, values]) => [
    object,
    Object.fromEntries(Object.keys(values).map((key) => [key, object[key]])),
  ]);
  const assign = (all) => {
    for (const [object, values] of all) Object.assign(object, values);
    syncBuiltinESMExports();
  };
  assign(changes);
  return () => assign(originals);
}

/**
 * Runs `play` on a clock that jumps from one timer to the next, and stands still during real work such as a query. So a
 * run gives the same result on any machine. `clock.spend` stands for time that the process's CPU is busy.
 */
export async function withVirtualClock(play) {
  // Each entry is `[time, order, timer]`, with the next one last.
  const timers = [];
  const realWork = new Set();
  let [now, order, busyMs] = [0, 0, 0];

  function schedule(ms, timer) {
    const at = now + ms;
    let [low, high] = [0, timers.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (timers[middle][0] > at) low = middle + 1;
      else high = middle;
    }
    timers.splice(low, 0, [at, order++, timer]);
    return timer;
  }
  const after = (ms, run) => schedule(ms, { run, unref: same, ref: same });
  const clear = (timer) => timer && Object.assign(timer, { run: undefined });
  const sleep = (ms, value) => new Promise((resolve) => after(ms, () => resolve(value)));

  const restore = replace([
    [performance, { now: () => now, eventLoopUtilization: () => ({ idle: now - busyMs }) }],
    [Date, { now: () => Math.floor(EPOCH + now) }],
    [process, { cpuUsage: () => ({ user: busyMs * 1_000, system: 0 }) }],
    [promisedTimers, { setTimeout: sleep, setImmediate: () => sleep(0) }],
    [
      globalThis,
      {
        setTimeout: (run, ms) => after(Math.max(1, ms || 0), run),
        setImmediate: (run) => after(0, run),
        setInterval(run, ms) {
          const timer = after(ms, () => schedule(ms, timer) && run());
          return timer;
        },
        clearTimeout: clear,
        clearInterval: clear,
      },
    ],
  ]);

  const clock = {
    sleep,
    after,
    epochMs: () => EPOCH + now,
    until: (seconds) => sleep(Math.max(0, seconds * 1_000 - now)),
    spend(ms) {
      now += ms;
      busyMs += ms;
    },
    real(work) {
      const settled = work.then(same, same).then(() => realWork.delete(settled));
      realWork.add(settled);
      return work;
    },
  };

  try {
    let isOver = false;
    const played = play(clock);
    played.then(same, same).then(() => (isOver = true));
    for (;;) {
      await new Promise((resolve) => realImmediate(resolve));
      if (realWork.size > 0) await Promise.all(realWork);
      else if (isOver) return await played;
      else {
        while (timers.length > 0 && !timers.at(-1)[2].run) timers.pop();
        if (timers.length === 0) throw new Error('The simulation is waiting for nothing');
        const [at, , timer] = timers.pop();
        now = Math.max(now, at);
        timer.run();
      }
    }
  } finally {
    restore();
  }
}

function same() {
  return this;
}
