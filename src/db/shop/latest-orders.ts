import type { Knex } from 'knex';
import { identifier } from '../../lib/sql/literals.ts';
import { select } from '../query.ts';
import type { Order, Orders } from './orders.ts';

/** The ids of the latest orders, paid or not, newest first. It uses none of the mapping's fragments. */
export async function latestIds(db: Knex, { keyed, timeColumn }: Orders, limit: number): Promise<string[]> {
  const age = keyed.type.kind === 'integer' ? keyed.key : identifier(timeColumn.name);
  const rows = await select<{ id: unknown }>(
    db,
    `SELECT ${keyed.key} AS id FROM ${identifier(keyed.table.name)} ORDER BY ${age} DESC LIMIT ${limit}`,
  );
  return rows.map(({ id }) => keyed.type.read(id));
}

export async function latestOrders(db: Knex, orders: Orders): Promise<Order[]> {
  const ids = await latestIds(db, orders, 200);
  // With no ids nothing would be read, and a faulty fragment would pass.
  const read = await orders.read(db, ids.length > 0 ? ids : [orders.parseId('0') ?? '00']);
  return ids.flatMap((id) => read.get(id) ?? []);
}
