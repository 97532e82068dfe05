/**
 * The shop's own code. Each operation is one transaction, tried until MySQL takes it. The answer to a commit can be
 * lost, so each is safe to repeat.
 */
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { createConnection, type Pool, type PoolConnection, type RowDataPacket } from 'mysql2/promise';

export const SKUS = 12;
const SUPPLIED = 1_000_000;
const GIVE_UP_AFTER = 180_000;
const DEADLOCK = 1213;

export type NewOrder = { id: number; lines: [sku: number, quantity: number][]; coupon: boolean; byChannel: boolean };
/** Asked just before the write, so that time spent waiting for MySQL does not count against the buyer. */
export type NextDeadline = () => Date;

export async function createShop(serverUrl: string): Promise<void> {
  const connection = await createConnection({
    uri: serverUrl,
    multipleStatements: true,
    allowPublicKeyRetrieval: true,
  });
  await connection.query(await readFile(new URL('schema.sql', import.meta.url), 'utf8'));
  const skus = Array.from({ length: SKUS }, (_, index) => [index + 1, SUPPLIED, SUPPLIED, 0]);
  await connection.query('INSERT INTO skus VALUES ?', [skus]);
  await connection.end();
}

export class Shop {
  /** How many of its transactions InnoDB has killed. Each is tried again, as a real checkout would not be. */
  deadlocks = 0;

  constructor(
    private readonly pool: Pool,
    private readonly redis: Redis,
  ) {}

  /** Returns the deadline. */
  place({ id, lines, coupon, byChannel }: NewOrder, next: NextDeadline): Promise<Date> {
    return this.transact(async (db) => {
      const placed = await read(db, id, '');
      if (placed) return placed.deadline;
      await db.query('INSERT INTO order_lines (order_id, sku_id, quantity) VALUES ?', [
        lines.map((line) => [id, ...line]),
      ]);
      if (coupon) await db.query('INSERT INTO coupons VALUES (?, 0)', [id]);
      await takeStock(db, lines);
      const deadline = next();
      await db.query('INSERT INTO orders (id, by_channel, expires_at) VALUES (?, ?, ?)', [id, byChannel, deadline]);
      return deadline;
    });
  }

  /** A sale on SKUs 1 and 2, paid at once. It holds them for `holdMs`, and takes them against the order of their keys. */
  sellHot(holdMs: number): Promise<void> {
    return this.transact(async (db) => {
      for (const sku of [2, 1])
        await db.query('UPDATE skus SET stock = stock - 1, sold = sold + 1 WHERE id = ?', [sku]);
      await sleep(holdMs);
    });
  }

  /** A careful payment: it locks the order, takes `holdMs` over it, and loses to a cancellation that came first. */
  pay(id: number, holdMs: number): Promise<void> {
    return this.transact(async (db) => {
      if ((await read(db, id))?.status !== 'UNPAID') return;
      await sleep(holdMs);
      await markPaid(db, id);
    });
  }

  /** A channel's callback, as most shops write it: it would overwrite a cancelled order. */
  confirmPayment(id: number): Promise<void> {
    return this.transact((db) => markPaid(db, id));
  }

  /** Returns the new deadline, unless it came too late. */
  extend(id: number, holdMs: number, next: NextDeadline): Promise<Date | undefined> {
    return this.transact(async (db) => {
      if ((await read(db, id))?.status !== 'UNPAID') return undefined;
      await sleep(holdMs);
      return makeUnpaid(db, id, next());
    });
  }

  /** What `cancelVia` calls. Returns whether it cancelled. */
  cancel(id: number): Promise<boolean> {
    return this.transactOnce(async (db) => {
      const order = await read(db, id);
      if (order?.status !== 'UNPAID' || order.deadline > new Date()) return false;
      const [lines] = await db.query<RowDataPacket[]>('SELECT sku_id, quantity FROM order_lines WHERE order_id = ?', [
        id,
      ]);
      await db.query('UPDATE coupons SET uses_left = uses_left + 1 WHERE order_id = ?', [id]);
      await takeStock(
        db,
        lines.map((line) => [Number(line.sku_id), -line.quantity]),
      );
      await db.query("UPDATE orders SET status = 'CANCELLED' WHERE id = ?", [id]);
      return true;
    });
  }

  /** A careless callback, which overwrites a cancelled order. The stock is taken again, so that the books still add up. */
  payLate(order: NewOrder): Promise<void> {
    return this.whileCancelled(order.id, async (db) => {
      await takeAgain(db, order);
      await db.query("UPDATE orders SET status = 'PAID', paid_late = 'overwritten', by_channel = TRUE WHERE id = ?", [
        order.id,
      ]);
    });
  }

  /** A careful callback, which leaves a cancelled order so and records its payment. */
  payApart(id: number): Promise<void> {
    return this.whileCancelled(id, (db) =>
      db.query("UPDATE orders SET paid_late = 'apart', by_channel = TRUE WHERE id = ?", [id]),
    );
  }

  /** Staff take the money and ship after all. The order is never unpaid in between, so no worker can see that. */
  honour(order: NewOrder, deadline: Date): Promise<void> {
    return this.whileCancelled(order.id, async (db) => {
      await takeAgain(db, order);
      const sql =
        "UPDATE orders SET status = 'PAID', paid_late = 'honoured', by_channel = TRUE, expires_at = ? WHERE id = ?";
      await db.query(sql, [deadline, order.id]);
    });
  }

  purge(id: number): Promise<void> {
    return this.whileCancelled(id, async (db) => {
      for (const table of ['order_lines', 'coupons']) await db.query(`DELETE FROM ${table} WHERE order_id = ?`, [id]);
      await db.query('DELETE FROM orders WHERE id = ?', [id]);
    });
  }

  async refundByHand(id: number): Promise<void> {
    await this.transact((db) => db.query("UPDATE orders SET status = 'REFUNDED' WHERE id = ?", [id]));
  }

  /** Whether the worker has written down that this deadline of the order ended in a cancellation, or in a reopening. */
  hasNoted(id: number, deadline: number, what: 'cancellation' | 'reopened'): Promise<boolean> {
    const sql = `SELECT 1 FROM order_timeout_journal WHERE name = 'orders' AND order_id = ? AND deadline_at = ? AND kind = ?
      AND (cancelled_at IS NOT NULL OR kind = 'reopened')`;
    return this.transact(
      async (db) => (await db.query<RowDataPacket[]>(sql, [String(id), deadline, what]))[0].length > 0,
    );
  }

  /** Returns the new deadline, unless the order is not cancelled. */
  reopen(order: NewOrder, next: NextDeadline): Promise<Date | undefined> {
    return this.transact(async (db) => {
      if ((await read(db, order.id))?.status !== 'CANCELLED') return undefined;
      await takeAgain(db, order);
      return makeUnpaid(db, order.id, next());
    });
  }

  /** While Redis is away, the order simply has no key. */
  async arm(id: number, deadline: Date): Promise<void> {
    await this.redis.set(`order:timeout:${id}`, 1, 'PX', Math.max(1, deadline.getTime() - Date.now())).catch(() => {});
  }

  async disarm(id: number): Promise<void> {
    await this.redis.del(`order:timeout:${id}`).catch(() => {});
  }

  private whileCancelled(id: number, work: (db: PoolConnection) => Promise<unknown>): Promise<void> {
    return this.transact(async (db) => {
      if ((await read(db, id))?.status === 'CANCELLED') await work(db);
    });
  }

  private async transact<Result>(work: (db: PoolConnection) => Promise<Result>): Promise<Result> {
    const giveUpAt = Date.now() + GIVE_UP_AFTER;
    for (;;) {
      try {
        return await this.transactOnce(work);
      } catch (error) {
        if (Date.now() > giveUpAt) throw error;
        await sleep(1000);
      }
    }
  }

  private async transactOnce<Result>(work: (db: PoolConnection) => Promise<Result>): Promise<Result> {
    const db = await this.pool.getConnection();
    try {
      await db.beginTransaction();
      const result = await work(db);
      await db.commit();
      db.release();
      return result;
    } catch (error) {
      db.destroy();
      if ((error as { errno?: number }).errno === DEADLOCK) this.deadlocks++;
      throw error;
    }
  }
}

type Row = { status: string; deadline: Date };

async function read(db: PoolConnection, id: number, lock = 'FOR UPDATE'): Promise<Row | undefined> {
  const sql = `SELECT status, expires_at AS deadline FROM orders WHERE id = ? ${lock}`;
  const [[row]] = await db.query<(Row & RowDataPacket)[]>(sql, [id]);
  return row;
}

/** Always in the same order, so that the shop does not deadlock with itself. */
async function takeStock(db: PoolConnection, lines: NewOrder['lines']): Promise<void> {
  for (const [sku, quantity] of lines.toSorted(([a], [b]) => b - a)) {
    await db.query('UPDATE skus SET stock = stock - ? WHERE id = ?', [quantity, sku]);
  }
}

async function takeAgain(db: PoolConnection, { id, lines }: NewOrder): Promise<void> {
  await db.query('UPDATE coupons SET uses_left = uses_left - 1 WHERE order_id = ?', [id]);
  await takeStock(db, lines);
}

async function markPaid(db: PoolConnection, id: number): Promise<void> {
  await db.query("UPDATE orders SET status = 'PAID', paid_at = NOW(3) WHERE id = ?", [id]);
}

async function makeUnpaid(db: PoolConnection, id: number, deadline: Date): Promise<Date> {
  await db.query("UPDATE orders SET status = 'UNPAID', expires_at = ? WHERE id = ?", [deadline, id]);
  return deadline;
}
