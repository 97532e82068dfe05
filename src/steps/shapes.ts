/** The shapes of statement that are known to be safe for a group. Any other costs speed, and nothing else. */

import { type Footprint, rereads, type Written } from '../db/shop/footprint.ts';
import { columnNamed, type Table } from '../db/tables.ts';
import { isPlain } from '../lib/sql/calls.ts';
import { requirementsOf } from '../lib/sql/conditions.ts';
import { calledBy, orderColumnOf } from '../lib/sql/reads.ts';
import { isSubquery } from '../lib/sql/statement.ts';
import { flatten, is, type Token } from '../lib/sql/tokens.ts';

/**
 * If one run for a group leaves what a run for each order would: the column that tells the orders apart.
 * `tables` describe those of the statement.
 */
export function groupColumnOf(footprint: Footprint, tables: (Table | undefined)[]): Token | undefined {
  const { statement, written } = footprint;
  const [target, second] = written;
  const [select] = statement.parts;
  if (!target || second || rereads(footprint) || !isPlain(statement.tokens)) return undefined;
  // With these, what happens to a row depends on those before it.
  const words = [...statement.own, ...(select?.own ?? [])];
  if (words.some((token) => is(token, 'IGNORE', 'DUPLICATE', 'DISTINCT', 'DISTINCTROW'))) return undefined;

  if (statement.verb === 'INSERT') return select && orderColumnOf(select);
  if (statement.verb === 'REPLACE' || statement.subqueries.length > 0) return undefined;
  return target.ownedBy.length > 0 || isRepeatable(footprint, target, tables) ? orderColumnOf(statement) : undefined;
}

/** A join may bring several orders to one row, which a group changes once. So a second change must add nothing. */
function isRepeatable({ statement }: Footprint, target: Written, tables: (Table | undefined)[]): boolean {
  const others = tables.filter((table) => table !== target.table);
  const varies = ({ owner, name }: Token): boolean =>
    target.columns?.includes(name) ||
    (owner ? owner !== calledBy(target.read.reference) : others.some((table) => !table || columnNamed(table, name)));
  const movesOwner = target.columns?.some((column) => target.read.ownedBy.has(column));
  const values = statement.assignments.flatMap(({ tokens }) => flatten(tokens));
  return !movesOwner && !values.some((token) => token.name && varies(token));
}

/**
 * Whether its runs for other orders leave it no row that it could not have found before them. That holds if the columns
 * which it changes play no part in finding rows, except in tests such as `used > 0`: a changed row passed those before.
 */
export function findsNoMore({ statement: { from, where, tail, tables }, written }: Footprint): boolean {
  const changed = written.flatMap(({ columns = [] }) => columns);
  const againstConstant = [where, ...tables.map(({ on }) => on)]
    .flatMap(requirementsOf)
    .flatMap(([column, , value, more]) =>
      !more && (value?.kind === 'number' || value?.kind === 'string') ? column : [],
    );
  const mentions = flatten([...from, ...where, ...tail]).filter(({ name }) => changed.includes(name));
  const otherJoins = flatten(from, isSubquery).some((token) => is(token, 'USING', 'NATURAL', 'LEFT', 'RIGHT'));
  return !otherJoins && mentions.every((token) => againstConstant.includes(token));
}
