/** The cancellation that every peer runs: the worker's locks, recheck, restock and journal row, written by hand. */
import type { Connection, Pool } from 'mysql2/promise';
import { inTransaction, isDeadlock, rowsOf } from '../database.ts';

const DUE = "status = 'PENDING_PAYMENT' AND expire_time <= NOW(3)";
const COLUMNS = 'order_id, CAST(expire_time AS CHAR), CAST(UNIX_TIMESTAMP(expire_time) * 1000 AS SIGNED)';

export type Locked = [id: number, stamp: string, deadline: number];
type Line = [order: number, target: number, amount: number];

export function cancelOrders(pool: Pool, ids: number[]): Promise<number> {
  const lock = `SELECT ${COLUMNS} FROM orders FORCE INDEX (PRIMARY) WHERE order_id IN (${ids.join()}) AND ${DUE} FOR UPDATE`;
  return retrying(pool, (db) => cancelLocked(db, lock));
}

export function cancelOldest(db: Connection, limit: number): Promise<number> {
  const oldest = `ORDER BY expire_time LIMIT ${limit}`;
  return cancelLocked(db, `SELECT ${COLUMNS} FROM orders WHERE ${DUE} ${oldest} FOR UPDATE SKIP LOCKED`);
}

export async function retrying(pool: Pool, cancel: (db: Connection) => Promise<number>): Promise<number> {
  for (;;) {
    try {
      return await inTransaction(pool, cancel);
    } catch (error) {
      if (!isDeadlock(error)) throw error;
    }
  }
}

async function cancelLocked(db: Connection, lock: string): Promise<number> {
  const orders = await rowsOf<Locked>(db, lock);
  if (orders.length === 0) return 0;
  const these = `order_id IN (${orders.map(([id]) => id).join()})`;
  const lines = await rowsOf<Line>(db, `SELECT order_id, sku_id, quantity FROM order_line WHERE ${these}`);
  await db.query(`UPDATE orders FORCE INDEX (PRIMARY) SET status = 'CANCELLED', cancel_time = NOW(3) WHERE ${these}`);
  await db.query(journal(orders, lines));
  // Last, so that the rows which everybody wants are held for the shortest time.
  await db.query(addTo('sku', 'stock', lines));
  return orders.length;
}

export function journal(orders: [...Locked, ...unknown[]][], lines: Line[]): string {
  const gave = new Map(orders.map(([id]): [number, string[]] => [id, []]));
  for (const [id, target, amount] of lines) gave.get(id)?.push(`["release-stock","${target}","${amount}"]`);
  const now = Date.now();
  const shared = `'orders','cancellation','done','','event',${now},${now},${now}`;
  const rows = orders.map(
    ([id, stamp, deadline]) => `(${shared},'${id}','${stamp}',${deadline},'{"gave":[${gave.get(id)?.join()}]}')`,
  );
  return `INSERT INTO order_timeout_journal
    (name, kind, state, lane, found_by, due_at, created_at, cancelled_at, order_id, stamp, deadline_at, record)
    VALUES ${rows.join()}`;
}

/** One statement, which locks the rows in key order. */
export function addTo(table: string, column: string, lines: Line[]): string {
  const sums = new Map<number, number>();
  for (const [, id, amount] of lines) sums.set(id, (sums.get(id) ?? 0) + amount);
  const idsBySum = new Map<number, number[]>();
  for (const [id, sum] of sums) {
    if (!idsBySum.get(sum)?.push(id)) idsBySum.set(sum, [id]);
  }
  const branches = [...idsBySum].map(([sum, ids]) => `WHEN id IN (${ids.join()}) THEN ${sum}`);
  return `UPDATE ${table} SET ${column} = ${column} + CASE ${branches.join(' ')} END WHERE id IN (${[...sums.keys()].join()})`;
}
