/** What a statement reads, and which of that belongs to the order alone. In doubt, it reads more and owns less. */
import { AGGREGATES, isPlain } from './calls.ts';
import { equalityOf, requirementsOf } from './conditions.ts';
import { isLimited, type Statement, type TableReference } from './statement.ts';
import { flatten, is, split, type Token } from './tokens.ts';

/** One mention of a table. Names are in lower case. */
export type Read = {
  statement: Statement;
  reference: TableReference;
  /** Without its database. */
  table: string;
  /** The names that may be its columns, or `*`. */
  columns: Set<string>;
  /** The columns that must hold the order's id, so that no other order meets the same rows. */
  ownedBy: Set<string>;
};

/** `outer` are the tables of the statements around it, the nearest first. */
export function readsOf(statement: Statement, outer: Read[] = []): Read[] {
  const reads = statement.tables.map(
    (reference): Read => ({
      statement,
      reference,
      table: reference.token.name,
      columns: new Set(),
      ownedBy: new Set(),
    }),
  );
  const visible = [...reads, ...outer];
  for (const token of statement.own) {
    const all = is(token, 'NATURAL') || (is(token, '*') && is(token.previous, 'SELECT', 'DISTINCT', 'ALL', ','));
    if (all) for (const read of reads) read.columns.add('*');
    else if (token.name) for (const read of tablesOf(token, visible)) read.columns.add(token.name);
  }
  findOwners(statement, reads, visible);
  const inner = [
    ...statement.parts.flatMap((part) => readsOf(part, outer)),
    ...statement.subqueries.flatMap((subquery) => readsOf(subquery, visible)),
  ];
  return [...reads, ...inner];
}

/** The tables whose column this name may be. */
export function tablesOf({ owner }: Token, among: Read[]): Read[] {
  return owner === undefined ? among : among.filter(({ reference }) => calledBy(reference) === owner).slice(0, 1);
}

export function calledBy({ alias }: TableReference): string {
  return String(alias.split('.').at(-1)).toLowerCase();
}

/** Follows the order's id from its placeholder along the equalities. */
function findOwners({ where }: Statement, reads: Read[], visible: Read[]): void {
  // The ON of a LEFT JOIN narrows only the table that it joins.
  const conditions = [
    { condition: where, narrows: reads },
    ...reads.map((read) => ({ condition: read.reference.on, narrows: read.reference.optional ? [read] : reads })),
  ];
  const equalities = conditions.flatMap(({ condition, narrows }) =>
    requirementsOf(condition).map((part) => ({ sides: equalityOf(part) ?? [], narrows })),
  );
  // Each round takes it at least one equality further.
  for (const { sides, narrows } of equalities.flatMap(() => equalities)) {
    if (!sides.some((side) => holdsId(side, side.owner ? visible : reads))) continue;
    for (const side of sides.filter(({ kind }) => kind === 'name')) {
      for (const read of tablesOf(side, reads)) if (narrows.includes(read)) read.ownedBy.add(side.name);
    }
  }
}

function holdsId(token: Token, among: Read[]): boolean {
  if (token.kind === 'placeholder') return token.text !== ':amount';
  return token.kind === 'name' && tablesOf(token, among).some(({ ownedBy }) => ownedBy.has(token.name));
}

/**
 * For a statement that picks its rows by `… AND column IN (:ids)`, and lets no row of one order affect another's
 * result: that column.
 */
export function orderColumnOf(statement: Statement): Token | undefined {
  const { tokens, own, where, groupBy } = statement;
  const placeholders = flatten(tokens).filter(({ kind }) => kind === 'placeholder');
  const [column] = requirementsOf(where).flatMap((part) => {
    const [name, ids] = equalityOf(part) ?? [];
    return name?.kind === 'name' && ids?.text === ':ids' && is(part[1], 'IN') ? name : [];
  });
  if (placeholders.length !== 1 || isLimited(statement) || own.some((token) => is(token, 'OVER', 'ROLLUP')))
    return undefined;

  const sums = own.some((token) => is(token, ...AGGREGATES) && token.next?.kind === 'brackets');
  if (!sums && groupBy.length === 0) return column;
  const reads = readsOf(statement).filter((read) => read.statement === statement);
  return split(groupBy).some(([first, more]) => first && !more && holdsId(first, reads)) ? column : undefined;
}

/** Whether a query gives each order of a group the rows that it would get alone. */
export function keepsOrdersApart(query: Statement): boolean {
  const { tokens, parts, subqueries } = query;
  const selects = parts.length > 0 && subqueries.length === 0 && !isLimited(query) ? parts : [query];
  return isPlain(tokens) && selects.every(orderColumnOf);
}
