/**
 * Cancels the orders that were due before adoption, through the worker's own transaction. It keeps no position:
 * a cancelled order no longer matches, so a second run goes on where the first one stopped.
 */

import { Canceller } from '../cancel/canceller.ts';
import type { Outcome } from '../cancel/transaction.ts';
import { CANCEL_STEP, cancellingSteps } from '../config/config.ts';
import { messageOf } from '../errors.ts';
import { recordAction } from '../journal/actions.ts';
import { addCounts } from '../journal/counts.ts';
import { adopt, readState } from '../journal/mapping-state.ts';
import { migrate } from '../journal/migrate.ts';
import { EVERYTHING, pausesOver, readPauses } from '../journal/pauses.ts';
import { waitingWork } from '../journal/totals.ts';
import { liveWorkers } from '../journal/workers.ts';
import { verifyReads, verifyShop } from '../preflight/open-shop.ts';
import { nameRedis, ping } from '../redis/connect.ts';
import { timeLeft } from '../redis/time-left.ts';
import { DueOrders, type Range } from '../shop/due-orders.ts';
import { Clock } from '../time/clock.ts';
import { SECOND } from '../time/units.ts';
import { sleep } from '../time/wait.ts';
import { keysHold } from '../triggers/key-hold.ts';
import { counted } from '../wording.ts';
import { readAdoption } from './adoption.ts';
import { iso, type ShopContext } from './context.ts';
import { parseSince } from './since.ts';

/** `count` unpaid orders have deadlines from `since` to just short of `before`. */
export type Backlog = { count: number; since: string | null; before: string };

export type Tally = {
  cancelled: number;
  /** Journalled for a worker: they need a payment check or `cancelVia`, or they failed and will be tried again. */
  handedOver: number;
  /** Paid or extended meanwhile, or in the journal already. */
  skipped: number;
  /** These three stay as they are, for another run. */
  keyLive: number;
  busy: number;
  unreadable: number;
};

export type Backfill = Backlog &
  Tally & {
    /** Why it ended early. */
    stopped: string | null;
    /** The journal's unfinished work by step, which only a worker does. */
    waiting: Record<string, number>;
    workers: number;
  };

export type BackfillOptions = {
  since?: string;
  source: string;
  stop: AbortSignal;
  onProgress?(backlog: Backlog, tally: Tally): void;
};

const OFFERED_AT_ONCE = 200;
const BUSY_DELAYS = [100, 400, 1500];
/** A fresh order queues behind whatever a backfill has put in its lane. */
const MAX_WAITING = 1000;
const TALLIED: Record<Exclude<Outcome['kind'], 'outage'>, keyof Tally> = {
  cancelled: 'cancelled',
  deferred: 'handedOver',
  settled: 'skipped',
  notDue: 'skipped',
  busy: 'busy',
  failed: 'unreadable',
};

/** Writes nothing. */
export async function countBacklog(context: ShopContext, since?: string): Promise<Backlog> {
  await verifyReads(context.journal.db, context.config, context);
  return backlogIn(context, await rangeOf(context, since));
}

export async function backfill(context: ShopContext, options: BackfillOptions): Promise<Backfill> {
  const { config, journal, orders } = context;
  const { from, timeouts } = await rangeOf(context, options.since);
  await verifyShop(journal.db, config, context);
  await migrate(config.database);
  await adopt(journal, config.scan.window);
  const clock = new Clock();
  const range = { from, to: (await clock.sync(() => readState(journal))).adoptedAt - 1, timeouts };
  const backlog = await backlogIn(context, range);
  // Recorded first, so that a run which is killed has left its mark too.
  const detail = `${counted(backlog.count, 'order')}${backlog.since ? ` due since ${backlog.since}` : ''}`;
  await recordAction(journal, { source: options.source, action: 'backfill', detail });

  const tally: Tally = { cancelled: 0, handedOver: 0, skipped: 0, keyLive: 0, busy: 0, unreadable: 0 };
  const parts = { ...context, clock, tally, stop: options.stop, canceller: new Canceller(context) };
  const size = Math.min(OFFERED_AT_ONCE, config.limits.ordersPerSecond ?? OFFERED_AT_ONCE);

  async function run(): Promise<string | null> {
    options.onProgress?.(backlog, tally);
    const dueOrders = new DueOrders(journal.db, orders);
    if (await keysHold(context, await dueOrders.newest(timeouts), await readAdoption(context))) {
      return 'Recent keys outlive their deadlines, so the mapping may be wrong. Run `order-timeout doctor`.';
    }
    for await (const page of dueOrders.pages(range)) {
      for (let start = 0; start < page.length; start += size) {
        await waitForWorkers(parts);
        const obstacle = await obstacleTo(parts);
        if (obstacle) return obstacle;
        const ids = page.slice(start, start + size).map(({ id }) => id);
        await cancelSome(parts, ids);
        options.onProgress?.(backlog, tally);
      }
    }
    return null;
  }

  const stopped = await run();
  const waiting: Backfill['waiting'] = {};
  for (const { lane, count } of await waitingWork(journal)) waiting[lane] = (waiting[lane] ?? 0) + count;
  return { ...backlog, ...tally, stopped, waiting, workers: (await liveWorkers(journal)).length };
}

async function rangeOf(context: ShopContext, since: string | undefined): Promise<Range> {
  const { now, adoptedAt } = await readAdoption(context);
  return {
    from: since === undefined ? 0 : Math.max(0, await parseSince(context, since, now)),
    to: adoptedAt - 1,
    timeouts: await context.orders.deadlines.timeouts(context.journal.db),
  };
}

async function backlogIn({ journal, orders }: ShopContext, range: Range): Promise<Backlog> {
  const count = range.from > range.to ? 0 : await new DueOrders(journal.db, orders).count(range);
  return { count, since: iso(range.from || null), before: iso(range.to + 1) };
}

type Parts = ShopContext & { clock: Clock; canceller: Canceller; tally: Tally; stop: AbortSignal };

async function obstacleTo({ config, journal, redis, stop }: Parts): Promise<string | undefined> {
  if (stop.aborted) return 'It was interrupted.';
  if ((await pausesOver(journal, cancellingSteps(config))).length > 0) {
    return 'Cancelling is paused. See `order-timeout status`.';
  }
  // A worker goes on without the keys' second opinion, because its orders cannot wait. These can.
  return ping(redis).then(
    () => undefined,
    (error: unknown) => `${nameRedis(config.redis)} cannot be asked for live keys: ${messageOf(error)}`,
  );
}

async function waitForWorkers({ config, journal, stop }: Parts): Promise<void> {
  while (!stop.aborted && (await liveWorkers(journal)).length > 0) {
    const paused = (await readPauses(journal)).map(({ step }) => step);
    if (paused.some((step) => [EVERYTHING, ...cancellingSteps(config)].includes(step))) return;
    const crowded = (await waitingWork(journal)).some(
      ({ lane, state, count }) => state === 'open' && count > MAX_WAITING && !paused.includes(lane),
    );
    if (!crowded) return;
    await sleep(SECOND / 2, stop);
  }
}

async function cancelSome(parts: Parts, ids: string[]): Promise<void> {
  const { journal, clock, canceller, tally, stop } = parts;
  const started = performance.now();
  const lefts = await timeLeft(parts.redis, parts.config, ids);
  const clear = ids.filter((_, index) => (lefts[index] ?? 0) < 0).map((id) => ({ id, trigger: 'backfill' as const }));
  tally.keyLive += ids.length - clear.length;

  const before = tally.cancelled;
  await Promise.all(
    clear.map(async (sighting) => {
      let outcome = await canceller.cancel(sighting);
      for (const delay of BUSY_DELAYS) {
        if (outcome.kind !== 'busy' || stop.aborted) break;
        await sleep(delay, stop);
        outcome = await canceller.cancel(sighting);
      }
      if (outcome.kind === 'outage') throw outcome.outage;
      tally[TALLIED[outcome.kind]]++;
    }),
  );

  // Their lateness is years, and says nothing about the worker, so only their number is counted.
  const count = tally.cancelled - before;
  const at = clock.now();
  if (count > 0) {
    await addCounts(journal, [
      { metric: 'cancelled', at, step: '', label: 'backfill', count },
      { metric: 'succeeded', at, step: CANCEL_STEP, label: '1', count },
    ]);
  }
  // Resting as long as it worked leaves the shop half of the time, and more when the server slows down.
  if (!parts.config.limits.ordersPerSecond) await sleep(performance.now() - started, stop);
}
