/** Running finished statements, on the pool or in a transaction. */
import type { Knex } from 'knex';
import { isSafeNumber, parse } from 'lossless-json';
import type { FieldPacket } from 'mysql2';
import { Failure } from '../lib/failure.ts';
import { outlineOf } from '../lib/sql/fragments.ts';
import { NOW_MS } from '../lib/time/clock.ts';
import { counted } from '../lib/wording.ts';
import type { PooledConnection } from './connect.ts';

export type Row = Record<string, unknown>;

const JSON_TYPE = 245;

/** Past the query builder, which has nothing to build here and would double the cost of a short statement. */
async function send<Result>(db: Knex, sql: string, silenceMs?: number): Promise<[Result, FieldPacket[]?]> {
  const connection: PooledConnection = await db.client.acquireConnection();
  const usual = connection.stream.timeout ?? 0;
  if (silenceMs && silenceMs > usual) connection.stream.setTimeout(silenceMs);
  try {
    return await new Promise((resolve, reject) => {
      connection.query({ sql, bigNumberStrings: true }, (error, result, fields) =>
        error ? reject(error) : resolve([result as Result, fields]),
      );
    });
  } finally {
    if (silenceMs) connection.stream.setTimeout(usual);
    await db.client.releaseConnection(connection);
  }
}

/**
 * Nothing is rounded: a BIGINT comes back as a string, and so does a number in JSON that a double cannot hold.
 * `silenceMs` gives a slow query longer than usual before its connection is taken for dead.
 */
export async function select<Result = Row>(db: Knex, sql: string, silenceMs?: number): Promise<Result[]> {
  const [rows, fields = []] = await send<Row[]>(db, sql, silenceMs);
  for (const { name, columnType, extendedFormat } of fields) {
    if (columnType !== JSON_TYPE && extendedFormat !== 'json') continue;
    for (const row of rows) if (typeof row[name] === 'string') row[name] = parse(row[name], null, EXACTLY);
  }
  return rows as Result[];
}

const EXACTLY = {
  parseNumber: (digits: string) => (isSafeNumber(digits) ? Number(digits) : digits),
  onDuplicateKey: ({ newValue }: { newValue: unknown }) => newValue,
};

/** How much one order may bring to one step. The count is of the rows of its query, or those that it changes. */
export const MAX_ROWS = 50_000;

/** For a query over the shop's data, of which any amount could match. It never fetches more than the limit. */
export async function selectBounded(db: Knex, sql: string): Promise<Row[]> {
  const rows = await select(db, /\b(LIMIT|FOR|LOCK)\b/i.test(outlineOf(sql)) ? sql : `${sql}\nLIMIT ${MAX_ROWS + 1}`);
  if (rows.length <= MAX_ROWS) return rows;
  const message = `The order has over ${counted(MAX_ROWS, 'row')} at this step, which is the limit.`;
  throw new Failure('permanent', message, { reason: 'too many rows' });
}

/** Returns how many rows matched, changed or not. */
export async function execute(db: Knex, sql: string): Promise<number> {
  const [result] = await send<{ affectedRows?: number }>(db, sql);
  return result.affectedRows ?? 0;
}

export async function readNow(db: Knex): Promise<number> {
  const [row] = await select<{ now: string }>(db, `SELECT ${NOW_MS} AS now`);
  return Number(row?.now);
}

/** A row as it goes into JSON: bytes in hex. */
export function jsonRow(row: Row): Row {
  const json = { ...row };
  for (const name in json) if (Buffer.isBuffer(json[name])) json[name] = json[name].toString('hex');
  return json;
}
