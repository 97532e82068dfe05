/**
 * An INSERT takes a shared lock on each row that its foreign keys name, such as the buyer's, and would wait for a
 * checkout that holds one. So those rows are targets too, found by a SELECT of the values that it is about to insert.
 */

import type { Knex } from 'knex';
import { forShare } from '../db/dialect.ts';
import { ROW_LIMIT, selectBounded } from '../db/query.ts';
import type { OrderSql } from '../db/shop/order-sql.ts';
import { keyedBy, type Target, type TargetTable } from '../db/shop/targets.ts';
import { describeTable, foreignKeysOf, type Table } from '../db/tables.ts';
import { isTemporary } from '../lib/failure.ts';
import { isPlain } from '../lib/sql/calls.ts';
import type { Statement } from '../lib/sql/statement.ts';
import type { Token } from '../lib/sql/tokens.ts';

/** One row of an INSERT: its values, and the SELECT that gives them. */
type NewRow = { values: Token[][]; select?: Statement };

/** The rows that one foreign key of one new row names. */
export class Parents {
  private constructor(
    readonly table: TargetTable,
    private readonly sql: OrderSql,
    private readonly row: NewRow,
    private readonly groupColumn?: Token,
  ) {}

  /** Leaves out the table of the `orders`, which are locked already, and values that no harmless SELECT can give. */
  static async of(db: Knex, sql: OrderSql, into: Table, orders: Table, groupColumn?: Token): Promise<Parents[]> {
    const all: Parents[] = [];
    const { rows, columns } = newRowsOf(sql.statement, into);
    for (const key of await foreignKeysOf(db, into.name)) {
      const parent = key.parent === orders.name ? undefined : await describeTable(db, key.parent);
      const table = parent && keyedBy(parent, key.parentColumns, false);
      if (!table) continue;
      for (const { values, select } of rows) {
        const own = key.columns.map((column) => values[columns.indexOf(column.toLowerCase())] ?? []);
        if (own.some(({ length }) => length === 0) || !isPlain([...own.flat(), ...sourceOf(select)])) continue;
        const parents = new Parents(table, sql, { values: own, select }, groupColumn);
        if (await parents.canBeFound(db)) all.push(parents);
      }
    }
    return all;
  }

  /** Each with the order that needs it. */
  async find(db: Knex, ids: string[]): Promise<[id: string, Target][]> {
    const { table, sql, groupColumn } = this;
    const queries = groupColumn ? [this.query(ids, groupColumn.text)] : ids.map((id, at) => this.query([id], at));
    return (await selectBounded(db, queries.join(' UNION ALL ') + ROW_LIMIT)).flatMap(({ ':owner': owner, ...key }) => {
      const id = groupColumn ? sql.idType.read(owner) : String(ids[Number(owner)]);
      const values = Object.values(key);
      return values.includes(null) ? [] : [[id, { table, key: table.keyOf(values) }]];
    });
  }

  private query(ids: string[], owner: string | number): string {
    const text = (tokens: Token[] = []): string => this.sql.for(ids, tokens);
    const { values, select } = this.row;
    const from = select?.from[0] ? `FROM ${text(select.from)} WHERE ${text(select.where) || 'TRUE'}` : '';
    return `(${text(select?.prelude)} SELECT ${owner} AS \`:owner\`, ${values.map(text).join()} ${from})`;
  }

  /** Not if a value is DEFAULT or names another column of the new row, or this user may not lock the table. */
  private canBeFound(db: Knex): Promise<boolean> {
    const trials = [`${this.query([], 0)} LIMIT 0`, `SELECT * FROM ${this.table.from} WHERE FALSE ${forShare(db)}`];
    return Promise.all(trials.map((sql) => selectBounded(db, sql))).then(
      () => true,
      (error: unknown) => isTemporary(error) && Promise.reject(error),
    );
  }
}

function newRowsOf(insert: Statement, into: Table): { columns: string[]; rows: NewRow[] } {
  const { parts, rows, assignments } = insert;
  if (rows.length === 0)
    return {
      columns: assignments.map(({ column }) => column),
      rows: [{ values: assignments.map(({ tokens }) => tokens) }],
    };
  const columns = insert.columns[0] ? insert.columns : into.columns.map(({ name }) => name.toLowerCase());
  const selects = parts.flatMap((select) => [select, ...select.parts]);
  const selected = selects.flatMap((select) => select.rows.map((values) => ({ values, select })));
  return { columns, rows: parts[0] ? selected : rows.map((values) => ({ values })) };
}

function sourceOf(select?: Statement): Token[] {
  return select ? [...select.prelude, ...select.from, ...select.where] : [];
}
