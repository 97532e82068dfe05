import type { Runtime } from '../observe/runtime.ts';
import type { Runner } from '../steps/runner.ts';
import { Atomicity } from './brakes/atomicity.ts';
import { UnprovenRestores } from './brakes/missing-targets.ts';
import { CallbackDelay } from './callback-delay.ts';
import { GivenTwiceGuard } from './given-twice.ts';
import type { Shop } from './shop.ts';

/** All that a group needs. The guards are what one worker's groups remember between them. */
export type GroupContext = Runtime &
  Shop & {
    atomicity: Atomicity;
    givenTwice: GivenTwiceGuard;
    callbackDelay: CallbackDelay;
    unproven: UnprovenRestores;
    runners: Map<string, Runner>;
  };

/** `runners` are by step. */
export function withGuards(context: Runtime & Shop, runners = new Map<string, Runner>()): GroupContext {
  return {
    ...context,
    runners,
    atomicity: new Atomicity(context),
    givenTwice: new GivenTwiceGuard(context),
    callbackDelay: new CallbackDelay(context.log),
    unproven: new UnprovenRestores(context),
  };
}
