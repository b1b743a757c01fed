import { test } from 'vitest';
import { seeded } from '../bench/traffic.ts';
import { playToRoutes } from './routes-alone.ts';
import { expectGroups } from './scenario.ts';
import * as servers from './servers.ts';

const [FIRST_SEED, SEEDS] = [Number(process.env.FIRST_SEED ?? 1), Number(process.env.SEEDS ?? 60)];

/** A server that works, made of random traits, with traffic that it can take and trouble that is over by 100 s. */
function mixed(seed) {
  const random = seeded(seed);
  const oneOf = (...choices) => choices[Math.floor(random() * choices.length)];
  const [ms, workers] = [oneOf(5, 50, 300, 1_500), oneOf(4, 10, 40)];
  const [kind, perSecond, plain] = oneOf(
    ['steady', 128_000 / ms, servers.takes(ms)],
    ['uneven', 128_000 / ms, servers.uneven(0.7, ms, ms / 50)],
    ['log-normal', 128_000 / ms, servers.logNormal(ms / 2, 1)],
    [`${workers} at once`, (workers * 1_000) / (ms + 100), servers.limitedTo(workers, ms)],
    [`${workers} workers`, (workers * 1_000) / (ms + 100), servers.queueing(workers, ms)],
    [`${3 * workers} a second`, 3 * workers, servers.ratedAt(3 * workers, oneOf(5, 50))],
  );
  const flakyShare = oneOf(0, 0, 0.03, 0.1, 0.3);
  const [trouble, troubled] = oneOf(
    ['hang', servers.hangs],
    ['503', servers.answers(503)],
    ['500', servers.answers(500)],
  );
  const [outage, badEvents, backlog] = [oneOf(0, 0, 3, 10, 40), oneOf(0, 0, 20), oneOf(0, 0, 5)];
  const merchants = oneOf(1, 1, 1, 5);
  const rate = Math.min(20, 0.3 * perSecond * (1 - flakyShare));

  const working = servers.forBadEvents(troubled, servers.flaky(flakyShare, plain));
  return {
    name: `${kind} in ${ms} ms, ${flakyShare} flaky, ${trouble} for ${outage} s and ${badEvents} events, ${merchants} at ${rate.toFixed(1)} a second`,
    seed,
    seconds: 300,
    host: 'one',
    merchants,
    server: servers.far(oneOf(0, 60), servers.during(30, 30 + outage, troubled, working)),
    traffic: [
      { perSecond: rate / merchants },
      { count: Math.ceil((backlog * rate) / merchants), at: oneOf(0, 20, 80) },
      { count: badEvents / merchants, at: oneOf(0, 50), isBad: true },
    ].filter(({ count }) => count !== 0),
    settled: 200,
    atLeast: { acceptedASecond: 0.7 * rate },
    atMost: { medianWait: 3, refusedShare: 1.5 * flakyShare + 0.15, mostAtOnce: 128 * merchants },
  };
}

// Longer searches found that these need a rule which no other scenario does.
const TELLING_SEEDS = [104, 125, 238, 328, 378];

for (const seed of new Set([...Array.from({ length: SEEDS }, (_, index) => FIRST_SEED + index), ...TELLING_SEEDS])) {
  const scenario = mixed(seed);
  test(`seed ${seed} keeps up: ${scenario.name}`, async () => expectGroups(await playToRoutes(scenario), scenario));
}
