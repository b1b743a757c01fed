import { kidsOf } from '../../lib/sender/signing/signatures.ts';
import { admitSender, tick } from '../../lib/store/tick.ts';

/** A sender that does nothing by itself: each of its steps is a tick that the test asks for. */
export async function sqlSender(database, pointer) {
  const admission = await admitSender(database, pointer);
  const lanes = new Map();
  let number = 0;
  let answered = 0;

  const sender = {
    pointer,
    admission,
    isOpen: true,
    answered: () => answered,
    async tick(call = {}, through = database) {
      const own = ++number;
      const fixed = { number: own, answered, kids: admission && kidsOf(admission), isOpen: sender.isOpen };
      const answer = await tick(through, pointer, { ...fixed, mostRows: 2 ** 30, ...call });
      answered = own;
      for (const wakeUp of answer.wakeUps) lanes.set(`${wakeUp.generation} ${wakeUp.route} ${wakeUp.isRepeat}`, wakeUp);
      return answer;
    },

    /** All due bindings of the lanes that it has been woken for, including those that it has taken before. */
    async take(limit = 100_000) {
      while ((await sender.tick()).wakeUps.length > 0);
      const woken = [...lanes.values()];
      const wants = woken.map((lane) => ({ ...lane, after: { dueAt: 0, id: 0 }, limit, needsDetails: true }));
      const { taken } = await sender.tick({ wants, mostBytes: 2 ** 30 });
      return taken.flatMap(({ bindings, details }, index) =>
        bindings.map((binding) => ({ ...binding, ...details, route: woken[index].route })),
      );
    },

    /** Returns those that passed the fence. */
    begin: async (bindings) => [...(await sender.tick({ fences: bindings })).begun],
    finish: (bindings, status, through) =>
      sender.tick({ results: bindings.map((binding) => resultOf(binding, status)) }, through),
    leave: () => sender.tick({ isLast: true, isOpen: false }),
  };
  return sender;
}

/** A null status is a failure to connect. */
export function resultOf(binding, status) {
  const failure = status === 200 ? null : status === null ? 'connection' : 'status';
  return { binding, startedAt: performance.now(), durationMs: 1, status, failure };
}
