/**
 * How large groups are, and how long the worker rests between them. Large groups are several times as fast, but a
 * checkout waits for as long as a group holds its SKU. So each burst starts with small groups, which grow only while
 * the shop takes no orders and they stay short.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../time/units.ts';

export const LARGEST_GROUP = 2000;
const SMALLEST_GROUP = 40;
const GROWTH = 8;
/** With fewer orders waiting, it is a hiccup in a steady stream, and resting would only make them late. */
const BACKLOG = 5 * SMALLEST_GROUP;
/** Beside checkouts. A group that took much longer than usual was waiting for somebody, not working. */
const REST = { timesTheWork: 3, longestMs: 100 };
/** How long the worker holds back after the last sign of a checkout. */
const CAUTION = 5 * SECOND;
const BETWEEN_LOOKS_MS = 100;
/** A burst is over when no full group has waited for this long. */
const LULL = 2 * SECOND;

export class Pace {
  inBurst = false;
  private grown = SMALLEST_GROUP;
  private cautiousUntil = 0;
  private crowdedAt = 0;
  private shopIsQuiet = false;
  private cancelledSinceRest = 0;

  /** `newestOrder` answers differently once the shop has taken another order. */
  constructor(
    private readonly newestOrder: () => Promise<string>,
    private readonly ordersPerSecond?: number,
  ) {}

  get size(): number {
    return this.ordersPerSecond ? Math.min(this.grown, Math.ceil(this.ordersPerSecond / 10)) : this.grown;
  }

  /** A second transaction keeps the server busy while this process works, and the other way round. */
  get atOnce(): number {
    return this.grown > SMALLEST_GROUP && !this.ordersPerSecond ? 2 : 1;
  }

  /** After a group that took `ms`. Unless a rate is set, possible checkouts get most of the time. */
  takeRest(ms: number, waiting: number): number {
    const cancelled = this.cancelledSinceRest;
    this.cancelledSinceRest = 0;
    if (this.ordersPerSecond) return (cancelled / this.ordersPerSecond) * SECOND - ms;
    return this.cautious && waiting >= BACKLOG ? Math.min(REST.timesTheWork * ms, REST.longestMs) : 0;
  }

  seeWaiting(orders: number): void {
    if (orders < SMALLEST_GROUP) return;
    this.crowdedAt = performance.now();
    if (!this.inBurst) void this.watchShop();
  }

  seeCheckout(): void {
    this.grown = SMALLEST_GROUP;
    this.cautiousUntil = performance.now() + CAUTION;
  }

  seeCommit(orders: number, cancelled: number, ms: number): void {
    this.cancelledSinceRest += cancelled;
    if (ms > SECOND) {
      this.grown = Math.max(SMALLEST_GROUP, Math.floor(this.grown / 2));
    } else if (!this.cautious && orders >= this.grown) {
      const inASecond = Math.floor((orders * SECOND) / ms);
      this.grown = Math.min(GROWTH * this.grown, inASecond, LARGEST_GROUP);
    }
  }

  /** Also before the first look: a burst's start, when Redis collects the keys, is its hardest moment for a checkout. */
  private get cautious(): boolean {
    return !this.shopIsQuiet || performance.now() < this.cautiousUntil;
  }

  private async watchShop(): Promise<void> {
    this.inBurst = true;
    // The transactions report whatever is wrong with MySQL.
    const look = (): Promise<string | undefined> => this.newestOrder().catch(() => undefined);
    let before = await look();
    while (performance.now() - this.crowdedAt < LULL) {
      await sleep(BETWEEN_LOOKS_MS, undefined, { ref: false });
      const now = await look();
      this.shopIsQuiet = now !== undefined && now === before;
      if (!this.shopIsQuiet) this.seeCheckout();
      before = now;
    }
    this.grown = SMALLEST_GROUP;
    this.inBurst = this.shopIsQuiet = false;
  }
}
