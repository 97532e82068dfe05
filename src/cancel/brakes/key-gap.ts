/** The shop's keys do not depend on the zone, so they are a check on the deadlines. A live key protects its own order. */
import type { NewestOrder } from '../../db/shop/unpaid-orders.ts';
import { timeLeft } from '../../lib/redis/time-left.ts';
import { MINUTE } from '../../lib/time/units.ts';
import type { Runtime } from '../../observe/runtime.ts';

/** `gap` is how much later than their deadlines the keys end, and 0 if one agrees. `count` is how many say so. */
export type KeyGap = { gap: number; count: number };

/** Many shops give their keys a few minutes more, as a margin. */
const TOLERANCE = { early: MINUTE, late: 10 * MINUTE };
export const SAMPLE_SIZE = 50;

/** `undefined` if none of these orders has a live key. */
export async function measureKeyGap(
  { redis, config }: Pick<Runtime, 'config' | 'redis'>,
  orders: Pick<NewestOrder, 'id' | 'unpaid' | 'deadline'>[],
  now: number,
): Promise<KeyGap | undefined> {
  const sample = orders.filter(({ unpaid }) => unpaid).slice(0, SAMPLE_SIZE);
  const lefts = await timeLeft(
    redis,
    config,
    sample.map(({ id }) => id),
  );
  const { grace } = config.orders;
  const gaps = sample.flatMap(({ deadline }, index) => {
    const left = lefts[index] ?? -1;
    return left < 0 || deadline === null ? [] : [now + left - (deadline - grace)];
  });
  // A shop may or may not add the grace to its keys.
  const agreeing = gaps.filter((gap) => gap >= -TOLERANCE.early && gap <= grace + TOLERANCE.late);
  if (agreeing.length > 0) return { gap: 0, count: agreeing.length };
  const median = gaps.toSorted((a, b) => a - b)[gaps.length >> 1];
  return median === undefined ? undefined : { gap: Math.round(median / MINUTE) * MINUTE, count: gaps.length };
}
