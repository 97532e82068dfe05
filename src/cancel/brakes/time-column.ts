/** Times that are known to be wrong. Both checks also run at the start, but a shop may have no orders then. */
import type { Knex } from 'knex';
import { badRowIn, select } from '../../db/query.ts';
import type { Orders } from '../../db/shop/orders.ts';
import type { Column } from '../../db/tables.ts';
import { namesIn } from '../../lib/sql/assignments.ts';
import { predicate } from '../../lib/sql/fragments.ts';
import { identifier } from '../../lib/sql/literals.ts';
import { SECOND } from '../../lib/time/units.ts';
import type { Message } from '../../lib/words/text.ts';
import type { Answer } from './life-cycle.ts';

/** The years 2001 and 5138. Seconds that are read as milliseconds lie before the one, and the reverse after the other. */
const BELIEVABLE = { from: 1e12, to: 1e14 };

/** `times` are those of recent orders. A number that means "never" does no harm beside one that is a time. */
export function wrongUnit({ deadlines, mapping }: Orders, times: (number | null)[]): Message | undefined {
  const { type, name } = deadlines.time;
  const known = times.filter((time) => time !== null);
  const believable = (time: number): boolean => time >= BELIEVABLE.from && time < BELIEVABLE.to;
  if (type !== 'unix' || known[0] === undefined || known.some(believable)) return undefined;
  const inSeconds = mapping.timeUnit === 'seconds';
  const value = inSeconds ? known[0] / SECOND : known[0];
  if (!believable(inSeconds ? value : value * SECOND)) return { code: 'no unix time', name, value };
  return { code: 'wrong time unit', name, value, unit: inSeconds ? 'milliseconds' : 'seconds' };
}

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
