import { keyTimesLeft, saveKeyEnds } from '../db/journal/keys.ts';
import { isRefusal, timeLeft } from '../lib/redis/time-left.ts';
import type { KeyNaming } from '../lib/redis/timeout-keys.ts';
import { SECOND } from '../lib/time/units.ts';
import type { Runtime } from '../observe/runtime.ts';

const SOURCE = 'key check';
/** A key with less time left is only a little behind its deadline, and not worth a write. */
const WORTH_RECORDING = SECOND;

/** Each key's time left, which is negative if it has none, or if Redis is away or refuses. */
export async function keysLeft({ redis, config }: Pick<Runtime, 'redis' | 'config'>, ids: string[]): Promise<number[]> {
  return timeLeft(redis, config, ids).catch(() => ids.map(() => -1));
}

/**
 * The same, before a cancellation: an order whose key has time left is not cancelled, whatever its row says. While
 * Redis is away or refuses, the ends that a worker has seen before still count.
 */
export async function checkKeys({ redis, config, journal, outages }: Runtime, ids: string[]): Promise<number[]> {
  const lefts = await timeLeft(redis, config, ids).catch((error: unknown) => {
    if (isRefusal(error)) outages.report(SOURCE, error, 'redis');
  });
  if (!lefts) {
    const seen = await keyTimesLeft(journal, ids);
    return ids.map((id) => seen.get(id) ?? -1);
  }
  const live = ids.map((id, index) => ({ id, left: lefts[index] ?? -1 })).filter(({ left }) => left > WORTH_RECORDING);
  await saveKeyEnds(journal, live);
  return lefts;
}

/** Asks for enough keys to reach several nodes of a cluster. */
export async function tryKeyCheck(redis: Runtime['redis'], naming: KeyNaming, keys = 10): Promise<void> {
  await timeLeft(redis, naming, [...Array(keys).keys()].map(String));
}

/** Runs at each scan, so that a refusal is alerted before an order depends on it, and cleared when it ends. */
export async function reviewKeyCheck({ redis, config, outages }: Runtime): Promise<void> {
  const refused = outages.current().some(({ source }) => source === SOURCE);
  await tryKeyCheck(redis, config, refused ? undefined : 1).then(
    () => outages.clear(SOURCE),
    (error: unknown) => isRefusal(error) && outages.report(SOURCE, error, 'redis'),
  );
}
