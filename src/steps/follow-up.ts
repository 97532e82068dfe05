/** The work at one follow-up step. */
import type { FollowUp } from '../config/config.ts';
import type { Entry } from '../db/journal/entries.ts';
import { jsonRow, type Row } from '../db/query.ts';
import type { OrderSql } from '../db/shop/order-sql.ts';
import type { Orders } from '../db/shop/orders.ts';
import { Failure } from '../lib/failure.ts';
import type { Runtime } from '../observe/runtime.ts';
import type { Attempt, Result } from './attempt.ts';
import { type Event, eventOf } from './call.ts';
import { httpCall } from './http.ts';
import { redisCall } from './redis.ts';
import { runCall } from './run.ts';
import type { Work } from './runner.ts';

/** `redis` is the step's own, if it has one. */
type Context = Runtime & { orders: Orders; queries: Map<string, OrderSql> };

const PAID_SINCE = new Failure(
  'unknown',
  'The order has been paid since it was cancelled. Decide whether it stands, then replay or ignore this letter.',
  { reason: 'paid since' },
);

export function followUpWork(context: Context, step: FollowUp): Work {
  const { config, journal, orders, queries } = context;

  async function prepare(entries: Entry[]): Promise<(attempt: Attempt) => Promise<Result>> {
    const ids = [...new Set(entries.map(({ orderId }) => orderId))];
    const [paid, fields, rows] = await Promise.all([
      orders.readPaid(journal.db, orders.mapping.paid ? ids : []),
      orders.fields(journal.db, step.kind === 'redis' ? [] : ids),
      queries.get(step.name)?.rowsByOrder(journal.db, ids),
    ]);
    return async (attempt) => {
      const { entry } = attempt;
      if (entry.kind === 'cancellation' && paid.has(entry.orderId)) return { kind: 'held', failure: PAID_SINCE };
      const own = rows?.get(entry.orderId) ?? [];
      const type = entry.kind === 'late_payment' ? 'order.paid_late' : 'order.cancelled';
      const data = { fields: fields.get(entry.orderId) ?? {}, items: own.map(jsonRow) };
      attempt.succeed(await send(context, step, attempt, eventOf(type, config.name, step.name, entry, data), own));
      return { kind: 'done' };
    };
  }

  return { step: step.name, passes: [step.name], capacity: config.limits.calls, prepare };
}

/** Returns a few words on the answer, for the order's story. */
async function send(
  { http, redis }: Context,
  step: FollowUp,
  attempt: Attempt,
  event: Event,
  rows: Row[],
): Promise<string> {
  switch (step.kind) {
    case 'http':
      return `HTTP ${(await attempt.call(step.name, httpCall(http, step.endpoint, event))).status}`;
    case 'redis':
      return attempt.call(step.name, redisCall(redis, step, rows, event.idempotencyKey));
    case 'run':
      await attempt.call(step.name, runCall(step, event));
      return 'returned';
  }
}
