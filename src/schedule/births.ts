/**
 * In a shop without keys, a wrong zone shows in one way only: each new order is already overdue, and by the same time.
 * An import brings overdue orders too, but their deadlines do not keep pace with the clock. Pure.
 */
import type { NewestOrder } from '../db/shop/unpaid-orders.ts';
import { HOUR, MINUTE, SECOND } from '../lib/time/units.ts';

/** The unpaid orders that appeared between two looks: their first and last deadline, and whether most were long overdue. */
type Arrival = { at: number; span: number; first: number; last: number; overdue: boolean };

/** Less may be a slow queue of the shop's, and no two zones are further apart. */
const OVERDUE = { least: 10 * MINUTE, most: 26 * HOUR };
const CONVINCING = 3;
const REMEMBERED = 10;

export class Births {
  private previous?: { at: number; ids: Set<string> };
  private arrivals: Arrival[] = [];

  /** Returns whether any order is new. Nothing is at the first look. */
  observe(newest: NewestOrder[], now: number): boolean {
    const { previous } = this;
    this.previous = { at: now, ids: new Set(newest.map(({ id }) => id)) };
    if (!previous) return false;
    const known = newest.findIndex(({ id }) => previous.ids.has(id));
    const deadlines = newest
      .slice(0, known < 0 ? undefined : known)
      .flatMap(({ unpaid, deadline }) => (unpaid && deadline) || []);
    if (deadlines.length === 0) return false;
    const old = deadlines.filter((deadline) => previous.at - deadline > OVERDUE.least && now - deadline < OVERDUE.most);
    const [span, overdue] = [now - previous.at + 2 * SECOND, old.length > deadlines.length / 2];
    const arrival = { at: now, span, first: Math.min(...old), last: Math.max(...old), overdue };
    this.arrivals = [...this.arrivals.slice(1 - REMEMBERED), arrival];
    return true;
  }

  /** By how long new orders keep being overdue. `null` if they are fine, and `undefined` if it is too early to say. */
  get verdict(): number | null | undefined {
    const latest = this.arrivals.slice(-CONVINCING);
    if (latest.length < CONVINCING) return undefined;
    if (latest.every(({ overdue }) => !overdue)) return null;
    const newest = latest.at(-1);
    if (!newest || !latest.every(({ overdue }) => overdue)) return undefined;
    const age = newest.at - newest.last;
    const inStep = this.arrivals.filter(
      ({ at, span, last, overdue }) => overdue && Math.abs(at - last - age) <= Math.max(span, newest.span),
    );
    return new Set(inStep.map(({ last }) => last)).size >= CONVINCING ? age : undefined;
  }

  /** Whether an order with this deadline came overdue so lately that it should wait for more evidence. */
  suspects(deadline: number, since: number): boolean {
    return this.arrivals.some(
      ({ at, span, first, last, overdue }) =>
        overdue && at > since && deadline >= first - span && deadline <= last + span,
    );
  }
}
