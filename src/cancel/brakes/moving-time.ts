/** A deadline that an edit moves earlier. The check also runs at the start, but a shop may have no orders then. */
import type { Knex } from 'knex';
import { badRowIn, select } from '../../db/query.ts';
import type { Orders } from '../../db/shop/orders.ts';
import type { Column } from '../../db/tables.ts';
import { namesIn } from '../../lib/sql/assignments.ts';
import { predicate } from '../../lib/sql/fragments.ts';
import { identifier } from '../../lib/sql/literals.ts';
import type { Answer } from './life-cycle.ts';

/** The columns that the server sets at every update, and that the time is or is made from. */
export function rewrittenColumns({ keyed, deadlines, mapping }: Orders): Column[] {
  const { column } = deadlines.time;
  const names = [column?.name.toLowerCase(), ...namesIn(mapping.time.sql ?? column?.generatedAs ?? '')];
  return keyed.table.columns.filter(({ name, autoUpdates }) => autoUpdates && names.includes(name.toLowerCase()));
}

/** Works out what an edit would make of the time of these orders. A time that it can only move later is fine. */
export async function checkMovingTime(db: Knex, orders: Orders, ids: string[]): Promise<Answer> {
  const { keyed, mapping, deadlines } = orders;
  const expression = mapping.time.sql ?? deadlines.time.column?.generatedAs;
  const rewritten = rewrittenColumns(orders);
  if (!expression || !rewritten[0]) return { kind: 'clear' };
  // A minute ahead, since the shop's clock may be a little fast.
  const edited = keyed.table.columns.map(
    (column) => `${rewritten.includes(column) ? 'NOW() + INTERVAL 1 MINUTE AS ' : ''}${identifier(column.name)}`,
  );
  const rows = `FROM ${keyed.from} ${orders.where(ids)} AND ${predicate(mapping.unpaid)}`;
  const times = `SELECT ${identifier(keyed.name)} AS id, ${predicate(expression)} AS time`;
  const alias = identifier(keyed.table.name.replace(/.*\./, ''));
  const found = await select(
    db,
    `SELECT id FROM (${times} ${rows}) AS stands JOIN (${times} FROM (SELECT ${edited.join()} ${rows}) AS ${alias}) AS edited
     USING (id) WHERE edited.time < stands.time LIMIT 1`,
  ).catch((error: unknown) => void badRowIn(error));
  if (!found?.[0]) return { kind: 'unknown' };
  const order = keyed.type.read(found[0].id);
  return { kind: 'harm', evidence: { code: 'an edit moves the deadline', column: rewritten[0].name, order } };
}
