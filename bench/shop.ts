/** The shop that every contender works on. Stock starts at 0: the seeded orders have taken all there was. */
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection, Pool } from 'mysql2/promise';
import { statements as tables } from '../migrations/001-tables.ts';
import { statements as record } from '../migrations/002-record.ts';
import { statements as operators } from '../migrations/003-operators.ts';
import { audit, type Expected } from './audit.ts';
import { rowsOf } from './database.ts';
import { deadlineSql, idsFrom, type Schedule } from './schedule.ts';

export const SKUS = 1000;
const ROWS_A_STATEMENT = 100_000;

export type BenchShop = {
  name: 'plain' | 'mall';
  /** The worker's mapping and steps. */
  settings: Record<string, unknown>;
  create(db: Connection): Promise<void>;
  addLines(db: Connection, first: number, last: number): Promise<void>;
  addOrders(db: Connection, schedule: Schedule): Promise<void>;
  /** One buyer's statements. */
  checkout: (db: Connection, id: number) => Promise<void>;
  audit(db: Pool, expected: Expected): Promise<void>;
};

const MAPPING = {
  table: 'orders',
  id: 'order_id',
  unpaid: "status = 'PENDING_PAYMENT'",
  cancel: "status = 'CANCELLED', cancel_time = NOW(3)",
  deadline: 'expire_time',
  timezone: 'UTC',
};

export const RESTOCK = {
  name: 'release-stock',
  restore: {
    from: 'SELECT order_id, sku_id AS target, quantity AS amount FROM order_line WHERE order_id IN (:ids)',
    table: 'sku',
    key: 'id',
    set: 'stock = stock + :amount',
  },
};

export const PLAIN: BenchShop = {
  name: 'plain',
  settings: { orders: MAPPING, steps: [RESTOCK] },
  create: createShop,
  addLines: insertLines,
  addOrders: insertOrders,
  checkout: (db, id) =>
    placeOrder(
      db,
      id,
      [1, 2, 3].map(() => randomInt(SKUS) + 1),
    ),
  audit,
};

/** The shop in a flash sale, in which each order has one of each of the first `skus`. */
export function everyOrderHolds(skus: number): BenchShop {
  const insert = `INSERT INTO order_line SELECT i DIV ${skus}, i % ${skus}, 1 + i % ${skus}, 1`;
  return { ...PLAIN, addLines: (db, first, last) => insertRows(db, insert, skus * first, skus * (last + 1) - 1) };
}

/** Locks its SKUs in the cart's order. */
export async function placeOrder(db: Connection, id: number, skus: number[], thinkingMs = 0): Promise<void> {
  for (const sku of skus) {
    await db.query(`UPDATE sku SET stock = stock - 1 WHERE id = ${sku}`);
    if (thinkingMs > 0) await sleep(thinkingMs);
  }
  await db.query(`INSERT INTO orders VALUES (${id}, 1, 'PENDING_PAYMENT', NOW(3) + INTERVAL 15 MINUTE, NULL)`);
  await db.query(`INSERT INTO order_line VALUES ${skus.map((sku, line) => `(${id}, ${line}, ${sku}, 1)`).join()}`);
}

/** The table that `insertRows` counts with. */
export async function createNumbers(db: Connection): Promise<void> {
  await db.query('CREATE TABLE bench.numbers (n INT PRIMARY KEY)');
  await db.query(`INSERT INTO bench.numbers VALUES (${idsFrom(0, ROWS_A_STATEMENT - 1).join('),(')})`);
}

/** Runs `INSERT … SELECT …` for each number `i` from `first` to `last`. */
export async function insertRows(db: Connection, insert: string, first: number, last: number): Promise<void> {
  for (let from = first; from <= last; from += ROWS_A_STATEMENT) {
    await db.query(`${insert} FROM (SELECT n + ${from} AS i FROM bench.numbers WHERE n <= ${last - from}) AS numbers`);
  }
}

/** Seeds with the logs off. Turning the redo log on again flushes every page, so each run starts equally clean. */
export async function seeding<Result>(pool: Pool, seed: (db: Connection) => Promise<Result>): Promise<Result> {
  const db = await pool.getConnection();
  try {
    await db.query('SET sql_log_bin = 0');
    await db.query('ALTER INSTANCE DISABLE INNODB REDO_LOG');
    return await seed(db);
  } finally {
    await db.query('ALTER INSTANCE ENABLE INNODB REDO_LOG');
    await db.query('SET sql_log_bin = 1');
    db.release();
  }
}

/** Leaves only the worker's tables. The peers write the same journal row into the same table. */
export async function clearDatabase(db: Connection): Promise<void> {
  const old = await rowsOf<[string]>(db, 'SHOW TABLES');
  // In one statement, which foreign keys between them do not hinder.
  if (old.length > 0) await db.query(`DROP TABLE ${old.join()}`);
  for (const statement of [...tables, ...record, ...operators]) await db.query(statement);
}

async function createShop(db: Connection): Promise<void> {
  await db.query(`CREATE TABLE orders (
    order_id BIGINT PRIMARY KEY, user_id BIGINT NOT NULL, status VARCHAR(20) NOT NULL,
    expire_time DATETIME(3) NOT NULL, cancel_time DATETIME(3), KEY (status, expire_time))`);
  await db.query(`CREATE TABLE order_line (
    order_id BIGINT, line INT, sku_id INT NOT NULL, quantity INT NOT NULL, PRIMARY KEY (order_id, line))`);
  await db.query('CREATE TABLE sku (id INT PRIMARY KEY, stock BIGINT NOT NULL)');
  await insertRows(db, 'INSERT INTO sku SELECT i, 0', 1, SKUS);
}

/** Two lines an order. A hash picks the SKUs, so every run has the same ones. */
export async function insertLines(db: Connection, first: number, last: number, skus = SKUS): Promise<void> {
  const insert = `INSERT INTO order_line SELECT i DIV 2, i % 2, 1 + CRC32(i) % ${skus}, 1 + i % 3`;
  await insertRows(db, insert, 2 * first, 2 * last + 1);
}

export async function insertOrders(db: Connection, schedule: Schedule, status = 'PENDING_PAYMENT'): Promise<void> {
  const insert = `INSERT INTO orders SELECT i, i % 50000, '${status}', ${deadlineSql(schedule, 'i')}, NULL`;
  await insertRows(db, insert, schedule.first, schedule.last);
}
