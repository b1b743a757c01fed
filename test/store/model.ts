import { expect } from 'vitest';
import { counts, URL_A, URL_B } from '../support/driver.ts';
import { recoveryModel } from './model-recovery.ts';

const DELAYS = [10, 60, 300, 1800, 7200, 21600, 43200, 86400, 86400, 86400];
const RETENTION = 30 * 86400;

/** The promises, written the plain way. Each step does one thing to both the model and the database. */
export async function createModel(driver, scopeId) {
  const endpoints = [await driver.create({}, scopeId), await driver.create({}, scopeId)];
  let now = 0;
  let events = [];
  let bindings = [];
  let published = 0;
  const senders = [];
  /** The sender that leases the scope. */
  let holder = null;
  /** A ledger's transaction that has published an event and not yet committed. */
  let ledger = null;

  const pick = (list, index) => list[index % list.length];
  const end = (binding, state) => Object.assign(binding, { state, endedAt: now });

  function add(endpoint, event) {
    const binding = {
      endpoint,
      event,
      state: 'pending',
      attempts: [],
      next: 1,
      dueAt: now,
      number: ++endpoint.lastBinding,
    };
    bindings.push(binding);
    return binding;
  }

  /** The first word on an attempt is the one that counts. */
  function record({ binding, number }, status, at = now) {
    if (binding.attempts.length >= number) return;
    binding.attempts.push(status);
    binding.doubt = undefined;
    if (binding.state !== 'pending') return;
    if (status === 200) end(binding, 'delivered');
    else if (status === 410 || number === 11) Object.assign(end(binding, 'failed'), { endedAt: at });
    else Object.assign(binding, { next: number + 1, dueAt: at + DELAYS[number - 1] });
  }

  const mayBegin = (sender, { binding, number }) =>
    sender === holder &&
    binding.state === 'pending' &&
    binding.next === number &&
    binding.dueAt <= now &&
    !recovery.isPaused(binding.endpoint);

  for (const endpoint of endpoints) endpoint.lastBinding = 0;

  const bindingsOf = (endpoint, event) => bindings.filter((one) => one.endpoint === endpoint && one.event === event);
  const committed = () => events.filter((event) => event !== ledger?.event);

  /** `owed` says, of each endpoint that is to get a binding, whether it has been disabled since. */
  function newEvent() {
    const owed = new Map(endpoints.filter(({ fields }) => fields.enabled).map((endpoint) => [endpoint, 'pending']));
    const passedBy = new Set(endpoints.filter((endpoint) => !owed.has(endpoint)));
    events.push({
      id: `evt_${++published}`,
      owed,
      passedBy,
      acceptedBy: new Set(),
      claimedBy: new Set(),
      createdAt: now,
    });
    return events.at(-1);
  }

  const isOut = (binding) => Boolean(binding.doubt || holder?.out.some((one) => one.binding === binding));

  /** A forgotten sender's attempts are written off. */
  function settleDoubts() {
    for (const binding of bindings.filter(({ doubt }) => doubt && !senders.includes(doubt.sender))) {
      record({ binding, number: binding.doubt.number }, null, binding.doubt.at);
    }
  }

  /** Every request that is out gets its result, or is written off. */
  async function answerAll() {
    for (const [index, { out }] of senders.entries())
      for (const choice of out.keys()) await steps.finish(index, choice + 1);
    while (await driver.chore('settle_doubts'));
    settleDoubts();
  }

  const world = { driver, scopeId, endpoints, pick, add, end, bindingsOf, committed, answerAll };
  const recovery = await recoveryModel(world, () => ({ now, events, bindings, isOut }));

  const steps = {
    ...recovery.steps,

    /** Chance alone seldom brings these steps together. */
    async commitAfterResend(index) {
      await steps.publishUncommitted();
      for (const choice of [2, 1]) await steps.put(index, choice);
      await steps.resendRange(index, events.indexOf(ledger.event));
      await steps.commit();
    },

    /** An event is published while the endpoint is disabled. Its ledger commits before the resend, or after it. */
    async passBy(index, choice) {
      if (pick(endpoints, index).fields.enabled) await steps.put(index, 2);
      await (choice % 2 === 0 ? steps.publish() : steps.publishUncommitted());
      await steps.put(index, 1);
      if (choice % 3 > 0) await steps.resendPassedBy(index);
    },

    /** The URL changes under a request, which is accepted before a resend is asked for, or while that waits. */
    async acceptAfterMove(index, choice) {
      await steps.publish();
      await steps.lease();
      if (!holder) return;
      const sender = senders.indexOf(holder);
      await steps.begin(sender, choice);
      const moved = holder.out[0]?.binding.endpoint;
      if (!moved) return;
      if (choice % 5 === 0)
        await steps.resendOne(endpoints.indexOf(moved), committed().indexOf(holder.out[0].binding.event));
      await steps.put(endpoints.indexOf(moved), 3);
      if (choice % 3 === 0) await steps.chores();
      if (choice % 2 === 0) await steps.finish(sender, 0, 200);
      else await recovery.resendInBulk(moved, index === 0 ? {} : { since: 0 });
    },

    async publish() {
      expect(await driver.publish(newEvent().id, { scopeId })).toBe('accepted');
    },

    async publishUncommitted() {
      if (ledger) return;
      ledger = { client: await driver.database.owner.connect(), event: newEvent() };
      await ledger.client.query('begin');
      await ledger.client.query(`select webhooks.publish($1::uuid, $2, 'deposit.settled', '{}')`, [
        scopeId,
        ledger.event.id,
      ]);
    },

    async commit() {
      await ledger?.client.query('commit');
      ledger?.client.release();
      ledger = null;
    },

    async bind() {
      await driver.bind();
      const unbound = committed().filter((event) => event.boundAt === undefined);
      for (const endpoint of endpoints) {
        const fresh = unbound.filter((event) => !event.isVoided && bindingsOf(endpoint, event).length === 0);
        for (const event of fresh) if (event.owed.get(endpoint) === 'cancelled') end(add(endpoint, event), 'cancelled');
        for (const event of fresh)
          if (event.owed.get(endpoint) === 'pending') add(endpoint, event).isResend = event.claimedBy.has(endpoint);
      }
      for (const event of unbound) event.boundAt = now;
    },

    async put(index, choice) {
      const endpoint = pick(endpoints, index);
      const { enabled, deposit_url } = endpoint.fields;
      const moved = { deposit_url: deposit_url === URL_A ? URL_B : URL_A };
      const change = pick([{ label: 'Renamed' }, { enabled: true }, { enabled: !enabled }, moved], choice);
      const cancels = change === moved || change.enabled === false;
      const open = bindings.filter((one) => cancels && one.endpoint === endpoint && one.state === 'pending');

      expect((await driver.put(endpoint, change)).cancelled_deliveries).toBe(open.length);
      for (const binding of open) end(binding, 'cancelled');
      if (change.enabled !== false) return;
      for (const { owed } of events) if (owed.has(endpoint)) owed.set(endpoint, 'cancelled');
    },

    async admit() {
      senders.unshift({ real: await driver.admit(), held: [], out: [] });
    },

    /** Whoever leases the scope gets exactly what is due, and any other sender gets nothing. */
    async take(index) {
      const sender = pick(senders, index);
      if (!sender) return;
      const taken = await sender.real.take();
      const [lease] = await driver.sql(
        'select pointer from webhooks.leases join webhooks.senders on key = sender_key where scope_id = $1',
        scopeId,
      );
      if (holder === null && lease) holder = sender;
      expect(lease?.pointer).toBe(holder?.real.pointer);

      const due = bindings.filter(
        (one) => one.state === 'pending' && one.dueAt <= now && !recovery.isPaused(one.endpoint),
      );
      const isEntitled = sender === holder || (holder === null && !sender.hasLapsed);
      expect(taken).toHaveLength(isEntitled ? due.length : 0);
      sender.held = taken.map((real) => {
        const binding = due.find((one) => one.endpoint.id === real.webhookId && one.number === real.id);
        binding.event.body ??= real.body;
        const { event, endpoint, next } = binding;
        expect(real).toMatchObject({
          eventId: event.id,
          body: event.body,
          attempt: next,
          url: endpoint.fields.deposit_url,
        });
        return { real, binding, number: next };
      });
    },

    async lease() {
      await steps.bind();
      if (!senders.some((sender) => !sender.hasLapsed)) await steps.admit();
      await steps.take(senders.indexOf(holder ?? senders.find((sender) => !sender.hasLapsed)));
    },

    async begin(index, choice) {
      const sender = pick(senders, index);
      const attempt = sender && pick(sender.held, choice);
      if (!attempt || sender.out.some(({ binding }) => binding === attempt.binding)) return;
      const isAllowed = mayBegin(sender, attempt);
      expect(await sender.real.begin([attempt.real])).toHaveLength(isAllowed ? 1 : 0);
      if (!isAllowed) return;
      sender.out.push(attempt);
      attempt.binding.begunAt = now;
      if (attempt.binding.doubt) attempt.binding.attempts.push(null);
      attempt.binding.doubt = undefined;
    },

    /** A report is sometimes sent twice, as after a lost answer. */
    async finish(index, choice, status = pick([500, 200, null, 410, 500], choice)) {
      const sender = pick(senders, index);
      const attempt = sender && pick(sender.out, choice);
      if (!attempt) return;
      for (let times = choice % 3 === 0 ? 2 : 1; times > 0; times--) await sender.real.finish([attempt.real], status);
      sender.out = sender.out.filter((other) => other !== attempt);
      record(attempt, status);
      if (status === 200) attempt.binding.event.acceptedBy.add(attempt.binding.endpoint);
    },

    async leave(index) {
      const sender = pick(senders, index);
      if (!sender || sender.out.length > 0) return;
      await sender.real.leave();
      senders.splice(senders.indexOf(sender), 1);
      if (sender === holder) holder = null;
    },

    async lapse() {
      await driver.watch();
      for (const { binding, number } of holder?.out ?? []) {
        binding.doubt = { number, at: now, sender: holder };
        Object.assign(
          binding,
          number === 11 ? { dueAt: Infinity } : { next: number + 1, dueAt: now + DELAYS[number - 1] },
        );
      }
      for (const sender of senders) sender.hasLapsed = true;
      holder = null;
    },

    async forget() {
      await steps.lapse();
      await driver.forgetLapsed();
      senders.length = 0;
    },

    async advance(_index, choice) {
      const seconds = pick([1, 10, 10, 60, 300, 900, 86400, RETENTION + 7200], choice);
      now += seconds;
      await driver.advance(seconds);
    },

    async chores() {
      await driver.chores();
      settleDoubts();

      // Retention may be late, and never early.
      const rows = await driver.sql('select id from webhooks.events where scope_id = $1', scopeId);
      const gone = committed().filter((event) => !rows.some(({ id }) => id === event.id));
      for (const event of gone) {
        const times = [event.boundAt, ...bindings.filter((one) => one.event === event).map((one) => one.endedAt)];
        for (const time of times) expect(time).toBeLessThan(now - RETENTION);
      }
      events = events.filter((event) => !gone.includes(event));
      bindings = bindings.filter((binding) => !gone.includes(binding.event));
    },
  };

  async function compare() {
    for (const endpoint of endpoints) {
      const expected = bindings.filter((binding) => binding.endpoint === endpoint);
      const actual = await driver.deliveries(endpoint);
      expect(
        actual.map((one) => [one.event_id, one.state, one.attempts.map((attempt) => attempt.http_status)]),
      ).toEqual(expected.map((one) => [one.event.id, one.state, one.attempts]));
      const recount = counts();
      for (const { state } of expected) recount[state]++;
      expect(await driver.counts(endpoint)).toEqual(recount);
      await recovery.compare(endpoint);
    }
  }

  /** Whatever happened, a receiver that now answers gets all that is still open. */
  async function drain() {
    await steps.commit();
    await steps.resumeAll();
    await steps.forget();
    for (const seconds of [1, 86400]) {
      now += seconds;
      await driver.advance(seconds);
      await steps.chores();
    }
    await steps.bind();
    await driver.answer(200);
    for (const binding of bindings.filter((one) => one.state === 'pending')) {
      end(binding, 'delivered').attempts.push(200);
      binding.event.acceptedBy.add(binding.endpoint);
    }
    await compare();
  }

  return { steps, compare, drain };
}
