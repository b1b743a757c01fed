import { PEERS } from './harness.ts';
import { rounded } from './stats.ts';

/** Ours beside the peer with the better figure, which is the higher one where the target is `atLeast`. */
const againstPeers = (figure) => (results, isMoreBetter) => {
  const peers = PEERS.filter((name) => results[name]).map((name) => ({ name, figure: results[name][figure] }));
  peers.sort((a, b) => (isMoreBetter ? b.figure - a.figure : a.figure - b.figure));
  return { ours: results.ours, figure, against: peers[0] };
};

const againstNewDatabase = ({ large_history, new_database }) => ({
  ours: large_history,
  figure: 'postgres_us',
  against: { name: 'a new database', figure: new_database.postgres_us },
});

const againstThirtySeconds = (results) => ({
  ours: results['export, whole'],
  figure: 1_000_000,
  against: { name: 'the limit', figure: 30_000 },
});

/** Each has its measure, the two figures to compare, and a bound on ours as a multiple of the other. */
const TARGETS = {
  'Highest rate with a p99 of 250 ms': ['highest_rate', againstPeers('highest'), { atLeast: 3 }],
  'PostgreSQL µs an event, one call each': ['busy_hour', againstPeers('postgres_us'), { atMost: 0.6 }],
  'PostgreSQL µs an event, in batches': ['busy_hour_in_batches', againstPeers('postgres_us'), { atMost: 1 }],
  'Median latency, ms': ['busy_hour', againstPeers('p50_ms'), { atMost: 1 }],
  'Drain to 200 servers, a second': ['drain', againstPeers('per_second'), { atLeast: 1 }],
  'Drain to one server': ['drain_to_one_server', againstPeers('per_second'), { atLeast: 1 }],
  'Drain to 200 ms servers': ['drain_to_slow_servers', againstPeers('per_second'), { atLeast: 1 }],
  'Drain through KMS': ['drain_through_kms', againstPeers('per_second'), { atLeast: 1 }],
  'PostgreSQL µs an event, large history': ['large_history', againstNewDatabase, { atMost: 1.5 }],
  'Export of a million deliveries, ms': ['incidents', againstThirtySeconds, { atMost: 1 }],
};

/** The targets whose figures have been measured. A run in which an event of ours is missing meets none. */
export function judgeTargets(measured) {
  const rows = {};
  for (const [title, [measure, compare, { atLeast, atMost }]] of Object.entries(TARGETS)) {
    const { ours, figure, against } = measured[measure] ? compare(measured[measure], atLeast !== undefined) : {};
    if (!ours || !against) continue;
    const ratio = ours[figure] / against.figure;
    const absent = (ours.missing ?? 0) + (ours.unpublished ?? 0);
    rows[title] = {
      ours: ours[figure],
      against: against.name,
      theirs: against.figure,
      ratio: rounded(ratio),
      target: atLeast ? `at least ${atLeast}` : `at most ${atMost}`,
      result:
        absent > 0 ? `missed: ${absent} events did not arrive` : ratio >= atLeast || ratio <= atMost ? 'met' : 'missed',
    };
  }
  return rows;
}
