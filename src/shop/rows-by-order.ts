import type { Knex } from 'knex';
import { Failure, Outage } from '../failure.ts';
import { fill } from '../sql/fragments.ts';
import { select } from '../sql/query.ts';
import type { Orders } from './orders.ts';

export type Row = Record<string, unknown>;

/** Runs a step's `from` or `items` exactly as written, and sorts its rows by their `order_id`. */
export async function rowsByOrder(db: Knex, orders: Orders, query: string, ids: string[]): Promise<Map<string, Row[]>> {
  const byOrder = new Map<string, Row[]>();
  for (const id of ids) byOrder.set(id, []);
  if (ids.length === 0) return byOrder;
  for (const row of await select<Row>(db, fill(query, { ids: orders.idList(ids) }))) {
    const id = orders.keyed.type.read(columnOf(row, 'order_id'));
    const rows = byOrder.get(id) ?? byOrder.get(ids.find((asked) => collatesAlike(asked, id)) ?? '');
    // Dropping the row could lose stock without a word: the query may have named the wrong column.
    if (!rows) {
      throw new Failure('permanent', `The query returned a row with order_id ${id}, which was not among :ids.`, {
        reason: 'row of another order',
      });
    }
    rows.push(row);
  }
  return byOrder;
}

export function columnOf(row: Row, name: string): unknown {
  if (name in row) return row[name];
  throw new Outage(
    'mysql',
    `A step's query must return a column named ${name}, and returns ${Object.keys(row).join(', ')}.`,
  );
}

function collatesAlike(a: string, b: string): boolean {
  return a.trimEnd().toLowerCase() === b.trimEnd().toLowerCase();
}
