/** The shop's own code. Its whole part in timing out is `arm` after an order commits and `disarm` once it is paid. */
import { readFile } from 'node:fs/promises';
import { createConnection, type Pool, type PoolConnection, type ResultSetHeader } from 'mysql2/promise';
import type { OrderTimeouts } from '../../src/client.ts';

export const PRODUCTS = ['teapot', 'mug', 'lamp'] as const;
export const OPENING_STOCK = 20;

export type Product = (typeof PRODUCTS)[number];
export type Order = { id: number; deadline: number };

export async function createShop(serverUrl: string): Promise<void> {
  const db = await createConnection({ uri: serverUrl, multipleStatements: true, allowPublicKeyRetrieval: true });
  await db.query(await readFile(new URL('schema.sql', import.meta.url), 'utf8'));
  await db.query('INSERT INTO products VALUES ?', [PRODUCTS.map((name, index) => [index + 1, name, OPENING_STOCK])]);
  await db.end();
}

export class Shop {
  constructor(
    private readonly pool: Pool,
    private readonly timeouts: OrderTimeouts,
  ) {}

  async place(quantity: number, product: Product, seconds: number): Promise<Order> {
    const productId = PRODUCTS.indexOf(product) + 1;
    const deadline = new Date(Date.now() + seconds * 1000);
    const id = await this.transact(async (db) => {
      await db.query('UPDATE products SET stock = stock - ? WHERE id = ?', [quantity, productId]);
      const [{ insertId }] = await db.query<ResultSetHeader>('INSERT INTO orders (expires_at) VALUES (?)', [deadline]);
      await db.query('INSERT INTO order_lines SET ?', [{ order_id: insertId, product_id: productId, quantity }]);
      return insertId;
    });
    await this.timeouts.arm(id, deadline);
    return { id, deadline: deadline.getTime() };
  }

  /** Returns whether the payment was taken. The order stays locked while `charge` runs. */
  async pay({ id }: Order, charge?: () => Promise<void>): Promise<boolean> {
    const [{ affectedRows }] = await this.transact(async (db) => {
      await db.query('SELECT id FROM orders WHERE id = ? FOR UPDATE', [id]);
      await charge?.();
      const sql = "UPDATE orders SET status = 'PAID', paid_at = NOW(3) WHERE id = ? AND status = 'UNPAID'";
      return db.query<ResultSetHeader>(sql, [id]);
    });
    await this.timeouts.disarm(id);
    return affectedRows === 1;
  }

  async chooseWechat({ id }: Order): Promise<void> {
    await this.pool.query("UPDATE orders SET pay_type = 'wechat' WHERE id = ?", [id]);
  }

  /** As when Redis restarts empty. */
  loseKey({ id }: Order): Promise<void> {
    return this.timeouts.disarm(id);
  }

  private async transact<Result>(work: (db: PoolConnection) => Promise<Result>): Promise<Result> {
    const db = await this.pool.getConnection();
    await db.beginTransaction();
    const result = await work(db);
    await db.commit();
    db.release();
    return result;
  }
}
