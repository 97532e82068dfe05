/**
 * A wrong time zone can make every order look overdue at birth. The shop's keys do not depend on the zone, so when
 * most of them disagree with the deadlines, the mapping is at fault.
 */
import { createHash } from 'node:crypto';
import type { Config } from '../config/config.ts';
import type { MappingState } from '../journal/mapping-state.ts';
import type { RedisClient } from '../redis/connect.ts';
import { timeLeft } from '../redis/time-left.ts';
import type { DueOrder } from '../shop/due-orders.ts';
import { MINUTE } from '../time/units.ts';

/** `gap` is how much later than their deadlines keys end, or `null` if they agree. `keys` is how many say so. */
export type KeyGap = { gap: number | null; keys: number };

export const TOLERANCE = MINUTE;
const SAMPLE_SIZE = 50;
/** Fewer than this may be a person's doing, such as more time for one buyer. */
export const CONVINCING = 3;

/** Compares the newest orders with their keys. `undefined` if the live keys, or the lack of any, prove nothing. */
export async function measureKeyGap(
  redis: RedisClient,
  config: Config,
  newest: DueOrder[],
  now: number,
): Promise<KeyGap | undefined> {
  const sample = newest.slice(0, SAMPLE_SIZE);
  const lefts = await timeLeft(
    redis,
    config,
    sample.map(({ id }) => id),
  );
  const { grace } = config.orders;
  const gaps = sample.flatMap(({ deadline }, index) => {
    const left = lefts[index] ?? -1;
    return left < 0 ? [] : [now + left - (deadline - grace)];
  });

  // A shop may or may not add the grace to its keys.
  const late = gaps.filter((gap) => gap > grace + TOLERANCE);
  const early = gaps.filter((gap) => gap < -TOLERANCE);
  const most = [late, early.length >= CONVINCING ? early : []].find((side) => side.length > gaps.length / 2);
  if (most) return { gap: most.toSorted((a, b) => a - b)[most.length >> 1] ?? 0, keys: most.length };
  const agreeing = gaps.length - late.length - early.length;
  return agreeing > gaps.length / 2 ? { gap: null, keys: agreeing } : undefined;
}

/** Keys run out one by one. The last few, which still disagree, must not end a hold that more of them began. */
export function supersedes({ gap, keys }: KeyGap, standing: { holds: boolean } | undefined): boolean {
  return gap === null || keys >= CONVINCING || !standing?.holds;
}

/** Changes whenever the way that deadlines are worked out does. */
export function mappingFingerprint({ orders }: Config): string {
  const { table, time, rules, grace, timezone, timeUnit } = orders;
  return createHash('sha256')
    .update(JSON.stringify([table, time, rules, grace, timezone, timeUnit]))
    .digest('hex');
}

/** The stored gap, if it was seen under this mapping. While it `holds`, only an `expired` event cancels. */
export function standingKeyGap(
  config: Config,
  state: MappingState,
): { gap: number; keys: number; holds: boolean } | undefined {
  const { keyGap: gap, keyGapKeys: keys, keyGapMapping } = state;
  if (gap === null || keyGapMapping !== mappingFingerprint(config)) return undefined;
  return { gap, keys, holds: gapHolds({ gap, keys }) };
}

export function gapHolds({ gap, keys }: KeyGap): boolean {
  return gap !== null && gap > 0 && keys >= CONVINCING;
}
