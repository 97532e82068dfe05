/**
 * Finds the rows that a transaction has changed, by reading them with its writes in place and again with them undone.
 * It knows the rows that it has locked. Those of an INSERT, a trigger or a cascade it must look for: in all of a small
 * table, and in a large one among the newest rows and those that name the orders.
 */
import type { Knex } from 'knex';
import type { Shop } from '../../cancel/shop.ts';
import { keyTypeOf } from '../../db/key-type.ts';
import { jsonRow, type Row, select } from '../../db/query.ts';
import type { Target } from '../../db/shop/targets.ts';
import type { ColumnChange } from '../../db/shop/trial.ts';
import { bareName, describeTable, indexStartingWith, primaryKeyOf, type Table } from '../../db/tables.ts';
import { groupBy } from '../../lib/lists.ts';
import { identifier, textLiteral } from '../../lib/sql/literals.ts';

export type RowChange = {
  table: string;
  key: string;
  kind: 'updated' | 'inserted' | 'deleted';
  changes: ColumnChange[];
};
/** Without `conditions`, the whole table. */
export type Area = { table: Table; conditions?: string[] };
export type Snapshot = Map<string, { table: string; key: string; row: Row }>;

const SMALL = 500;
const ORDER_COLUMN = /^oid$|(order|booking|trade)s?_?id$/i;

/** Where to look for changed rows that the rehearsal does not lock itself. */
export async function areasToSearch(db: Knex, shop: Shop, ids: string[]): Promise<Area[]> {
  const areas: Area[] = [];
  for (const table of await tablesToSearch(db, shop)) {
    const beyond = await select(db, `SELECT 1 FROM ${identifier(table.name)} LIMIT ${SMALL}, 1`);
    areas.push({ table, conditions: beyond.length === 0 ? undefined : await likelyRows(db, shop, table, ids) });
  }
  return areas;
}

async function tablesToSearch(db: Knex, { writes, programs }: Shop): Promise<Table[]> {
  const written = writes.flatMap(({ step, written: own }) =>
    own.map((one) => ({ ...one, named: step?.kind !== 'sql' || step.joined.length > 0 })),
  );
  const parents = written.filter(({ columns }) => !columns).map(({ table }) => textLiteral(bareName(table)));
  const names = await select<{ name: string }>(
    db,
    `SELECT table_name AS name FROM information_schema.tables WHERE table_schema = DATABASE()
       AND LOWER(table_name) IN (${[...programs.flatMap((one) => one.writes), ''].map(textLiteral).join()})
     UNION SELECT table_name FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()
       AND delete_rule IN ('CASCADE', 'SET NULL') AND LOWER(referenced_table_name) IN (${[...parents, "''"].join()})`,
  );
  const tables = new Map(written.flatMap(({ table, named }) => (named ? [] : [[table.name, table]])));
  for (const { name } of names) {
    const table = await describeTable(db, name);
    if (table) tables.set(name, table);
  }
  return [...tables.values()];
}

async function likelyRows(db: Knex, { orders }: Shop, table: Table, ids: string[]): Promise<string[]> {
  const conditions: string[] = [];
  for (const column of table.columns) {
    const type = indexStartingWith(table, column.name) && keyTypeOf(column);
    if (!type) continue;
    const name = identifier(column.name);
    if (ORDER_COLUMN.test(column.name) && table.name !== orders.mapping.table)
      conditions.push(`${name} IN (${type.list(ids)})`);
    if (primaryKeyOf(table).join() !== column.name) continue;
    const [last] = await select(db, `SELECT MAX(${name}) AS value FROM ${identifier(table.name)}`);
    conditions.push(`${name} > ${type.literalOf(last?.value)}`);
  }
  return conditions;
}

export function areasOf(targets: Target[]): Area[] {
  const changed = targets.filter(({ table }) => table.changed);
  return [...groupBy(changed, ({ table }) => table)].map(([table, own]) => ({
    table: table.table,
    conditions: [table.among(own.map(({ key }) => key))],
  }));
}

export async function snapshot(db: Knex, areas: Area[]): Promise<Snapshot> {
  const rows: Snapshot = new Map();
  for (const { table, conditions = ['TRUE'] } of areas) {
    const keyColumns = primaryKeyOf(table);
    // The driver hands a BIT over as bytes.
    const columns = table.columns.map(
      ({ name, type }) => `${identifier(name)}${type === 'bit' ? ' + 0' : ''} AS ${identifier(name)}`,
    );
    for (const condition of conditions) {
      const found = await select(db, `SELECT ${columns.join()} FROM ${identifier(table.name)} WHERE ${condition}`);
      const keyed = groupBy(found.map(jsonRow), (row) =>
        JSON.stringify(keyColumns[0] ? keyColumns.map((name) => row[name]) : row),
      );
      // Without a primary key a row is known by its values, and equal rows by their count.
      for (const [values, alike] of keyed) {
        for (const [index, row] of alike.entries()) {
          const key = keyColumns.map((name) => String(row[name])).join(', ');
          rows.set(`${table.name} ${values} ${index}`, { table: table.name, key, row });
        }
      }
    }
  }
  return rows;
}

/** What differs between two snapshots, leaving out the rows in `except`. */
export function changesBetween(
  before: Snapshot,
  after: Snapshot,
  except?: Map<string, RowChange>,
): Map<string, RowChange> {
  const changed = new Map<string, RowChange>();
  for (const [id, { table, key, row }] of new Map([...before, ...after])) {
    const [old, fresh] = [before.get(id)?.row, after.get(id)?.row];
    const changes = Object.keys(row)
      .map((column) => ({ column, before: old?.[column], after: fresh?.[column] }))
      .filter((change) => JSON.stringify(change.before) !== JSON.stringify(change.after));
    const kind = !old ? 'inserted' : !fresh ? 'deleted' : 'updated';
    if (changes.length > 0 && !except?.has(id)) changed.set(id, { table, key, kind, changes });
  }
  return changed;
}
