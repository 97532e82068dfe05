/** Before each scan: runs the checks that go by the newest orders. */
import { Mutex } from 'async-mutex';
import type { BrakeRow } from '../../db/journal/brakes.ts';
import type { Doubt, MappingState } from '../../db/journal/mapping-state.ts';
import type { Timeouts } from '../../db/shop/deadlines.ts';
import { NEWEST_ROWS, type NewestOrder, type UnpaidOrder, type UnpaidOrders } from '../../db/shop/unpaid-orders.ts';
import type { Runtime } from '../../observe/runtime.ts';
import type { Shop } from '../shop.ts';
import { reviewCopy } from './copy.ts';
import { brakesOf, type CheckAnswer, endOutdated, isAccepted, settle } from './life-cycle.ts';
import { checkMovingTime } from './moving-time.ts';
import { NewOrderTimes, roughly } from './zone.ts';

export class Brakes {
  /** Whether a brake was on at the last review. */
  holding = false;
  private readonly found: { early?: Doubt | false; late?: Doubt | false } = {};
  private readonly times: NewOrderTimes;
  private readonly looking = new Mutex();
  private newestId: string | undefined;

  constructor(private readonly context: Runtime & Shop) {
    const { config, orders } = context;
    const byId = orders.keyed.type.kind === 'integer';
    this.times = new NewOrderTimes({
      placed: config.orders.time.key === 'timeoutFrom',
      rank: ({ id, storedTime }) => (byId ? id : storedTime).padStart(66, '0'),
      listed: NEWEST_ROWS,
      window: config.scan.window,
    });
  }

  get doubts(): Doubt[] {
    return Object.values(this.found).flatMap((doubt) => doubt || []);
  }

  /** `thorough` is for the start, after a gap, and hourly. Returns the newest orders, and whether any may be news. */
  async review(
    unpaid: UnpaidOrders,
    timeouts: Timeouts,
    state: MappingState,
    thorough: boolean,
  ): Promise<{ newest: NewestOrder[]; changed: boolean }> {
    const { context } = this;
    const { config, journal } = context;
    const rows = await endOutdated(journal, config);
    if (thorough || rows.some(({ cause, basis }) => cause === 'copy' && basis !== '')) await reviewCopy(context, state);
    const newest = await this.look(unpaid, timeouts);
    await this.reviewZone(rows);

    const changed = thorough || newest[0]?.id !== this.newestId;
    this.newestId = newest[0]?.id;
    const ids = newest.map(({ id }) => id);
    if (changed)
      await settle(journal, brakesOf(config).movingTime, await checkMovingTime(journal.db, context, ids), rows);
    this.holding = rows.some(({ holds }) => holds);
    return { newest, changed };
  }

  /** In place of a review, when no order has been placed since the last. */
  skip(): void {
    this.times.observeNone(this.context.clock.now());
  }

  /** Leaves out the orders that wait because their zone is suspect. One that no look has seen yet gets a look first. */
  async withoutSuspects(page: UnpaidOrder[], unpaid: UnpaidOrders, timeouts: Timeouts): Promise<UnpaidOrder[]> {
    if (page.some((order) => this.times.isNew(order))) await this.look(unpaid, timeouts);
    const now = this.context.clock.now();
    return page.filter((order) => !this.times.holds(order, now));
  }

  private look(unpaid: UnpaidOrders, timeouts: Timeouts): Promise<NewestOrder[]> {
    const { clock } = this.context;
    return this.looking.runExclusive(async () => {
      const askedAt = clock.now();
      const newest = await unpaid.newest(timeouts);
      this.times.observe(newest, askedAt, clock.now());
      return newest;
    });
  }

  private async reviewZone(rows: BrakeRow[]): Promise<void> {
    const { config, journal, clock } = this.context;
    const { zone } = brakesOf(config);
    const error = this.times.endScan();
    let answer: CheckAnswer = { kind: error === undefined ? 'unknown' : 'clear' };
    if (error && error > 0) {
      const code = config.orders.time.key === 'deadline' ? 'new orders are overdue' : 'new orders look old';
      answer = { kind: 'harm', evidence: { code, by: error }, subject: roughly(error) };
    }
    const stopped = await settle(journal, zone, answer, rows);
    const braked = stopped || (answer.kind === 'unknown' && rows.some((row) => row.cause === zone.cause && row.holds));
    const waiting = this.times.release(clock.now(), (one) => isAccepted(rows, zone, roughly(one)));
    this.found.early = waiting && !braked && { kind: 'orders-look-old', by: waiting.error, count: waiting.count };
    // An expression may well count from a time that is still to come.
    if (error !== undefined)
      this.found.late = error < 0 && !config.orders.time.sql && { kind: 'orders-look-early', by: -error };
  }
}
