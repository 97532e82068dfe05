import { namesIn } from '../../lib/sql/assignments.ts';
import { fixedBy } from '../../lib/sql/conditions.ts';
import { identifier } from '../../lib/sql/literals.ts';
import { tokenize } from '../../lib/sql/tokens.ts';
import { columnNamed, type Index } from '../tables.ts';
import type { Orders } from './orders.ts';

/** The indexes that can serve the scan: the time column, after none but columns that `unpaid` tests. No index holds an expression. */
export function scanIndexes({ mapping, deadlines }: Orders, indexes: Index[]): Index[] {
  const tested = namesIn(mapping.unpaid);
  return indexes.filter(({ columns }) => {
    const position = deadlines.time.column ? columns.indexOf(deadlines.time.column.name) : 1;
    return position >= 0 && columns.slice(0, position).every((column) => tested.includes(column.toLowerCase()));
  });
}

/** The statement that adds the index which the scan wants: the columns that `unpaid` pins to one value, then the time. */
export function scanIndexStatement({ mapping, keyed, deadlines }: Orders): string {
  const pinned = [...fixedBy(tokenize(mapping.unpaid)).keys()]
    .flatMap((name) => columnNamed(keyed.table, name) ?? [])
    .filter(({ type }) => !/text|blob|json/.test(type))
    .slice(0, 2);
  const columns = [...new Set([...pinned, deadlines.time.column].flatMap((one) => (one ? identifier(one.name) : [])))];
  if (columns.length === 0) return 'Have orders.unpaid test an indexed column of the order itself.';
  return `ALTER TABLE ${identifier(mapping.table)} ADD INDEX order_timeout_scan (${columns.join(', ')});`;
}
