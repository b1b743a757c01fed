const OUTAGE_MS = 1_000;

/** What the faults are made with: the service, the record, the ledger, and steps that several of them take. */
export function createTools(service, record, ledger) {
  const { fleet, receiver, until, pause, gauges } = service;
  return {
    ...service,
    record,
    ledger,
    scopesOf: (kind) => record.scopes.filter((scope) => scope.kind === kind),
    untilOutage: (reason) => until(`the outage ${reason}`, async () => (await gauges()).outage === reason),

    /** Has a steady receiver keep its next request waiting, and resolves with that request's sender and scope. */
    async holdRequest() {
      let held = null;
      receiver.call('holdNext').then(
        (request) => (held = request),
        () => {},
      );
      const { sender, host } = await until('a request in flight', () => held);
      return {
        sender: fleet.senders.find(({ id }) => id === sender),
        scope: record.scopes.find(({ endpoints }) => endpoints.some((endpoint) => endpoint.host === host)),
      };
    },

    /** Gives the scope an event, and resolves with when its next request arrives, which under a backlog is another's. */
    async untilServed(scope, crashedSender) {
      const from = Date.now();
      let seen = record.requests.length;
      const isNext = ({ host, arrivedAt, sender }) =>
        arrivedAt > from && sender !== crashedSender?.id && scope.endpoints.some((endpoint) => endpoint.host === host);
      await ledger.publishTo([scope]);
      const next = await until(`a request to ${scope.endpoints[0].host}`, () => {
        const fresh = record.requests.slice(seen);
        seen += fresh.length;
        return fresh.find(isNext);
      });
      return next.arrivedAt;
    },

    /** Notes for how long the service says, without a break, that it is unavailable for this reason. */
    async watchOutage(reason) {
      let outage = null;
      await until(`the outage ${reason}`, async () => {
        const askedAt = Date.now();
        const holds = (await gauges()).outage === reason;
        outage = holds ? { reason, from: outage?.from ?? Date.now(), to: askedAt } : null;
        return holds && outage.to - outage.from > OUTAGE_MS;
      });
      record.outages.push(outage);
    },

    /** Makes a fault that must be no outage, and notes it if the service says otherwise meanwhile. */
    async withoutOutage(fault, makeFault) {
      let isOver = false;
      const made = makeFault().finally(() => (isOver = true));
      async function watch() {
        for (; !isOver; await pause(100)) {
          const { outage } = await gauges();
          if (outage !== null) return record.falseOutages.push(`${fault} was taken for ${outage}`);
        }
      }
      await Promise.all([made, watch()]);
    },
  };
}
