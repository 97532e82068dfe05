/** The configuration, bound to the shop's tables. Opening it reads the catalogue, and changes nothing. */
import type { Knex } from 'knex';
import { type Config, queryOf } from '../config/config.ts';
import { ConfigError } from '../config/error.ts';
import { OrderSql } from '../db/shop/order-sql.ts';
import { type Orders, openOrders } from '../db/shop/orders.ts';
import { indexesOf, storedCode } from '../db/tables.ts';
import { namesIn } from '../lib/sql/assignments.ts';
import { hasSubquery } from '../lib/sql/statement.ts';
import { Restore } from '../steps/restore.ts';
import { SqlStatement } from '../steps/sql.ts';
import { callsProcedure, refuseBrokenTransactions } from './atomicity.ts';
import { assigning, interleaved, reads, readsAlike } from './sequence.ts';

export type SqlStep = Restore | SqlStatement;

export type Shop = {
  orders: Orders;
  sqlSteps: SqlStep[];
  /** The `from` or `items` of each follow-up that has one, by the step's name. */
  queries: Map<string, OrderSql>;
  /** For `cancel` and then each SQL step, whether it runs order by order. */
  orderByOrder: boolean[];
  /** Likewise, whether no write before it can change which rows it finds. */
  foreseen: boolean[];
  /** Whether each order needs a transaction of its own: a `from` depends on other orders, or a procedure might commit. */
  oneAtATime: boolean;
};

/** Throws a `ConfigError` for the first table or column that is wrong. */
export async function openShop(db: Knex, config: Config): Promise<Shop> {
  const { source, orders: mapping } = config;
  const orders = await openOrders(db, config);
  const idType = orders.keyed.type;
  const code = await storedCode(db, mapping.table.split('.').slice(0, -1));
  for (const key of ['unpaid', 'paid'] as const) {
    const reader = namesIn(mapping[key] ?? '').find((name) => code.readers.includes(name));
    if (reader && mapping.cancel.kind === 'sql') {
      throw new ConfigError(
        `${source}: orders.${key} uses ${reader}, whose reads cannot be locked, so a payment could slip past. ` +
          'Write its SELECT there instead, as a subquery.',
      );
    }
  }

  const sqlSteps: SqlStep[] = [];
  for (const step of config.sqlSteps) {
    const opening =
      step.kind === 'sql' ? SqlStatement.open(db, step, source, idType) : Restore.open(db, step, source, idType, code);
    sqlSteps.push(await opening);
  }
  const queries = new Map<string, OrderSql>();
  for (const step of [...config.followUps, ...config.onLatePayment]) {
    const query = queryOf(step);
    if (query) queries.set(step.name, await OrderSql.open(db, query, idType));
  }

  const sets = [orders.set, ...sqlSteps.map(({ step }) => (step.kind === 'restore' ? step.set : ''))];
  const writes = [
    assigning(orders.keyed.table, orders.set),
    ...sqlSteps.map((one) =>
      one.kind === 'sql' ? { sql: one.step.sql, written: one.written } : assigning(one.table.table, one.step.set),
    ),
  ];
  if (mapping.cancel.kind === 'sql') refuseBrokenTransactions(writes, code, source);
  return {
    orders,
    sqlSteps,
    queries,
    orderByOrder: interleaved(writes, mapping, code).map((bound, index) => bound || hasSubquery(sets[index] ?? '')),
    oneAtATime:
      callsProcedure(config) ||
      sqlSteps.some(({ step }) => step.kind === 'restore' && !readsAlike(step.from, writes, mapping, code)),
    foreseen: writes.map(({ sql }, index) => !writes.slice(0, index).some((earlier) => reads(sql, earlier))),
  };
}

/** Statements name the index that they lock through, and a DBA may rename it. */
export async function lookUpIndexes(db: Knex, { orders, sqlSteps }: Shop): Promise<void> {
  const targets = sqlSteps.flatMap((step) => (step.kind === 'sql' ? step.joined : [step]).map(({ table }) => table));
  for (const { table } of [orders.keyed, ...targets]) table.indexes = await indexesOf(db, table.name);
}
