/** How large groups are. Large ones are faster, but a checkout waits for as long as a group holds its SKU. */
import { SECOND } from '../lib/time/units.ts';
import { sleep } from '../lib/time/wait.ts';

/** How long a group should hold its targets: beside checkouts, and once the shop has proved to be quiet. */
const HOLD_MS = { busy: 13, quiet: 150 };
/** The shop is quiet once full groups have met no checkout for this long: in a new burst, and after meeting one. */
const QUIET_AFTER = { start: SECOND / 4, checkout: 5 * SECOND };
/** Below the least, a group would be mostly overhead. Above `busy`, it would hold too large a share of the SKUs. */
const SIZES = { least: 64, first: 120, busy: 200, quiet: 2000 };

export class Pace {
  private fitting = SIZES.first;
  private quietFrom = 0;
  private fullAt = Number.NEGATIVE_INFINITY;
  private nextAt = 0;

  constructor(private readonly ordersPerSecond = Number.POSITIVE_INFINITY) {}

  get size(): number {
    const inBurst = performance.now() - this.fullAt < QUIET_AFTER.checkout;
    return Math.ceil(Math.min(inBurst ? this.fitting : SIZES.first, this.ordersPerSecond / 10));
  }

  /** `met` is whether somebody else held one of the group's targets. */
  observe(cancelled: number, heldMs: number, met: boolean, now = performance.now()): void {
    if (now - this.fullAt > QUIET_AFTER.checkout) {
      this.fitting = SIZES.first;
      this.quietFrom = Math.max(this.quietFrom, now + QUIET_AFTER.start);
    }
    if (met) this.quietFrom = now + QUIET_AFTER.checkout;
    // A small group is mostly overhead, and says nothing about a full one.
    if (cancelled < this.fitting / 2) return;
    this.fullAt = now;
    const shop = now > this.quietFrom ? 'quiet' : 'busy';
    const measured = (cancelled * HOLD_MS[shop]) / heldMs;
    // One slow commit, or one quick one, must not say too much.
    const size = Math.sqrt(this.fitting * Math.min(measured, 4 * this.fitting));
    this.fitting = Math.min(Math.max(size, SIZES.least), SIZES[shop]);
  }

  /** Counts orders against `limits.ordersPerSecond`. A negative number gives back those that were not cancelled. */
  spend(orders: number): void {
    this.nextAt = Math.max(this.nextAt, performance.now()) + (orders * SECOND) / this.ordersPerSecond;
  }

  async allowed(stop: AbortSignal): Promise<void> {
    // In short sleeps, since some of what was spent may come back.
    while (this.nextAt > performance.now() && !stop.aborted) await sleep(Math.min(this.nextAt - performance.now(), 20));
  }
}
