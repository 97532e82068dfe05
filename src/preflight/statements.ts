/** Each of the configuration's SQL fragments as a statement of its own, so that a fault can be pinned on its key. */
import type { Config } from '../config/config.ts';
import { codeOf, fill } from '../sql/fragments.ts';
import type { KeyType } from '../sql/key-type.ts';
import type { Shop } from './open-shop.ts';

/** One with `columns` is a query that must return them. The others may only be run under EXPLAIN. */
export type Statement = { key: string; sql: string; columns?: string[] };

/** `ids` stand in for a group. */
export function statementsOf(
  config: Config,
  { orders, sqlSteps }: Shop,
  ids = [sampleKey(orders.keyed.type)],
): Statement[] {
  const { unpaid, paid, cancel, rules } = config.orders;
  const condition = (key: string, fragment?: string): Statement[] =>
    fragment ? [{ key, sql: orders.matchStatement(fragment) }] : [];
  const query = (key: string, sql: string | undefined, ...columns: string[]): Statement[] =>
    sql ? [{ key, sql: fill(sql, { ids: orders.idList(ids) }), columns: ['order_id', ...columns] }] : [];

  return [
    ...condition('orders.unpaid', unpaid),
    ...condition('orders.paid', paid),
    ...(cancel.kind === 'via'
      ? condition('orders.cancelled', cancel.cancelled)
      : [{ key: 'orders.cancel', sql: orders.cancelStatement(ids, cancel.set) }]),
    ...rules.flatMap(({ when, after }, index) => [
      ...condition(`orders.timeout[${index}].when`, when),
      ...(typeof after === 'object'
        ? [{ key: `orders.timeout[${index}].after.sql`, sql: after.sql, columns: [] }]
        : []),
    ]),
    ...config.payment.channels.flatMap(({ path, when }) => condition(`${path}.when`, when)),
    ...sqlSteps.flatMap((step): Statement[] => {
      const { path } = step.step;
      if (step.kind === 'sql') {
        // A procedure cannot be explained.
        const [sql] = step.statements(ids).filter((statement) => !/^\s*CALL\b/i.test(codeOf(statement)));
        return sql ? [{ key: `${path}.sql`, sql }] : [];
      }
      const update = step.updateStatement(new Map([[sampleKey(step.targets.type), 0n]]));
      return [
        ...query(`${path}.restore.from`, step.step.from, 'target', 'amount'),
        { key: `${path}.restore.set`, sql: update },
      ];
    }),
    ...[...config.followUps, ...config.onLatePayment].flatMap((step) =>
      step.kind === 'redis'
        ? query(`${step.path}.redis.from`, step.from, 'target', ...(step.command === 'incrby' ? ['amount'] : []))
        : query(`${step.path}${step.kind === 'http' ? '.http' : ''}.items`, step.items),
    ),
  ];
}

function sampleKey({ kind }: KeyType): string {
  return kind === 'binary' ? '00' : '0';
}
