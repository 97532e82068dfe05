import type { RedisClient } from './connect.ts';
import { promptly } from './promptly.ts';
import { type KeyNaming, timeoutKey } from './timeout-keys.ts';

const GONE = -2;

/**
 * Each order's key's time left in milliseconds; negative if the key is gone or has no TTL.
 * Asking also makes Redis collect a key that is overdue, and publish its event there and then.
 */
export async function timeLeft(redis: RedisClient, naming: KeyNaming, ids: string[]): Promise<number[]> {
  const keys = ids.map((id) => timeoutKey(naming, id));
  // A cluster's pipeline must stay on one node, and making a pipeline costs more than a few commands.
  if (redis.isCluster || keys.length < 20) return promptly(Promise.all(keys.map((key) => redis.pttl(key))));
  // In a burst they have all ended, which one command can tell. A proxy or an ACL may refuse that one.
  const live = await redis
    .exists(keys)
    .catch((error: unknown) => (isRefusal(error) ? undefined : Promise.reject(error)));
  if (live === 0) return keys.map(() => GONE);
  const pipeline = redis.pipeline();
  for (const key of keys) pipeline.pttl(key);
  return ((await pipeline.exec()) ?? []).map(([error, left]) => {
    if (error) throw error;
    return Number(left);
  });
}

/** Redis is there, and has said no. */
export function isRefusal(error: unknown): boolean {
  return error instanceof Error && error.name === 'ReplyError';
}
