/** When a scan runs: at each tick of the cron and whenever it is asked to, but for no more than its share of the time. */
import { UnpaidOrders } from '../db/shop/unpaid-orders.ts';
import { HOUR, SECOND } from '../lib/time/units.ts';
import { Wakeup } from '../lib/time/wakeup.ts';
import type { TriggerContext } from './context.ts';
import { HORIZON } from './due-orders.ts';
import { ScanBudget, SHARE } from './scan-budget.ts';

const AFTER_FAILURE = { least: 2 * SECOND, most: 15 * SECOND };
const CHEAP_MS = 100;
const NEVER = Number.POSITIVE_INFINITY;

export class ScanLoop {
  readonly unpaid: UnpaidOrders;
  readonly budget = new ScanBudget();
  private readonly wakeup = new Wakeup();
  private wantedAt = 0;
  private allowedAt = 0;
  private urgentAt = NEVER;

  constructor(
    private readonly runtime: TriggerContext,
    private readonly source: string,
    private readonly pass: (stop: AbortSignal) => Promise<void>,
  ) {
    this.unpaid = new UnpaidOrders(runtime.journal.db, runtime.orders);
  }

  /** `false` if the query surely has no row. Time at the gate counts against no scan's share, so only a cheap scan asks there. */
  async mayFind(query: string): Promise<boolean> {
    const { cron, gate } = this.runtime;
    return this.budget.cost > Math.min(CHEAP_MS, SHARE * cron.longestGap) || gate.mayFind(query);
  }

  /** How far ahead a pass must look: three times the wait until the next, so that one may fail. */
  get horizon(): number {
    const tick = Math.min(this.runtime.cron.longestGap, HOUR);
    return Math.round(Math.min(3 * Math.max(tick, this.budget.period), HORIZON - SECOND));
  }

  /** Asks for a pass from this time on, as soon as the scan's share of the time allows. */
  readonly soon = (at = 0): void => {
    this.wantedAt = Math.min(this.wantedAt, at);
    this.wakeup.ring();
  };

  /** Asks for a pass at this time, even beyond that share. */
  by(at: number): void {
    this.urgentAt = Math.min(this.urgentAt, at);
    this.wakeup.ring();
  }

  /** Resolves after the first pass, and goes on until `stop`. */
  start(stop: AbortSignal): Promise<void> {
    void this.runtime.cron.follow(stop, this.soon);
    return new Promise((passed) => void this.loop(stop, passed));
  }

  private async loop(stop: AbortSignal, passed: () => void): Promise<void> {
    const { clock, outages, meter } = this.runtime;
    while (!stop.aborted) {
      const wait = Math.min(Math.max(this.wantedAt, this.allowedAt), this.urgentAt) - clock.now();
      if (wait > 0) {
        await this.wakeup.wait(Math.min(wait, 10 * SECOND), stop);
        continue;
      }
      this.wantedAt = NEVER;
      this.urgentAt = NEVER;
      const spentBefore = this.unpaid.reader.spent;
      const succeeded = await outages.guard(this.source, () => this.pass(stop));
      this.budget.spend(this.unpaid.reader.spent - spentBefore);
      const { cost, period } = this.budget;
      meter.scanned(cost);
      this.allowedAt = clock.now() + period - cost;
      if (!succeeded) this.by(clock.now() + Math.min(AFTER_FAILURE.least + period, AFTER_FAILURE.most));
      passed();
    }
  }
}
