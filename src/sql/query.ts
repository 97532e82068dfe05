/** Running finished statements, on the pool or in a transaction. */
import type { Knex } from 'knex';
import { NOW_MS } from '../time/clock.ts';

/** Every BIGINT comes back as a string, so that an id has one type whatever its size. */
export async function select<Row>(db: Knex, sql: string): Promise<Row[]> {
  const [rows]: [Row[]] = await db.raw(sql).options({ bigNumberStrings: true });
  return rows;
}

/** Returns how many rows matched, changed or not. */
export async function execute(db: Knex, sql: string): Promise<number> {
  const [result]: { affectedRows?: number }[] = await db.raw(sql);
  return result?.affectedRows ?? 0;
}

export async function readNow(db: Knex): Promise<number> {
  const [row] = await select<{ now: string }>(db, `SELECT ${NOW_MS} AS now`);
  return Number(row?.now);
}

/** A row as it goes into JSON: bytes in hex. */
export function jsonRow(row: Record<string, unknown>): Record<string, unknown> {
  const json = { ...row };
  for (const name in json) if (Buffer.isBuffer(json[name])) json[name] = json[name].toString('hex');
  return json;
}
