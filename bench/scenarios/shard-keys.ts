/**
 * 200 shards in one database, and a steady stream of orders with and without keys. A key does not name its shard, so
 * every shard hears every event. Lateness ends at the order's own `NOW(3)`. It is one run.
 */
import { rowsOf } from '../database.ts';
import { quantile } from '../quantiles.ts';
import { type Report, target } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { deadlineOf, idsFrom } from '../schedule.ts';
import { afterScan, ShardedShop, waitFor } from '../sharded-shop.ts';
import { timeoutKeys } from '../timers.ts';

const A_SECOND = 67;

export async function shardKeys(rig: Rig): Promise<Report> {
  const shop = await ShardedShop.create(rig, scaled(rig, 200, 2), 1);
  const worker = await shop.startWorker('sharded');
  try {
    const [without, keyed] = [await stream(rig, shop, false), await stream(rig, shop, true)];
    const row = (label: string, late: number[]): { label: string; cells: number[] } => ({
      label,
      cells: [0.5, 0.99, 1].map((share) => quantile(late, share)),
    });
    return {
      tables: [
        {
          title: `Lateness in ${shop.count} shards, at ${A_SECOND} orders a second`,
          columns: [{ label: 'p50 ms' }, { label: 'p99 ms' }, { label: 'Max ms' }],
          rows: [row('Without keys', without), row('With keys', keyed)],
        },
      ],
      targets: target('The latest order that has a key', quantile(keyed, 1), 'at most', 2200, ' ms'),
    };
  } finally {
    await worker.stop();
    await shop.remove();
  }
}

/** Five orders for each shard, in turn. Returns how late each was, in milliseconds. */
async function stream(rig: Rig, shop: ShardedShop, keyed: boolean): Promise<number[]> {
  const stock = 'SELECT SUM(stock) FROM sku';
  const first = 1 + (await shop.total(stock));
  const schedule = { first, last: first + 5 * shop.count - 1, start: afterScan(10_000), perSecond: A_SECOND };
  for (const id of idsFrom(first, schedule.last))
    await shop.addOrders(id % shop.count, { first: id, last: id, start: deadlineOf(schedule, id), perSecond: 0 });
  if (keyed) await (await timeoutKeys(rig)).set(schedule);
  await waitFor(async () => (await shop.total(stock)) === schedule.last);

  const ofEach = idsFrom(0, shop.count - 1).map(
    (shard) => `SELECT TIMESTAMPDIFF(MICROSECOND, expire_time, cancel_time) FROM orders_${shard} WHERE id >= ${first}`,
  );
  return (await rowsOf<[number]>(shop.pools[0]!, ofEach.join(' UNION ALL '))).map(([micros]) => micros / 1000);
}
