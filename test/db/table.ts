import type { TestContext } from 'vitest';
import { UnpaidOrders } from '../../src/db/shop/unpaid-orders.ts';
import { type Loose, type SandboxOptions, startSandbox } from '../support/sandbox.ts';

export type TableOptions = SandboxOptions & { id?: string; time?: string; indexed?: boolean; orders?: Loose };

/** A bare orders table with columns of any type, and what the mapping reads in it. */
export async function startTable(t: TestContext, options: TableOptions = {}) {
  const { id = 'BIGINT', time = 'DATETIME(3)', indexed = true } = options;
  const column = options.orders?.timeout ? { timeoutFrom: 'at' } : { deadline: 'at' };
  const orders = {
    table: 'orders',
    id: 'id',
    unpaid: 'status = 0',
    cancel: 'status = 4',
    timezone: 'UTC',
    ...column,
    ...options.orders,
  };
  const sandbox = await startSandbox(t, { ...options, config: { orders, ...options.config } });
  await sandbox.query(`CREATE TABLE orders (
    id ${id} PRIMARY KEY, at ${time} NULL, kind VARCHAR(32), status INT NOT NULL DEFAULT 0
    ${indexed ? ', KEY scan (status, at)' : ''})`);

  return {
    ...sandbox,
    /** Times are written as in UTC, and may be zero dates. */
    insert: (rows: [id: Loose, at: Loose, kind?: string][]) =>
      sandbox.query(
        `SET @mode = @@sql_mode, sql_mode = '', time_zone = '+00:00'; INSERT INTO orders (id, at, kind) VALUES ?; SET sql_mode = @mode`,
        [rows.map(([key, at, kind]) => [key, at, kind ?? null])],
      ),
    cancelled: async () =>
      (await sandbox.query('SELECT id FROM orders WHERE status = 4 ORDER BY id')).map((row) =>
        Buffer.isBuffer(row.id) ? row.id.toString('hex') : String(row.id),
      ),
    async open() {
      const context = await sandbox.context();
      const { db } = context.journal;
      const unpaidOrders = new UnpaidOrders(db, context.orders);
      const range = async (from: number, to: number) => ({ from, to, timeouts: await unpaidOrders.timeouts() });
      return {
        ...context,
        unpaidOrders,
        range,
        /** As the cancellation reads it. */
        deadline: async (key: Loose) => (await context.orders.read(db, [String(key)])).get(String(key))?.deadline,
        /** The ids that the scan finds, in its order. */
        async due(from: number, to = from) {
          const ids: string[] = [];
          for await (const page of unpaidOrders.pages(await range(from, to)))
            ids.push(...page.map((order) => order.id));
          return ids;
        },
      };
    },
  };
}
