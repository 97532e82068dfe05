/** What the server says about one of the shop's tables. */
import type { Knex } from 'knex';
import { groupBy } from '../lib/lists.ts';
import { textLiteral } from '../lib/sql/literals.ts';
import { select } from './query.ts';

export type Column = {
  name: string;
  /** Without length or sign: `bigint`, `varchar`, `datetime`. */
  type: string;
  scale: number;
  /** An ENUM's values, in their order. */
  members: string[];
  charset: string | null;
  collation: string | null;
  comment: string;
  nullable: boolean;
  /** Whether it is a part of the primary key. */
  primary: boolean;
  /** Whether the server sets it at every update, and whether it works it out from other columns. */
  autoUpdates: boolean;
  generated: boolean;
  /** The expression of a generated column. */
  generatedAs?: string;
};
export type Index = { name: string; columns: string[]; unique: boolean };
export type Table = {
  name: string;
  engine: string | null;
  transactional: boolean;
  columns: Column[];
  indexes: Index[];
};

/** `undefined` if there is no such table, or the user may not see it. */
export async function describeTable(db: Knex, name: string): Promise<Table | undefined> {
  const where = inCatalogue(name);
  const [found] = await select<{ engine: string | null; transactions: string | null }>(
    db,
    `SELECT t.engine AS engine, e.transactions AS transactions FROM information_schema.tables t
     LEFT JOIN information_schema.engines e ON e.engine = t.engine WHERE ${where}`,
  );
  if (!found) return undefined;
  const [columns, indexes] = await Promise.all([columnsOf(db, where), indexesOf(db, name)]);
  return { name, engine: found.engine, transactional: found.transactions === 'YES', columns, indexes };
}

/** The columns of every table of the database, by table. Views are left out. */
export async function allColumns(db: Knex): Promise<Map<string, Column[]>> {
  const tables =
    "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type <> 'VIEW'";
  return groupBy(await columnsOf(db, `table_schema = DATABASE() AND table_name IN (${tables})`), ({ table }) => table);
}

function inCatalogue(name: string): string {
  const [table = '', schema] = name.split('.').toReversed();
  return `table_schema = ${schema ? textLiteral(schema) : 'DATABASE()'} AND table_name = ${textLiteral(table)}`;
}

type ColumnRow = Pick<Column, 'name' | 'type' | 'charset' | 'collation'> &
  Record<'table' | 'extra' | 'keyKind' | 'nullable', string> &
  Record<'scale' | 'full' | 'comment' | 'generatedAs', string | Buffer | null>;

async function columnsOf(db: Knex, where: string): Promise<(Column & { table: string })[]> {
  const rows = await select<ColumnRow>(
    db,
    `SELECT table_name AS \`table\`, column_name AS name, data_type AS type, numeric_scale AS scale,
       character_set_name AS charset, collation_name AS collation, extra AS extra, column_type AS \`full\`,
       column_comment AS comment, column_key AS keyKind, is_nullable AS nullable, generation_expression AS generatedAs
     FROM information_schema.columns WHERE ${where} ORDER BY table_name, ordinal_position`,
  );
  return rows.map(({ extra, scale, full, comment, keyKind, generatedAs, ...row }) => ({
    ...row,
    comment: String(comment),
    generatedAs: generatedAs?.length ? String(generatedAs) : undefined,
    nullable: row.nullable === 'YES',
    primary: keyKind === 'PRI',
    members: membersOf(String(full)),
    scale: Number(scale),
    autoUpdates: /on update/i.test(extra),
    generated: /(virtual|stored) generated/i.test(extra),
  }));
}

/** From a type such as `enum('a','b')`. */
function membersOf(fullType: string): string[] {
  const quoted = fullType.startsWith('enum') ? [...fullType.matchAll(/'((?:[^']|'')*)'/g)] : [];
  return quoted.map(([, member = '']) => member.replaceAll("''", "'"));
}

/** Those that the planner may use: the primary key first, then the unique ones. */
export async function indexesOf(db: Knex, table: string): Promise<Index[]> {
  // With *, since MySQL and MariaDB each have a column of their own for an index that is switched off.
  const rows = await select<Record<string, string | null>>(
    db,
    `SELECT * FROM information_schema.statistics WHERE ${inCatalogue(table)} AND index_type = 'BTREE'
     ORDER BY index_name <> 'PRIMARY', non_unique, index_name, seq_in_index`,
  );
  const usable = rows.filter((row) => row.IS_VISIBLE !== 'NO' && row.IGNORED !== 'YES');
  return [...groupBy(usable, (row) => String(row.INDEX_NAME))].map(([name, parts]) => ({
    name,
    columns: parts.map((part) => part.COLUMN_NAME ?? ''),
    unique: Number(parts[0].NON_UNIQUE) === 0,
  }));
}

export type ForeignKey = { columns: string[]; parent: string; parentColumns: string[] };

export async function foreignKeysOf(db: Knex, table: string): Promise<ForeignKey[]> {
  const rows = await select<Record<'name' | 'own' | 'parent' | 'theirs', string>>(
    db,
    `SELECT constraint_name AS name, column_name AS own, referenced_column_name AS theirs,
       CONCAT_WS('.', NULLIF(referenced_table_schema, DATABASE()), referenced_table_name) AS parent
     FROM information_schema.key_column_usage WHERE ${inCatalogue(table)} AND referenced_table_name IS NOT NULL
     ORDER BY ordinal_position`,
  );
  return [...groupBy(rows, ({ name }) => name).values()].map((parts) => ({
    columns: parts.map(({ own }) => own),
    parent: parts[0].parent,
    parentColumns: parts.map(({ theirs }) => theirs),
  }));
}

export function columnNamed(table: Table, name: string): Column | undefined {
  return table.columns.find((column) => column.name.toLowerCase() === name.toLowerCase());
}

/** The best index for finding rows by these columns alone. */
export function indexStartingWith(table: Table, ...names: string[]): Index | undefined {
  return table.indexes.find(({ columns }) => names.every((name) => columns.slice(0, names.length).includes(name)));
}

export function primaryKeyOf(table: Table): string[] {
  return table.indexes.find(({ name }) => name === 'PRIMARY')?.columns ?? [];
}

/** The column that frameworks raise at every update, for optimistic locking. One in the key numbers rows instead. */
export function versionColumnOf(columns: Column[]): Column | undefined {
  return columns.find(
    (column) => /^((lock|row)_?)?version$/i.test(column.name) && isInteger(column) && !column.primary,
  );
}

/** As the catalogue's lists spell it: in lower case, and without its database. */
export function bareName({ name }: Pick<Table, 'name'>): string {
  return name.replace(/.*\./, '').toLowerCase();
}

export function isInteger(column: Pick<Column, 'type' | 'scale'>): boolean {
  return /^(tiny|small|medium|big)?int$/.test(column.type) || (column.type === 'decimal' && column.scale === 0);
}
