/** Finds the tables and columns that the configuration names, or says which key is wrong. */
import type { Knex } from 'knex';
import { ConfigError } from '../../config/error.ts';
import { identifier } from '../../lib/sql/literals.ts';
import { type KeyType, keyTypeOf } from '../key-type.ts';
import { type Column, columnNamed, describeTable, indexStartingWith, primaryKeyOf, type Table } from '../tables.ts';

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

export function locateKey(table: Table, name: string, setting: string): { name: string; type: KeyType } {
  const column = locateColumn(table, name, setting);
  const type = keyTypeOf(column);
  if (type) return { name: column.name, type };
  throw new ConfigError(`${setting} is "${name}", a ${column.type}. Name an integer, CHAR, VARCHAR or BINARY column.`);
}

/** The column that names an order. */
export function locateId(table: Table, name: string, setting: string): { name: string; type: KeyType } {
  const [key, column] = [primaryKeyOf(table), columnNamed(table, name)];
  if (column && indexStartingWith(table, column.name)) return locateKey(table, name, setting);
  if (key.length > 1)
    throw new ConfigError(`${setting} is "${name}". ${compositeKeyAdvice(table.name, key).join(' ')}`);
  locateColumn(table, name, setting);
  throw new ConfigError(`${setting} is "${name}", but no index starts with it. Name the primary key.`);
}

export function compositeKeyAdvice(table: string, key: string[]): string[] {
  return [
    `The key of ${table} is (${key.join(', ')}), but the worker names an order by one column that is unique by itself.`,
    'If there is such a column, give it a unique index and name it.',
    `Otherwise add one: ALTER TABLE ${identifier(table)} ADD order_key BIGINT NOT NULL AUTO_INCREMENT UNIQUE;`,
  ];
}

/** Stock may also be kept by night, hour or size. The server reads and writes such a value as text. */
export function locateTargetKey(table: Table, name: string, setting: string): { name: string; type: KeyType } {
  const column = locateColumn(table, name, setting);
  const type = /^(date|datetime|time|enum)$/.test(column.type) && keyTypeOf({ ...column, type: 'varchar' });
  return type ? { name: column.name, type } : locateKey(table, name, setting);
}

/** The table, for FROM or UPDATE. Left to choose, a server may take another index and lock rows that were not named. */
export function forcing(table: Table, columns: string[]): string {
  const index = indexStartingWith(table, ...columns) ?? indexStartingWith(table, ...columns.slice(0, 1));
  return identifier(table.name) + (index ? ` FORCE INDEX (${identifier(index.name)})` : '');
}
