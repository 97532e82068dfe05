import type { Config } from '../config/config.ts';
import type { Journal } from '../journal/journal.ts';
import type { MappingState } from '../journal/mapping-state.ts';
import type { RedisClient } from '../redis/connect.ts';
import type { Timeouts } from '../shop/deadlines.ts';
import { DueOrders } from '../shop/due-orders.ts';
import type { Orders } from '../shop/orders.ts';
import { gapHolds, measureKeyGap, standingKeyGap, supersedes } from './key-gap.ts';

/** What a worker's next scan would conclude, for commands that may run without one: a fresh look, else the stored one. */
export async function keysHold(
  { config, journal, orders, redis }: { config: Config; journal: Journal; orders: Orders; redis: RedisClient },
  timeouts: Timeouts,
  { now, state }: { now: number; state?: MappingState },
): Promise<boolean> {
  const newest = await new DueOrders(journal.db, orders).newest(timeouts);
  const measured = await measureKeyGap(redis, config, newest, now).catch(() => undefined);
  const standing = state && standingKeyGap(config, state);
  return measured && supersedes(measured, standing) ? gapHolds(measured) : standing?.holds === true;
}
