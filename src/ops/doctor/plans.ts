/** Missing indexes. It looks at those that the planner could use, since on a small table it may rightly use none. */
import type { Shop } from '../../cancel/shop.ts';
import { planOf } from '../../db/query.ts';
import { latestIds } from '../../db/shop/latest-orders.ts';
import { scanIndexes, scanIndexStatement } from '../../db/shop/scan-index.ts';
import { columnNamed, describeTable, indexStartingWith, type Table } from '../../db/tables.ts';
import { identifier } from '../../lib/sql/literals.ts';
import { calledBy, type Read, readsOf, tablesOf } from '../../lib/sql/reads.ts';
import { isSubquery, readStatement } from '../../lib/sql/statement.ts';
import { flatten, is, type Token } from '../../lib/sql/tokens.ts';
import { type Context, ok, type Result, warning } from '../checks/check.ts';
import { fragmentsOf } from '../checks/statements.ts';

export function checkScanPlan({ orders }: Shop): Result {
  const [index] = scanIndexes(orders, orders.keyed.table.indexes);
  return index
    ? ok(`The index ${index.name} serves the scan.`)
    : warning(
        `No index serves the scan. On a large table the worker scans less often, to keep to 5% of the time.`,
        scanIndexStatement(orders),
      );
}

export async function checkStepPlans(context: Context): Promise<Result[]> {
  const { config, orders } = context;
  const { db } = context.journal;
  // For an id that no order has, the planner stops at "impossible WHERE".
  const latest = await latestIds(db, orders, 2);
  const ids = latest.length > 0 ? latest : ['10', '11'];
  const byFix = new Map<string, Result>();
  let allSeen = true;
  for (const { key, sql } of fragmentsOf(context, ids)) {
    if (key.endsWith('.after.sql')) continue;
    // A statement that the server refuses has been named already.
    const plan = await planOf(db, sql).catch(() => undefined);
    if (!plan) allSeen = false;
    for (const row of plan ?? []) {
      const walks = ['ALL', 'index'].includes(row.type ?? '') && row.possible_keys === null;
      if (!walks || !row.table || /INSERT|REPLACE/.test(row.select_type)) continue;
      // A plan names a table by its alias.
      const read = readsOf(readStatement(sql)).find(
        ({ reference }) => calledBy(reference) === row.table?.toLowerCase(),
      );
      const table = read && (await describeTable(db, read.reference.name));
      // A condition such as `unpaid` is tried here without ids, but the worker runs it on rows that it has already found.
      if (!table || (table.name === config.orders.table && !/^(steps|onLatePayment)/.test(key))) continue;
      const column = columnToIndex(read, table, orders.keyed.type.list(ids.slice(0, 1)));
      const fix = column
        ? `ALTER TABLE ${identifier(table.name)} ADD INDEX ${identifier(`order_timeout_${column}`.slice(0, 64))} (${identifier(column)});`
        : `Find the rows of ${table.name} by an indexed column, compared with a value of its own type.`;
      if (!byFix.has(fix)) byFix.set(fix, warning(`${key} reads all of ${table.name} for each group.`, fix));
    }
  }
  return byFix.size > 0 || !allSeen
    ? [...byFix.values()]
    : [ok(`No step walks a whole table.${slowStepsNote(context)}`)];
}

/** What makes a burst slower than it could be. */
function slowStepsNote({ oneAtATime, writes }: Shop): string {
  if (oneAtATime)
    return " Each order has a transaction of its own, because of a CALL, or of SQL that may read another order's rows.";
  const apart = writes.filter(({ step, orderByOrder }) => orderByOrder || (step?.kind === 'sql' && !step.takesGroups));
  return apart.length > 0 ? ` These run order by order: ${apart.map(({ name }) => name).join(', ')}.` : '';
}

/** The column of this table that the statement compares with the orders' ids, or else with another column. */
function columnToIndex(read: Read, table: Table, firstId: string): string | undefined {
  const { where, tables } = read.statement;
  const names = flatten([...where, ...tables.flatMap(({ on }) => on)], isSubquery).filter(
    (token) => token.kind === 'name' && tablesOf(token, [read]).length > 0,
  );
  const counterpart = ({ previous, next }: Token): Token | undefined =>
    is(next, '=', 'IN') ? next?.next : is(previous, '=') ? previous?.previous : undefined;
  const against = (fits: (other: Token) => boolean): Token[] =>
    names.filter((name) => {
      const other = counterpart(name);
      return other && fits(other);
    });
  return [
    ...against((other) => isSubquery(other) || other.inner[0]?.text === firstId),
    ...against(({ text }) => text === firstId).toReversed(),
    ...against(({ kind }) => kind === 'name' || kind === 'brackets'),
  ]
    .flatMap(({ name }) => columnNamed(table, name) ?? [])
    .find((found) => !indexStartingWith(table, found.name) && !/text|blob|json/.test(found.type))?.name;
}
