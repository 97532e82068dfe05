/** Some shops keep a draft or an old version beside an order, under the same id. `unpaid` tells them apart. */

import type { Mapping } from '../../config/config.ts';
import { namesIn } from '../../lib/sql/assignments.ts';
import { fixedBy } from '../../lib/sql/conditions.ts';
import { predicate } from '../../lib/sql/literals.ts';
import { is, textOf, tokenize } from '../../lib/sql/tokens.ts';
import type { Table } from '../tables.ts';
import { cancelAssignments } from './cancelled.ts';

export type Sharing = {
  /** Whether a unique key allows an id only one row within the scope. */
  unique: boolean;
  /** Conditions, each after an AND, that hold for an order's own row in any state. */
  scope: string;
};

export function sharingOf(table: Table, id: string, mapping: Mapping): Sharing {
  const { unpaid, cancel } = mapping;
  const keys = table.indexes.filter(({ unique, columns }) => unique && columns.includes(id));
  const changed =
    cancel.kind === 'via' ? namesIn(cancel.cancelled) : cancelAssignments(mapping, table).map(({ column }) => column);
  const fixed = fixedBy(tokenize(unpaid));
  for (const { columns } of keys.toSorted((a, b) => a.columns.length - b.columns.length)) {
    const others = columns.filter((column) => column !== id).map((column) => column.toLowerCase());
    const tests = others.map((column) => (changed.includes(column) ? [] : (fixed.get(column) ?? [])));
    // A unique key allows any number of rows with a NULL.
    if (!tests.every(([, operator]) => is(operator, '='))) continue;
    return { unique: true, scope: tests.map((test) => ` AND ${predicate(textOf(test))}`).join('') };
  }
  return { unique: false, scope: '' };
}
