import { describe, test } from 'vitest';
import { playToRoutes } from './routes-alone.ts';
import { expectGroups } from './scenario.ts';
import { AWKWARD, FAILING, LIMITED, QUEUEING, SHARED } from './server-scenarios.ts';

describe.for(Object.entries({ AWKWARD, LIMITED, QUEUEING, FAILING, SHARED }))('%s', ([, scenarios]) => {
  for (const [name, scenario] of Object.entries(scenarios))
    test(name, async () => {
      for (let seed = 1; seed <= (scenario.seeds ?? 1); seed++)
        expectGroups(await playToRoutes({ ...scenario, seed }), scenario);
    });
});
