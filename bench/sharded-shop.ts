/** Tables of orders on one server or several. Those of one server give back to one table of SKUs. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pool } from 'mysql2/promise';
import { type MysqlServer, startMysql } from '../scripts/servers/mysql.ts';
import { WorkerProcess } from '../scripts/worker-process.ts';
import { commandOf } from './contenders.ts';
import { numberOf, openPool } from './database.ts';
import type { Rig } from './rig.ts';
import { deadlineSql, type Schedule } from './schedule.ts';
import { createNumbers, insertRows, SKUS } from './shop.ts';

export const SCAN_MS = 30_000;
const GIVE_UP_MS = 120_000;

/** Each has a database of its name, so that its statements count apart. */
export type User = 'sharded' | 'single';

export class ShardedShop {
  private constructor(
    private readonly rig: Rig,
    private readonly servers: MysqlServer[],
    readonly pools: Pool[],
    readonly count: number,
  ) {}

  static async create(rig: Rig, count: number, serverCount: number): Promise<ShardedShop> {
    const servers = await Promise.all(
      Array.from({ length: serverCount }, () => startMysql({ flavor: 'mysql', durable: true })),
    );
    for (const [index, server] of servers.entries()) {
      const db = openPool(server.url(), 1);
      await db.query('CREATE DATABASE bench');
      await createNumbers(db);
      for (const user of ['single', 'sharded']) {
        await db.query(`CREATE DATABASE ${user}`);
        await db.query(`USE ${user}`);
        await db.query(`CREATE USER ${user}@'127.0.0.1' IDENTIFIED BY ?`, [new URL(server.url()).password]);
        await db.query(`GRANT ALL ON ${user}.* TO ${user}@'127.0.0.1'`);
        await db.query('CREATE TABLE sku (id INT PRIMARY KEY, stock BIGINT NOT NULL)');
        await insertRows(db, 'INSERT INTO sku SELECT i, 0', 1, SKUS);
        for (let shard = index; shard < (user === 'single' ? 1 : count); shard += serverCount) {
          await db.query(`CREATE TABLE orders_${shard} (id BIGINT PRIMARY KEY, sku_id INT NOT NULL, status TINYINT NOT NULL,
            expire_time DATETIME(3) NOT NULL, cancel_time DATETIME(3), KEY (status, expire_time))`);
        }
      }
      await db.end();
    }
    return new ShardedShop(
      rig,
      servers,
      servers.map((server) => openPool(server.url('sharded'), 2)),
      count,
    );
  }

  async startWorker(user: User): Promise<WorkerProcess> {
    const shards = Array.from({ length: user === 'single' ? 1 : this.count }, (_, N) => {
      const DATABASE_URL = Object.assign(new URL(this.servers[N % this.servers.length]!.url(user)), {
        username: user,
      }).href;
      return [N, { N, DATABASE_URL }];
    });
    const table = 'orders_${N}';
    const from = `SELECT id AS order_id, sku_id AS target, 1 AS amount FROM ${table} WHERE id IN (:ids)`;
    const cancel = 'status = 9, cancel_time = NOW(3)';
    const config = {
      shards: Object.fromEntries(shards),
      redis: this.rig.servers.redis.url(),
      orders: {
        table,
        id: 'id',
        unpaid: 'status = 0',
        paid: 'status = 1',
        cancel,
        deadline: 'expire_time',
        timezone: 'UTC',
      },
      steps: [{ name: 'stock', restore: { from, table: 'sku', key: 'id', set: 'stock = stock + :amount' } }],
      console: { port: 0 },
    };
    const file = join(this.rig.dir, `${user}.yaml`);
    writeFileSync(file, JSON.stringify(config));
    const worker = new WorkerProcess(file, { cwd: this.rig.dir, entry: commandOf(this.rig) });
    await worker.ready;
    return worker;
  }

  addOrders(shard: number, schedule: Schedule): Promise<void> {
    const insert = `INSERT INTO orders_${shard} SELECT i, 1 + CRC32(i) % ${SKUS}, 0, ${deadlineSql(schedule, 'i')}, NULL`;
    return insertRows(this.pools[shard % this.pools.length]!, insert, schedule.first, schedule.last);
  }

  /** One number from each server. */
  onEach(sql: string): Promise<number[]> {
    return Promise.all(this.pools.map((db) => numberOf(db, sql)));
  }

  async total(sql: string): Promise<number> {
    return (await this.onEach(sql)).reduce((sum, one) => sum + one);
  }

  async remove(): Promise<void> {
    await Promise.all(this.pools.map((db) => db.end()));
    await Promise.all(this.servers.map((server) => server.remove()));
  }
}

/** Five seconds after the first scan that is at least this far away. */
export function afterScan(ms: number): number {
  return Math.ceil((Date.now() + ms) / SCAN_MS) * SCAN_MS + 5000;
}

export async function waitFor(condition: () => Promise<boolean>): Promise<void> {
  for (const until = Date.now() + GIVE_UP_MS; !(await condition()); await sleep(100))
    if (Date.now() > until) throw new Error('The shards did not get there in time.');
}
