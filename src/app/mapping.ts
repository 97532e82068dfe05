/** Builds the parts of one mapping, starts them and stops them. */
import { cancelWork } from '../cancel/attempt.ts';
import { reviewCopy } from '../cancel/brakes/copy.ts';
import { withGuards } from '../cancel/guards.ts';
import { openTrades, type WithTrades } from '../cancel/payment.ts';
import { lookUpIndexes, openShop, type Shop } from '../cancel/shop.ts';
import { type Config, outsideSteps } from '../config/config.ts';
import type { Gate } from '../db/journal/gate.ts';
import { adopt, readState } from '../db/journal/mapping-state.ts';
import { firstAttempt } from '../lib/redis/connect.ts';
import { MINUTE, SECOND } from '../lib/time/units.ts';
import { controller, nextTick, repeat, settlesWithin } from '../lib/time/wait.ts';
import { Alerts } from '../observe/alerts/alerts.ts';
import { type Health, healthOf } from '../observe/health.ts';
import { createRuntime, type Runtime } from '../observe/runtime.ts';
import { verifyMapping } from '../ops/checks/start.ts';
import { idsNumbered } from '../ops/look-up.ts';
import { Dispatcher } from '../schedule/dispatcher.ts';
import type { CancelQueue } from '../schedule/queue.ts';
import { Triggers } from '../schedule/triggers.ts';
import { followUpWork } from '../steps/follow-up.ts';
import { Runner } from '../steps/runner.ts';
import { Heartbeat, SLOW_BEAT } from './heartbeat.ts';
import type { Shared } from './shared.ts';
import { startUpkeep } from './upkeep.ts';

/** How long work in progress gets at a stop. With the clean-up after it, that stays under 25 s whatever is down. */
export const PATIENCE = 10 * SECOND;
export const CLEAN_UP = 2 * SECOND;

export type RunningMapping = Runtime &
  Shop & {
    alerts: Alerts;
    queue: CancelQueue;
    /** Resolves once its triggers have begun, if it holds the lease. */
    begun: Promise<void> | undefined;
    health(): Health;
    check(texts: string[]): Promise<void>;
    stop(): Promise<void>;
  };

/** A mapping of this process: running, or with the `failure` of its last start. */
export type Slot = { config: Config; running?: RunningMapping; failure?: string };

type Opened = Runtime & Shop & WithTrades & { gate: Gate };

/** Does all that can fail or wait long, and leaves nothing running. */
export async function openMapping(shared: Shared, config: Config, mayMigrate: boolean): Promise<Opened> {
  const db = await shared.database(config);
  const journal = { db, name: config.name };
  const shop = await shared.atLowPriority(config, async () => {
    const opened = await openShop(db, config);
    await shared.checkServer(config, journal);
    await verifyMapping({ config, journal, ...opened });
    return opened;
  });
  const trades = await openTrades(db, { ...shop, config, http: shared.common.http });
  // Outside the low-priority turns, since a migration may wait for minutes.
  await shared.prepareTables(config, db, mayMigrate);
  const servers = { config, journal, redis: shared.redis(config.redis) };
  const runtime = await shared.atLowPriority(config, async () => {
    await adopt(journal, config);
    await reviewCopy(servers, await readState(journal));
    return createRuntime(servers, shared.common);
  });
  const steps = outsideSteps(config);
  const addresses = [config.redis, ...steps.flatMap((step) => (step.kind === 'redis' ? step.address : []))];
  await Promise.all(addresses.map((address) => firstAttempt(shared.redis(address))));
  return { ...shop, ...runtime, trades, gate: await shared.gate(config) };
}

export async function startMapping(shared: Shared, opened: Opened): Promise<RunningMapping> {
  const { config, journal, log, outages, meter, orders } = opened;
  const alerts = new Alerts(opened, (robot) => shared.spacingOf(robot));
  const context = {
    ...opened,
    alerts,
    cron: shared.cron(config),
    listener: shared.listener(config),
    shardEvents: shared.shardEvents(config),
    leases: shared.leases,
    review: shared.alertReview(config),
  };

  const share = shared.shareOf(config);
  const runners = new Map<string, Runner>();
  const groups = withGuards(context, runners);
  const dispatcher = new Dispatcher(groups, share);
  const works = cancelWork({ ...context, cancel: (candidate) => dispatcher.cancel(candidate) });
  for (const step of [...config.followUps, ...config.onLatePayment]) {
    const redis = shared.redis(step.kind === 'redis' ? step.address : config.redis);
    works.push(followUpWork({ ...context, redis }, step));
  }
  const reminding = config.reminders[0] && (await import('../schedule/reminders.ts'));
  if (reminding) works.push(...reminding.Reminders.work(context));
  for (const work of works) runners.set(work.step, new Runner(opened, work, runners));

  // At a stop no more work is taken on. What is under way is halted when it has had its time.
  const [stopping, halting] = [controller(), controller()];
  const stop = stopping.signal;
  const heartbeat = new Heartbeat(context, alerts, runners);
  let lease: { triggers: Triggers; lost: AbortController; begun: Promise<void> } | undefined;
  let activeAt = performance.now();

  async function beat(): Promise<void> {
    const summary = await heartbeat.beat();
    for (const step of summary?.due ?? []) runners.get(step)?.wake();
    if (summary?.reconnected) lease?.triggers.afterGap();
    if (summary && outages.current().some(({ server }) => server === 'mysql'))
      await lookUpIndexes(journal.db, opened).catch(() => {});
    if (!summary || !heartbeat.leading || summary.pending || summary.due[0] || outages.current()[0])
      activeAt = performance.now();
    const changed = heartbeat.leading !== (lease !== undefined);
    // After the clock is put back they restart too, since the times that they remember are by the old clock.
    if (stop.aborted || !(changed || summary?.rewound)) return;
    if (changed) log.info(heartbeat.leading ? 'this worker runs the triggers' : 'another worker runs the triggers now');
    lease?.lost.abort();
    lease = undefined;
    if (!heartbeat.leading) return;
    const triggers = new Triggers(context, dispatcher.due, reminding && new reminding.Reminders(context, runners));
    const lost = controller();
    stop.addEventListener('abort', () => lost.abort(), { signal: lost.signal });
    startUpkeep(context, lost.signal);
    lease = { triggers, lost, begun: triggers.start(lost.signal) };
  }
  async function keepBeating(): Promise<void> {
    while (!stop.aborted) {
      await nextTick(performance.now() - activeAt < MINUTE / 4 ? SECOND : SLOW_BEAT, stop);
      if (!stop.aborted) await beat();
    }
    await heartbeat.resign();
  }

  share.queue.serve(groups, share.jobs);
  const dispatching = dispatcher.run(halting.signal);
  const running = Promise.all([...runners.values()].map((runner) => runner.run(stop, halting.signal)));
  const pings = shared.pings(config);
  void alerts.deliver(stop);
  void repeat(SECOND, stop, () => outages.guard('Redis', () => pings.ask(), 'redis'));
  void repeat(SECOND, stop, () => outages.guard('counting', () => meter.write(journal)));
  await beat();
  const beating = keepBeating();

  const checks = new Set<Promise<unknown>>();
  return {
    ...context,
    queue: share.queue,
    begun: lease?.begun,
    health: () => healthOf(heartbeat.reachesMysql, outages),
    async check(texts) {
      // Only an order that is due is cancelled, so a text may be taken both as an id and as a number.
      const check = idsNumbered(opened, texts).then((numbered) =>
        dispatcher.check([...new Set([...texts.flatMap((text) => orders.parseId(text) ?? []), ...numbered])]),
      );
      checks.add(check);
      await check.finally(() => checks.delete(check));
    },
    async stop() {
      stopping.abort();
      await settlesWithin(PATIENCE, Promise.allSettled([beating, running, ...checks]));
      for (const runner of runners.values()) runner.interrupt();
      await settlesWithin(CLEAN_UP, running);
      halting.abort();
      await settlesWithin(CLEAN_UP, dispatching);
      // A scan that is still under way is about to lose its pool, which is no outage.
      log.level = 'silent';
    },
  };
}
