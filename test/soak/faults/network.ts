import { ADDRESSES } from '../merchants.ts';

// A sender gives up on the way out after five seconds.
const CONTROL_FAULT_MS = 6_000;
// Short enough for the answers to arrive within their attempts' 15 seconds.
const SILENCE_MS = 10_000;

async function breakNetwork({ fleet, record, watchOutage }, faults) {
  const span = { from: Date.now(), cutsConnections: faults.wayOut !== undefined };
  await fleet.setFaults(faults);
  span.madeAt = Date.now();
  await watchOutage('dns_policy_unavailable');
  await fleet.setFaults();
  record.networkBreaks.push({ ...span, to: Date.now() });
}

/** Merchants without DNS make the senders ask, again and again, whose fault that is. */
const controlFault = (control) => ({
  seconds: 6,
  make: ({ fleet, record, ledger, pause, withoutOutage, scopesOf }) =>
    withoutOutage(`A control host that is ${control}`, async () => {
      const from = Date.now();
      const dialsBefore = record.dials[ADDRESSES.control];
      await fleet.setFaults({ control, nameless: 'without DNS' });
      await ledger.publishTo(scopesOf('nameless'));
      await pause(CONTROL_FAULT_MS);
      await fleet.setFaults();
      const to = Date.now();
      record.withoutDns.push({ from, to });
      record.controlRates.push(((record.dials[ADDRESSES.control] - dialsBefore) * 1_000) / (to - from));
    }),
});

export const NETWORK_FAULTS = {
  'resolver-down': { seconds: 9, make: (tools) => breakNetwork(tools, { resolver: 'down' }) },

  /**
   * As when packets are dropped: no new connection is made, and the open ones go on afterwards. Nothing may repeat, and
   * the back-office must learn of it although nothing ever fails outright.
   */
  'way-out-silent': {
    seconds: 12,
    async make({ fleet, receiver, record, database, holdRequest, watchOutage, until }) {
      const { scope } = await holdRequest();
      const from = Date.now();
      await fleet.setFaults({ wayOut: 'silent' });
      await Promise.all([receiver.call('holdAnswers', SILENCE_MS), watchOutage('dns_policy_unavailable')]);
      await until("a merchant's health to show the outage", async () => {
        const { sender } = await database.as.read_api.call('read_integrations', scope.id);
        return sender.status === 'unavailable' && sender.reason === 'dns_policy_unavailable';
      });
      await fleet.setFaults();
      record.networkBreaks.push({ from, to: Date.now() });
    },
  },

  /** The answers that were on their way are lost for good, so the sender cannot know that it need not send again. */
  'way-out-cut': {
    seconds: 8,
    async make(tools) {
      await tools.holdRequest();
      await breakNetwork(tools, { wayOut: 'cut' });
    },
  },

  'control-hosts-down': controlFault('down'),
  'control-hosts-dropping': controlFault('dropping'),

  /** Every connection fails after the pause has committed, so the judge accepts no failed attempt at this host. */
  'scope-paused-while-down': {
    seconds: 4,
    async make({ database, fleet, record, ledger, until, pause, scopesOf }) {
      const [scope] = scopesOf('paused');
      const before = record.dials[ADDRESSES.paused];
      await fleet.setFaults({ paused: 'hanging' });
      await ledger.publishTo(Array(10).fill(scope));
      await until('a connection to the host that is down', () => record.dials[ADDRESSES.paused] > before);
      await database.as.operator.call('pause_delivery', scope.id, 'soak');
      await fleet.setFaults({ paused: 'refusing' });
      await pause(2_500);
      await fleet.setFaults();
      // A failure waits up to a second for its verdict, and must not be left over for after the pause.
      await pause(1_500);
      await database.as.operator.call('resume_delivery', scope.id);
    },
  },
};
