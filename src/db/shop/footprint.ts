/** What one write of a cancellation reads and changes. Names are in lower case. */
import { identifier } from '../../lib/sql/literals.ts';
import { calledBy, type Read, readsOf } from '../../lib/sql/reads.ts';
import { readStatement, type Statement } from '../../lib/sql/statement.ts';
import { textOf } from '../../lib/sql/tokens.ts';
import { columnNamed, type Table } from '../tables.ts';

/** Without `columns`, rows come or go. `ownedBy` are the columns that hold the order's id in each changed row. */
export type Alteration = { name: string; columns?: string[]; ownedBy: string[] };
/** `columns` include those that the server works out. `read` is where the statement names the table. */
export type Written = Alteration & { table: Table; read: Read };
export type Footprint = { statement: Statement; reads: Read[]; written: Written[] };

/** A row that gets one of these for its order's id belongs to no order. */
const NOBODY = ['NULL', '0', "''"];

/** `tables` describe those of the statement, as far as they exist. */
export function footprintOf(statement: Statement, tables: (Table | undefined)[]): Footprint {
  const { verb, assignments, deleted } = statement;
  const reads = readsOf(statement);
  const written = tables.flatMap((table, at): Written[] => {
    const read = reads[at];
    if (!table || !read) return [];
    const alias = calledBy(read.reference);
    const own = assignments.filter(({ owner, column }) => (owner ? owner === alias : columnNamed(table, column)));
    const moved = own.filter(({ tokens }) => !NOBODY.includes(textOf(tokens).trim().toUpperCase()));
    const ownedBy = [...read.ownedBy].filter(
      (name) => columnNamed(table, name) && !moved.some(({ column }) => column === name),
    );
    const rows = { name: read.table, table, read, ownedBy };
    if (verb !== 'UPDATE') return deleted.length === 0 || deleted.includes(alias) ? [rows] : [];
    const derived = table.columns.filter(({ autoUpdates, generated }) => autoUpdates || generated);
    const columns = [...own.map(({ column }) => column), ...derived.map(({ name }) => name.toLowerCase())];
    return own.length > 0 ? [{ ...rows, columns }] : [];
  });
  return { statement, reads, written };
}

/** Of a SET clause. With `id`, it changes the row that has the order's id in that column. */
export function assigning(table: Table, set: string, id?: string): Footprint {
  const where = id ? `WHERE ${identifier(id)} = :id` : '';
  return footprintOf(readStatement(`UPDATE ${identifier(table.name)} SET ${set}\n${where}`), [table]);
}

/** Of a query, which changes nothing. */
export function reading(statement: Statement): Footprint {
  return footprintOf(statement, []);
}

/** Whether the alteration can make a difference to the read. */
export function affects({ name, columns }: Alteration, read: Read): boolean {
  return name === read.table && (!columns || ['*', ...columns].some((column) => read.columns.has(column)));
}

/** The same, where the alteration is made for one order and the read for another. */
export function affectsOthers(alteration: Alteration, read: Read): boolean {
  return affects(alteration, read) && !alteration.ownedBy.some((column) => read.ownedBy.has(column));
}

/** Whether it reads what it changes in a second place, as through a join of a table with itself. */
export function rereads({ reads, written }: Footprint): boolean {
  return written.some((one) => reads.some((read) => read !== one.read && affects(one, read)));
}
