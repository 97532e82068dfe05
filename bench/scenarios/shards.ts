/**
 * Many shards in one worker: idle, with one of them flooded, all at once, and spread over three workers.
 *
 * The shards of a server give back to one table of SKUs. Orders have one line and no key. The idle count leaves out
 * each shard's hourly full scan, and lateness ends at the order's own `NOW(3)`. It is one run.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkerProcess } from '../../scripts/worker-process.ts';
import { rowsOf } from '../database.ts';
import { quantile } from '../quantiles.ts';
import { format, type Report, target } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { afterScan, SCAN_MS, ShardedShop, type User, waitFor } from '../sharded-shop.ts';
import { sleepUntil } from '../trial.ts';
import { cpuSeconds, peakMegabytes } from '../usage.ts';

const SHARDS = 64;
const CONNECTIONS = 8;
const STOCK = 'SELECT SUM(stock) FROM sku';

export async function shards(rig: Rig): Promise<Report> {
  const shop = await ShardedShop.create(rig, SHARDS, 2);
  const workers: WorkerProcess[] = [];
  try {
    return await measure(rig, shop, workers);
  } finally {
    await Promise.all(workers.map((worker) => worker.stop()));
    for (const { msg } of workers.flatMap(({ log }) => log.filter(({ level }) => level >= 50)).slice(0, 3))
      console.error(`    logged: ${msg}`);
    await shop.remove();
  }
}

async function measure(rig: Rig, shop: ShardedShop, workers: WorkerProcess[]): Promise<Report> {
  const [single, first] = [await shop.startWorker('single'), await shop.startWorker('sharded')];
  workers.push(first, single);
  const pid = Number(first.child.pid);
  const idle = await idleHour(rig, shop, pid);
  await workers.pop()?.stop();

  const load = new Load(shop);
  const [floodSize, each] = [scaled(rig, 100_000), scaled(rig, 1500)];
  const lateness = await load.flood(floodSize);
  const alone = await load.burst(each);
  const [megabytes, { connections }] = [peakMegabytes(pid), load];

  workers.push(await shop.startWorker('sharded'), await shop.startWorker('sharded'));
  await waitFor(async () => (await leases(shop)).filter((held) => held <= Math.ceil(SHARDS / 3)).length === 3);
  const spread = await leases(shop);
  const together = await load.burst(each);
  await first.stop('SIGKILL');
  const killedAt = Date.now();
  await waitFor(async () => (await leases(shop)).length === 2);
  const moved = (Date.now() - killedAt) / 1000;

  const rows: [string, number | string][] = [
    ['Statements in an idle hour, one mapping', idle.single],
    [`The same, ${SHARDS} shards`, idle.sharded],
    ['Seconds of CPU in that hour', idle.cpu],
    [`p99 lateness in ms of one shard, while another drains ${format(floodSize)}`, lateness],
    [`Orders a second, ${format(each)} due in each shard, one worker`, alone],
    ['The same, three workers', together],
    ['Leases of the three', spread.join(', ')],
  ];
  return {
    tables: [
      {
        title: `${SHARDS} shards on two servers`,
        columns: [{ label: 'Measured' }],
        rows: rows.map(([label, cell]) => ({ label, cells: [cell] })),
      },
    ],
    targets: [
      ...target("One worker's peak memory", megabytes, 'at most', 220, ' MB'),
      ...target('Its connections to one server', connections, 'at most', CONNECTIONS),
      ...target('Idle statements, against one mapping', idle.sharded / idle.single, 'at most', 4, '×'),
      ...target('p99 lateness beside a flooded shard', lateness, 'under', 1000, ' ms'),
      ...target("A killed worker's shards move on in", moved, 'at most', 20, ' s'),
    ],
  };
}

async function idleHour(rig: Rig, shop: ShardedShop, pid: number): Promise<Record<User | 'cpu', number>> {
  const seconds = scaled(rig, 60, 30);
  const sent = (user: User): Promise<number> =>
    shop.total(
      `SELECT SUM(COUNT_STAR) FROM performance_schema.events_statements_summary_by_user_by_event_name WHERE USER = '${user}'`,
    );
  const read = async (): Promise<number[]> => [await sent('single'), await sent('sharded'), cpuSeconds(pid)];
  // A worker stays alert for a while after its start, and a shard looks twice before it takes its table for calm.
  await sleepUntil(afterScan(SCAN_MS));
  const before = await read();
  await sleep(seconds * 1000);
  const [single = 0, sharded = 0, cpu = 0] = (await read()).map(
    (total, index) => ((total - Number(before[index])) * 3600) / seconds,
  );
  return { single, sharded, cpu };
}

/** Orders without keys, whose deadlines the next scan finds ahead of time. Stock shows how many have been cancelled. */
class Load {
  /** The most that were open to one server. */
  connections = 0;
  private placed = 0;

  constructor(private readonly shop: ShardedShop) {}

  /** Returns the p99 lateness of a shard beside the flooded one: on its server, and with its SKUs. */
  async flood(orders: number): Promise<number> {
    const start = afterScan(5000);
    await this.add(0, orders, start);
    await this.add(2, orders / 100, start, 100);
    await this.drain(start);
    const late = await rowsOf<[number]>(
      this.shop.pools[0]!,
      'SELECT TIMESTAMPDIFF(MICROSECOND, expire_time, cancel_time) FROM orders_2',
    );
    return quantile(
      late.map(([micros]) => micros / 1000),
      0.99,
    );
  }

  /** Returns orders a second. */
  async burst(each: number): Promise<number> {
    const start = afterScan(8000);
    for (let shard = 0; shard < SHARDS; shard++) await this.add(shard, each, start);
    await this.drain(start);
    return (SHARDS * each * 1000) / (Date.now() - start);
  }

  private add(shard: number, count: number, start: number, perSecond = 0): Promise<void> {
    return this.shop.addOrders(shard, { first: this.placed + 1, last: (this.placed += count), start, perSecond });
  }

  private async drain(start: number): Promise<void> {
    const open = "SELECT COUNT(*) FROM performance_schema.processlist WHERE USER = 'sharded'";
    await sleepUntil(start);
    await waitFor(async () => {
      this.connections = Math.max(this.connections, ...(await this.shop.onEach(open)));
      return (await this.shop.total(STOCK)) >= this.placed;
    });
    const entries = await this.shop.total('SELECT COUNT(*) FROM order_timeout_journal');
    if (entries !== this.placed || (await this.shop.total(STOCK)) !== entries)
      throw new Error('The stock or the journal is wrong.');
  }
}

/** How many each holder has. Empty while any has run out, or is free. */
async function leases({ pools }: ShardedShop): Promise<number[]> {
  const sql =
    'SELECT IF(lease_ends_at > UNIX_TIMESTAMP(NOW(3)) * 1000, lease_holder, NULL) FROM order_timeout_mappings';
  const holders = (await Promise.all(pools.map((db) => rowsOf<[string | null]>(db, sql)))).flat(2);
  return holders.includes(null)
    ? []
    : [...new Set(holders)].map((one) => holders.filter((other) => other === one).length);
}
