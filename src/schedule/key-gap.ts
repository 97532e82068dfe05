/**
 * A wrong time zone can make every order look overdue at birth. The shop's keys do not depend on the zone, so when
 * most of them disagree with the deadlines, the mapping is at fault.
 */
import { basisOf, brakeCancelling } from '../cancel/brakes.ts';
import { formatDuration } from '../config/duration.ts';
import { entriesOfOrders } from '../db/journal/entries.ts';
import { type MappingState, saveState } from '../db/journal/mapping-state.ts';
import { endBrake } from '../db/journal/pauses.ts';
import type { NewestOrder } from '../db/shop/unpaid-orders.ts';
import { timeLeft } from '../lib/redis/time-left.ts';
import { MINUTE } from '../lib/time/units.ts';
import { counted } from '../lib/wording.ts';
import type { Runtime } from '../observe/runtime.ts';

type Context = Pick<Runtime, 'config' | 'redis' | 'journal'>;

/** `gap` is how much later than their deadlines keys end, or `null` if they agree. `keys` is how many say so. */
export type KeyGap = { gap: number | null; keys: number };

export const TOLERANCE = MINUTE;
const SAMPLE_SIZE = 50;
/** Fewer than this may be a person's doing, such as more time for one buyer. */
export const CONVINCING = 3;

/** Compares the newest orders with their keys. `undefined` if the live keys, or the lack of any, prove nothing. */
export async function measureKeyGap(
  { redis, config }: Omit<Context, 'journal'>,
  newest: NewestOrder[],
  now: number,
): Promise<KeyGap | undefined> {
  const sample = newest.filter(({ unpaid }) => unpaid).slice(0, SAMPLE_SIZE);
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
  const late = gaps.filter((gap) => gap > grace + TOLERANCE);
  const early = gaps.filter((gap) => gap < -TOLERANCE);
  const most = [late, early.length >= CONVINCING ? early : []].find((side) => side.length > gaps.length / 2);
  if (most) return { gap: most.toSorted((a, b) => a - b)[most.length >> 1] ?? 0, keys: most.length };
  const agreeing = gaps.length - late.length - early.length;
  return agreeing > gaps.length / 2 ? { gap: null, keys: agreeing } : undefined;
}

/**
 * Whether keys that outlive their deadlines are the rule. A shop that sets no keys may still give a few buyers more
 * time with one, so they are held against all recent orders that the worker has cancelled or would.
 */
export async function keysContradict(
  journal: Context['journal'] | undefined,
  newest: NewestOrder[],
  { gap, keys }: KeyGap,
): Promise<boolean> {
  if (gap === null || gap < 0 || keys < CONVINCING) return false;
  const ended = newest.slice(0, SAMPLE_SIZE).filter(({ unpaid }) => !unpaid);
  const cancelled = journal
    ? (
        await entriesOfOrders(
          journal,
          ended.map(({ id }) => id),
        )
      ).size
    : 0;
  return keys > (Math.min(newest.filter(({ unpaid }) => unpaid).length, SAMPLE_SIZE) + cancelled) / 2;
}

/**
 * Brakes when the keys contradict the mapping, and notes keys that end too early. That the keys have gone proves
 * nothing, so either stands until keys agree or the mapping changes.
 */
export async function reviewKeys(
  context: Context,
  newest: NewestOrder[],
  state: MappingState & { now: number },
): Promise<void> {
  const { config, journal } = context;
  const keyGapMapping = basisOf(config, 'key-gap');
  const measured = await measureKeyGap(context, newest, state.now).catch(() => undefined);
  if (state.keyGap !== null && (measured?.gap === null || state.keyGapMapping !== keyGapMapping)) {
    await endBrake(journal, 'key-gap');
    await saveState(journal, { keyGap: null });
  }
  if (!measured?.gap || !(measured.gap < 0 || (await keysContradict(journal, newest, measured)))) return;
  await saveState(journal, { keyGap: measured.gap, keyGapKeys: measured.keys, keyGapMapping });
  if (measured.gap > 0) await brakeCancelling(context, 'key-gap', describeGap(measured.gap, measured.keys));
}

export function describeGap(gap: number, keys: number): string {
  const size = formatDuration(Math.round(Math.abs(gap) / MINUTE) * MINUTE);
  return `Timeout keys end ${size} ${gap > 0 ? 'after' : 'before'} their orders' deadlines, seen on ${counted(keys, 'recent order')}.`;
}
