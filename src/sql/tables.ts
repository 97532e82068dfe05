/** What the server says about one of the shop's tables. */
import type { Knex } from 'knex';
import { groupBy } from '../group-by.ts';
import { textLiteral } from './literals.ts';
import { select } from './query.ts';

export type Column = {
  name: string;
  /** Without length or sign: `bigint`, `varchar`, `datetime`. */
  type: string;
  scale: number;
  charset: string | null;
  collation: string | null;
  /** Whether the server sets it at every update. */
  autoUpdates: boolean;
};
export type Index = { name: string; columns: string[] };
export type Table = {
  name: string;
  engine: string | null;
  transactional: boolean;
  columns: Column[];
  indexes: Index[];
};

/** `undefined` if there is no such table, or the user may not see it. */
export async function describeTable(db: Knex, name: string): Promise<Table | undefined> {
  const [table = '', schema] = name.split('.').toReversed();
  const where = `table_schema = ${schema ? textLiteral(schema) : 'DATABASE()'} AND table_name = ${textLiteral(table)}`;
  const [found] = await select<{ engine: string | null; transactions: string | null }>(
    db,
    `SELECT t.engine AS engine, e.transactions AS transactions FROM information_schema.tables t
     LEFT JOIN information_schema.engines e ON e.engine = t.engine WHERE ${where}`,
  );
  if (!found) return undefined;
  const [columns, indexes] = await Promise.all([columnsOf(db, where), indexesOf(db, where)]);
  return { name, engine: found.engine, transactional: found.transactions === 'YES', columns, indexes };
}

async function columnsOf(db: Knex, where: string): Promise<Column[]> {
  const rows = await select<Omit<Column, 'scale' | 'autoUpdates'> & { scale: string | null; extra: string }>(
    db,
    `SELECT column_name AS name, data_type AS type, numeric_scale AS scale, character_set_name AS charset,
       collation_name AS collation, extra AS extra
     FROM information_schema.columns WHERE ${where} ORDER BY ordinal_position`,
  );
  return rows.map(({ extra, scale, ...row }) => ({
    ...row,
    scale: Number(scale),
    autoUpdates: /on update/i.test(extra),
  }));
}

async function indexesOf(db: Knex, where: string): Promise<Index[]> {
  const rows = await select<{ name: string; part: string | null }>(
    db,
    `SELECT index_name AS name, column_name AS part FROM information_schema.statistics
     WHERE ${where} AND index_type = 'BTREE' ORDER BY index_name <> 'PRIMARY', non_unique, index_name, seq_in_index`,
  );
  const byIndex = [...groupBy(rows, ({ name }) => name)];
  return byIndex.map(([name, parts]) => ({ name, columns: parts.map(({ part }) => part ?? '') }));
}

export function columnNamed(table: Table, name: string): Column | undefined {
  return table.columns.find((column) => column.name.toLowerCase() === name.toLowerCase());
}

/** The best index for finding rows by this column alone. */
export function indexStartingWith(table: Table, column: Column): Index | undefined {
  return table.indexes.find((index) => index.columns[0] === column.name);
}

export function isInteger(column: Column): boolean {
  return /^(tiny|small|medium|big)?int$/.test(column.type) || (column.type === 'decimal' && column.scale === 0);
}
