/**
 * Most shops' payment callbacks overwrite a cancelled order, and no worker can stop that. This watch finds such orders.
 * It keeps no state per order: each run looks at the fresh cancellations, and at those whose age has crossed one of a
 * few marks since the run before.
 */

import type { Config } from '../config/config.ts';
import { cancelledIn, WATCHED_FOR } from '../db/journal/cancellations.ts';
import { addEntries, type Entry, entriesOfOrders, type NewEntry, placeAt, recordOf } from '../db/journal/entries.ts';
import { inTransaction, type Journal } from '../db/journal/journal.ts';
import { readState, saveState } from '../db/journal/mapping-state.ts';
import type { Order, Orders } from '../db/shop/orders.ts';
import { MINUTE } from '../lib/time/units.ts';
import type { Alerts } from '../observe/alerts/alerts.ts';
import { latePaymentAlert } from '../observe/alerts/texts.ts';

type Context = { config: Config; journal: Journal; orders: Orders; alerts: Alerts };

const FRESH = 10 * MINUTE;
/** From 15 minutes, each half as much again as the one before. */
const MARKS = Array.from({ length: 15 }, (_, index) => Math.min(Math.round(FRESH * 1.5 ** (index + 1)), WATCHED_FOR));

export async function watchLatePayments(context: Context, stop: AbortSignal): Promise<void> {
  const { journal, orders } = context;
  const { now, watchedAt } = await readState(journal);
  for await (const ids of cancelledIn(journal, spansToWatch(watchedAt ?? now - WATCHED_FOR, now))) {
    if (stop.aborted) return;
    const paid = await orders.readPaid(journal.db, ids);
    if (paid.size > 0) await report(context, [...paid.values()], now);
  }
  await saveState(journal, { watchedAt: now });
}

/** Spans of cancellation times, newest first, that do not overlap. */
export function spansToWatch(lastRun: number, now: number): [from: number, to: number][] {
  const spans: [number, number][] = [[lastRun - FRESH, now]];
  for (const age of MARKS) {
    const covered = spans.at(-1)?.[0] ?? now;
    spans.push([lastRun - age, Math.min(now - age, covered)]);
  }
  return spans.filter(([from, to]) => from < to);
}

async function report({ config, journal, orders, alerts }: Context, paid: Order[], now: number): Promise<void> {
  const ids = paid.map(({ id }) => id);
  const lateOnes = async (db: Journal): Promise<Entry[]> => {
    const entries = await entriesOfOrders(db, ids);
    return paid.flatMap((order) => paidLate(order, entries.get(order.id) ?? [], orders.timeMoves) ?? []);
  };
  if ((await lateOnes(journal)).length === 0) return;

  await inTransaction(journal, async (trx) => {
    // Locks the mapping's row, since a worker that lost the lease while frozen may be here too.
    await saveState(trx, { watchedAt: (await readState(trx)).watchedAt });
    const late = await lateOnes(trx);
    if (late.length === 0) return;
    const steps = config.onLatePayment.map(({ name }) => name);
    const entries = late.map((cancellation): NewEntry => {
      const { orderId, stamp, deadlineAt } = cancellation;
      const record = JSON.stringify({ ...recordOf(cancellation), gave: undefined, steps });
      return {
        orderId,
        stamp,
        deadlineAt,
        record,
        kind: 'late_payment',
        createdAt: now,
        foundBy: 'scan',
        ...placeAt(steps[0]),
      };
    });
    await addEntries(trx, entries, 'fail');
    await alerts.notify(
      trx,
      latePaymentAlert(
        config,
        late.map(({ orderId }) => orderId),
      ),
    );
  });
}

/** The cancellation that this payment came after, unless it has been reported. */
function paidLate(order: Order, entries: Entry[], timeMoves: boolean): Entry | undefined {
  const cancellation = entries.findLast(({ cancelledAt }) => cancelledAt !== null);
  if (!cancellation || entries.some(({ kind, stamp }) => kind === 'late_payment' && stamp === cancellation.stamp))
    return undefined;
  // With a new time the shop reopened the order, and the buyer paid as invited. That must not be refunded.
  const reopened = !timeMoves && order.deadline !== null && order.stamp !== cancellation.stamp;
  return reopened ? undefined : cancellation;
}
