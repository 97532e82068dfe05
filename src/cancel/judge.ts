/** May this order be cancelled? The one answer for every path, asked for the last time under the order's lock. */

import { Failure } from '../failure.ts';
import type { Entry } from '../journal/entries.ts';
import type { Order } from '../shop/orders.ts';

export type Standing =
  | { kind: 'due'; order: Order; deadline: number }
  | { kind: 'notDue'; deadline: number }
  /** There is nothing to cancel. A normal outcome, not a failure. */
  | { kind: 'settled'; why: string }
  /** Due, but a person must look first. */
  | { kind: 'suspect'; order: Order; deadline: number; failure: Failure };

const BOTH = new Failure(
  'unknown',
  'The order matches both orders.unpaid and orders.paid. Put it right in the shop, then replay this letter.',
  { reason: 'both unpaid and paid' },
);
const REOPENED = new Failure(
  'unknown',
  'The order was cancelled before and is unpaid again with the same time, so its stock may not have been taken again. ' +
    'If it was, give the order a new time. If not, cancel it in the shop. Then replay this letter.',
  { reason: 'reopened with its old time' },
);

/** `entries` are the order's. Read them before the order or under its lock, or a fresh cancellation looks reopened. */
export function judge(order: Order | undefined, entries: Entry[]): Standing {
  if (!order) return { kind: 'settled', why: 'there is no such order' };
  if (!order.unpaid) return { kind: 'settled', why: order.paid ? 'it is paid' : 'it is no longer unpaid' };
  const { deadline, stamp } = order;
  if (deadline === null) return { kind: 'settled', why: 'it has no deadline' };
  if (deadline > order.readAt) return { kind: 'notDue', deadline };
  if (cancelledBefore(entries, stamp)) {
    return { kind: 'suspect', order, deadline, failure: REOPENED };
  }
  if (order.paid) return { kind: 'suspect', order, deadline, failure: BOTH };
  return { kind: 'due', order, deadline };
}

/** The cancel lane passes only the entry that it has claimed, so a `reopened` one must count as well. */
export function cancelledBefore(entries: Entry[], stamp: string): boolean {
  return entries.some((entry) => entry.stamp === stamp && (entry.cancelledAt !== null || entry.kind === 'reopened'));
}

/** The entry that already answers for this unpaid order: waiting, a dead letter, or ignored. Triggers leave it alone. */
export function parkedIn(entries: Entry[], stamp: string): Entry | undefined {
  return entries.find(
    (entry) =>
      entry.stamp === stamp && entry.kind !== 'late_payment' && entry.cancelledAt === null && entry.state !== 'dropped',
  );
}
