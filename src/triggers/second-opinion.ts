/** An order whose key has time left is not cancelled, whatever its row says. */

import type { Sighting } from '../cancel/sighting.ts';
import type { Config } from '../config/config.ts';
import type { MappingState } from '../journal/mapping-state.ts';
import type { RedisClient } from '../redis/connect.ts';
import { timeLeft } from '../redis/time-left.ts';
import type { Clock } from '../time/clock.ts';
import { standingKeyGap } from './key-gap.ts';

export type Opinion = {
  clear: Sighting[];
  /** Those whose keys are live, each with the time at which to ask again. */
  live: (Sighting & { keyEndedAt: number })[];
};

export class SecondOpinion {
  /** Whether the keys have shown the mapping to be wrong. Then a missing key clears no order, and only its event does. */
  holding = false;

  constructor(private readonly parts: { config: Config; redis: RedisClient; clock: Clock }) {}

  follow(state: MappingState): void {
    this.holding = standingKeyGap(this.parts.config, state)?.holds ?? false;
  }

  async ask(sightings: Sighting[]): Promise<Opinion> {
    const { config, redis, clock } = this.parts;
    // While Redis is away, MySQL decides alone.
    const lefts = await timeLeft(
      redis,
      config,
      sightings.map(({ id }) => id),
    ).catch((): number[] => []);
    const opinion: Opinion = { clear: [], live: [] };
    const now = clock.now();
    for (const [index, sighting] of sightings.entries()) {
      const left = lefts[index] ?? -1;
      if (left >= 0) opinion.live.push({ ...sighting, keyEndedAt: now + left + 1 });
      else if (!this.holding || sighting.trigger === 'event') opinion.clear.push(sighting);
    }
    return opinion;
  }
}
