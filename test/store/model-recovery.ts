import { expect } from 'vitest';

/** The model's resends, voids and pauses. `state` gives the model's clock, events and bindings as they are now. */
export async function recoveryModel(world, state) {
  const { driver, scopeId, endpoints, pick, add, end, bindingsOf, committed, answerAll } = world;
  const startedAt = (await driver.now()).getTime();
  const timeOf = (seconds) => (seconds === undefined ? null : new Date(startedAt + seconds * 1000).toISOString());
  const act = { reason: 'Modelled' };
  /** The endpoints that are paused, and null if the whole scope is. */
  const paused = new Set();

  const isPending = (binding) => binding.state === 'pending';
  const isWaiting = (binding) => isPending(binding) && binding.dueAt > state().now && !binding.doubt;

  const eventsOf = (bindings) => state().events.filter((event) => bindings.some((one) => one.event === event));

  /** What a bulk resend would take: the missed events, those that passed the endpoint by, or a range. */
  function toResend(endpoint, { since, whileDisabled, includePending }) {
    const unaccepted = committed().filter(
      (event) => !event.isVoided && !event.acceptedBy.has(endpoint) && event.createdAt >= (since ?? 0),
    );
    const ended = unaccepted.filter((event) => {
      const made = bindingsOf(endpoint, event);
      if (whileDisabled) return made.length === 0 && event.passedBy.has(endpoint);
      return !made.some(isPending) && (made.length > 0 || since !== undefined);
    });
    const waiting = state().bindings.filter(
      (one) => includePending && one.endpoint === endpoint && unaccepted.includes(one.event) && isWaiting(one),
    );
    return { ended, waiting, count: ended.length + eventsOf(waiting).length };
  }

  const countOf = async (endpoint, asked) =>
    (await driver.missed(endpoint, { ...asked, since: timeOf(asked.since) }))[
      asked.whileDisabled ? 'while_disabled' : 'count'
    ];

  const totalResent = async (endpoint) =>
    (await driver.resends(endpoint)).reduce((total, { resent }) => total + resent, 0);

  const byMerchant = async (endpoint, asked) =>
    JSON.parse((await driver.redeliver(endpoint, { ...asked, since: timeOf(asked.since) })).body);

  function byOperator({ id }, { since, includePending }) {
    const kind = since === undefined ? 'missed' : 'range';
    return driver.operator.call('resend_for_operator', scopeId, id, kind, timeOf(since), null, includePending, act);
  }

  /**
   * It is asked for twice, and must send once. It sends exactly what was counted, unless it has to wait for a request
   * that is out, and then what would be counted after the answer.
   */
  async function resendInBulk(endpoint, asked, askers = [byMerchant, byMerchant]) {
    if (!endpoint.fields.enabled) return;
    const [before, counted] = [await totalResent(endpoint), await countOf(endpoint, asked)];
    for (const ask of askers) expect((await ask(endpoint, asked)).count).toBe(counted);
    while (await driver.chore('step_resend'));
    const hasWaited = (await driver.resends(endpoint))[0].state === 'running';
    if (hasWaited) await answerAll();
    while (await driver.chore('step_resend'));

    const { ended, waiting, count } = toResend(endpoint, asked);
    const mayBeAccepted = (binding) => state().isOut(binding) && state().now - binding.begunAt < 30;
    expect(ended.flatMap((event) => bindingsOf(endpoint, event)).some(mayBeAccepted)).toBe(false);
    expect((await totalResent(endpoint)) - before).toBe(count);
    if (!hasWaited) expect(count).toBe(counted);
    for (const event of ended) add(endpoint, event).isResend = true;
    for (const binding of waiting) end(binding, 'cancelled');
    for (const event of eventsOf(waiting)) add(endpoint, event).isResend = true;

    // It also claims the events that it would have taken had their ledger committed.
    for (const event of state().events) {
      if (asked.whileDisabled ? event.passedBy.has(endpoint) : event.createdAt >= asked.since) {
        if (event.owed.get(endpoint) !== 'pending') event.claimedBy.add(endpoint);
        event.owed.set(endpoint, 'pending');
      }
    }
  }

  const steps = {
    async resendOne(index, choice) {
      const [endpoint, event] = [pick(endpoints, index), pick(committed(), choice)];
      if (!event || !endpoint.fields.enabled) return;
      const made = bindingsOf(endpoint, event);
      const seen = choice % 2 === 0 ? undefined : pick(made, choice);
      const { refusal, body } = await driver.redeliver(endpoint, { eventId: event.id, deliveryId: seen?.number });
      expect(refusal).toBe(event.isVoided ? 'event_voided' : undefined);
      if (refusal) return;

      const isOnItsWay = (one) => isPending(one) && !isWaiting(one) && (one.isResend || !state().isOut(one));
      const isSent = (seen ?? made.at(-1)) === made.at(-1) && !made.some(isOnItsWay);
      expect(JSON.parse(body).count).toBe(Number(isSent));
      if (!isSent) return;
      for (const binding of made.filter(isWaiting)) end(binding, 'cancelled');
      add(endpoint, event).isResend = true;
    },

    async resendRange(index, choice) {
      const since = pick(state().events, choice)?.createdAt ?? 0;
      const askers = [index === 2 ? byOperator : byMerchant, byMerchant];
      await resendInBulk(pick(endpoints, index), { since, includePending: choice % 3 === 0 }, askers);
    },

    resendMissed: (index, choice) =>
      resendInBulk(pick(endpoints, index), { includePending: choice % 2 === 0 }, [byOperator, byMerchant]),

    resendPassedBy: (index) => resendInBulk(pick(endpoints, index), { whileDisabled: true }),

    async pause(index, choice) {
      const endpoint = choice % 3 === 0 ? null : pick(endpoints, index);
      if (paused.delete(endpoint)) return driver.operator.call('resume_delivery', scopeId, endpoint?.id);
      paused.add(endpoint);
      await driver.operator.call('pause_delivery', scopeId, act.reason, endpoint?.id);
    },

    async resumeAll() {
      for (const endpoint of paused) await driver.operator.call('resume_delivery', scopeId, endpoint?.id);
      paused.clear();
    },

    async void(_index, choice) {
      const event = pick(committed(), choice);
      if (!event) return;
      const open = state().bindings.filter((one) => one.event === event && isPending(one));
      const outcome = await driver.operator.call('void_event', scopeId, event.id, act);
      expect(outcome).toMatchObject({ changed: !event.isVoided, cancelled_deliveries: open.length });
      expect(outcome.received_by.length > 0).toBe(event.acceptedBy.size > 0);
      event.isVoided = true;
      for (const binding of open) end(binding, 'cancelled');
    },
  };

  async function compare(endpoint) {
    const counted = (asked) => toResend(endpoint, asked).count;
    expect(await driver.missed(endpoint)).toMatchObject({
      count: counted({}),
      while_disabled: counted({ whileDisabled: true }),
      waiting: counted({ includePending: true }) - counted({}),
    });
    const range = { since: state().events.at(-3)?.createdAt ?? 0, includePending: true };
    expect(await countOf(endpoint, range)).toBe(counted(range));
  }

  return { steps, compare, resendInBulk, isPaused: (endpoint) => paused.has(null) || paused.has(endpoint) };
}
