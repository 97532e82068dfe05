import type { TestContext } from 'vitest';
import { sayStored } from '../../src/lib/words/text.ts';
import { type SandboxOptions, startSandbox } from './sandbox.ts';
import { until } from './until.ts';

export const STOCK = 1_000_000;
/** A scan at the start, and in effect never again. */
export const NO_SCAN = { cron: '0 0 0 29 2 *' };

export const ORDERS = {
  table: 'orders',
  id: 'id',
  unpaid: "status = 'UNPAID'",
  paid: 'paid_at IS NOT NULL',
  cancel: "status = 'CANCELLED', cancelled_at = NOW(3), cancellations = cancellations + 1",
  deadline: 'expires_at',
  timezone: 'UTC',
};
export const RELEASE_STOCK = {
  name: 'release-stock',
  restore: {
    from: 'SELECT order_id, sku_id AS target, quantity AS amount FROM order_lines WHERE order_id IN (:ids)',
    table: 'skus',
    key: 'id',
    set: 'stock = stock + :amount',
  },
};

const SCHEMA = `
  CREATE TABLE orders (
    id BIGINT PRIMARY KEY, status VARCHAR(16) NOT NULL DEFAULT 'UNPAID', expires_at DATETIME(3), kind VARCHAR(16),
    paid_at DATETIME(3), cancelled_at DATETIME(3), cancellations INT NOT NULL DEFAULT 0, KEY (status, expires_at));
  CREATE TABLE order_lines (
    id INT AUTO_INCREMENT PRIMARY KEY, order_id BIGINT NOT NULL, sku_id INT NOT NULL, quantity INT NOT NULL, KEY (order_id));
  CREATE TABLE skus (id INT PRIMARY KEY, stock INT NOT NULL);
  INSERT INTO skus VALUES ${Array.from({ length: 20 }, (_, index) => `(${index + 1}, ${STOCK})`).join()}`;

type Lines = [sku: number, quantity: number][];
/** `dueIn` is in milliseconds and may be negative. `key` is the key's life, or `true` for until the deadline. */
export type NewOrder = { id?: string; dueIn?: number; key?: number | true; kind?: string; lines?: Lines };

/** A plain shop with orders, lines and twenty SKUs. It takes stock when an order is placed. */
export async function startShop(t: TestContext, options: SandboxOptions = {}) {
  const sandbox = await startSandbox(t, {
    ...options,
    config: { orders: ORDERS, steps: [RELEASE_STOCK], ...options.config },
  });
  const { query, value, redis, prefix } = sandbox;
  await query(SCHEMA);
  let lastId = 0;

  const shop = {
    ...sandbox,
    /** Overdue by a second and without a key, unless `order` says otherwise. */
    async addOrders(count: number, order: NewOrder | ((index: number) => NewOrder) = {}) {
      const now = Date.now();
      const orders = Array.from({ length: count }, (_, index) => ({
        id: String(++lastId),
        dueIn: -1000,
        lines: [[1, 1]] as Lines,
        ...(typeof order === 'function' ? order(index) : order),
      }));
      const lines = orders.flatMap(({ id, lines: own }) => own.map((line) => [id, ...line] as const));
      const taken = new Map<number, number>();
      for (const [, sku, quantity] of lines) taken.set(sku, quantity + (taken.get(sku) ?? 0));
      for (const [sku, quantity] of taken)
        await query('UPDATE skus SET stock = stock - ? WHERE id = ?', [quantity, sku]);
      if (lines.length > 0) await query('INSERT INTO order_lines (order_id, sku_id, quantity) VALUES ?', [lines]);
      await query('INSERT INTO orders (id, expires_at, kind) VALUES ?', [
        orders.map(({ id, dueIn, kind }) => [id, utc(now + dueIn), kind ?? null]),
      ]);
      const keyed = orders.filter(({ key }) => key);
      await Promise.all(
        keyed.map(({ id, dueIn, key }) =>
          redis.set(prefix + id, 1, 'PX', Math.max(1, key === true ? now + dueIn - Date.now() : (key ?? 0))),
        ),
      );
      return orders.map(({ id }) => id);
    },
    async addOrder(order: NewOrder = {}) {
      const [id] = await shop.addOrders(1, order);
      return id;
    },
    /** As a careful payment callback does. Returns whether it won. */
    async pay(id: string) {
      const [result] = await sandbox.pool.query(
        "UPDATE orders SET status = 'PAID', paid_at = NOW(3) WHERE id = ? AND status = 'UNPAID'",
        [id],
      );
      return 'affectedRows' in result && result.affectedRows === 1;
    },
    /** Makes the key expire now, and Redis publish that. */
    async expire(id: string | Buffer) {
      const key = Buffer.concat([Buffer.from(prefix), Buffer.from(id)]);
      await redis.set(key, 1, 'PX', 1);
      await until('the key to expire', async () => (await redis.exists(key)) === 0);
    },
    status: (id: string) => value('SELECT status FROM orders WHERE id = ?', [id]),
    count: (status: string) => value('SELECT COUNT(*) FROM orders WHERE status = ?', [status]),
    stock: (sku = 1) => value('SELECT stock FROM skus WHERE id = ?', [sku]),
    cancelled: (id: string, timeout?: number) =>
      until(`order ${id} to be cancelled`, async () => (await shop.status(id)) === 'CANCELLED', timeout),
    cancelledCount: (count: number, timeout?: number) =>
      until(`${count} cancellations`, async () => (await shop.count('CANCELLED')) >= count, timeout),
    /** The journal's rows in a state, with their texts in English. */
    async entries(state: string) {
      const rows = await query('SELECT * FROM order_timeout_journal WHERE state = ? ORDER BY id', [state]);
      return rows.map((row) => ({ ...row, error: sayStored(row.error), note: sayStored(row.note) }));
    },
    /** Waits for this many rows in a state, and returns them. */
    entriesIn: (state: string, count = 1, timeout?: number) =>
      until(
        `${count} ${state} in the journal`,
        async () => {
          const found = await value('SELECT COUNT(*) FROM order_timeout_journal WHERE state = ?', [state]);
          return found >= count && shop.entries(state);
        },
        timeout,
      ),
    /** Waits for a whole scan that began after this call. */
    async scanned() {
      for (let scans = 0; scans < 2; scans++) {
        const last = await value('SELECT scanned_at FROM order_timeout_mappings');
        await until('a scan', async () => (await value('SELECT scanned_at FROM order_timeout_mappings')) !== last);
      }
    },
    /** Everything that breaks a promise: wrong stock, and orders cancelled early, twice or paid. Empty if all is well. */
    async faults() {
      return [
        ...(await query(
          `SELECT id AS sku, stock, ${STOCK} - COALESCE(held, 0) AS expected FROM skus LEFT JOIN (
             SELECT sku_id, SUM(quantity) AS held FROM order_lines JOIN orders ON orders.id = order_id
             WHERE status <> 'CANCELLED' GROUP BY sku_id) h ON sku_id = id HAVING stock <> expected`,
        )),
        ...(await query(
          `SELECT * FROM orders WHERE cancellations <> (status = 'CANCELLED') OR cancelled_at < expires_at
             OR (status = 'CANCELLED' AND paid_at IS NOT NULL)`,
        )),
      ];
    },
  };
  return shop;
}

export function utc(time: number) {
  return new Date(time).toISOString().slice(0, 23).replace('T', ' ');
}
