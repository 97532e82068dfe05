/** The cancellation that every peer runs: the worker's locks, recheck, restock and journal row, written by hand. */
import type { Connection, Pool } from 'mysql2/promise';
import { inTransaction, isDeadlock, rowsOf } from '../database.ts';

const DUE = "status = 'PENDING_PAYMENT' AND expire_time <= NOW(3)";
const COLUMNS = 'order_id, CAST(expire_time AS CHAR), CAST(UNIX_TIMESTAMP(expire_time) * 1000 AS SIGNED)';

export function cancelOrders(pool: Pool, ids: number[]): Promise<number> {
  const where = `order_id IN (${ids.join()}) AND ${DUE}`;
  return cancel(pool, `SELECT ${COLUMNS} FROM orders FORCE INDEX (PRIMARY) WHERE ${where} FOR UPDATE`);
}

export function cancelOldest(pool: Pool, limit: number): Promise<number> {
  const oldest = `ORDER BY expire_time LIMIT ${limit}`;
  return cancel(pool, `SELECT ${COLUMNS} FROM orders WHERE ${DUE} ${oldest} FOR UPDATE SKIP LOCKED`);
}

async function cancel(pool: Pool, lock: string): Promise<number> {
  for (;;) {
    try {
      return await inTransaction(pool, (db) => cancelLocked(db, lock));
    } catch (error) {
      if (!isDeadlock(error)) throw error;
    }
  }
}

async function cancelLocked(db: Connection, lock: string): Promise<number> {
  const orders = await rowsOf<[id: number, stamp: string, deadline: number]>(db, lock);
  if (orders.length === 0) return 0;
  const these = `order_id IN (${orders.map(([id]) => id).join()})`;
  const lines = await rowsOf<[number, number]>(db, `SELECT sku_id, quantity FROM order_line WHERE ${these}`);
  await db.query(`UPDATE orders FORCE INDEX (PRIMARY) SET status = 'CANCELLED', cancel_time = NOW(3) WHERE ${these}`);
  const now = Date.now();
  const shared = `'orders','cancellation','done','','event',${now},${now},${now}`;
  await db.query(
    `INSERT INTO order_timeout_journal
       (name, kind, state, lane, found_by, due_at, created_at, cancelled_at, order_id, stamp, deadline_at)
     VALUES ${orders.map(([id, stamp, deadline]) => `(${shared},'${id}','${stamp}',${deadline})`).join()}`,
  );
  // Last, so that the rows which everybody wants are held for the shortest time.
  await db.query(restock(lines));
  return orders.length;
}

/** One statement, which locks the SKUs in key order. */
function restock(lines: [sku: number, quantity: number][]): string {
  const sums = new Map<number, number>();
  for (const [sku, quantity] of lines) sums.set(sku, (sums.get(sku) ?? 0) + quantity);
  const skusBySum = new Map<number, number[]>();
  for (const [sku, sum] of sums) {
    if (!skusBySum.get(sum)?.push(sku)) skusBySum.set(sum, [sku]);
  }
  const branches = [...skusBySum].map(([sum, skus]) => `WHEN id IN (${skus.join()}) THEN ${sum}`);
  return `UPDATE sku SET stock = stock + CASE ${branches.join(' ')} END WHERE id IN (${[...sums.keys()].join()})`;
}
