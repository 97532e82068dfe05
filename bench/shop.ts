/** The shop that every contender works on. Stock starts at 0: the seeded orders have taken all there was. */
import type { Connection, Pool } from 'mysql2/promise';
import { statements } from '../migrations/001-tables.ts';
import { rowsOf } from './database.ts';
import { deadlineSql, idsFrom, type Schedule } from './schedule.ts';

export const SKUS = 1000;
const ROWS_A_STATEMENT = 100_000;

export const MAPPING = {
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

export async function createShop(db: Connection, indexed: boolean): Promise<void> {
  for (const [table] of await rowsOf<[string]>(db, 'SHOW TABLES')) await db.query(`DROP TABLE ${table}`);
  await db.query(`CREATE TABLE orders (
    order_id BIGINT PRIMARY KEY, user_id BIGINT NOT NULL, status VARCHAR(20) NOT NULL,
    expire_time DATETIME(3) NOT NULL, cancel_time DATETIME(3) ${indexed ? ', KEY (status, expire_time)' : ''})`);
  await db.query(`CREATE TABLE order_line (
    order_id BIGINT, line INT, sku_id INT NOT NULL, quantity INT NOT NULL, PRIMARY KEY (order_id, line))`);
  await db.query('CREATE TABLE sku (id INT PRIMARY KEY, stock BIGINT NOT NULL)');
  await insertRows(db, 'INSERT INTO sku SELECT i, 0', 1, SKUS);
  // The peers write the same journal row into the same table.
  for (const statement of statements) await db.query(statement);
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
