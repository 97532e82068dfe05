import type { Mapping } from '../../config/config.ts';
import { type Assignment, assignmentsIn, namesIn } from '../../lib/sql/assignments.ts';
import { identifier, predicate } from '../../lib/sql/literals.ts';
import { readStatement } from '../../lib/sql/statement.ts';
import { is } from '../../lib/sql/tokens.ts';
import { bareName, columnNamed, type Table } from '../tables.ts';

/** What `cancel` assigns in the order's own row. */
export function cancelAssignments({ cancel }: Mapping, table: Table): Assignment[] {
  if (cancel.kind !== 'statement') return cancel.kind === 'set' ? assignmentsIn(cancel.set) : [];
  const { verb, tables, assignments } = readStatement(cancel.sql);
  const own = tables.find((one) => bareName(one) === bareName(table));
  if (verb !== 'UPDATE' || !own) return [];
  const alias = bareName({ name: own.alias });
  return assignments.filter(({ owner = alias, column }) => owner === alias && columnNamed(table, column));
}

/**
 * SQL for an order that still reads as cancelled: all the constants that `cancel` assigns still stand. One of them must
 * be in a column that `unpaid` tests, since a time or a reason of cancellation also survives a shipment by hand.
 */
export function cancelledCondition(mapping: Mapping, table: Table): string {
  if (mapping.cancel.kind === 'via') return mapping.cancel.cancelled;
  const constants = cancelAssignments(mapping, table).filter(({ tokens }) =>
    tokens.every((token) => ['string', 'number'].includes(token.kind) || is(token, 'NULL', 'TRUE', 'FALSE', '-')),
  );
  if (!constants.some(({ column }) => namesIn(mapping.unpaid).includes(column))) return 'FALSE';
  return constants
    .map(({ column, expression }) => `${identifier(`${table.name}.${column}`)} <=> ${predicate(expression)}`)
    .join(' AND ');
}
