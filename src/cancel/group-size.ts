import { SECOND } from '../time/units.ts';
import { sleep } from '../time/wait.ts';

export const LARGEST_GROUP = 2000;
const SMALLEST_GROUP = 40;
const GROWTH = 8;
/** How long groups stay small after the last sign of a checkout. */
const CAUTION = 5 * SECOND;
const BETWEEN_LOOKS_MS = 100;
/** A burst is over when no crowd has waited for this long. */
const LULL = 2 * SECOND;

/**
 * Large groups are several times as fast, but a checkout waits for as long as a group holds its SKU. So each burst
 * starts with small groups, which grow only while the shop takes no orders and they stay short.
 */
export class GroupSize {
  private size = SMALLEST_GROUP;
  private smallUntil = 0;
  private crowdedAt = 0;
  private watching = false;
  private shopIsQuiet = false;

  /** `newestOrder` answers differently once the shop has taken another order. */
  constructor(
    private readonly newestOrder: () => Promise<unknown>,
    private readonly ordersPerSecond = Number.POSITIVE_INFINITY,
  ) {}

  get current(): number {
    return Math.min(this.size, Math.ceil(this.ordersPerSecond / 10));
  }

  /** Whether there is no reason to hold back. */
  get unrestrained(): boolean {
    return this.current > SMALLEST_GROUP;
  }

  seeWaiting(orders: number): void {
    if (orders < SMALLEST_GROUP) return;
    this.crowdedAt = performance.now();
    if (!this.watching) void this.watchShop();
  }

  metCheckout(): void {
    this.size = SMALLEST_GROUP;
    this.smallUntil = performance.now() + CAUTION;
  }

  committed(orders: number, ms: number): void {
    const mayGrow = this.shopIsQuiet && performance.now() > this.smallUntil && orders >= this.size;
    // What would fit into a second, at this group's pace.
    const fitting = Math.floor((orders * SECOND) / ms);
    if (ms > SECOND) this.size = Math.max(SMALLEST_GROUP, Math.floor(this.size / 2));
    else if (mayGrow) this.size = Math.min(LARGEST_GROUP, GROWTH * this.size, fitting);
  }

  private async watchShop(): Promise<void> {
    this.watching = true;
    // The transactions report whatever is wrong with MySQL.
    const look = (): Promise<unknown> => this.newestOrder().catch(() => undefined);
    let before = await look();
    while (performance.now() - this.crowdedAt < LULL) {
      await sleep(BETWEEN_LOOKS_MS);
      const now = await look();
      this.shopIsQuiet = now === before;
      if (!this.shopIsQuiet) this.metCheckout();
      before = now;
    }
    this.size = SMALLEST_GROUP;
    this.watching = this.shopIsQuiet = false;
  }
}
