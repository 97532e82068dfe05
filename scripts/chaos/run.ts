/** One seed, on servers of its own: trade, break things, let them heal, and audit. */
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { createPool, type Pool } from 'mysql2/promise';
import { startMysql } from '../servers/mysql.ts';
import { openProxy } from '../servers/proxy.ts';
import { startRedis } from '../servers/redis.ts';
import { Scratch } from '../servers/scratch.ts';
import { WorkerProcess } from '../worker-process.ts';
import { type Audit, audit, inFullSwing, outstanding, takeSnapshots } from './audit.ts';
import { withBuiltInChannel } from './built-in.ts';
import { Buyers, type ShopKind } from './buyers.ts';
import { injectFaults, REDIS_MEMORY, SCAN_WINDOW_MS, type World } from './faults.ts';
import { Random } from './random.ts';
import { Services } from './services.ts';
import { createShop, Shop } from './shop.ts';
import { Supervisor } from './supervisor.ts';
import { waitFor } from './wait.ts';

export type RunOptions = { seed: number; seconds: number; entry: string };
/** `log` has each fault with its time, and all that the workers printed. */
export type Report = Audit & { faults: number; log: string };
type CleanUp = () => unknown;

/** In every so-manyth seed, the shop's own code cancels, its file declares how it reopens, and its channel is built in. */
const EVERY = { via: 3, declares: 2, builtIn: 5 };
const WORKERS = 3;
/** Longer than anything that a healthy worker waits for: a silent connection, a lease, a claim, a breaker's probe. */
const PATIENCE_MS = 45_000;
/** Durable commits, with buffers small enough for several servers at once. */
const SMALL = [
  '--innodb-buffer-pool-size=64M',
  '--loose-innodb-redo-log-capacity=32M',
  '--loose-innodb-log-file-size=32M',
  '--performance-schema=OFF',
];

export async function runSeed({ seed, seconds, entry }: RunOptions): Promise<Report> {
  const cleanUps: CleanUp[] = [];
  try {
    const random = new Random(String(seed));
    const kind = {
      via: seed % EVERY.via === 0,
      declares: seed % EVERY.declares === 0,
      builtIn: seed % EVERY.builtIn === 0,
    };
    const { db, counters, ...world } = await setUp(entry, random, kind, cleanUps);
    const timeline: string[] = [];
    const healed = new AbortController();
    const storm = waitFor(() => inFullSwing(db))
      .then(() =>
        injectFaults(world, random.fork('faults'), seconds, (fault) => timeline.push(`${Date.now()} ${fault}`)),
      )
      .finally(() => healed.abort());
    const [snapshots] = await Promise.all([takeSnapshots(db, healed.signal), storm, world.buyers.run(healed.signal)]);
    await settle(db, world.workers, kind);

    const { calls, wechat, byHand } = world.services;
    const records = { ...kind, calls, wechat, byHand, counters, snapshots, deadlocks: world.buyers.shop.deadlocks };
    const { findings, exercised } = await audit(db, records, SCAN_WINDOW_MS);
    const complaints = world.workers.flatMap((worker) => [
      ...worker.complaints,
      ...(worker.ready ? [] : ['it never became ready again']),
    ]);
    if (complaints.length > 0) findings.push({ rule: 'a worker misbehaved', cases: complaints });
    const output = world.workers.flatMap(({ processes }) => processes.map((worker) => worker.output));
    const brakes = output.flatMap((text) => text.match(/.*paused by the brake.*/g) ?? []);
    if (brakes.length > 0) findings.push({ rule: 'a brake tripped with no cause', cases: brakes });
    return { findings, exercised, faults: timeline.length, log: [...timeline, ...output].join('\n') };
  } finally {
    for (const cleanUp of cleanUps.toReversed()) await cleanUp();
  }
}

async function setUp(
  entry: string,
  random: Random,
  kind: ShopKind,
  cleanUps: CleanUp[],
): Promise<World & { db: Pool; counters: Redis }> {
  const mysql = await startMysql({ durable: true, args: SMALL });
  cleanUps.push(() => mysql.remove());
  const redis = await startRedis({ args: ['--maxmemory', String(REDIS_MEMORY)] });
  cleanUps.push(() => redis.remove());
  const proxies = { mysql: await openProxy(mysql.port), redis: await openProxy(redis.port) };
  cleanUps.push(() => Promise.all([proxies.mysql.cut(), proxies.redis.cut()]));
  // The `redis` step has a Redis of its own, since the other one is emptied.
  const countersServer = await startRedis();
  const counters = new Redis(countersServer.url());
  cleanUps.push(
    () => countersServer.remove(),
    () => counters.disconnect(),
  );

  await createShop(mysql.url());
  const db = createPool({ uri: mysql.url('shop'), connectionLimit: 20, timezone: 'Z', allowPublicKeyRetrieval: true });
  const redisClient = new Redis(redis.url(), { retryStrategy: () => 100, maxRetriesPerRequest: null });
  const shopRedis = redisClient.duplicate({ enableOfflineQueue: false, maxRetriesPerRequest: 0 });
  for (const client of [redisClient, shopRedis]) {
    client.on('error', () => {});
    cleanUps.push(() => client.disconnect());
  }
  cleanUps.push(() => db.end().catch(() => {}));

  const shop = new Shop(db, shopRedis);
  const services = new Services(random.fork('services'), shop);
  cleanUps.push(() => services.close());

  // Only the workers go through the proxies.
  const env = {
    DATABASE_URL: mysql.url('shop').replace(`:${mysql.port}/`, `:${proxies.mysql.port}/`),
    REDIS_URL: `redis://127.0.0.1:${proxies.redis.port}`,
    COUNTERS_URL: countersServer.url(),
    SERVICES_URL: await services.listen(),
    REOPENS: kind.declares ? 'with-new-time' : '',
    SCAN_WINDOW: `${SCAN_WINDOW_MS}ms`,
  };
  const file = fileURLToPath(new URL(kind.via ? 'cancel-via.yaml' : 'order-timeout.yaml', import.meta.url));
  const folder = new Scratch('chaos-config');
  cleanUps.push(() => folder.remove());
  const config = kind.builtIn ? await withBuiltInChannel(file, services.wechat, folder.dir) : file;
  const spawn = (): WorkerProcess => new WorkerProcess(config, { entry, env });
  const workers = Array.from({ length: WORKERS }, () => new Supervisor(spawn));
  cleanUps.push(() => Promise.all(workers.map((worker) => worker.stop('SIGKILL'))));
  for (const worker of workers) worker.start();
  await Promise.all(workers.flatMap(({ processes }) => processes.map(({ ready }) => ready)));

  const buyers = new Buyers(shop, services, random.fork('buyers'), kind);
  return { db, counters, mysql, redis, redisClient, proxies, workers, services, buyers };
}

/** Waits for as long as the workers make progress. Nothing is restarted to help them. */
async function settle(db: Pool, workers: Supervisor[], kind: ShopKind): Promise<void> {
  let least = Number.POSITIVE_INFINITY;
  let giveUpAt = Date.now() + PATIENCE_MS;
  while (least > 0 && Date.now() < giveUpAt) {
    await sleep(500);
    const left = (await outstanding(db, kind)) + workers.filter(({ ready }) => !ready).length;
    if (left < least) giveUpAt = Date.now() + PATIENCE_MS;
    least = Math.min(least, left);
  }
}
