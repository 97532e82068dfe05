/** What an UPDATE would do to one row, found by SELECT. */
import type { Knex } from 'knex';
import { assignmentsIn } from '../../lib/sql/assignments.ts';
import { identifier, predicate } from '../../lib/sql/literals.ts';
import { jsonRow, select } from '../query.ts';
import { columnNamed } from '../tables.ts';
import type { Orders } from './orders.ts';
import type { Target } from './targets.ts';

/** `after` is left out where only the UPDATE itself could tell. */
export type ColumnChange = { column: string; before?: unknown; after?: unknown };

/** `undefined` if the table has no such row. */
export async function changesTo(
  db: Knex,
  { table, key }: Target,
  set: string,
  scope = '',
): Promise<ColumnChange[] | undefined> {
  const assignments = assignmentsIn(set);
  const columns = assignments.flatMap(({ column, value }, index) => {
    // The driver hands a BIT over as bytes.
    const number = columnNamed(table.table, column)?.type === 'bit' ? ' + 0' : '';
    const after = value === undefined ? [] : [`${predicate(value)}${number} AS after${index}`];
    return [`${identifier(column)}${number} AS before${index}`, ...after];
  });
  const [found] = await select(
    db,
    `SELECT ${columns.join(', ')} FROM ${table.from} WHERE ${table.among([key])}${scope} LIMIT 1`,
  );
  if (!found) return undefined;
  const row = jsonRow(found);
  return assignments.map(({ column }, index) => ({
    column,
    before: row[`before${index}`],
    after: row[`after${index}`],
  }));
}

/** How the mapping would read this order once `set` has cancelled it. `undefined` if a SELECT cannot tell. */
export async function afterCancel(
  db: Knex,
  orders: Orders,
  id: string,
  set: string,
): Promise<{ unpaid: boolean; paid: boolean } | undefined> {
  const { keyed, mapping } = orders;
  const values = new Map(assignmentsIn(set).map(({ column, value }) => [column, value]));
  if ([...values.values()].includes(undefined) || keyed.table.name.includes('.')) return undefined;
  const columns = keyed.table.columns.map(
    ({ name }) => `${predicate(values.get(name.toLowerCase()) ?? identifier(name))} AS ${identifier(name)}`,
  );
  const [row] = await select<{ unpaid: unknown; paid: unknown }>(
    db,
    `SELECT ${predicate(mapping.unpaid)} IS TRUE AS unpaid, ${predicate(mapping.paid ?? 'FALSE')} IS TRUE AS paid
     FROM (SELECT ${columns.join(', ')} FROM ${keyed.from} ${orders.where([id])} AND ${predicate(mapping.unpaid)} LIMIT 1) AS ${identifier(keyed.table.name)}`,
  );
  return row && { unpaid: Number(row.unpaid) === 1, paid: Number(row.paid) === 1 };
}
