/** The work at one follow-up step. */

import type { Trades } from '../channels/trades.ts';
import type { FollowUp } from '../config/config.ts';
import { PAID_SINCE_REASON } from '../db/journal/dead-letters.ts';
import { type Entry, recordOf } from '../db/journal/entries.ts';
import { isTooLarge, jsonRow, tooLarge } from '../db/query.ts';
import type { OrderSql } from '../db/shop/order-sql.ts';
import type { Orders } from '../db/shop/orders.ts';
import { Failure } from '../lib/failure.ts';
import type { Runtime } from '../observe/runtime.ts';
import type { Attempt, Result } from './attempt.ts';
import { callTo, eventOf } from './call.ts';
import { mayBeShipped, obstacleToLateStep } from './late-payment.ts';
import { redisCall } from './redis.ts';
import { refund } from './refund.ts';
import type { Work } from './work.ts';

/** `redis` is the step's own, if it has one. */
type FollowUpContext = Runtime & { orders: Orders; queries: Map<string, OrderSql>; trades: Trades | undefined };

const PAID_SINCE = new Failure('unknown', { code: PAID_SINCE_REASON });
const GONE = new Failure('unknown', { code: 'order is gone' });

export function followUpWork(context: FollowUpContext, step: FollowUp): Work {
  const { config, journal, orders, queries, http, redis } = context;

  async function prepare(entries: Entry[]): Promise<(attempt: Attempt) => Promise<Result>> {
    const ids = [...new Set(entries.map(({ orderId }) => orderId))];
    const unrecorded = entries.filter((entry) => step.kind !== 'redis' || !recordOf(entry).items?.[step.name]);
    const [found, fields, rows] = await Promise.all([
      orders.read(journal.db, ids),
      orders.fields(journal.db, step.kind === 'redis' ? [] : ids),
      queries
        .get(step.name)
        ?.rowsByOrder(journal.db, [...new Set(unrecorded.map(({ orderId }) => orderId))], step.kind !== 'redis'),
    ]);
    return async (attempt) => {
      const { entry } = attempt;
      const { orderId } = entry;
      const late = entry.kind === 'late_payment';
      const record = recordOf(entry);
      const order = found.get(orderId);
      if (record.resolved === 'honoured') return { kind: 'settled', why: 'its late payment was honoured' };
      if (!late && order?.paid && !record.resolved) return { kind: 'held', failure: PAID_SINCE };
      const fresh = late ? await orders.readOne(journal.db, orderId) : order;
      // A refund that a channel has accepted is followed to its end, whatever the row says by then.
      const following = step.kind === 'refund' && record.refundingSince;
      const obstacle = late && !following && obstacleToLateStep(entry, fresh, config.orders);
      if (obstacle) return obstacle;
      if (step.kind === 'refund') return refund(context, attempt, fresh);

      const recorded = record.items?.[step.name];
      const own = (step.kind === 'redis' && recorded) || (rows?.get(orderId) ?? []);
      if (step.kind === 'redis' && !recorded && !order && own.length === 0) return { kind: 'held', failure: GONE };
      const before = entry.record === null ? undefined : { fields: record.fields ?? {}, items: recorded ?? [] };
      const current = { fields: fields.get(orderId) ?? {}, items: step.kind === 'redis' ? [] : own.map(jsonRow) };
      // Where the order has been deleted, its record is all that is left.
      const data = (!order && before) || current;
      if (isTooLarge(data.items)) throw tooLarge();
      const event = {
        ...eventOf(late ? 'order.paid_late' : 'order.cancelled', config.name, step.name, entry, data),
        before,
      };
      if (step.kind === 'redis') {
        const call = redisCall(redis, step, own, event.idempotencyKey);
        attempt.succeed(await attempt.call(step.name, call));
        attempt.tidyUp = call.expireMarkers;
      } else attempt.succeed((await attempt.call(step.name, callTo(http, step, event))).summary);
      return { kind: 'done', doNotShip: record.refunded && mayBeShipped(await orders.readOne(journal.db, orderId)) };
    };
  }

  return { step: step.name, passes: [step.name], capacity: config.limits.calls, prepare };
}
