/**
 * An order that was not there at the last look has just been placed. If it looks hours old, the zone may be wrong, and
 * it would be cancelled that much too early. An import brings old orders too, but not by the same time at each scan. Pure.
 */
import type { NewestOrder, UnpaidOrder } from '../../db/shop/unpaid-orders.ts';
import { groupBy } from '../../lib/lists.ts';
import { HOUR, MINUTE, SECOND } from '../../lib/time/units.ts';

/** Zones differ by whole quarter-hours, and by 26 hours at most. */
const QUARTER = 15 * MINUTE;
const WIDEST = 26 * HOUR;
/** For the shop's clock, and for a checkout that is slow to commit. */
const SLACK = 20 * SECOND;
/** A deadline does not tell when its order was placed. One that is less overdue may have come through a slow queue. */
export const LONG_OVERDUE = 10 * MINUTE;
const SCANS = 3;

/**
 * New orders of the look `at` this time that seem older than they are by `error`, or younger if that is negative. They
 * were placed within `span`, their deadlines run from `first` to `last`, and `all` is whether the look listed them all.
 */
type Sighting = {
  error: number;
  ids: Set<string>;
  first: number;
  last: number;
  at: number;
  span: number;
  all: boolean;
};
type RankedOrder = Pick<UnpaidOrder, 'id' | 'storedTime'>;

/** `placed` is whether the time is that at which an order is placed. `rank` sorts orders by age. */
type Shape = { placed: boolean; rank: (order: RankedOrder) => string; listed: number; window: number };

export class NewOrderTimes {
  private last?: { at: number; ids: Set<string>; lowest: string };
  private waiting: Sighting[] = [];
  private scan = { agreed: false, sightings: [] as Sighting[] };
  /** The latest scans that have had new orders, since one of those agreed. */
  private scans: Sighting[][] = [];

  constructor(private readonly shape: Shape) {}

  isNew(order: RankedOrder): boolean {
    return this.last !== undefined && !this.last.ids.has(order.id) && this.shape.rank(order) >= this.last.lowest;
  }

  /** `newest` was read between these two times. */
  observe(newest: NewestOrder[], askedAt: number, at: number): void {
    const { rank, listed } = this.shape;
    const [since = askedAt, arrived] = [this.last?.at, newest.filter((order) => this.isNew(order))];
    const lowest = newest[listed - 1];
    this.last = { at: askedAt, ids: new Set(newest.map(({ id }) => id)), lowest: lowest ? rank(lowest) : '' };

    const errors = groupBy(arrived, (order) => this.errorOf(order, since, at));
    this.scan.agreed ||= errors.has(0);
    for (const [error, orders] of errors) {
      if (!error) continue;
      const deadlines = orders.flatMap(({ deadline }) => deadline ?? []);
      const [first, last] = [Math.min(...deadlines), Math.max(...deadlines)];
      const ids = new Set(orders.map(({ id }) => id));
      const sighting = { error, ids, first, last, at, span: at - since + SLACK, all: arrived.length < listed };
      this.scan.sightings.push(sighting);
      if (error > 0) this.waiting.push(sighting);
    }
  }

  /** No order has been placed since the last look. */
  observeNone(at: number): void {
    if (this.last) this.last.at = at;
  }

  /** The error that three scans have shown, 0 if a new order has agreed with the mapping, or else `undefined`. */
  endScan(): number | undefined {
    const { agreed, sightings } = this.scan;
    this.scan = { agreed: false, sightings: [] };
    if (agreed) this.scans = [];
    if (agreed || sightings.length === 0) return agreed ? 0 : undefined;
    this.scans = [...this.scans.slice(1 - SCANS), sightings];
    return sightings.find((one) => {
      const alike = this.scans.flatMap((scan) => scan.find((other) => sameError(one, other)) ?? []);
      return new Set(alike.map(({ last }) => last)).size === SCANS;
    })?.error;
  }

  /** Whether this order waits: until it would be due if the zone is wrong, or else for one scan window. */
  holds({ id, deadline }: UnpaidOrder, now: number): boolean {
    return this.waiting.some((one) => {
      // More orders may have come than one look lists.
      const among =
        one.ids.has(id) || (!one.all && deadline >= one.first - one.span && deadline <= one.last + one.span);
      return among && now < this.endOf(one, deadline);
    });
  }

  /** Lets go of the orders whose wait is over, or whose error is `accepted`. Returns what is left. */
  release(now: number, accepted: (error: number) => boolean): { error: number; count: number } | undefined {
    this.waiting = this.waiting.filter((one) => now < this.endOf(one, one.last + one.span) && !accepted(one.error));
    const latest = this.waiting.at(-1);
    return latest && { error: latest.error, count: this.waiting.reduce((count, { ids }) => count + ids.size, 0) };
  }

  private endOf({ error, at }: Sighting, deadline: number): number {
    return this.shape.placed ? deadline + error : at + this.shape.window;
  }

  /** 0 if it agrees with the mapping. `undefined` if no zone could explain it, or it says nothing. */
  private errorOf({ time, unpaid, deadline }: NewestOrder, since: number, now: number): number | undefined {
    if (time === null) return undefined;
    const [least, most] = [since - time - SLACK, now - time + SLACK];
    if (least > WIDEST || most < -WIDEST) return this.shape.placed || least > 0 ? undefined : 0;
    if (!this.shape.placed) {
      if (!unpaid || deadline === null) return undefined;
      return least > LONG_OVERDUE ? Math.round((now - time) / MINUTE) * MINUTE : 0;
    }
    if ((least <= 0 && most >= 0) || (least > -QUARTER && most < QUARTER)) return 0;
    const whole = Math.ceil(least / QUARTER) * QUARTER;
    return whole <= most ? whole : undefined;
  }
}

/** The same error, measured at another scan, may be a little off. */
export function roughly(error: number): number {
  return Math.round(error / QUARTER);
}

/** The orders of a wrong zone keep pace with the clock. Those of an import do not. */
function sameError(one: Sighting, other: Sighting): boolean {
  return (
    Math.abs(one.at - one.last - (other.at - other.last)) <= Math.max(one.span, other.span) || one.error === other.error
  );
}
