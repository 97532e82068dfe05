import { type Connection, createPool, type Pool } from 'mysql2/promise';

/** With TLS, as the worker connects by default. */
export function openPool(uri: string, connectionLimit: number): Pool {
  const pool = createPool({ uri, connectionLimit, ssl: { rejectUnauthorized: false }, trace: false });
  pool.pool.on('connection', (connection) =>
    connection.query('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED'),
  );
  return pool;
}

const SHOP_CONNECTIONS = 32;

/** The shop's own pool, already connected. */
export async function withPool<Result>(uri: string, work: (pool: Pool) => Promise<Result>): Promise<Result> {
  const pool = openPool(uri, SHOP_CONNECTIONS);
  await Promise.all(Array.from({ length: SHOP_CONNECTIONS }, () => pool.query('SELECT 1')));
  return work(pool).finally(() => pool.end());
}

export async function rowsOf<Row extends unknown[]>(db: Connection, sql: string): Promise<Row[]> {
  const [rows] = await db.query({ sql, rowsAsArray: true });
  return rows as Row[];
}

export async function numberOf(db: Connection, sql: string): Promise<number> {
  return Number((await rowsOf(db, sql))[0]?.[0] ?? 0);
}

export async function inTransaction<Result>(pool: Pool, work: (db: Connection) => Promise<Result>): Promise<Result> {
  const db = await pool.getConnection();
  try {
    await db.query('BEGIN');
    const result = await work(db);
    await db.query('COMMIT');
    return result;
  } catch (error) {
    await db.query('ROLLBACK');
    throw error;
  } finally {
    db.release();
  }
}

export function isDeadlock(error: unknown): boolean {
  return error instanceof Error && 'errno' in error && error.errno === 1213;
}
