/** A deadline that an edit moves earlier. The check also runs at the start, but a shop may have no orders then. */
import type { Knex } from 'knex';
import { select } from '../../db/query.ts';
import { writersOfTime } from '../../db/shop/time-writers.ts';
import { identifier, predicate } from '../../lib/sql/literals.ts';
import type { Shop } from '../shop.ts';
import type { CheckAnswer } from './life-cycle.ts';

/** For a shop whose clock is a little fast. */
const A_MINUTE = { seconds: '60', milliseconds: '60000', date: 'INTERVAL 1 MINUTE' };

/** Works out what an edit would make of the time of these orders. A time that it can only move later is fine. */
export async function checkMovingTime(db: Knex, { orders, code }: Shop, ids: string[]): Promise<CheckAnswer> {
  const { keyed, mapping, deadlines } = orders;
  const { column, type, name } = deadlines.time;
  // A column that the timeout counts from lies in the past, so an edit can only move it later.
  const time = mapping.time.sql || column?.generatedAs || (mapping.time.key === 'deadline' && identifier(name));
  const writers = writersOfTime(orders, code).filter(({ afterEdit }) => afterEdit);
  if (!time || !writers[0]) return { kind: 'clear' };
  const edited = keyed.table.columns.map((one) => {
    const value = writers.find((writer) => writer.column === one.name)?.afterEdit;
    return `${value ?? identifier(one.name)} AS ${identifier(one.name)}`;
  });
  const rows = `FROM ${keyed.from} ${orders.where(ids)} AND ${predicate(mapping.unpaid)}`;
  const times = `SELECT ${identifier(keyed.name)} AS id, ${predicate(time)} AS time`;
  const alias = identifier(keyed.table.name.replace(/.*\./, ''));
  // A trigger's value may need what a SELECT does not have, such as a variable of its own.
  const [moved] = await select(
    db,
    `SELECT id FROM (${times} ${rows}) AS stands JOIN (${times} FROM (SELECT ${edited.join()} ${rows}) AS ${alias}) AS edited
     USING (id) WHERE edited.time + ${A_MINUTE[type === 'unix' ? mapping.timeUnit : 'date']} < stands.time LIMIT 1`,
  ).catch(() => []);
  if (!moved) return { kind: 'unknown' };
  const order = keyed.type.read(moved.id);
  return { kind: 'harm', evidence: { code: 'an edit moves the deadline', column: writers[0].column, order } };
}
