import { expect } from 'vitest';

/** The model's resends and voids. `state` gives the model's clock, events and bindings as they are now. */
export async function recoveryModel({ driver, scopeId, endpoints, pick, add, end, bindingsOf, committed }, state) {
  const startedAt = (await driver.now()).getTime();
  const timeOf = (seconds) => new Date(startedAt + seconds * 1000).toISOString();

  /** What a resend would take: the missed events or, given `since`, a range. */
  function toResend(endpoint, { since, includePending }) {
    const { now, bindings } = state();
    const candidates = committed().filter((event) => !event.isVoided && event.createdAt >= (since ?? 0));
    const ended = candidates.filter((event) => {
      const states = bindingsOf(endpoint, event).map((one) => one.state);
      if (since === undefined) return ['failed', 'cancelled'].includes(states.at(-1));
      return !states.includes('pending') && !states.includes('delivered');
    });
    const newest = candidates.map((event) => bindingsOf(endpoint, event).at(-1));
    const waiting = bindings.filter(
      (one) => includePending && newest.includes(one) && one.state === 'pending' && one.dueAt > now && !one.doubt,
    );
    return { ended, waiting, count: ended.length + waiting.length };
  }

  async function workOff(endpoint, { ended, waiting }) {
    while (await driver.chore('step_resend'));
    for (const event of ended) add(endpoint, event);
    for (const binding of waiting) add(endpoint, end(binding, 'cancelled').event);
  }

  const steps = {
    async resendOne(index, choice) {
      const [endpoint, event] = [pick(endpoints, index), pick(committed(), choice)];
      if (!event || !endpoint.fields.enabled) return;
      const { refusal } = await driver.redeliver(endpoint, { eventId: event.id });
      expect(refusal).toBe(event.isVoided ? 'event_voided' : undefined);
      if (!refusal) add(endpoint, event);
    },

    async resendRange(index, choice) {
      const endpoint = pick(endpoints, index);
      const { events } = state();
      if (events.length === 0 || !endpoint.fields.enabled) return;
      const asked = { since: pick(events, choice).createdAt, includePending: choice % 3 === 0 };
      const taken = toResend(endpoint, asked);
      const { body } = await driver.redeliver(endpoint, { ...asked, since: timeOf(asked.since) });
      expect(JSON.parse(body).count).toBe(taken.count);
      await workOff(endpoint, taken);
      for (const event of events) if (event.createdAt >= asked.since) event.owed.set(endpoint, 'pending');
    },

    /** It is asked for twice, and must send once. */
    async resendMissed(index, choice) {
      const endpoint = pick(endpoints, index);
      if (!endpoint.fields.enabled) return;
      const asked = { includePending: choice % 2 === 0 };
      const taken = toResend(endpoint, asked);
      for (const _ of [1, 2])
        expect(JSON.parse((await driver.redeliver(endpoint, asked)).body).count).toBe(taken.count);
      await workOff(endpoint, taken);
    },

    async void(_index, choice) {
      const event = pick(committed(), choice);
      if (!event) return;
      const open = state().bindings.filter((one) => one.event === event && one.state === 'pending');
      const outcome = await driver.operator.call('void_event', scopeId, event.id, { reason: 'Wrong amount' });
      expect(outcome).toMatchObject({ changed: !event.isVoided, cancelled_deliveries: open.length });
      event.isVoided = true;
      for (const binding of open) end(binding, 'cancelled');
    },
  };

  async function compare(endpoint) {
    for (const asked of [{ includePending: true }, { since: state().events.at(-3)?.createdAt ?? 0 }]) {
      const since = asked.since === undefined ? null : timeOf(asked.since);
      expect((await driver.missed(endpoint, { ...asked, since })).count).toBe(toResend(endpoint, asked).count);
    }
  }

  return { steps, compare };
}
