/** The only place that wires the parts together, starts them and stops them. */
import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Knex } from 'knex';
import { Agent } from 'undici';
import { Alerts } from './alerts/alerts.ts';
import { cancelWork } from './cancel/cancel-lane.ts';
import { Canceller } from './cancel/canceller.ts';
import { cancelGroup, retryAfterOutage } from './cancel/job.ts';
import { Queues } from './cancel/queues.ts';
import { CANCEL_STEP, type Config, type RedisStep } from './config/config.ts';
import { startConsole } from './console/server.ts';
import { adopt, readState } from './journal/mapping-state.ts';
import { migrate, requireMigrated } from './journal/migrate.ts';
import { createLog } from './log.ts';
import { Meter } from './metrics/meter.ts';
import { openShop, type Shop, verifyShop } from './preflight/open-shop.ts';
import { RetryDelays } from './recovery/delays.ts';
import { Lanes } from './recovery/lanes.ts';
import { Outages } from './recovery/outages.ts';
import { connectRedis, firstAttempt, ping, type RedisClient } from './redis/connect.ts';
import { redactor } from './secrets.ts';
import { DueOrders } from './shop/due-orders.ts';
import { connectDatabase } from './sql/connect.ts';
import { followUpWork } from './steps/follow-up.ts';
import { Clock } from './time/clock.ts';
import { SECOND } from './time/units.ts';
import { repeat, settlesWithin } from './time/wait.ts';
import { SecondOpinion } from './triggers/second-opinion.ts';
import { Triggers } from './triggers/triggers.ts';
import { startDuties } from './upkeep/duties.ts';
import { healthOf } from './upkeep/health.ts';
import { Heartbeat } from './upkeep/heartbeat.ts';
import type { Worker } from './worker-type.ts';

/** How long work in progress gets at a stop. With the clean-up after it, that stays under 25 s whatever is down. */
const PATIENCE = 10 * SECOND;
const CLEAN_UP = 2 * SECOND;

export async function runWorker(config: Config, options = { migrate: true }): Promise<Worker> {
  const sockets = new AbortController();
  setMaxListeners(0, sockets.signal);
  const pool = { ...config.limits, timezone: config.orders.timezone, abandon: sockets.signal };
  const db = await connectDatabase(config.database, pool);
  async function closeDatabase(): Promise<void> {
    await settlesWithin(CLEAN_UP, db.destroy());
    sockets.abort();
  }
  try {
    const shop = await openShop(db, config);
    await verifyShop(db, config, shop);
    await (options.migrate ? migrate(config.database) : requireMigrated(db));
    return await start(config, db, shop, closeDatabase);
  } catch (error) {
    await closeDatabase();
    throw error;
  }
}

async function start(config: Config, db: Knex, shop: Shop, closeDatabase: () => Promise<void>): Promise<Worker> {
  const redact = redactor(config.secrets);
  const log = createLog(config.name, redact);
  const journal = { db, name: config.name };
  const clock = new Clock();
  await adopt(journal, config.scan.window);
  const state = await clock.sync(() => readState(journal));

  const stopping = new AbortController();
  const stop = stopping.signal;
  setMaxListeners(0, stop);
  const redis = connectRedis(config.redis);
  const stepClients = new Map<RedisStep, RedisClient>();
  for (const step of [...config.followUps, ...config.onLatePayment]) {
    if (step.kind === 'redis') stepClients.set(step, connectRedis(step.address));
  }
  const clients = [redis, ...stepClients.values()];
  await Promise.all(clients.map(firstAttempt));

  const base = { ...shop, config, journal, redis, clock, log, redact, workerId: randomBytes(8).toString('hex') };
  // Each call has a time-out of its own.
  const agent = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  const parts = { ...base, agent, meter: new Meter(clock), outages: new Outages(base), queues: new Queues(base) };
  const { meter, outages, queues } = parts;
  const alerts = new Alerts(parts);

  const lanes = new Lanes({
    ...parts,
    delays: new RetryDelays(config),
    wakeLater: (lane, delay) => queues.addRetry(lane, delay),
  });
  const cancelling = {
    ...parts,
    canceller: new Canceller(parts),
    onCancelled: () => lanes.wake(config.followUps[0]?.name ?? ''),
    onDeferred: () => lanes.wake(CANCEL_STEP),
  };
  lanes.add(cancelWork(cancelling));
  for (const step of [...config.followUps, ...config.onLatePayment]) {
    lanes.add(followUpWork({ ...parts, redisOf: (own) => stepClients.get(own) ?? redis }, step));
  }

  const secondOpinion = new SecondOpinion(parts);
  secondOpinion.follow(state);
  const triggers = new Triggers({ ...cancelling, secondOpinion, dueOrders: new DueOrders(db, shop.orders), stop });
  let leading: Promise<void> | undefined;
  const heartbeat = new Heartbeat({
    ...parts,
    alerts,
    lanes: lanes.names,
    onLease(lost) {
      leading = triggers.lead(lost);
      startDuties({ ...parts, alerts }, lost);
    },
    onState: (latest) => secondOpinion.follow(latest),
    onReturn: () => triggers.scan.reachBack(),
  });

  queues.work({
    cancel: (sightings) => cancelGroup(triggers.job, sightings),
    giveUp: (sightings) => retryAfterOutage(triggers.job, sightings),
    wake: (lane) => lanes.wake(lane),
  });
  lanes.start(stop);
  const triggering = triggers.run();
  void alerts.deliver(stop, () => heartbeat.leading);
  void repeat(SECOND, stop, () => outages.guard('Redis', () => ping(redis), 'redis'));
  void repeat(SECOND, stop, () => outages.guard('counting', () => meter.write(journal)));
  await heartbeat.beat(stop);
  const beating = repeat(SECOND, stop, () => heartbeat.beat(stop));
  const server = await startConsole({ ...parts, health: () => healthOf(heartbeat, outages) });
  await leading;
  log.info({ console: server?.url }, 'worker ready');

  const checks = new Set<Promise<void>>();
  async function shutDown(): Promise<void> {
    log.info('worker stopping');
    stopping.abort();
    await Promise.all([
      settlesWithin(
        PATIENCE,
        beating.then(() => heartbeat.resign()),
      ),
      settlesWithin(PATIENCE, Promise.allSettled([triggering, ...checks])),
      queues.close(PATIENCE),
      lanes.finish(PATIENCE),
    ]);
    await settlesWithin(CLEAN_UP, Promise.allSettled([meter.write(journal), server?.close()]));
    for (const client of clients) client.disconnect();
    await Promise.all([closeDatabase(), settlesWithin(CLEAN_UP, agent.destroy())]);
    log.info('worker stopped');
  }

  let stopped: Promise<void> | undefined;
  return {
    async check(ids) {
      if (stopped) throw new Error('The worker has been stopped.');
      const check = triggers.check(ids.flatMap((id) => shop.orders.parseId(idText(id)) ?? []));
      checks.add(check);
      await check.finally(() => checks.delete(check));
    },
    stop: () => (stopped ??= shutDown()),
  };
}

function idText(id: string | number | bigint): string {
  if (typeof id !== 'number' || Number.isSafeInteger(id)) return String(id);
  throw new TypeError(`${id} is not a safe integer, so it may have been rounded to another order's id. Pass a string.`);
}
