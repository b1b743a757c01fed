import { holds, TARGET_MS } from './measures/highest-rate.ts';

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [680, 320, 64, 660, 36, 276];
const [LEAST_MS, MOST_MS] = [25, 10_000];
const LINES = {
  ours: ['paygate-webhooks', '#0b63ce'],
  graphile_worker: ['graphile-worker', '#c2570c'],
  pg_boss: ['pg-boss', '#5b7f1d'],
};

/**
 * The 99th percentile against the rate, from `highestRate`'s results. Latency is on a log scale, and stops at the top.
 * A point that missed the target, by its latency or by a missing event, is hollow.
 */
export function latencyChart(results) {
  const mostRate = Math.max(...Object.values(results).flatMap(({ points }) => points.map(({ rate }) => rate)));
  const x = (rate) => (LEFT + ((RIGHT - LEFT) * rate) / (mostRate * 1.03)).toFixed(1);
  const share = (ms) => Math.min(1, Math.max(0, Math.log(ms / LEAST_MS) / Math.log(MOST_MS / LEAST_MS)));
  const y = (ms) => (BOTTOM - (BOTTOM - TOP) * share(ms)).toFixed(1);
  const text = (at, height, words, more = '') => `<text x="${at}" y="${height}" ${more}>${words}</text>`;

  const grid = [LEAST_MS, 100, TARGET_MS, 1_000, MOST_MS].flatMap((ms) => [
    `<path d="M${LEFT} ${y(ms)}H${RIGHT}" stroke="${ms === TARGET_MS ? '#555' : '#ddd'}" stroke-dasharray="4 3"/>`,
    text(
      LEFT - 6,
      y(ms),
      ms === MOST_MS ? `≥ ${ms / 1_000} s` : `${ms.toLocaleString('en')} ms`,
      'dy="4" text-anchor="end"',
    ),
  ]);
  const rates = Array.from({ length: Math.floor(mostRate / 1_000) + 1 }, (_, thousands) =>
    text(x(thousands * 1_000), BOTTOM + 18, (thousands * 1_000).toLocaleString('en'), 'text-anchor="middle"'),
  );
  const lines = Object.entries(results).flatMap(([name, { points }], index) => {
    const [label, colour] = LINES[name];
    const dot = (point) =>
      `<circle cx="${x(point.rate)}" cy="${y(point.p99_ms)}" r="3" stroke="${colour}" fill="${holds(point) ? colour : '#fff'}"/>`;
    const places = points.map(({ rate, p99_ms }) => [x(rate), y(p99_ms)]);
    return [
      `<polyline points="${places.join(' ')}" fill="none" stroke="${colour}" stroke-width="2"/>`,
      ...points.map(dot),
      text(LEFT + 150 * index, 20, `● ${label}`, `fill="${colour}"`),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="12">`,
    '<title>The 99th percentile from publishing to arrival, against events a second</title>',
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
    ...grid,
    ...rates,
    text((LEFT + RIGHT) / 2, HEIGHT - 8, 'Events a second', 'text-anchor="middle"'),
    ...lines,
    '</svg>\n',
  ].join('\n');
}
