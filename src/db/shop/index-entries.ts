/**
 * A payment callback that finds its order through an index such as (order_sn, status) locks the index entry, and then
 * waits for the row. If a group that holds the row went on to change the status, it would wait for that entry, and the
 * deadlock would kill the callback. So it takes such entries without waiting, just before it writes.
 */

import type { Knex } from 'knex';
import { classifySql, Failure, isLockConflict } from '../../lib/failure.ts';
import { identifier } from '../../lib/sql/literals.ts';
import { isMariadb } from '../dialect.ts';
import { select } from '../query.ts';
import { bareName, type Index, primaryKeyOf } from '../tables.ts';
import type { Alteration } from './footprint.ts';
import type { Orders } from './orders.ts';
import { Busy } from './targets.ts';

/** A statement of the shop's is on its way to one of the orders. */
export class EntryBusy extends Busy {}

/** The indexes that these changes move an order in, and by which the shop could look one up. */
export function indexesAtRisk({ keyed: { table }, deadlines }: Orders, changes: Alteration[]): Index[] {
  const own = changes.filter(({ name }) => name === bareName(table));
  const changed = (column: string): boolean =>
    own.some(({ columns }) => columns?.includes(column.toLowerCase()) ?? true);
  const noLookUp = [...primaryKeyOf(table), ...deadlines.time.inputs.map(({ name }) => name)];
  const looksUp = (column: string): boolean =>
    !noLookUp.includes(column) && !own.some(({ columns }) => columns?.includes(column.toLowerCase()));
  // A part that is an expression has no name.
  return table.indexes.filter(({ columns }) => columns.some(changed) && columns.some(looksUp) && !columns.includes(''));
}

/** For orders that this transaction has locked. */
export async function lockIndexEntries(trx: Knex, orders: Orders, ids: string[], changes: Alteration[]): Promise<void> {
  const { table, from } = orders.keyed;
  const entries = indexesAtRisk(orders, changes).map(({ name, columns, unique }) => {
    // A unique index cannot tell the rows with a NULL apart, and all of them would be read.
    const same = [...columns, ...primaryKeyOf(table)].map(
      (column) => `${identifier(`entry.${column}`)} ${unique ? '=' : '<=>'} ${identifier(`${table.name}.${column}`)}`,
    );
    return `COUNT((SELECT 1 FROM ${identifier(table.name)} AS entry FORCE INDEX (${identifier(name)})
      WHERE ${same.join(' AND ')} LIMIT 1 FOR UPDATE NOWAIT))`;
  });
  // MariaDB's writes wait for nothing.
  if (entries.length === 0 || isMariadb(trx)) return;
  await select(trx, `SELECT ${entries.join()} FROM ${from} ${orders.where(ids)}`).catch((error: unknown) => {
    const failure = classifySql(error);
    throw failure instanceof Failure && isLockConflict(failure) ? new EntryBusy([]) : error;
  });
}
