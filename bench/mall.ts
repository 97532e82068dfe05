/** The mall recipe as it is shipped, on its own schema with the indexes that `doctor` asks for. */
import { randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { ROOT } from '../scripts/build-copy.ts';
import { numberOf } from './database.ts';
import { deadlineSql } from './schedule.ts';
import { type BenchShop, insertRows, SKUS } from './shop.ts';

const MEMBERS = 5000;
const COUPON_EVERY = 4;
const read = (name: string): string => readFileSync(join(ROOT, 'examples/mall', name), 'utf8');
/** The recipe's setting is two hours, and its zone is eight hours east. */
const placedAt = (deadline: string): string => `${deadline} + INTERVAL 6 HOUR`;

export const MALL: BenchShop = {
  name: 'mall',
  settings: parse(read('order-timeout.yaml')) as Record<string, unknown>,

  async create(db) {
    for (const [table] of read('schema.sql').matchAll(/^CREATE TABLE.*?\);$/gms)) await db.query(table);
    await db.query('ALTER TABLE oms_order MODIFY create_time DATETIME(3), ADD KEY (status, create_time)');
    await db.query('ALTER TABLE oms_order_item ADD KEY (order_id)');
    await db.query('ALTER TABLE sms_coupon_history ADD KEY (member_id, coupon_id)');
    await db.query('INSERT INTO oms_order_setting VALUES (1, 60, 120)');
    await insertRows(db, "INSERT INTO ums_member SELECT i, CONCAT('m', i), 0", 0, MEMBERS - 1);
  },

  async addLines(db, first, last) {
    await insertRows(
      db,
      `INSERT INTO oms_order_item SELECT i, i DIV 2, 1 + CRC32(i) % ${SKUS}, 1`,
      2 * first,
      2 * last + 1,
    );
    await db.query(`INSERT INTO pms_sku_stock SELECT product_sku_id, 0, COUNT(*) FROM oms_order_item GROUP BY 1`);
  },

  async addOrders(db, schedule) {
    const orders = `INSERT INTO oms_order SELECT i, i, CRC32(i) % ${MEMBERS}, IF(i % ${COUPON_EVERY}, NULL, 7), 10, 0, 0,
      ${placedAt(deadlineSql(schedule, 'i'))}, NULL`;
    await insertRows(db, orders, schedule.first, schedule.last);
    // Each member has used a coupon for each of those orders, and has one left.
    await db.query(`INSERT INTO sms_coupon_history (coupon_id, member_id, use_status)
      SELECT 7, member_id, 1 FROM oms_order WHERE coupon_id UNION ALL SELECT 7, id, 0 FROM ums_member`);
  },

  async checkout(db, id) {
    const [member, skus] = [randomInt(MEMBERS), [1, 2, 3].map(() => randomInt(SKUS) + 1)];
    for (const sku of skus) await db.query(`UPDATE pms_sku_stock SET lock_stock = lock_stock + 1 WHERE id = ${sku}`);
    await db.query(
      `INSERT INTO oms_order VALUES (${id}, ${id}, ${member}, NULL, NULL, 0, 0, ${placedAt('NOW() + INTERVAL 2 HOUR')}, NULL)`,
    );
    await db.query(
      `INSERT INTO oms_order_item (order_id, product_sku_id, product_quantity) VALUES ${skus.map((sku) => `(${id}, ${sku}, 1)`).join()}`,
    );
    await db.query(
      `UPDATE sms_coupon_history SET use_time = NOW(), order_id = ${id} WHERE member_id = ${member} AND coupon_id = 7 LIMIT 1`,
    );
    await db.query(`UPDATE ums_member SET username = username WHERE id = ${member}`);
  },

  async audit(db, { cancelled }) {
    const closed = 'FROM oms_order WHERE status = 4';
    const errors = {
      cancellations: `SELECT COUNT(*) < ${cancelled} OR COUNT(*) <> (SELECT COUNT(*) FROM order_timeout_journal WHERE cancelled_at) ${closed}`,
      stock: `SELECT COUNT(*) FROM pms_sku_stock s LEFT JOIN (SELECT product_sku_id AS id, COUNT(*) AS held FROM oms_order_item
        JOIN oms_order o ON o.id = order_id AND status = 0 GROUP BY 1) h USING (id) WHERE lock_stock <> COALESCE(held, 0)`,
      points: `SELECT SUM(integration) <> (SELECT 10 * COUNT(*) ${closed}) FROM ums_member`,
      coupons: `SELECT SUM(use_status) <> (SELECT COUNT(coupon_id) FROM oms_order WHERE status = 0) FROM sms_coupon_history`,
    };
    for (const [what, sql] of Object.entries(errors)) {
      if (await numberOf(db, sql)) throw new Error(`The books are wrong: ${what}.`);
    }
  },
};
