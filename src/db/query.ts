/** Running finished statements, on the pool or in a transaction. */

import type { Knex } from 'knex';
import { isSafeNumber, parse } from 'lossless-json';
import type { FieldPacket, TypeCast } from 'mysql2';
import { classifySql, Failure, Outage } from '../lib/failure.ts';
import { chunksOf, splitOnFailure } from '../lib/lists.ts';
import { NOW_MS } from '../lib/time/clock.ts';
import type { PooledConnection } from './session.ts';

export type Row = Record<string, unknown>;

const JSON_TYPE = 245;
/** Of one order's `fields`, and of its `items` at one step. */
const MAX_BYTES = 2 ** 20;

/** A longer statement would save no time, and cost memory on both sides. */
const LONGEST_INSERT = 2 ** 22;

export function tooLarge(): Failure {
  return new Failure('permanent', { code: 'too large' });
}

export function isTooLarge(fieldsOrItems: Row | Row[]): boolean {
  return Buffer.byteLength(JSON.stringify(fieldsOrItems)) > MAX_BYTES;
}

/** It bypasses the query builder, which has nothing to build here and would double the cost of a short statement. */
async function send<Result>(
  db: Knex,
  sql: string,
  silenceMs?: number,
  maxBytes?: number,
): Promise<[Result, FieldPacket[]?]> {
  const connection: PooledConnection = await db.client.acquireConnection();
  const usual = connection.stream.timeout ?? 0;
  if (silenceMs && silenceMs > usual) connection.stream.setTimeout(silenceMs);
  try {
    return await new Promise((resolve, reject) => {
      let excess: Failure | undefined;
      const typeCast = maxBytes === undefined ? undefined : withinBytes(maxBytes, () => (excess ??= tooLarge()));
      connection.query({ sql, bigNumberStrings: true, ...(typeCast && { typeCast }) }, (error, result, fields) =>
        error || excess ? reject(error ?? excess) : resolve([result as Result, fields]),
      );
    });
  } catch (error) {
    // As knex does for its own statements. The pool listens.
    db.client.emit('query-error', error, { sql });
    throw error;
  } finally {
    if (silenceMs) connection.stream.setTimeout(usual);
    await db.client.releaseConnection(connection);
  }
}

/** Keeps no more than the limit. The rest of the answer is read and dropped. */
function withinBytes(limit: number, onExcess: () => void): TypeCast {
  let bytes = 0;
  return (_field, read) => {
    const value = read();
    bytes += typeof value === 'string' || Buffer.isBuffer(value) ? Buffer.byteLength(value) : 8;
    if (bytes <= limit) return value;
    onExcess();
    return null;
  };
}

/**
 * Nothing is rounded: a BIGINT comes back as a string, and so does a number in JSON that a double cannot hold.
 * `silenceMs` gives a slow query longer than usual before its connection is taken for dead.
 */
export async function select<Result = Row>(
  db: Knex,
  sql: string,
  silenceMs?: number,
  maxBytes?: number,
): Promise<Result[]> {
  const [rows, fields = []] = await send<Row[]>(db, sql, silenceMs, maxBytes);
  for (const { name, columnType, extendedFormat } of fields) {
    if (columnType !== JSON_TYPE && extendedFormat !== 'json') continue;
    for (const row of rows) if (typeof row[name] === 'string') row[name] = parse(row[name], null, EXACTLY);
  }
  return rows as Result[];
}

/** The columns that a query returns. */
export async function fieldsOf(db: Knex, sql: string): Promise<FieldPacket[]> {
  return (await send(db, sql))[1] ?? [];
}

export type PlanRow = Record<'table' | 'type' | 'key' | 'possible_keys' | 'rows', string | null> & {
  select_type: string;
};

/** The format is named, since newer servers give a tree by default. */
export function planOf(db: Knex, sql: string): Promise<PlanRow[]> {
  return select<PlanRow>(db, `EXPLAIN FORMAT=TRADITIONAL ${sql}`);
}

const EXACTLY = {
  parseNumber: (digits: string) => (isSafeNumber(digits) ? Number(digits) : digits),
  onDuplicateKey: ({ newValue }: { newValue: unknown }) => newValue,
};

/** How much one order may bring to one step. The count is of the rows of its query, or those that it changes. */
export const MAX_ROWS = 50_000;
/** Ends a query, so that it fetches no more than it takes to see that there are too many. */
export const ROW_LIMIT = ` LIMIT ${MAX_ROWS + 1}`;

/** For a query over the shop's data, of which any amount could match. */
export async function selectBounded(db: Knex, sql: string, maxBytes?: number): Promise<Row[]> {
  const rows = await select(db, sql, undefined, maxBytes);
  if (rows.length <= MAX_ROWS) return rows;
  throw new Failure('permanent', { code: 'too many rows', limit: MAX_ROWS });
}

/** For these orders' `fields` or `items`. A group that is refused for its size is asked for again in parts. */
export function selectToSend(db: Knex, ids: string[], sql: string): Promise<Row[]> {
  return selectBounded(db, sql, Math.min(ids.length, 8) * MAX_BYTES);
}

/** The failure, if some row's data has failed the statement. Any other error is thrown on. */
export function badRowIn(error: unknown): Failure {
  const failure = classifySql(error);
  if (failure instanceof Outage || failure.class === 'transient') throw error;
  return failure;
}

/** Reads for all the ids, and leaves out each order whose data breaks the query. */
export async function readSparing<Item>(
  ids: string[],
  read: (some: string[]) => Promise<Iterable<Item>>,
  onBad?: (id: string, failure: Failure) => void,
): Promise<Item[]> {
  const items: Item[] = [];
  await splitOnFailure(ids, 2, async (some) => {
    const found = await read(some).catch(badRowIn);
    if (!(found instanceof Failure)) items.push(...found);
    else if (some.length === 1) onBad?.(String(some[0]), found);
    return !(found instanceof Failure);
  });
  return items;
}

/** Returns how many rows matched, changed or not. */
export async function execute(db: Knex, sql: string): Promise<number> {
  const [result] = await send<{ affectedRows?: number }>(db, sql);
  return result.affectedRows ?? 0;
}

/** Inserts the rows in as few statements as the server's packet allows. Each row is its values, as SQL. */
export async function insertRows(db: Knex, into: string, rows: string[], after = ''): Promise<void> {
  if (rows.length === 0) return;
  const connection: PooledConnection = await db.client.acquireConnection();
  await db.client.releaseConnection(connection);
  const statement = (some: string[]): string => `INSERT INTO ${into} VALUES (${some.join('),(')}) ${after}`;
  const room = Math.min(connection.maxStatement, LONGEST_INSERT) - statement([]).length;
  const widest = rows.reduce((most, row) => Math.max(most, Buffer.byteLength(row) + '),('.length), 0);
  for (const some of chunksOf(rows, Math.floor(room / widest) || 1)) await execute(db, statement(some));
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
