/**
 * The scan: when to read the shop's orders, how far back and how far ahead.
 *
 * Back: one window before the last pass, and as far as the oldest order that it still found unpaid. At the start,
 * after a gap and hourly, to the adoption time. So an order that was once in range stays so until it is seen gone.
 * Ahead: three times the wait until the next pass. That wait keeps reading to 5% of the time.
 */
import type { Config } from '../config/config.ts';
import { formatDuration } from '../config/duration.ts';
import { saveState } from '../journal/mapping-state.ts';
import type { Log } from '../log.ts';
import type { Meter } from '../metrics/meter.ts';
import type { Outages } from '../recovery/outages.ts';
import type { RedisClient } from '../redis/connect.ts';
import type { Timeouts } from '../shop/deadlines.ts';
import type { Orders } from '../shop/orders.ts';
import { scanIndexStatement } from '../shop/scan-index.ts';
import { Bell } from '../time/bell.ts';
import { longestGap, onCron } from '../time/cron.ts';
import { HOUR, SECOND } from '../time/units.ts';
import { settlesWithin } from '../time/wait.ts';
import { reviewKeys } from './key-hold.ts';
import { Overdue, type PassParts, scanPass } from './scan-pass.ts';
import type { SecondOpinion } from './second-opinion.ts';
import { HORIZON } from './wheel.ts';

export type ScanParts = PassParts & {
  config: Config;
  orders: Orders;
  redis: RedisClient;
  secondOpinion: SecondOpinion;
  outages: Outages;
  meter: Meter;
  log: Log;
};

const SHARE = 0.05;
const AFTER_FAILURE = 2 * SECOND;
const LONGEST_AFTER_FAILURE = 15 * SECOND;
const NEVER = Number.POSITIVE_INFINITY;

export class Scan {
  private readonly bell = new Bell();
  private readonly tick: number;
  /** When a pass is wanted, when the share allows one, and when one must run whatever the share says. */
  private wantedAt = 0;
  private allowedAt = 0;
  private urgentAt = NEVER;
  private reachBackAt = 0;
  private countAt = 0;
  /** How long the last pass spent reading. */
  private cost = 0;
  private last: { at?: number; backlog?: Overdue; timeouts?: string; longOverdue?: number } = {};

  constructor(private readonly parts: ScanParts) {
    this.tick = Math.min(longestGap(parts.config.scan.cron), HOUR);
  }

  /** Something may have been missed. */
  reachBack(): void {
    this.reachBackAt = this.wantedAt = 0;
    this.bell.ring();
  }

  /** An order that falls due at this time was dropped for want of room. */
  catchUp(at: number): void {
    if (at >= this.urgentAt) return;
    this.urgentAt = at;
    this.bell.ring();
  }

  /** Resolves after the first pass, and goes on until `stop`. */
  start(stop: AbortSignal): Promise<void> {
    this.allowedAt = 0;
    this.last = {};
    this.reachBack();
    void onCron(this.parts.config.scan.cron, stop, () => {
      this.wantedAt = 0;
      this.bell.ring();
    });
    stop.addEventListener('abort', () => this.bell.ring());
    return new Promise((passed) => void this.loop(stop, passed));
  }

  private async loop(stop: AbortSignal, passed: () => void): Promise<void> {
    const { clock, outages, dueOrders } = this.parts;
    while (!stop.aborted) {
      const wait =
        Math.min(Math.max(Math.min(this.wantedAt, this.reachBackAt), this.allowedAt), this.urgentAt) - clock.now();
      if (wait > 0) {
        await this.bell.wait(Math.min(wait, SECOND));
        continue;
      }
      this.wantedAt = this.urgentAt = NEVER;
      const spentBefore = dueOrders.reader.spent;
      if (!(await outages.guard('scan', () => this.runOnce(stop)))) {
        this.reachBack();
        this.allowedAt =
          clock.now() + Math.min(AFTER_FAILURE + (dueOrders.reader.spent - spentBefore) / SHARE, LONGEST_AFTER_FAILURE);
      }
      passed();
    }
  }

  private async runOnce(stop: AbortSignal): Promise<void> {
    const { config, dueOrders, secondOpinion, clock, meter } = this.parts;
    const spentBefore = dueOrders.reader.spent;
    const timeouts = await dueOrders.timeouts();
    const state = await reviewKeys(this.parts, await dueOrders.newest(timeouts));
    const { adoptedAt, longOverdue, now } = state;
    secondOpinion.follow(state);
    this.last.longOverdue ??= longOverdue;

    // A shorter timeout moves deadlines into the past, perhaps beyond the window.
    const reachBack = now >= this.reachBackAt || String(timeouts) !== this.last.timeouts;
    if (reachBack) this.reachBackAt = now + HOUR;
    // Counted from the last pass, since a rest, a sparse cron or a freeze can be longer than the window.
    const windowStart = (this.last.at ?? now) - config.scan.window;
    const from = Math.max(adoptedAt, reachBack ? 0 : Math.min(windowStart, this.last.backlog?.oldest ?? NEVER));
    const to = clock.now() + this.ahead();
    const backlog = new Overdue(config.overdueAlert);
    const pass = scanPass(this.parts, { from, to, timeouts }, backlog, stop);
    await this.keepLookingAhead(pass, timeouts, backlog, stop);
    if (stop.aborted) return;
    await this.publish(backlog);
    this.last = { at: now, backlog, timeouts: String(timeouts), longOverdue: backlog.longOverdue };

    this.cost = dueOrders.reader.spent - spentBefore;
    meter.scanned(this.cost, backlog.overdue);
    // Resting must not outlast what the wheel knows. If it would, the next pass comes early and looks further.
    this.allowedAt = Math.min(clock.now() + this.cost / SHARE - this.cost, to - 2 * this.cost);
    if (now >= this.countAt) await this.takeStock(adoptedAt, timeouts);
  }

  /** A pass goes no faster than its backlog is cancelled, which can take minutes. Coming orders must not wait for it. */
  private async keepLookingAhead(
    pass: Promise<void>,
    timeouts: Timeouts,
    backlog: Overdue,
    stop: AbortSignal,
  ): Promise<void> {
    const { clock } = this.parts;
    while (!(await settlesWithin(Math.max(this.ahead() / 3, 5 * SECOND), pass))) {
      const now = clock.now();
      await scanPass(this.parts, { from: now, to: now + this.ahead(), timeouts }, new Overdue(NEVER), stop);
      await this.publish(backlog);
    }
    await pass;
  }

  private ahead(): number {
    return Math.round(Math.min(3 * Math.max(this.tick, this.cost / SHARE), HORIZON - SECOND));
  }

  private async publish({ overdue, longOverdue, oldest }: Overdue): Promise<void> {
    const { journal, clock } = this.parts;
    // The first pass after an outage finds old orders and has them cancelled. Only a second sighting is alarming.
    const confirmed = this.last.longOverdue ? longOverdue : 0;
    await saveState(journal, {
      scannedAt: clock.now(),
      overdue,
      longOverdue: confirmed,
      oldestOverdueAt: overdue > 0 ? oldest : null,
    });
  }

  /** Hourly: counts the orders that are left to `backfill`, and says so if an index would help. */
  private async takeStock(adoptedAt: number, timeouts: Timeouts): Promise<void> {
    const { journal, orders, dueOrders, clock, log } = this.parts;
    const beforeAdoption = await dueOrders.count({ from: 0, to: adoptedAt - 1, timeouts });
    await saveState(journal, { beforeAdoption });
    this.countAt = clock.now() + HOUR;
    if (beforeAdoption > 0) {
      log.info(
        { count: beforeAdoption },
        'unpaid orders from before adoption are left alone; see `order-timeout backfill`',
      );
    }
    if ((await dueOrders.timeIndexes()).length === 0) {
      const took = formatDuration(Math.round(this.cost));
      log.warn(`no index serves the scan, which took ${took}. Add one: ${scanIndexStatement(orders)}`);
    }
  }
}
