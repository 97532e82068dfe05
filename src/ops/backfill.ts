/**
 * Cancels the orders that were due before adoption, through the worker's own transaction. It keeps no position:
 * a cancelled order no longer matches, so a second run goes on where the first one stopped.
 */

import type { Outcome } from '../cancel/candidate.ts';
import { withGuards } from '../cancel/guards.ts';
import { recordAction } from '../db/journal/actions.ts';
import { adopt, saveState } from '../db/journal/mapping-state.ts';
import { migrate } from '../db/journal/migrate.ts';
import { readPauses } from '../db/journal/pauses.ts';
import { waitingWork } from '../db/journal/totals.ts';
import { liveWorkers } from '../db/journal/workers.ts';
import { badRowIn, readNow } from '../db/query.ts';
import { latestOrders } from '../db/shop/latest-orders.ts';
import { UnpaidOrders } from '../db/shop/unpaid-orders.ts';
import { messageOf } from '../lib/errors.ts';
import { chunksOf } from '../lib/lists.ts';
import { nameRedis, ping } from '../lib/redis/connect.ts';
import { SECOND } from '../lib/time/units.ts';
import { sleep } from '../lib/time/wait.ts';
import type { Text } from '../lib/words/text.ts';
import { createCommon, createRuntime } from '../observe/runtime.ts';
import { Dispatcher } from '../schedule/dispatcher.ts';
import { type Adoption, countDue, readAdoption } from './adoption.ts';
import { verifyMapping, verifyReads, verifyServer } from './checks/start.ts';
import { iso, type ShopContext } from './context.ts';
import { checkZone } from './doctor/zone.ts';
import { parseSince } from './since.ts';
import { holdOf } from './standing.ts';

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
  /** Locked, or held back by a brake. */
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
  source: Text;
  stop: AbortSignal;
  onProgress?(backlog: Backlog, tally: Tally): void;
};

const OFFERED_AT_ONCE = 200;
const BUSY_DELAYS = [100, 400, 1500];
/** A fresh order queues behind whatever a backfill has put at its step. */
const MAX_WAITING = 1000;
const TALLIED: Record<Outcome['kind'], keyof Tally> = {
  cancelled: 'cancelled',
  journalled: 'handedOver',
  keyLive: 'keyLive',
  settled: 'skipped',
  notDue: 'skipped',
  busy: 'busy',
  unproven: 'busy',
  failed: 'unreadable',
};

/** Writes nothing. */
export async function countBacklog(context: ShopContext, since?: string): Promise<Backlog> {
  await verifyReads(context);
  return backlogOf(context, await startOf(context, since), await readAdoption(context));
}

export async function backfill(context: ShopContext, options: BackfillOptions): Promise<Backfill> {
  const { config, journal, orders } = context;
  // First, so that a bad `since` is refused before anything is written.
  const from = await startOf(context, options.since);
  await verifyServer(context);
  await verifyMapping(context);
  await migrate(config.database);
  await adopt(journal, config);
  const adoption = await readAdoption(context);
  const backlog = await backlogOf(context, from, adoption);
  // Recorded first, so that a run which is killed has left its mark too.
  const detail = { code: 'orders due since', count: backlog.count, since: backlog.since } as const;
  await recordAction(journal, { source: options.source, action: 'backfill', detail });

  const tally: Tally = { cancelled: 0, handedOver: 0, skipped: 0, keyLive: 0, busy: 0, unreadable: 0 };
  const runtime = await createRuntime(context, await createCommon([config], { silent: true }));
  const dispatcher = new Dispatcher(withGuards({ ...context, ...runtime }));
  const size = Math.min(OFFERED_AT_ONCE, config.limits.ordersPerSecond ?? OFFERED_AT_ONCE);
  const { stop } = options;

  async function cancelOne(id: string): Promise<void> {
    let outcome = await dispatcher.cancel({ id, trigger: 'backfill' });
    for (const delay of BUSY_DELAYS) {
      if (outcome.kind !== 'busy' || stop.aborted) break;
      await sleep(delay, stop);
      outcome = await dispatcher.cancel({ id, trigger: 'backfill' });
    }
    tally[TALLIED[outcome.kind]]++;
  }

  async function run(): Promise<string | null> {
    options.onProgress?.(backlog, tally);
    let zoneChecked = false;
    const unpaid = new UnpaidOrders(journal.db, orders);
    for await (const page of unpaid.pages({ from, to: adoption.adoptedAt - 1, timeouts: await unpaid.timeouts() })) {
      for (const some of chunksOf(page, size)) {
        let obstacle = await obstacleTo(context, adoption, stop);
        // Only now is Redis known to answer, and the zone is checked against its keys.
        if (!zoneChecked) obstacle ??= await wrongZone(context);
        zoneChecked = true;
        if (obstacle) return obstacle;
        const started = performance.now();
        await Promise.all(some.map(({ id }) => cancelOne(id)));
        await runtime.meter.write(journal);
        options.onProgress?.(backlog, tally);
        // Resting as long as it worked leaves the shop half of the time, and more when the server slows down.
        if (!config.limits.ordersPerSecond) await sleep(performance.now() - started, stop);
      }
    }
    return null;
  }

  const done = new AbortController();
  const [stopped] = await Promise.all([run().finally(() => done.abort()), dispatcher.run(done.signal)]);
  await saveState(journal, { beforeAdoption: await countDue(context, 0, adoption.adoptedAt) });
  const waiting: Backfill['waiting'] = {};
  for (const { step, count } of await waitingWork(journal)) waiting[step] = (waiting[step] ?? 0) + count;
  return { ...backlog, ...tally, stopped, waiting, workers: (await liveWorkers(journal)).length };
}

async function startOf(context: ShopContext, since: string | undefined): Promise<number> {
  return since === undefined ? 0 : Math.max(0, await parseSince(context, since, await readNow(context.journal.db)));
}

async function backlogOf(context: ShopContext, from: number, { adoptedAt }: Adoption): Promise<Backlog> {
  return { count: await countDue(context, from, adoptedAt), since: iso(from || null), before: iso(adoptedAt) };
}

/** In a wrong zone, orders that look old may still have time. */
async function wrongZone(context: ShopContext): Promise<string | undefined> {
  const latest = await latestOrders(context.journal.db, context.orders).catch((error: unknown) => void badRowIn(error));
  const { level, message, fix } = await checkZone(context, latest ?? []);
  return level === 'failed' ? `${message} ${fix}` : undefined;
}

/** Why the next group must not go. While the workers are far behind with what they have been handed, this waits. */
async function obstacleTo(context: ShopContext, adoption: Adoption, stop: AbortSignal): Promise<string | undefined> {
  const { config, journal, redis } = context;
  for (;;) {
    if (stop.aborted) return 'It was interrupted.';
    const held = await holdOf(context, adoption);
    if (held) return held;
    const paused = (await readPauses(journal)).map(({ step }) => step);
    const waiting = (await liveWorkers(journal)).length > 0 ? await waitingWork(journal) : [];
    if (!waiting.some(({ step, state, count }) => state === 'open' && count > MAX_WAITING && !paused.includes(step)))
      break;
    await sleep(SECOND / 2, stop);
  }
  // A worker goes on without the key check, because its orders cannot wait. These can.
  return ping(redis).then(
    () => undefined,
    (error: unknown) => `${nameRedis(config.redis)} cannot be asked for live keys: ${messageOf(error)}`,
  );
}
