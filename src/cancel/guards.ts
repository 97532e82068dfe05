import type { Runtime } from '../observe/runtime.ts';
import { Atomicity } from './brakes/atomicity.ts';
import { UnprovenRestores } from './brakes/missing-targets.ts';
import { GivenTwiceGuard } from './given-twice.ts';
import { Pace } from './pace.ts';
import type { Shop } from './shop.ts';

/** What one worker's groups remember between them. */
export type Guards = { pace: Pace; atomicity: Atomicity; givenTwice: GivenTwiceGuard; unproven: UnprovenRestores };

export function createGuards(context: Runtime & Shop): Guards {
  const pace = new Pace(context.config.limits.ordersPerSecond);
  return {
    pace,
    atomicity: new Atomicity(context),
    givenTwice: new GivenTwiceGuard(context),
    unproven: new UnprovenRestores(context),
  };
}
