/** What the mappings of one process share: a pool for each server, the Redis clients, the listener and the schedules. */
import { Semaphore } from 'async-mutex';
import type { Knex } from 'knex';
import { baseNameOf, type Config, type Robot, serverOf } from '../config/config.ts';
import { connectServer, lend } from '../db/connect.ts';
import { Gate } from '../db/journal/gate.ts';
import type { Journal } from '../db/journal/journal.ts';
import { migrate, pendingMigrations, requireMigrated } from '../db/journal/migrate.ts';
import { Batch } from '../lib/batch.ts';
import { connectRedis, ping, type RedisAddress, type RedisClient } from '../lib/redis/connect.ts';
import { Cron } from '../lib/time/cron.ts';
import { controller, settlesWithin } from '../lib/time/wait.ts';
import { AlertReview } from '../observe/alerts/review.ts';
import { audienceOf } from '../observe/alerts/robots.ts';
import type { Log } from '../observe/log.ts';
import type { Common } from '../observe/runtime.ts';
import { verifyServer } from '../ops/checks/start.ts';
import { GROUPS_AT_ONCE, type WorkerShare } from '../schedule/dispatcher.ts';
import { CAPACITY } from '../schedule/due-orders.ts';
import { Listener } from '../schedule/listener.ts';
import { CancelQueue } from '../schedule/queue.ts';
import { ShardEvents } from '../schedule/shard-events.ts';
import { Leases } from './leases.ts';

/** Up to this many mappings each keep the full number of orders in memory. More of them share that much. */
const FULL_SIZED = 4;

export class Shared {
  readonly leases = new Leases();
  readonly queues: CancelQueue[] = [];
  private readonly made = new Map<string, unknown>();
  private readonly pools: Knex[] = [];
  private readonly clients: RedisClient[] = [];
  private readonly sockets = controller();

  constructor(
    readonly configs: Config[],
    readonly common: Common,
    /** For what concerns no one mapping. */
    readonly log: Log,
    private readonly stop: AbortSignal,
  ) {}

  /** One mapping may use half of a shared pool, and one file three quarters, so that hung statements starve no other. */
  async database(config: Config): Promise<Knex> {
    const neighbours = this.onServer(config);
    const part = (share: number): Semaphore => new Semaphore(Math.ceil(config.limits.connections * share));
    const parts = neighbours.length > 1 ? [part(1 / 2)] : [];
    if (neighbours.some((other) => baseNameOf(other) !== baseNameOf(config)))
      parts.push(this.once(['part', serverOf(config), baseNameOf(config)], () => part(3 / 4)));
    return lend(await this.pool(config), connectionOptions(config), parts);
  }

  async gate(config: Config): Promise<Gate> {
    const [pool, options] = [await this.pool(config), connectionOptions(config)];
    const alike = this.onServer(config).filter(
      (other) => JSON.stringify(connectionOptions(other)) === JSON.stringify(options),
    );
    return this.once(
      ['gate', serverOf(config), options],
      () => new Gate(lend(pool, options), this.common.workerId, alike.length > 1),
    );
  }

  /** Starts and readings for the console go through here, so that dozens of them do not crowd out cancelling. */
  atLowPriority<Result>(config: Config, work: () => Promise<Result>): Promise<Result> {
    return this.once(['low priority', serverOf(config)], () => new Semaphore(2)).runExclusive(work);
  }

  checkServer(config: Config, journal: Journal): Promise<void> {
    return this.onceItWorks(['server', serverOf(config)], () => verifyServer({ config, journal }));
  }

  prepareTables(config: Config, db: Knex, mayMigrate: boolean): Promise<void> {
    return this.onceItWorks(['tables', config.database], async () => {
      if (!mayMigrate) await requireMigrated(db);
      // Asked on the pool first, since a migration's own connection would wait an hour on a silent server.
      else if ((await pendingMigrations(db)).length > 0) await migrate(config.database);
    });
  }

  redis(address: RedisAddress): RedisClient {
    return this.once(['redis', address], () => {
      this.sockets.signal.throwIfAborted();
      this.clients.push(connectRedis(address));
      return this.clients.at(-1)!;
    });
  }

  pings({ redis }: Config): Batch<void, void> {
    const gatherMs = this.configs.length > 1 ? 10 : 0;
    return this.once(
      ['pings', redis],
      () => new Batch<void, void>(gatherMs, () => ping(this.redis(redis)).then(() => [])),
    );
  }

  listener(config: Config): Listener {
    return this.once(
      ['listener', config.redis],
      () => new Listener({ config, redis: this.redis(config.redis), log: this.log }),
    );
  }

  shardEvents(config: Config): ShardEvents {
    return this.once(['events', baseNameOf(config), config.redis], () => new ShardEvents(this.sockets.signal));
  }

  cron({ scan }: Config): Cron {
    return this.once(['cron', scan.cron], () => new Cron(scan.cron));
  }

  /** One for the shards of a file that have the same robots. */
  alertReview(config: Config): AlertReview {
    const audience = audienceOf(config);
    const names = (): string[] => this.configs.flatMap((other) => (audienceOf(other) === audience ? other.name : []));
    return this.once(['alerts', audience], () => new AlertReview(names(), this.stop));
  }

  spacingOf({ url }: Robot): { nextAt: number } {
    return this.once(['robot', url], () => ({ nextAt: 0 }));
  }

  /** `jobs` is how many may run at once on its queue. */
  shareOf(config: Config): WorkerShare & { jobs: number } {
    const baseName = baseNameOf(config);
    const queue = this.once(['queue', baseName, config.redis], () => {
      this.queues.push(new CancelQueue({ ...this.common, config, redis: this.redis(config.redis) }));
      return this.queues.at(-1)!;
    });
    const turns = Math.max(GROUPS_AT_ONCE, Math.floor(config.limits.connections / 2));
    return {
      queue,
      jobs: GROUPS_AT_ONCE * this.configs.filter((other) => baseNameOf(other) === baseName).length,
      capacity: Math.ceil(CAPACITY * Math.min(1, FULL_SIZED / this.configs.length)),
      burstTurns: this.once(['bursts', serverOf(config)], () => new Semaphore(turns)),
    };
  }

  async close(patience: number): Promise<void> {
    for (const client of this.clients) client.disconnect();
    await settlesWithin(
      patience,
      Promise.allSettled([...this.pools.map((pool) => pool.destroy()), this.common.http.close()]),
    );
    this.sockets.abort();
  }

  private pool(config: Config): Promise<Knex> {
    return this.onceItWorks(['pool', serverOf(config)], async () => {
      // With several databases the login names none, or one that is gone would lock the others out.
      const databases = new Set(this.onServer(config).map(({ database }) => database.database));
      const address = { ...config.database, database: databases.size > 1 ? '' : config.database.database };
      const pool = await connectServer(address, { ...connectionOptions(config), abandon: this.sockets.signal });
      this.pools.push(pool);
      return pool;
    });
  }

  private onServer(config: Config): Config[] {
    const server = serverOf(config);
    return this.once(['mappings', server], () => this.configs.filter((other) => serverOf(other) === server));
  }

  private once<Thing>(key: unknown[], make: () => Thing): Thing {
    const text = JSON.stringify(key);
    if (!this.made.has(text)) this.made.set(text, make());
    return this.made.get(text) as Thing;
  }

  /** Like `once`, but a failure is not kept, so the next caller tries again. */
  private onceItWorks<Thing>(key: unknown[], make: () => Promise<Thing>): Promise<Thing> {
    return this.once(key, () =>
      make().catch((error: unknown) => {
        this.made.delete(JSON.stringify(key));
        throw error;
      }),
    );
  }
}

function connectionOptions({ database, orders, limits }: Config): {
  database: string;
  timezone?: string;
  connections: number;
} {
  return { database: database.database, timezone: orders.timezone, connections: limits.connections };
}
