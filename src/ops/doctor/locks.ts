/** How the worker's writes can still fail a transaction of the shop's. */
import { isMariadb } from '../../db/dialect.ts';
import { select } from '../../db/query.ts';
import { indexesAtRisk } from '../../db/shop/index-entries.ts';
import { identifier } from '../../lib/sql/literals.ts';
import { type Context, ok, type Result, warning } from '../checks/check.ts';

export async function checkSnapshots({ journal: { db } }: Context): Promise<Result[]> {
  const [found] = await select(db, "SHOW GLOBAL VARIABLES LIKE 'innodb_snapshot_isolation'");
  if (found?.Value !== 'ON') return [];
  return [
    ok(
      'innodb_snapshot_isolation is on. A checkout at REPEATABLE READ that reads a SKU, and writes it after a ' +
        'cancellation has, fails with error 1020, as it would after any other writer. The shop must retry that.',
    ),
  ];
}

export function checkOrderIndexes({ journal, orders, writes }: Context): Result[] {
  const { table } = orders.keyed;
  const changes = writes.flatMap(({ written }) => written);
  const indexes = isMariadb(journal.db) ? [] : indexesAtRisk(orders, changes).filter(({ unique }) => !unique);
  if (indexes.length === 0) return [];
  const { number = '' } = orders.mapping;
  const byNumber = indexes.find(({ columns }) => columns.includes(number));
  if (byNumber && !table.indexes.some(({ unique, columns }) => unique && columns.join() === number)) {
    const message = `The index ${byNumber.name} holds ${number} and a column that a cancellation changes. A payment callback that finds its order through it can die in a deadlock.`;
    return [warning(message, `ALTER TABLE ${identifier(table.name)} ADD UNIQUE (${identifier(number)});`)];
  }
  const names = indexes.map(({ name }) => name).join(', ');
  const advice = 'Have the shop update an order by a unique key, and not through that.';
  return [ok(`A cancellation changes the index ${names}. ${advice}`)];
}
