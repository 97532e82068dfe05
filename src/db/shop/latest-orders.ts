import type { Knex } from 'knex';
import { identifier, predicate } from '../../lib/sql/literals.ts';
import { badRowIn, select } from '../query.ts';
import type { Order, Orders } from './orders.ts';

/** The ids of the latest orders, newest first. Without `where`, it uses none of the mapping's fragments. */
export async function latestIds(db: Knex, { keyed, age }: Orders, limit: number, where = 'TRUE'): Promise<string[]> {
  const rows = `FROM ${identifier(keyed.table.name)} WHERE ${predicate(where)} ORDER BY ${age} DESC LIMIT ${limit}`;
  return (await select(db, `SELECT ${keyed.key} AS id ${rows}`)).map(({ id }) => keyed.type.read(id));
}

/** The same for those that are unpaid, however far back they lie. */
export async function latestUnpaidIds(db: Knex, orders: Orders, limit: number): Promise<string[]> {
  const ids = await latestIds(db, orders, limit, orders.mapping.unpaid).catch(badRowIn);
  return Array.isArray(ids) ? ids : latestIds(db, orders, limit);
}

export async function latestOrders(db: Knex, orders: Orders): Promise<Order[]> {
  const ids = await latestIds(db, orders, 200);
  // With no ids nothing would be read, and a faulty fragment would pass.
  const read = await orders.read(db, ids.length > 0 ? ids : [orders.parseId('0') ?? '00']);
  return ids.flatMap((id) => read.get(id) ?? []);
}
