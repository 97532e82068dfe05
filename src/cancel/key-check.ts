import { timeLeft } from '../lib/redis/time-left.ts';
import type { Runtime } from '../observe/runtime.ts';

/**
 * An order whose key has time left is not cancelled, whatever its row says. Gives each key's time left, which is
 * negative if it has none. While Redis is away, MySQL decides alone.
 */
export function keysLeft({ redis, config }: Pick<Runtime, 'redis' | 'config'>, ids: string[]): Promise<number[]> {
  return timeLeft(redis, config, ids).catch(() => ids.map(() => -1));
}
