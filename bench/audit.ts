/** A figure counts only if the books are exact. This reads the database alone, after the contender has stopped. */
import type { Pool } from 'mysql2/promise';
import { numberOf, rowsOf } from './database.ts';

export type Expected = {
  /** Orders that must be cancelled by now. */
  cancelled: number;
  paid: number;
  /** Orders from this id on took their stock during the run. */
  firstCheckout?: number;
  /** Seeded journal rows whose orders are not in the table. */
  pastEntries?: number;
  /** By SKU, if a service keeps it and not the table. */
  stock?: Record<string, number>;
};

export async function audit(db: Pool, expected: Expected): Promise<void> {
  const orders = (where: string): Promise<number> => numberOf(db, `SELECT COUNT(*) FROM orders WHERE ${where}`);
  const [cancelled, paid, early, entries, matched, wrongSkus] = await Promise.all([
    orders("status = 'CANCELLED'"),
    orders("status = 'PAID'"),
    orders('cancel_time < expire_time'),
    numberOf(db, 'SELECT COUNT(*) FROM order_timeout_journal WHERE cancelled_at IS NOT NULL'),
    numberOf(
      db,
      `SELECT COUNT(DISTINCT orders.order_id) FROM order_timeout_journal AS journal
       STRAIGHT_JOIN orders ON orders.order_id = CAST(journal.order_id AS SIGNED)
       WHERE cancelled_at IS NOT NULL AND status = 'CANCELLED'`,
    ),
    countWrongSkus(db, expected),
  ]);
  const faults = [
    cancelled < expected.cancelled && `${cancelled} orders are cancelled, not ${expected.cancelled}`,
    paid !== expected.paid && `${paid} orders are paid, not ${expected.paid}`,
    early > 0 && `${early} orders were cancelled early`,
    (entries !== cancelled + (expected.pastEntries ?? 0) || matched !== cancelled) &&
      `${cancelled} cancelled orders have ${matched} of the journal's ${entries} rows`,
    wrongSkus > 0 && `${wrongSkus} SKUs have the wrong stock`,
  ].filter(Boolean);
  if (faults.length > 0) throw new Error(`The books are wrong: ${faults.join('; ')}.`);
}

async function countWrongSkus(db: Pool, { firstCheckout, stock }: Expected): Promise<number> {
  const taken = firstCheckout === undefined ? '0' : `order_id >= ${firstCheckout}`;
  const rows = await rowsOf<[sku: number, inTable: number, owed: string | null]>(
    db,
    `SELECT id, stock, owed FROM sku LEFT JOIN (
       SELECT sku_id, SUM(quantity * ((status = 'CANCELLED') - (${taken}))) AS owed
       FROM order_line JOIN orders USING (order_id) GROUP BY sku_id
     ) AS sums ON sku_id = id`,
  );
  return rows.filter(([sku, inTable, owed]) => (stock ? (stock[sku] ?? 0) : inTable) !== Number(owed)).length;
}
