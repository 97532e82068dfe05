/**
 * The compensation scan finds the overdue orders that no event and no timer has brought.
 *
 * It reads from one window before the last pass, or from the oldest order that the last pass found unpaid. So an order
 * stays in range until it is seen to be gone. `Reach` says when it reads further back than that.
 */
import type { Brakes } from '../cancel/brakes/review.ts';
import { extended, parkedIn } from '../cancel/decide.ts';
import { checkKeys, reviewKeyCheck } from '../cancel/key-check.ts';
import { CANCEL_STEP } from '../config/config.ts';
import { type Entry, entriesOfOrders, mayWaitAt } from '../db/journal/entries.ts';
import { type Doubt, readState, saveState } from '../db/journal/mapping-state.ts';
import type { Timeouts } from '../db/shop/deadlines.ts';
import { scanIndexStatement } from '../db/shop/scan-index.ts';
import { type Range, type UnpaidOrder, type UnpaidOrders } from '../db/shop/unpaid-orders.ts';
import { Outage } from '../lib/failure.ts';
import { HOUR, SECOND } from '../lib/time/units.ts';
import { sleep } from '../lib/time/wait.ts';
import { formatDuration } from '../lib/wording.ts';
import type { TriggerContext } from './context.ts';
import { Doubts } from './doubts.ts';
import type { DueOrders } from './due-orders.ts';
import { Findings, Found } from './findings.ts';
import { Reach } from './reach.ts';
import { ScanBudget, SHARE } from './scan-budget.ts';
import { ScanLoop } from './scan-loop.ts';

/** Up to this many overdue orders on a page may have been given more time by their keys. More are a backlog. */
const STRAGGLERS = 100;
const FEW_ROWS = 1000;
const UNREADABLE = 'reading some orders';

type LastPass = {
  at: number;
  adoptedAt: number;
  timeouts: string;
  /** The earliest deadline of an order that it found unpaid. */
  oldest: number;
  newestId: string | undefined;
  /** Whether it found no overdue order, no new order and no trouble. */
  calm: boolean;
};

export class Scan {
  readonly loop: ScanLoop;
  private readonly unpaid: UnpaidOrders;
  private readonly reach: Reach;
  private readonly doubts: Doubts;
  private readonly findings = new Findings();
  private readonly oldOrders = { countAt: 0, adviseAt: 0 };
  private last?: LastPass;

  constructor(
    private readonly context: TriggerContext,
    private readonly due: DueOrders,
    private readonly brakes: Brakes,
  ) {
    this.doubts = new Doubts(context);
    this.reach = new Reach(context.config.scan.window);
    this.loop = new ScanLoop(context, 'scan', (stop) => this.runOnce(stop));
    this.unpaid = this.loop.unpaid;
  }

  /** Something may have been missed. */
  reachBack(): void {
    this.reach.fullAt = 0;
    this.loop.soon();
  }

  private async runOnce(stop: AbortSignal): Promise<void> {
    const { config, journal, clock, meter } = this.context;
    const { unpaid } = this;
    const timeouts = await unpaid.timeouts();
    const start = this.startOf(timeouts, clock.now());
    // A little beyond now, so that nothing falls between this scan and the look-ahead.
    const since = (from: number): Range => ({ from, to: clock.now() + SECOND, timeouts });
    const full = clock.now() >= this.reach.fullAt;
    const overdue = full || this.loop.mayFind(unpaid.query(since(Math.max(start, this.last?.adoptedAt ?? 0))));
    if (await this.leaveOut(overdue)) return;
    // Awaited before the next statement, or an idle worker would set up a second connection at each tick.
    const worthReading = await overdue;
    if (full) this.reach.restart(clock.now());
    // A pass that fails halfway leaves this unset, so the next one reaches back.
    this.last = undefined;

    const state = await readState(journal);
    const { adoptedAt, now } = state;
    await unpaid.recheckUnreadable();
    await reviewKeyCheck(this.context);
    const { newest, changed } = await this.brakes.review(unpaid, timeouts, state, full);
    if (changed || this.doubts.all.length > 0) await this.doubts.review(newest);
    const doubts = (): Doubt[] => [...this.brakes.doubts, ...this.doubts.all];

    const from = Math.max(adoptedAt, full ? 0 : start);
    const found = new Found(config.overdueAlert);
    const publish = (some: Found): Promise<void> =>
      saveState(journal, this.findings.review(some, state, clock.now(), doubts()));
    const looks = new ScanBudget();
    let [oldest, measureAt] = [now, 0];
    for await (const page of worthReading ? unpaid.pages(since(from)) : []) {
      oldest = page.reduce((least, { deadline }) => Math.min(least, deadline), oldest);
      await this.offer(await this.brakes.withoutSuspects(page, unpaid, timeouts), found);
      while (this.due.ready >= this.due.plenty && !stop.aborted) {
        await sleep(SECOND / 2, stop);
        if (clock.now() < Math.max(measureAt, found.worthALookAt(oldest, now))) continue;
        const spent = unpaid.reader.spent;
        await publish(await this.measure(found, timeouts, now));
        looks.spend(unpaid.reader.spent - spent);
        measureAt = Math.max(found.worthALookAt(oldest, clock.now()), clock.now() + looks.period);
      }
      if (stop.aborted) return;
    }
    // If it has had to wait for room, many of the orders that it counted are gone by now.
    await publish(measureAt > 0 ? await this.measure(found, timeouts, now) : found);
    meter.overdue(found.overdue.count);
    await this.context.outages.guard('counting', () => meter.write(journal));
    this.nameUnreadable();
    const troubled = this.brakes.holding || doubts().length > 0 || this.context.outages.current().length > 0;
    const calm = oldest === now && unpaid.unreadable.size === 0 && !changed && !troubled;
    this.last = { at: now, oldest, timeouts: String(timeouts), adoptedAt, newestId: newest[0]?.id, calm };
    if (full) this.reach.free = await this.reachesForFree({ from, to: now, timeouts });
    this.loop.by(this.reach.fullAt || now + HOUR);
    if (this.findings.unsettled) this.loop.soon(found.worthALookAt(oldest, clock.now()));
    if (now >= this.oldOrders.countAt) await this.countBeforeAdoption(adoptedAt, timeouts);
  }

  /** The earliest deadline that a pass must read. */
  private startOf(timeouts: Timeouts, now: number): number {
    const { last } = this;
    // A shorter timeout moves deadlines into the past, perhaps beyond the window.
    if (String(timeouts) !== last?.timeouts) this.reach.fullAt = 0;
    // Counted from the last pass, since a rest, a sparse cron or a freeze can be longer than the window.
    return Math.min((last?.at ?? now) - this.context.config.scan.window, last?.oldest ?? now, this.reach.next(now));
  }

  /** Whether reading `all` costs little more than one window. No index holds an expression, so there it always does. */
  private async reachesForFree(all: Range): Promise<boolean> {
    const { orders, scan } = this.context.config;
    if (!orders.time.column) return true;
    const usual = await this.unpaid.rowsToRead({ ...all, from: all.to - scan.window });
    return (await this.unpaid.rowsToRead(all)) <= usual + FEW_ROWS;
  }

  /** Idle shards share their statements: after a calm pass, the next is left out unless an order is new or overdue. */
  private async leaveOut(overdue: true | Promise<boolean>): Promise<boolean> {
    const { gate, clock, journal } = this.context;
    const { calm, newestId } = this.last ?? {};
    if (!gate.shared || !calm || clock.now() >= this.oldOrders.countAt) return false;
    if ((await this.loop.mayFind(this.unpaid.placedSince(newestId))) || (await overdue)) return false;
    this.brakes.skip();
    this.loop.by(this.reach.fullAt);
    return gate.scans.ask(journal.name);
  }

  private async offer(page: UnpaidOrder[], found: Found): Promise<void> {
    const { journal, clock } = this.context;
    const ids = page.map(({ id }) => id);
    const entries = await entriesOfOrders(journal, await mayWaitAt(journal, CANCEL_STEP, ids));
    const now = clock.now();
    const overdue: { id: string; deadline: number; parked?: Entry }[] = [];
    for (const { id, storedTime, deadline: written } of page) {
      const own = entries.get(id) ?? [];
      const [parked, deadline] = [parkedIn(own, storedTime), extended(written, own)];
      if (parked?.state === 'ignored') found.addIgnored(id);
      else if (deadline > now) this.due.addAt({ id, trigger: 'wheel' }, deadline);
      else overdue.push({ id, deadline, parked });
    }
    for (const { id, parked } of overdue) if (!parked) this.due.addNow({ id, trigger: 'scan' });
    const stragglers = overdue.length <= STRAGGLERS ? overdue.map(({ id }) => id) : [];
    const lefts = stragglers.length > 0 ? await checkKeys(this.context, stragglers) : [];
    for (const [index, { deadline, parked }] of overdue.entries())
      if ((lefts[index] ?? -1) < 0) found.add(deadline, now, !parked?.reason);
  }

  /** For a backlog that is too large to read through: the server counts what is left of it. */
  private async measure({ overdue, ignored }: Found, timeouts: Timeouts, began: number): Promise<Found> {
    const { config, clock } = this.context;
    const now = clock.now();
    const range = { from: Math.min(overdue.oldestAt, began - SECOND), to: now - SECOND, timeouts };
    const first: UnpaidOrder[] = (await this.unpaid.pages(range).next()).value ?? [];
    const rest = {
      count: await this.unpaid.count(range),
      oldestAt: Math.min(now, ...first.map((one) => one.deadline)),
    };
    const longOverdue = await this.unpaid.count({ ...range, to: now - config.overdueAlert });
    this.context.meter.overdue(rest.count);
    return Object.assign(new Found(config.overdueAlert), { overdue: rest, queued: rest, longOverdue, ignored });
  }

  private nameUnreadable(): void {
    const { outages } = this.context;
    const named = [...this.unpaid.unreadable].map(([id, reason]) => `${id} (${reason})`).join(', ');
    if (!named) return outages.clear(UNREADABLE);
    outages.report(UNREADABLE, new Outage('mysql', { code: 'unreadable orders', quote: named }));
  }

  /** Counts the orders that are left to `backfill`: hourly, and more often while there are any. Says if an index would help. */
  private async countBeforeAdoption(adoptedAt: number, timeouts: Timeouts): Promise<void> {
    const { journal, orders, clock, log } = this.context;
    const spent = this.unpaid.reader.spent;
    const count = await this.unpaid.count({ from: 0, to: adoptedAt - 1, timeouts });
    await saveState(journal, { beforeAdoption: count });
    const [now, took] = [clock.now(), this.unpaid.reader.spent - spent];
    this.oldOrders.countAt = now + (count > 0 ? Math.min((10 * took) / SHARE, HOUR) : HOUR);
    if (now < this.oldOrders.adviseAt) return;
    this.oldOrders.adviseAt = now + HOUR;
    if (count > 0)
      log.info({ count }, 'unpaid orders from before adoption are left alone; see `order-timeout backfill`');
    if ((await this.unpaid.timeIndexes()).length > 0) return;
    log.warn(`no index serves the scan, which took ${formatDuration(took)}. Add one: ${scanIndexStatement(orders)}`);
  }
}
