import { SECOND } from '../time/units.ts';

export const LARGEST_GROUP = 2000;
const SMALLEST_GROUP = 40;
/** How long groups stay small at the start of a burst, to find out whether the shop is busy, and once it is known to be. */
const TRIAL = 0.3 * SECOND;
const AFTER_CONTENTION = 5 * SECOND;

/**
 * Large groups are several times as fast, but a checkout waits for as long as a group holds its SKU. So groups start
 * small, and grow only while they meet nobody and stay short.
 */
export class GroupSize {
  private size = SMALLEST_GROUP;
  private smallUntil = 0;
  private crowdedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly ordersPerSecond = Number.POSITIVE_INFINITY) {}

  get current(): number {
    return Math.min(this.size, Math.ceil(this.ordersPerSecond / 10));
  }

  /** Whether there is no reason to hold back. */
  get unrestrained(): boolean {
    return this.current > SMALLEST_GROUP;
  }

  /** Each burst starts small, whatever size the last one reached. */
  seeWaiting(orders: number): void {
    if (orders < SMALLEST_GROUP) return;
    if (performance.now() - this.crowdedAt > 2 * SECOND) this.shrinkFor(TRIAL);
    this.crowdedAt = performance.now();
  }

  metContention(): void {
    this.shrinkFor(AFTER_CONTENTION);
  }

  committed(orders: number, ms: number): void {
    if (ms > SECOND) this.size = Math.max(SMALLEST_GROUP, Math.floor(this.size / 2));
    else if (orders >= this.size && ms < SECOND / 2 && performance.now() > this.smallUntil)
      this.size = Math.min(LARGEST_GROUP, 8 * this.size);
  }

  private shrinkFor(ms: number): void {
    this.size = SMALLEST_GROUP;
    this.smallUntil = Math.max(this.smallUntil, performance.now() + ms);
  }
}
