/** The mall recipe's cancellation, written by hand for the polling peer. */
import type { Connection } from 'mysql2/promise';
import { rowsOf } from '../database.ts';
import { addTo, journal, type Locked } from './cancel.ts';

export async function cancelOldestOfMall(db: Connection, limit: number): Promise<number> {
  const orders = await rowsOf<[...Locked, member: number, points: number, coupon: number | null]>(
    db,
    `SELECT id, CAST(create_time AS CHAR), 0, member_id, use_integration, coupon_id FROM oms_order
     WHERE status = 0 AND create_time <= NOW(3) + INTERVAL 6 HOUR ORDER BY create_time LIMIT ${limit} FOR UPDATE SKIP LOCKED`,
  );
  if (orders.length === 0) return 0;
  const ids = orders.map(([id]) => id).join();
  const lines = await rowsOf<[number, number, number]>(
    db,
    `SELECT order_id, product_sku_id, -product_quantity FROM oms_order_item WHERE order_id IN (${ids})`,
  );
  await db.query(`UPDATE oms_order SET status = 4 WHERE id IN (${ids})`);
  await db.query(journal(orders, lines));
  for (const [, , , member, , coupon] of orders.filter((order) => order[5])) {
    await db.query(`UPDATE sms_coupon_history SET use_status = 0, use_time = NOW()
      WHERE use_status = 1 AND member_id = ${member} AND coupon_id = ${coupon} ORDER BY id LIMIT 1`);
  }
  await db.query(
    addTo(
      'ums_member',
      'integration',
      orders.map(([id, , , member, points]) => [id, member, points]),
    ),
  );
  await db.query(addTo('pms_sku_stock', 'lock_stock', lines));
  return orders.length;
}
