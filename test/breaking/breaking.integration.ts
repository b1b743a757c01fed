import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { createService, SCENARIOS } from './service.ts';
import { readStatements, withoutTrips, withTrips } from './statements.ts';

// Most of a case is spent waiting for a sender's timers, so several databases share the cases.
const SERVICES = 6;
// After the clock has moved, this is time enough for a sender to tick again, and to offer any excuse that it has.
const LOOK_MS = 300;
const HANG_LOCK = 1;

/** What `public.trip` does to a statement. A delay lasts until the test ends it, and keeps the locks that it has. */
const FAULTS = {
  error: "perform nextval('public.trips'); raise 'broken'",
  delay: `perform nextval('public.trips'); perform pg_advisory_xact_lock_shared(${HANG_LOCK})`,
};

/** Reads share functions with rounds and ticks, and are spared, since a read that fails could not say `healthy`. */
const tripThat = (action) => `
  create or replace function public.trip(p_number integer) returns boolean language plpgsql as $$
  begin
    if current_setting('role') = 'webhooks_sender' or current_query() like '%run_round(%' then ${action}; end if;
    return false;
  end $$`;

/** Lets time pass, as the scheduler sees it, until the merchant's work is done and it reads `healthy`. */
async function finish({ driver }, merchant, message) {
  async function isWell() {
    if ((await merchant.isDone()) && (await merchant.health()) === 'healthy') return true;
    await driver.advance(5, { renew: false });
    await driver.watch(1);
    return false;
  }
  await expect.poll(isWell, { message, interval: 50, timeout: 30_000 }).toBe(true);
}

/** Each statement that some scenario runs in a round or in a sender's call, with the first such scenario. */
async function discover(service) {
  const { sql } = service.driver;
  const statements = await readStatements(sql);
  await sql('create table public.reached (number integer)');
  await sql(`${tripThat('insert into public.reached values (p_number)')}; ${withTrips(statements)}`);
  const scenarios = new Map();
  for (const scenario of Object.keys(SCENARIOS)) {
    const merchant = await service.prepare(scenario);
    await sql('delete from public.reached');
    const stop = service.run();
    await finish(service, merchant, scenario);
    await stop();
    for (const { number } of await sql('select distinct number from public.reached')) {
      if (!scenarios.has(statements[number])) scenarios.set(statements[number], scenario);
    }
  }
  await sql(withoutTrips(statements));
  return [...scenarios].map(([statement, scenario]) => ({ statement, scenario }));
}

/** Answers what the merchant saw a minute after the statement broke. */
async function breakAndMend(service, { statement, scenario, fault }) {
  const { driver } = service;
  const message = `${fault} in ${statement.name} (${scenario})`;
  const merchant = await service.prepare(scenario);
  const holder = await driver.database.owner.connect();
  await holder.query(`${tripThat(FAULTS[fault])}; ${withTrips([statement])};
    select setval('public.trips', 1, false), pg_advisory_lock(${HANG_LOCK})`);
  const hasTripped = async () => (await holder.query('select is_called from public.trips')).rows[0].is_called;
  const stop = service.run();

  await expect.poll(async () => (await hasTripped()) || merchant.hasFlowed(), { message, timeout: 30_000 }).toBe(true);
  // A sender whose ticks fail lapses. One whose tick hangs does not, since that tick has locked its row.
  if (fault === 'error') await driver.watch();
  await driver.advance(60, { renew: false });
  let seen = null;
  for (const until = performance.now() + LOOK_MS; seen === null || performance.now() < until; await sleep(100)) {
    const health = await merchant.health();
    seen = (await merchant.hasFlowed()) ? 'flowed' : health;
    if (seen === 'flowed' || seen === 'healthy') break;
  }
  // Some statements run only once the work is done, such as those that end a lease.
  const stopping = seen === 'flowed' && (await merchant.isDone()) ? stop() : null;
  if (stopping) await expect.poll(() => Promise.race([stopping.then(() => true), hasTripped()])).toBe(true);

  await holder.query(`${withoutTrips([statement])}; select pg_advisory_unlock(${HANG_LOCK})`);
  await finish(service, merchant, `no recovery from ${message}`);
  await (stopping ?? stop());
  const wasReached = await hasTripped();
  holder.release();
  return { message, seen, wasReached };
}

test('whichever statement of a round or a tick breaks, events flow or health says that they do not, and all recovers', {
  timeout: 400_000,
}, async () => {
  const services = await Promise.all(Array.from({ length: SERVICES }, createService));
  onTestFinished(() => Promise.all(services.map((service) => service.stop())));
  const reached = await discover(services[0]);
  const routines = new Set(reached.map(({ statement }) => statement.routine.name));
  expect([...routines]).toEqual(expect.arrayContaining(['run_round', 'bind_events', 'tick', 'record_attempts']));

  const cases = reached.flatMap((each) => Object.keys(FAULTS).map((fault) => ({ ...each, fault })));
  const outcomes = [];
  await Promise.all(
    services.map(async (service) => {
      await service.driver.sql('create sequence public.trips');
      while (cases.length > 0) outcomes.push(await breakAndMend(service, cases.pop()));
    }),
  );

  const broken = outcomes.filter(({ wasReached }) => wasReached);
  const count = (wanted) => broken.filter(({ seen }) => seen === wanted).length;
  console.log(
    `${reached.length} statements of ${routines.size} functions were broken in ${broken.length} of ${outcomes.length} ` +
      `cases: ${count('flowed')} flowed, ${count('degraded')} degraded, ${count('unavailable')} unavailable.`,
  );
  expect(outcomes.filter(({ seen }) => seen === 'healthy').map(({ message }) => message)).toEqual([]);
  // Whether a few statements run depends on timing.
  expect(broken.length).toBeGreaterThan(outcomes.length * 0.75);
});
