/**
 * The work at one reminder. Just before each call, the order is read again: a buyer who has paid is not reminded.
 * A reminder is worth nothing late, so one that cannot be sent in time is dropped, and never becomes a dead letter.
 */

import { extended, paidIn } from '../cancel/decide.ts';
import type { Shop } from '../cancel/shop.ts';
import type { Reminder } from '../config/config.ts';
import type { EntryChange } from '../db/journal/claims.ts';
import { type Entry, entriesOfOrders } from '../db/journal/entries.ts';
import { jsonRow } from '../db/query.ts';
import type { Order } from '../db/shop/orders.ts';
import { Batch } from '../lib/batch.ts';
import { SECOND } from '../lib/time/units.ts';
import type { Note } from '../lib/words/en/notes.ts';
import type { Runtime } from '../observe/runtime.ts';
import type { Attempt, Result } from '../steps/attempt.ts';
import { callTo, eventOf } from '../steps/call.ts';
import type { Work } from '../steps/work.ts';

type OrderNow = { order: Order | undefined; entries: Entry[] };

const FRESH_FOR = 2 * SECOND;
export const TOO_LATE: Note = 'it was too late to send';
const FAILED: Note = 'it could not be delivered';

export function isTooLate({ before }: Reminder, { deadlineAt }: Pick<Entry, 'deadlineAt'>, now: number): boolean {
  return now > deadlineAt - before / 2;
}

/** Whether a buyer who should have had the reminder has gone without. */
export function isMissed({ note }: Pick<EntryChange, 'note'>): boolean {
  return note === TOO_LATE || note === FAILED;
}

/** Why the reminder is not to be sent now, if there is a reason. */
function obstacleTo(reminder: Reminder, entry: Entry, { order, entries }: OrderNow): Result | undefined {
  const drop = (why: Note): Result => ({ kind: 'settled', why });
  if (!order?.unpaid || order.paid || paidIn(entries)) {
    // After an outage, the order may have been cancelled before its reminder is looked at.
    const cancelled = entries.some(({ cancelledAt }) => cancelledAt !== null && cancelledAt >= entry.deadlineAt);
    return drop(cancelled ? lateOrFailed(entry) : 'it is no longer unpaid');
  }
  if (order.deadline === null || extended(order.deadline, entries) !== entry.deadlineAt)
    return drop('its deadline has moved');
  if (isTooLate(reminder, entry, order.readAt)) return drop(lateOrFailed(entry));
  const time = entry.deadlineAt - reminder.before;
  return order.readAt < time ? { kind: 'postponed', until: time } : undefined;
}

function lateOrFailed({ attempts }: Entry): Note {
  return attempts > 0 ? FAILED : TOO_LATE;
}

export function reminderWork(context: Runtime & Shop, reminder: Reminder): Work {
  const { config, journal, orders, queries, http, meter, log } = context;
  const { name } = reminder;
  const facts = new Batch<string, OrderNow>(1, async (ids) => {
    const entries = await entriesOfOrders(journal, ids);
    const read = await orders.readSparing(journal.db, ids);
    return ids.map((id) => ({ order: read.get(id), entries: entries.get(id) ?? [] }));
  });

  async function prepare(entries: Entry[]): Promise<(attempt: Attempt) => Promise<Result>> {
    const ids = [...new Set(entries.map(({ orderId }) => orderId))];
    const fields = await orders.fields(journal.db, ids);
    const items = await queries.get(name)?.rowsByOrder(journal.db, ids, true);
    return async (attempt) => {
      const { entry } = attempt;
      const { orderId, deadlineAt } = entry;
      const asked = performance.now();
      const obstacle = obstacleTo(reminder, entry, await facts.ask(orderId));
      if (obstacle) return obstacle;
      // After a stall or a freeze, the buyer may have paid since the order was read.
      if (performance.now() - asked > FRESH_FOR) return { kind: 'postponed', until: entry.dueAt };
      const data = { fields: fields.get(orderId) ?? {}, items: items?.get(orderId)?.map(jsonRow) };
      const event = {
        ...eventOf('order.expiring', config.name, name, { ...entry, createdAt: deadlineAt - reminder.before }, data),
        deadline: new Date(deadlineAt).toISOString(),
      };
      attempt.succeed((await attempt.call(name, callTo(http, reminder, event))).summary);
      return { kind: 'done' };
    };
  }

  return {
    step: name,
    passes: [name],
    capacity: config.limits.calls,
    prepare,
    amend(change) {
      if (change.state === 'dead') return { ...change, state: 'dropped', waitsAt: '', note: FAILED };
      return change.state === 'done' && config.orders.paid ? { ...change, state: 'reminded' } : change;
    },
    recorded({ orderId }, change) {
      if (change.state === 'done' || change.state === 'reminded') meter.reminders(name, 'sent', 1);
      if (isMissed(change)) meter.reminders(name, 'dropped', 1);
      if (change.note === FAILED) log.warn({ orderId, step: name, reason: change.reason }, 'reminder dropped');
    },
  };
}
