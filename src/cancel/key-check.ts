import { isRefusal, timeLeft } from '../lib/redis/time-left.ts';
import type { KeyNaming } from '../lib/redis/timeout-keys.ts';
import type { Runtime } from '../observe/runtime.ts';

const SOURCE = 'key check';

/**
 * An order whose key has time left is not cancelled, whatever its row says. Gives each key's time left, which is
 * negative if it has none. While Redis is away or refuses, MySQL decides alone.
 */
export async function keysLeft(
  { redis, config, outages }: Pick<Runtime, 'redis' | 'config'> & Partial<Pick<Runtime, 'outages'>>,
  ids: string[],
): Promise<number[]> {
  try {
    return await timeLeft(redis, config, ids);
  } catch (error) {
    if (isRefusal(error)) outages?.report(SOURCE, error, 'redis');
    return ids.map(() => -1);
  }
}

/** Asks for enough keys to reach several nodes of a cluster. */
export async function tryKeyCheck(redis: Runtime['redis'], naming: KeyNaming, keys = 10): Promise<void> {
  await timeLeft(
    redis,
    naming,
    Array.from({ length: keys }, (_, index) => String(index)),
  );
}

/** So that a refusal is alerted before an order depends on it, and is cleared when it ends. */
export async function reviewKeyCheck({ redis, config, outages }: Runtime): Promise<void> {
  const refused = outages.current().some(({ source }) => source === SOURCE);
  await tryKeyCheck(redis, config, refused ? undefined : 1).then(
    () => outages.clear(SOURCE),
    (error: unknown) => isRefusal(error) && outages.report(SOURCE, error, 'redis'),
  );
}
