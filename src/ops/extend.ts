/** More time for one order, and taking it back. The shop's row stays as it is. */
import { longestCallTo } from '../cancel/cancel-via.ts';
import { extended } from '../cancel/decide.ts';
import { keysLeft } from '../cancel/key-check.ts';
import type { Config } from '../config/config.ts';
import { parseDuration } from '../config/duration.ts';
import { recordAction } from '../db/journal/actions.ts';
import { isClaimed } from '../db/journal/claims.ts';
import { type Entry, entriesOfOrders } from '../db/journal/entries.ts';
import { addExtension, endExtension, extensionInForce } from '../db/journal/extensions.ts';
import { inTransaction, type Journal } from '../db/journal/journal.ts';
import type { Order } from '../db/shop/orders.ts';
import { messageOf } from '../lib/errors.ts';
import { DAY } from '../lib/time/units.ts';
import type { Text } from '../lib/words/text.ts';
import { iso, type ShopContext, UsageError } from './context.ts';

export type NewDeadline = { orderId: string; deadline: string };

const AT_MOST = 365 * DAY;

/** Counts from the order's deadline or the end of its key, or from now if both have passed. */
export async function extend(
  context: ShopContext,
  orderId: string,
  duration: string,
  source: Text,
): Promise<NewDeadline> {
  const more = durationIn(duration);
  const [keyLeft = 0] = await keysLeft(context, [orderId]);
  return inTransaction(context.journal, async (trx) => {
    const { now, deadline, entries } = await lockWaiting(context, trx, orderId);
    const from = extended(deadline, entries);
    const until = Math.max(from, now + Math.max(keyLeft, 0)) + more;
    await addExtension(trx, orderId, now, { from, until });
    await recordAction(trx, { source, action: 'extend', detail: { code: 'order extended', orderId, ms: more } });
    return { orderId, deadline: iso(until) };
  });
}

/** Takes back the latest extension. With its `id`, a second click cannot take back the one before it too. */
export function undoExtension(context: ShopContext, orderId: string, source: Text, id?: number): Promise<NewDeadline> {
  return inTransaction(context.journal, async (trx) => {
    const { now, deadline, entries } = await lockWaiting(context, trx, orderId);
    const latest = extensionInForce(entries, now);
    if (!latest || (id !== undefined && id !== latest.entry.id))
      throw new UsageError({ code: 'no such extension', orderId });
    await endExtension(trx, latest, now);
    await recordAction(trx, { source, action: 'undo-extend', detail: { code: 'one order', orderId } });
    const others = entries.filter((entry) => entry !== latest.entry);
    return { orderId, deadline: iso(Math.max(extended(deadline, others), now)) };
  });
}

/** Locks the order as a cancellation does, so that the two cannot overlap. `deadline` is without any extension. */
async function lockWaiting(
  { config, orders }: ShopContext,
  trx: Journal,
  orderId: string,
): Promise<{ now: number; deadline: number; entries: Entry[] }> {
  const locked = (await orders.lockUnpaid(trx.db, [orderId])).get(orderId);
  const order = locked ?? (await orders.read(trx.db, [orderId])).get(orderId);
  if (!order?.unpaid || order.deadline === null) throw new UsageError({ code: 'not waiting for payment', orderId });
  const entries = (await entriesOfOrders(trx, locked ? [orderId] : [], { lock: true })).get(orderId) ?? [];
  if (!locked || entries.some((entry) => underWay(entry, order, config)))
    throw new UsageError({ code: 'being changed', orderId });
  return { now: order.readAt, deadline: order.deadline, entries };
}

/** Whether a channel is closing the order's trade, or a `cancelVia` call may still be running. */
function underWay(entry: Entry, { storedTime, readAt }: Order, { orders: { cancel } }: Config): boolean {
  if (entry.storedTime !== storedTime || entry.cancelledAt !== null || entry.waitsAt === '') return false;
  return (
    isClaimed(entry, readAt) || (cancel.kind === 'via' && (entry.intentAt ?? 0) + longestCallTo(cancel.callee) > readAt)
  );
}

function durationIn(text: string): number {
  try {
    const ms = parseDuration(text);
    if (ms > 0 && ms <= AT_MOST) return ms;
  } catch (error) {
    throw new UsageError({ code: 'not a duration', text, why: messageOf(error) });
  }
  throw new UsageError({ code: 'duration out of range', text, most: AT_MOST });
}
