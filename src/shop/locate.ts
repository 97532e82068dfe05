/** Finds the tables and columns that the configuration names, or says which key is wrong. */
import type { Knex } from 'knex';
import { ConfigError } from '../config/error.ts';
import { type KeyType, keyTypeOf } from '../sql/key-type.ts';
import { identifier } from '../sql/literals.ts';
import { type Column, columnNamed, describeTable, type Index, indexStartingWith, type Table } from '../sql/tables.ts';

/** In each function, `setting` is the file and key to blame, such as `order-timeout.yaml: orders.table`. */
export async function locateTable(db: Knex, name: string, setting: string): Promise<Table> {
  const table = await describeTable(db, name);
  if (!table) {
    throw new ConfigError(
      `${setting} is "${name}", but there is no such table, or this user has no privilege on it. ` +
        'Check the name, the database in the URL, and the grants.',
    );
  }
  if (table.engine === null) throw new ConfigError(`${setting} is the view "${name}". Name the table under it.`);
  requireTransactions(table, setting);
  return table;
}

export function requireTransactions({ name, engine, transactional }: Table, setting: string): void {
  if (transactional) return;
  throw new ConfigError(
    `${setting} changes ${name}, a ${engine} table, which has no transactions: a failure could leave half a ` +
      `cancellation. Convert it: ALTER TABLE ${identifier(name)} ENGINE=InnoDB;`,
  );
}

export function locateColumn(table: Table, name: string, setting: string): Column {
  const column = columnNamed(table, name);
  if (column) return column;
  const names = table.columns.map((other) => other.name).join(', ');
  throw new ConfigError(`${setting} is "${name}", but ${table.name} has no such column. Use one of: ${names}.`);
}

/** A table as the worker addresses it: by one key. */
export type KeyedTable = {
  table: Table;
  type: KeyType;
  index: Index | undefined;
  /** The table, for FROM or UPDATE. Left to choose, a server may take another index and lock rows that were not named. */
  from: string;
  /** The key column, quoted in full. */
  key: string;
};

export function keyedBy(table: Table, name: string, setting: string): KeyedTable {
  const column = locateColumn(table, name, setting);
  const type = keyTypeOf(column);
  if (!type) {
    throw new ConfigError(
      `${setting} is "${name}", a ${column.type}. Name an integer, CHAR, VARCHAR or BINARY column.`,
    );
  }
  const index = indexStartingWith(table, column);
  const from = identifier(table.name) + (index ? ` FORCE INDEX (${identifier(index.name)})` : '');
  return { table, type, index, from, key: identifier(`${table.name}.${column.name}`) };
}
