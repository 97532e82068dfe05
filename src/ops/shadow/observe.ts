/** What has become of orders that the shop's old job looks after. */
import { hash } from 'node:crypto';
import { decide } from '../../cancel/decide.ts';
import type { Config } from '../../config/config.ts';
import { ConfigError } from '../../config/error.ts';
import type { Observation } from '../../db/journal/shadow.ts';
import { readNow, readSparing, select } from '../../db/query.ts';
import type { Order } from '../../db/shop/orders.ts';
import { assignmentsIn, namesIn } from '../../lib/sql/assignments.ts';
import { CLOCKS } from '../../lib/sql/calls.ts';
import { identifier, predicate } from '../../lib/sql/literals.ts';
import { is } from '../../lib/sql/tokens.ts';
import type { OrdersContext } from '../context.ts';

/** An order as it was read at the time `at`. It is `closed` if it looks as the worker would leave it. */
export type Look = { order?: Order; closed: boolean; at: number };

/** Steps make no difference to which orders are cancelled, so a shadow outlasts a change of them. */
export function shadowDigest({ orders }: Config): string {
  const { table, id, unpaid, paid, time, rules, grace, timezone, timeUnit } = orders;
  return hash('sha256', JSON.stringify([table, id, unpaid, paid, time, rules, grace, timezone, timeUnit])).slice(0, 16);
}

/** SQL for an order that looks as the worker would leave it, in the columns that `unpaid` tests. */
export function closedCondition({ source, orders: { cancel, unpaid, paid } }: Config): string {
  if (cancel.kind === 'via') return cancel.cancelled;
  const tests = assignmentsIn(cancel.kind === 'set' ? cancel.set : '')
    .filter(({ column }) => namesIn(unpaid).includes(column))
    .map(({ column, tokens, expression }) =>
      is(tokens[0], ...CLOCKS) ? `${identifier(column)} > 0` : `${identifier(column)} <=> ${predicate(expression)}`,
    );
  if (tests.length > 0 || paid) return tests.join(' AND ') || 'FALSE';
  throw new ConfigError(`${source}: a shadow needs orders.paid, to tell a paid order from a closed one. Add it.`);
}

/** Leaves out an order whose row makes a condition of the mapping fail. */
export async function lookAt(
  { config, journal: { db }, orders }: OrdersContext,
  ids: string[],
): Promise<Map<string, Look>> {
  const { keyed } = orders;
  const looks = await readSparing(ids, async (some) => {
    const found = await orders.read(db, some);
    const ended = some.filter((id) => !found.get(id)?.unpaid);
    const sql = `SELECT ${keyed.key} AS id FROM ${keyed.from} ${orders.where(ended)} AND ${predicate(closedCondition(config))}`;
    const closed = new Set((ended.length > 0 ? await select(db, sql) : []).map(({ id }) => keyed.type.read(id)));
    const at = found.values().next().value?.readAt ?? (await readNow(db));
    return some.map((id): [string, Look] => [id, { order: found.get(id), closed: closed.has(id), at }]);
  });
  return new Map(looks);
}

/** Pure. Without `keyLeft` it notes no cancellation, as when the report looks after the shadow has stopped. */
export function advance(
  seen: Observation,
  { order, closed, at }: Look,
  { orders }: Config,
  keyLeft?: number,
): Observation {
  if (seen.endedAt !== null) return order?.paid ? { ...seen, state: 'paid' } : seen;
  if (order?.unpaid && !order.paid) {
    const would = keyLeft !== undefined && 'order' in decide({ order, entries: [] }) && keyLeft < 0;
    // Once the worker would have cancelled the order, a later change of its deadline does not count.
    const deadlineAt = seen.wouldAt === null ? order.deadline : seen.deadlineAt;
    return { ...seen, state: 'unpaid', deadlineAt, wouldAt: seen.wouldAt ?? (would ? at : null) };
  }
  const wasUnpaid = seen.state === 'unpaid';
  if (order?.paid || (order && wasUnpaid && !closed && !orders.paid)) return { ...seen, state: 'paid', endedAt: at };
  return !order || closed || wasUnpaid ? { ...seen, state: 'closed', endedAt: at } : seen;
}
