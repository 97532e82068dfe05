/** Each of the configuration's SQL fragments as a statement of its own, so that a fault can be pinned on its key. */

import { outsideSteps } from '../../config/config.ts';
import { forShare } from '../../db/dialect.ts';
import type { KeyType } from '../../db/key-type.ts';
import type { OrderSql } from '../../db/shop/order-sql.ts';
import { predicate } from '../../lib/sql/literals.ts';
import { REDIS_COLUMNS } from '../../steps/redis.ts';
import type { Context } from './check.ts';

/** One with `columns` is a query that must return them. The others may only be run under EXPLAIN. */
export type Fragment = { key: string; sql: string; columns?: string[] };

/** `ids` take the place of `:ids`. */
export function fragmentsOf(
  { config, orders, sqlSteps, queries }: Context,
  ids = [sampleKey(orders.keyed.type)],
): Fragment[] {
  const { unpaid, paid, cancel, rules, time } = config.orders;
  const condition = (key: string, fragment?: string): Fragment[] =>
    fragment ? [{ key, sql: orders.matchStatement(fragment) }] : [];
  const query = (key: string, sql: OrderSql | undefined, ...columns: string[]): Fragment[] =>
    sql ? [{ key, sql: sql.for(ids), columns: ['order_id', ...columns] }] : [];

  return [
    ...condition('orders.unpaid', unpaid),
    ...condition('orders.paid', paid),
    ...(cancel.kind === 'via' ? condition('orders.cancelled', cancel.cancelled) : []),
    ...(cancel.kind === 'set' ? [{ key: 'orders.cancel', sql: orders.cancelStatement(ids) }] : []),
    ...condition(`orders.${time.key}.sql`, time.sql && `${predicate(time.sql)} IS NULL`),
    ...rules.flatMap(({ when, after }, index) => [
      ...condition(`orders.timeout[${index}].when`, when),
      ...(typeof after === 'object'
        ? [{ key: `orders.timeout[${index}].after.sql`, sql: after.sql, columns: [] }]
        : []),
    ]),
    ...config.payment.channels.flatMap(({ path, when }) => [
      ...condition(`${path}.when`, when),
      ...query(`${path}.trades`, queries.get(path), 'trade'),
    ]),
    ...sqlSteps.flatMap((step): Fragment[] => {
      const { path } = step.step;
      if (step.kind === 'sql') {
        // A procedure cannot be explained.
        const sql = step.sql.for(step.takesGroups ? ids : ids.slice(0, 1));
        return step.sql.statement.verb === 'CALL' ? [] : [{ key: `${path}.sql`, sql }];
      }
      // A text key may be a date or a time column, and the server would refuse any other sample text for those.
      const key = step.table.keyOf(
        step.table.columns.map(({ type }) => (type.kind === 'text' ? '2000-01-01 00:00:00' : sampleKey(type))),
      );
      const update = step.updateStatement([{ key, amount: 0n }]);
      return [
        ...query(`${path}.restore.from`, step.from, ...step.keyColumns, 'amount'),
        { key: `${path}.restore.set`, sql: update },
      ];
    }),
    ...outsideSteps(config).flatMap((step) =>
      step.kind === 'redis'
        ? query(`${step.path}.redis.from`, queries.get(step.name), ...REDIS_COLUMNS[step.command])
        : query(`${step.path}${step.kind === 'http' ? '.http' : ''}.items`, queries.get(step.name)),
    ),
  ];
}

/** Locking a row can take a privilege that reading it does not. These match no row, so they lock none. */
export function lockTrials({ journal, orders, sqlSteps }: Context): { name: string; sql: string }[] {
  const trial = (from: string, lock: string, columns = '1'): string =>
    `SELECT ${columns} FROM ${from} WHERE FALSE ${lock}`;
  const { keyed, lockingColumns } = orders;
  const trials = new Map([[trial(keyed.from, 'FOR UPDATE SKIP LOCKED'), orders.mapping.table]]);
  if (lockingColumns) trials.set(trial(keyed.from, '', lockingColumns), 'the tables in orders.unpaid and orders.paid');
  for (const step of sqlSteps) {
    for (const { table } of step.kind === 'sql' ? step.joined : [step])
      trials.set(trial(table.from, table.changed ? 'FOR UPDATE' : forShare(journal.db)), table.table.name);
    if (step.kind === 'sql' && step.findsRows)
      trials.set(step.lockingQuery([sampleKey(keyed.type)], undefined, 'FALSE'), `the tables of ${step.name}`);
  }
  return [...trials].map(([sql, name]) => ({ name, sql }));
}

function sampleKey({ kind }: KeyType): string {
  return kind === 'binary' ? '00' : '0';
}
