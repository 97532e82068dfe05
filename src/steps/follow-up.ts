/** The work of one follow-up step's lane. */
import type { Dispatcher } from 'undici';
import type { Config, FollowUp, RedisStep } from '../config/config.ts';
import { Failure } from '../failure.ts';
import type { Entry } from '../journal/entries.ts';
import type { Journal } from '../journal/journal.ts';
import type { Attempt, Result } from '../recovery/attempt.ts';
import type { LaneWork } from '../recovery/lane.ts';
import type { RedisClient } from '../redis/connect.ts';
import type { Orders } from '../shop/orders.ts';
import { type Row, rowsByOrder } from '../shop/rows-by-order.ts';
import { jsonRow } from '../sql/query.ts';
import { type Event, eventOf } from './call.ts';
import { httpCall } from './http.ts';
import { redisCall } from './redis.ts';
import { runCall } from './run.ts';

export type FollowUpParts = {
  config: Config;
  journal: Journal;
  orders: Orders;
  agent: Dispatcher;
  redisOf(step: RedisStep): RedisClient;
};

const PAID_SINCE = new Failure(
  'unknown',
  'The order has been paid since it was cancelled. Decide whether it stands, then replay or ignore this letter.',
  { reason: 'paid since' },
);

export function followUpWork(parts: FollowUpParts, step: FollowUp): LaneWork {
  const { config, journal, orders } = parts;
  const query = step.kind === 'redis' ? step.from : step.items;

  async function prepare(entries: Entry[]): Promise<(attempt: Attempt) => Promise<Result>> {
    const ids = [...new Set(entries.map(({ orderId }) => orderId))];
    const [paid, fields, rows] = await Promise.all([
      orders.readPaid(journal.db, orders.mapping.paid ? ids : []),
      orders.fields(journal.db, step.kind === 'redis' ? [] : ids),
      query ? rowsByOrder(journal.db, orders, query, ids) : undefined,
    ]);
    return async (attempt) => {
      const { entry } = attempt;
      if (entry.kind === 'cancellation' && paid.has(entry.orderId)) return { kind: 'held', failure: PAID_SINCE };
      const own = rows?.get(entry.orderId) ?? [];
      const event = eventOf(entry.kind === 'late_payment' ? 'order.paid_late' : 'order.cancelled', {
        name: journal.name,
        step: step.name,
        entry,
        fields: fields.get(entry.orderId) ?? {},
        items: own.map(jsonRow),
      });
      attempt.succeed(await send(parts, step, attempt, event, own));
      return { kind: 'done' };
    };
  }

  return { lane: step.name, steps: [step.name], capacity: config.limits.calls, prepare };
}

/** Returns a few words on the answer, for the order's story. */
async function send(
  parts: FollowUpParts,
  step: FollowUp,
  attempt: Attempt,
  event: Event,
  rows: Row[],
): Promise<string> {
  switch (step.kind) {
    case 'http':
      return `HTTP ${(await attempt.call(step.name, httpCall(parts.agent, step.endpoint, event))).status}`;
    case 'redis':
      return attempt.call(step.name, redisCall(parts.redisOf(step), step, rows, event.idempotencyKey));
    case 'run':
      await attempt.call(step.name, runCall(step, event));
      return 'returned';
  }
}
