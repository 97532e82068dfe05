/** Before each scan: runs the checks that go by the newest orders. What only looks odd is a doubt, which stops nothing. */
import { Mutex } from 'async-mutex';
import type { BrakeRow } from '../../db/journal/brakes.ts';
import { entriesOfOrders } from '../../db/journal/entries.ts';
import type { Doubt, MappingState } from '../../db/journal/mapping-state.ts';
import type { Timeouts } from '../../db/shop/deadlines.ts';
import { NEWEST_ROWS, type NewestOrder, type UnpaidOrder, type UnpaidOrders } from '../../db/shop/unpaid-orders.ts';
import type { Runtime } from '../../observe/runtime.ts';
import { reviewKeyCheck } from '../key-check.ts';
import type { Shop } from '../shop.ts';
import { reviewCopy } from './copy.ts';
import { measureKeyGap, SAMPLE_SIZE } from './key-gap.ts';
import { type Answer, brakesOf, endOutdated, isAccepted, settle } from './life-cycle.ts';
import { countTargets, restoresOf } from './missing-targets.ts';
import { checkMovingTime, wrongUnit } from './time-column.ts';
import { NewOrderTimes, roughly } from './zone.ts';

/** Fewer may be a person's doing, such as more time for one buyer, or a deleted product. */
const ENOUGH = { keys: 3, targets: 5 };

export class Brakes {
  /** Whether the last review met nothing that the next would have to look at again. */
  calm = false;
  private readonly found = new Map<string, Doubt | false | undefined>();
  private readonly times: NewOrderTimes;
  private readonly looking = new Mutex();
  private newestId: string | undefined;

  constructor(private readonly context: Runtime & Shop) {
    const { config, orders } = context;
    const byId = orders.keyed.type.kind === 'integer';
    this.times = new NewOrderTimes({
      placed: config.orders.time.key === 'timeoutFrom',
      rank: ({ id, stamp }) => (byId ? id : stamp).padStart(66, '0'),
      listed: NEWEST_ROWS,
      window: config.scan.window,
    });
  }

  get doubts(): Doubt[] {
    return [...this.found.values()].flatMap((doubt) => doubt || []);
  }

  /** `thorough` is for the start, after a gap, and hourly. Returns the newest orders. */
  async review(
    unpaid: UnpaidOrders,
    timeouts: Timeouts,
    state: MappingState,
    thorough: boolean,
  ): Promise<NewestOrder[]> {
    const { context } = this;
    const { config, journal, orders } = context;
    const rows = await endOutdated(journal, config);
    if (thorough || rows.some(({ cause, basis }) => cause === 'copy' && basis !== '')) await reviewCopy(context, state);
    await reviewKeyCheck(context);
    const newest = await this.look(unpaid, timeouts);
    await this.reviewZone(rows);

    const changed = thorough || newest[0]?.id !== this.newestId;
    this.newestId = newest[0]?.id;
    if (changed) {
      const ids = newest.map(({ id }) => id);
      await settle(journal, brakesOf(config).movingTime, await checkMovingTime(journal.db, orders, ids), rows);
      const quote = wrongUnit(
        orders,
        newest.map(({ time }) => time),
      );
      this.found.set('unit', quote && { kind: 'unreadable-time', quote });
    }
    if (changed || this.doubts.length > 0) await this.doubtByRatios(newest);
    this.calm =
      !changed && this.doubts.length === 0 && !rows.some(({ holds }) => holds) && !context.outages.current()[0];
    return newest;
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
    let answer: Answer = { kind: error === undefined ? 'unknown' : 'clear' };
    if (error && error > 0) {
      const code = config.orders.time.key === 'deadline' ? 'new orders are overdue' : 'new orders look old';
      answer = { kind: 'harm', evidence: { code, by: error }, subject: roughly(error) };
    }
    const stopped = await settle(journal, zone, answer, rows);
    const braked = stopped || (answer.kind === 'unknown' && rows.some((row) => row.cause === zone.cause && row.holds));
    const waiting = this.times.release(clock.now(), (one) => isAccepted(rows, zone, roughly(one)));
    this.found.set('early', waiting && !braked && { kind: 'orders-look-old', by: waiting.error, count: waiting.count });
    // An expression may well count from a time that is still to come.
    if (error !== undefined)
      this.found.set('late', error < 0 && !config.orders.time.sql && { kind: 'orders-look-early', by: -error });
  }

  /** Among the orders that the worker has cancelled or would. A paid one may rightly have lost its key and its targets. */
  private async doubtByRatios(newest: NewestOrder[]): Promise<void> {
    const { context } = this;
    const { journal, clock } = context;
    const ended = newest.flatMap(({ id, unpaid }) => (unpaid ? [] : id));
    const known = await entriesOfOrders(journal, ended);
    const own = newest.filter(({ id, unpaid }) => unpaid || known.has(id));

    const sample = own.slice(0, SAMPLE_SIZE);
    const keys = await measureKeyGap(context, sample, clock.now()).catch(() => undefined);
    // A shop that sets no keys may still give a few buyers more time with one. That keys have gone proves nothing.
    const disagree = keys && keys.count >= ENOUGH.keys && (keys.gap < 0 || keys.count > sample.length / 2);
    if (keys?.gap === 0 || disagree) this.found.set('keys', keys.gap !== 0 && { kind: 'key-gap', ...keys });

    for (const restore of restoresOf(context)) {
      const ids = own.map(({ id }) => id);
      const { count: targets, missing } = await countTargets(journal.db, restore, ids);
      const { name: step, table } = restore.step;
      const most = missing >= ENOUGH.targets && missing > targets / 2;
      this.found.set(`targets ${step}`, most && { kind: 'missing-targets', step, table, missing, targets });
    }
  }
}
