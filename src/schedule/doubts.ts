/** What looks odd about the newest orders. A doubt is a problem in the verdict, and stops nothing. */
import { countTargets, restoresOf } from '../cancel/brakes/missing-targets.ts';
import type { Shop } from '../cancel/shop.ts';
import { entriesOfOrders } from '../db/journal/entries.ts';
import type { Doubt } from '../db/journal/mapping-state.ts';
import type { Orders } from '../db/shop/orders.ts';
import type { NewestOrder } from '../db/shop/unpaid-orders.ts';
import { timeLeft } from '../lib/redis/time-left.ts';
import { MINUTE, SECOND } from '../lib/time/units.ts';
import type { Message } from '../lib/words/text.ts';
import type { Runtime } from '../observe/runtime.ts';

/** `gap` is how much later than their deadlines the keys end, and 0 if one agrees. `count` is how many say so. */
export type KeyGap = { gap: number; count: number };

/** Many shops give their keys a few minutes more, as a margin. */
const TOLERANCE = { early: MINUTE, late: 10 * MINUTE };
const SAMPLE_SIZE = 50;
/** Fewer may be a person's doing, such as more time for one buyer, or a deleted product. */
const ENOUGH = { keys: 3, targets: 5 };
/** The years 2001 and 5138. Seconds that are read as milliseconds lie before the one, and the reverse after the other. */
const BELIEVABLE = { from: 1e12, to: 1e14 };

export class Doubts {
  private readonly found = new Map<string, Doubt | false | undefined>();

  constructor(private readonly context: Runtime & Shop) {}

  get all(): Doubt[] {
    return [...this.found.values()].flatMap((doubt) => doubt || []);
  }

  async review(newest: NewestOrder[]): Promise<void> {
    const { context } = this;
    const { journal, clock } = context;
    const times = newest.map(({ time }) => time);
    const quote = wrongUnit(context.orders, times);
    this.found.set('unit', quote && { kind: 'unreadable-time', quote });

    // An order that was paid may rightly have lost its key and its targets.
    const ended = newest.flatMap(({ id, unpaid }) => (unpaid ? [] : id));
    const known = await entriesOfOrders(journal, ended);
    const own = newest.filter(({ id, unpaid }) => unpaid || known.has(id));

    const sample = own.slice(0, SAMPLE_SIZE);
    const keys = await measureKeyGap(context, sample, clock.now()).catch(() => undefined);
    // A shop that sets no keys may still give a few buyers more time with one. That keys have gone proves nothing.
    const disagree = keys && keys.count >= ENOUGH.keys && (keys.gap < 0 || keys.count > sample.length / 2);
    if (keys?.gap === 0 || disagree) this.found.set('keys', keys.gap !== 0 && { kind: 'key-gap', ...keys });

    const ids = own.map(({ id }) => id);
    for (const restore of restoresOf(context)) {
      const { count: targets, missing } = await countTargets(journal.db, restore, ids);
      const { name: step, table } = restore.step;
      const most = missing >= ENOUGH.targets && missing > targets / 2;
      this.found.set(`targets ${step}`, most && { kind: 'missing-targets', step, table, missing, targets });
    }
  }
}

/** The shop's keys do not depend on the zone, so they are a check on the deadlines. `undefined` if none is alive. */
export async function measureKeyGap(
  { redis, config }: Pick<Runtime, 'config' | 'redis'>,
  orders: Pick<NewestOrder, 'id' | 'unpaid' | 'deadline'>[],
  now: number,
): Promise<KeyGap | undefined> {
  const sample = orders.filter(({ unpaid }) => unpaid).slice(0, SAMPLE_SIZE);
  const ids = sample.map(({ id }) => id);
  const lefts = await timeLeft(redis, config, ids);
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

/** `times` are those of recent orders. A number that means "never" does no harm beside one that is a time. */
export function wrongUnit({ deadlines, mapping }: Orders, times: (number | null)[]): Message | undefined {
  const { type, name } = deadlines.time;
  const known = times.filter((time) => time !== null);
  const believable = (time: number): boolean => time >= BELIEVABLE.from && time < BELIEVABLE.to;
  if (type !== 'unix' || known[0] === undefined || known.some(believable)) return undefined;
  const inSeconds = mapping.timeUnit === 'seconds';
  const value = inSeconds ? known[0] / SECOND : known[0];
  if (!believable(inSeconds ? value : value * SECOND)) return { code: 'no unix time', name, value };
  return { code: 'wrong time unit', name, value, unit: inSeconds ? 'milliseconds' : 'seconds' };
}
