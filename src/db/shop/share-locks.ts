/** Makes a SELECT lock what it reads. A busy row fails the statement, since to NOT EXISTS a skipped row is no row. */

import type { Knex } from 'knex';
import { groupBy } from '../../lib/lists.ts';
import { identifier } from '../../lib/sql/literals.ts';
import type { Read } from '../../lib/sql/reads.ts';
import type { Statement, TableReference } from '../../lib/sql/statement.ts';
import { type Edit, is, type Token } from '../../lib/sql/tokens.ts';
import { isMariadb } from '../dialect.ts';

/** Locks the rows of these reads, and of no other table. A clause reaches only the tables of its own SELECT. */
export function shareLocks(db: Knex, reads: Read[]): Edit {
  const edits = new Map<Token | undefined, (text: string) => string>();
  const clause = isMariadb(db) ? 'LOCK IN SHARE MODE NOWAIT' : 'FOR SHARE NOWAIT';

  function append({ tokens, lock }: Statement, words: string): void {
    const [first, last] = [tokens[0], tokens.at(-1 - lock.length)];
    // After a UNION, the clause would be taken for that of the whole.
    const inUnion = [first?.previous, tokens.at(-1)?.next].some((one) =>
      is(one, 'UNION', 'EXCEPT', 'INTERSECT', 'ALL', 'DISTINCT'),
    );
    for (const token of lock) edits.set(token, () => '');
    if (inUnion) edits.set(first, (text) => `(${text}`);
    edits.set(last, (text) => `${text} ${words}${inUnion ? ')' : ''}`);
  }

  for (const [select, own] of groupBy(reads, ({ statement }) => statement)) {
    if (select.verb !== 'SELECT') continue;
    const tables = own.map(({ reference }) => reference);
    if (tables.length === select.tables.length) {
      append(select, clause);
    } else if (!isMariadb(db)) {
      append(select, `FOR SHARE OF ${tables.map(({ alias }) => identifier(alias)).join()} NOWAIT`);
    } else if (select.from.some((token) => is(token, 'INDEX', 'KEY', 'PARTITION'))) {
      append(select, clause);
    } else {
      // MariaDB has no OF, but keeps the lock of a derived table that it merges. Such a table takes no index hint.
      for (const one of tables) edits.set(one.token, (text) => `(SELECT * FROM ${text} ${clause})${aliasFor(one)}`);
    }
  }
  return (token, text) => edits.get(token)?.(text) ?? text;
}

function aliasFor({ name, alias, token }: TableReference): string {
  const named = alias !== name || is(token.next, 'AS') || token.next?.name === token.name;
  return named ? '' : ` AS ${identifier(String(token.path.at(-1)))}`;
}
