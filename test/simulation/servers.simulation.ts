import { describe, test } from 'vitest';
import { playToRoutes } from './routes-alone.ts';
import { expectGroups } from './scenario.ts';
import { AWKWARD } from './scenarios/awkward.ts';
import { FAILING } from './scenarios/failing.ts';
import { LIMITED, QUEUEING } from './scenarios/limited.ts';
import { SHARED } from './scenarios/shared.ts';

describe.for(Object.entries({ AWKWARD, LIMITED, QUEUEING, FAILING, SHARED }))('%s', ([, scenarios]) => {
  for (const [name, scenario] of Object.entries(scenarios))
    test(name, async () => {
      for (let seed = 1; seed <= (scenario.seeds ?? 1); seed++)
        expectGroups(await playToRoutes({ ...scenario, seed }), scenario);
    });
});
