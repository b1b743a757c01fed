import { withClient } from '../../../lib/local/postgres/owner.ts';
import { silence } from '../relay.ts';

const HOUR_MS = 3_600_000;

export const databaseFaults = (awaySeconds) => ({
  'postgres-restarted': { seconds: 2, make: ({ database }) => database.restart('fast') },
  'postgres-crashed': { seconds: 2, make: ({ database }) => database.restart('immediate') },

  /** As in a failover, no connection is closed: the senders and the scheduler just hear nothing more on them. */
  'postgres-out-of-reach': {
    seconds: awaySeconds + 4,
    async make({ relays, holdRequest, pause, untilServed }) {
      const { scope } = await holdRequest();
      relays.database.fault = silence;
      await pause(awaySeconds * 1_000);
      relays.database.fault = null;
      await untilServed(scope);
    },
  },

  'rounds-failing': {
    seconds: 6,
    async make({ database, watchOutage, untilOutage }) {
      // Evidence lasts three minutes, which is longer than a run.
      const [{ evidence_seconds: usual }] = await database.sql('select evidence_seconds from webhooks.settings');
      await database.sql('update webhooks.settings set evidence_seconds = 4');
      await database.sql('alter function webhooks.next_unbound rename to broken');
      await watchOutage('scheduler_composition_unavailable');
      await database.sql('alter function webhooks.broken rename to next_unbound');
      await untilOutage(null);
      await database.sql('update webhooks.settings set evidence_seconds = $1', usual);
    },
  },

  /** An outage is recorded by the old clock, and must clear by the new. Then the clock is set right again. */
  'clock-stepped-back': {
    seconds: 3,
    async make({ database, kms, record, untilOutage, untilServed, scopesOf }) {
      kms.fail('deny');
      await untilOutage('signing_key_mismatch');
      const from = Date.now();
      await database.moveClock(-HOUR_MS);
      kms.recover();
      await untilOutage(null);
      await untilServed(scopesOf('steady')[0]);
      await database.moveClock(HOUR_MS, { keepsEvidence: true });
      record.clockSteps.push({ from, to: Date.now() });
    },
  },

  'snapshot-held': {
    seconds: 3,
    make: ({ database, until, gauges, untilServed, scopesOf }) =>
      withClient(database.url, async (client) => {
        await client.query('begin isolation level repeatable read; select 1');
        await until('the gauge of the oldest snapshot', async () => (await gauges()).oldest_snapshot_seconds >= 2);
        await untilServed(scopesOf('steady')[0]);
      }),
  },
});
