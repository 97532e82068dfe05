/**
 * Runs beside the shop's old job, and notes when the worker would have cancelled what. It only reads the shop's
 * tables, calls nothing, and writes to no table but its own, so a later real start is a first start.
 */
import { Mutex } from 'async-mutex';
import { keysLeft } from '../../cancel/key-check.ts';
import {
  forgetOtherMappings,
  type Observation,
  observations,
  observationsOf,
  saveObservations,
} from '../../db/journal/shadow.ts';
import { readNow } from '../../db/query.ts';
import { latestIds } from '../../db/shop/latest-orders.ts';
import type { Orders } from '../../db/shop/orders.ts';
import { UnpaidOrders } from '../../db/shop/unpaid-orders.ts';
import { DAY, SECOND } from '../../lib/time/units.ts';
import { sleep } from '../../lib/time/wait.ts';
import type { Runtime } from '../../observe/runtime.ts';
import { DueOrders } from '../../schedule/due-orders.ts';
import { advance, closedCondition, lookAt, shadowDigest } from './observe.ts';

/** Between two rounds it rests this many times as long as it worked, which keeps it to 5% of the time. */
const REST_PER_WORK = 19;
const NEWEST = 1000;
const LOOK_AHEAD = 365 * DAY;
const NOTHING_SEEN = { state: 'other', deadlineAt: null, wouldAt: null, endedAt: null } as const;

export class Shadow {
  private readonly due: DueOrders;
  private readonly unpaid: UnpaidOrders;
  private readonly digest: string;
  /** Orders that were due before this are left alone, as at a first start. */
  private from: number;
  private newest = new Set<string>();
  /** One look at a time, or an older one could overwrite a newer. */
  private readonly looking = new Mutex();

  constructor(private readonly context: Runtime & { orders: Orders }) {
    // Throws if the mapping cannot tell a closed order from a paid one.
    closedCondition(context.config);
    this.due = new DueOrders(context.clock);
    this.unpaid = new UnpaidOrders(context.journal.db, context.orders);
    this.digest = shadowDigest(context.config);
    this.from = context.clock.now() - context.config.scan.window;
  }

  /** Resolves after the first round. It goes on until `stop`. */
  async start(stop: AbortSignal): Promise<void> {
    const { journal, log } = this.context;
    const count = await forgetOtherMappings(journal, this.digest);
    if (count > 0) log.warn({ count }, 'the mapping has changed, so the shadow starts afresh');
    await this.round();
    void Promise.all([this.runRounds(stop), this.lookAtDeadlines(stop)]);
  }

  private async runRounds(stop: AbortSignal): Promise<void> {
    for (let cost = 0; !stop.aborted; ) {
      await sleep(Math.max(SECOND, REST_PER_WORK * cost), stop);
      const began = performance.now();
      const worked = stop.aborted || (await this.context.outages.guard('shadow', () => this.round()));
      cost = worked ? performance.now() - began : 0;
    }
  }

  private async lookAtDeadlines(stop: AbortSignal): Promise<void> {
    const { due } = this;
    const { clock, outages } = this.context;
    while (!stop.aborted) {
      const group = due.take(NEWEST);
      for (const request of group) due.release(request);
      if (group.length > 0) await outages.guard('shadow', () => this.observe(group.map(({ id }) => id)));
      else await due.wakeups.ready.wait(Math.min(due.nextAt - clock.now(), SECOND), stop);
    }
  }

  /** Looks again at the orders that have not ended, and then for new ones. */
  private async round(): Promise<void> {
    const { journal, orders, clock, config } = this.context;
    const { now } = await clock.sync(async () => ({ now: await readNow(journal.db) }));
    for await (const page of observations(journal, 'open')) await this.observe(page.map(({ orderId }) => orderId));
    const range = { from: this.from, to: now + LOOK_AHEAD, timeouts: await this.unpaid.timeouts() };
    for await (const page of this.unpaid.pages(range)) await this.observeNew(page.map(({ id }) => id));
    this.from = now - config.scan.window;
    // The shop may close orders that the mapping gives no deadline, or does not take for unpaid at all.
    const latest = await latestIds(journal.db, orders, NEWEST);
    await this.observeNew(latest.filter((id) => !this.newest.has(id)));
    this.newest = new Set(latest);
  }

  private observeNew(ids: string[]): Promise<void> {
    return this.observe(ids, { onlyNew: true });
  }

  private async observe(ids: string[], { onlyNew = false } = {}): Promise<void> {
    if (ids.length > 0) await this.looking.runExclusive(() => this.record(ids, onlyNew));
  }

  private async record(given: string[], onlyNew: boolean): Promise<void> {
    const { context } = this;
    const { config, journal, log } = context;
    const known = await observationsOf(journal, given);
    const ids = given.filter((id) => !known.has(id) || (!onlyNew && known.get(id)?.endedAt === null));
    const looks = await lookAt(context, ids);
    const due = [...looks].flatMap(([id, { order, at }]) =>
      !known.get(id)?.wouldAt && (order?.deadline ?? Infinity) <= at ? id : [],
    );
    const lefts = await keysLeft(context, due);

    const changed: Observation[] = [];
    for (const [id, look] of looks) {
      const { order, closed, at } = look;
      const old = (order?.deadline ?? at) < this.from;
      if (!known.has(id) && (!order || order.paid || closed || old || !(order.unpaid || config.orders.paid))) continue;
      const before = known.get(id) ?? { orderId: id, seenAt: at, ...NOTHING_SEEN };
      const left = lefts[due.indexOf(id)] ?? -1;
      const after = advance(before, look, config, left);
      if (after.wouldAt === null && after.state === 'unpaid' && after.deadlineAt !== null)
        this.due.addAt({ id, trigger: 'wheel' }, Math.max(after.deadlineAt, at + left + 1));
      if (!known.has(id) || JSON.stringify(after) !== JSON.stringify(before)) changed.push(after);
    }
    await saveObservations(journal, this.digest, changed);
    const would = changed
      .filter(({ orderId, wouldAt }) => wouldAt && !known.get(orderId)?.wouldAt)
      .map(({ orderId }) => orderId);
    if (would.length > 0) log.info({ count: would.length, orderIds: would.slice(0, 20) }, 'orders would be cancelled');
  }
}
