/** How seldom a repeated read must run to keep to its share of the time. Pure. */

/** There are two scans, and together they keep to 5%. */
export const SHARE = 0.025;
/** A read counts for at most this many times the one before. */
const MOST_GROWTH = 1.5;

export class ScanBudget {
  /** How long the last read took. */
  cost = 0;
  /** From the start of one read to that of the next. */
  period = 0;

  /**
   * A single slow read has met a burst or a stall. A long rest after it would leave overdue orders unseen, and the
   * status stale, just when there is trouble.
   */
  spend(cost: number): void {
    this.period = Math.min(cost, MOST_GROWTH * this.cost) / SHARE;
    this.cost = cost;
  }
}
