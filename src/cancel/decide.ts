/** May this order be cancelled? The one answer for every path, asked for the last time under the order's lock. Pure. */
import type { Entry } from '../db/journal/entries.ts';
import type { Order } from '../db/shop/orders.ts';
import { Failure } from '../lib/failure.ts';
import type { Note } from '../lib/words/en/notes.ts';

export type Facts = {
  order: Order | undefined;
  /** The order's. Read them before the order or under its lock, or a fresh cancellation looks reopened. */
  entries: Entry[];
  /** The entry on whose behalf it is asked. Any other that is under way holds the order. */
  own?: Pick<Entry, 'id' | 'storedTime'>;
  /** The channel that has just closed the order's trades. */
  closedAt?: number | null;
  /** Negative if the order has no live key. */
  keyLeft?: number;
  paused?: boolean;
};

export type Settled = { kind: 'settled'; why: Note };
type DueOrder = { order: Order; deadline: number };

export type Decision =
  /** There is nothing to cancel. A normal outcome, not a failure. */
  | Settled
  | { kind: 'notDue'; deadline: number }
  /** It waits in the journal, is a dead letter, or was ignored. */
  | (DueOrder & { kind: 'parked'; entry: Entry })
  | (DueOrder & { kind: 'keyLive'; left: number })
  /** A person must look first. */
  | (DueOrder & { kind: 'suspect'; failure: Failure; reopened: boolean })
  | (DueOrder & { kind: 'paused' })
  | (DueOrder & { kind: 'askChannel'; channel: number | null })
  | (DueOrder & { kind: 'cancel' });

export const MOVED: Settled = { kind: 'settled', why: 'its deadline has moved' };

const BOTH = new Failure('unknown', { code: 'both unpaid and paid' });
const REOPENED = new Failure('unknown', { code: 'reopened with its old time' });

export function decide({ order, entries, own, closedAt, keyLeft = -1, paused }: Facts): Decision {
  if (!order) return { kind: 'settled', why: 'there is no such order' };
  if (!order.unpaid) return { kind: 'settled', why: order.paid ? 'it is paid' : 'it is no longer unpaid' };
  const { storedTime, channel } = order;
  if (order.deadline === null) return { kind: 'settled', why: 'it has no deadline' };
  const deadline = extended(order.deadline, entries);
  // With a new time it is another cancellation, which the scan will find.
  if (own && (own.storedTime !== storedTime || deadline > order.readAt)) return MOVED;
  if (deadline > order.readAt) return { kind: 'notDue', deadline };

  const entry = parkedIn(entries, storedTime);
  if (entry && entry.id !== own?.id) return { kind: 'parked', order, deadline, entry };
  if (keyLeft >= 0) return { kind: 'keyLive', order, deadline, left: keyLeft };
  const reopened = entries.some(
    (one) => one.storedTime === storedTime && (one.cancelledAt !== null || one.kind === 'reopened'),
  );
  if (reopened || order.paid)
    return { kind: 'suspect', order, deadline, reopened, failure: reopened ? REOPENED : BOTH };
  if (paused) return { kind: 'paused', order, deadline };
  if ((channel !== null && channel !== closedAt) || (!own && paidIn(entries)))
    return { kind: 'askChannel', order, deadline, channel };
  return { kind: 'cancel', order, deadline };
}

/** The shop's deadline, or the one that an operator has given if that is later. */
export function extended(deadline: number, entries: Entry[]): number {
  return Math.max(deadline, ...entries.flatMap(({ kind, deadlineAt }) => (kind === 'extension' ? deadlineAt : [])));
}

/** The entry that already answers for this unpaid order. Triggers leave it alone. */
export function parkedIn(entries: Entry[], storedTime: string): Entry | undefined {
  return entries.find(
    (entry) =>
      entry.storedTime === storedTime &&
      (entry.kind === 'cancellation' || entry.kind === 'reopened') &&
      entry.cancelledAt === null &&
      entry.state !== 'dropped',
  );
}

/** The entry for which a channel has answered `paid`. That stands for the order, whatever else changes about it. */
export function paidIn(entries: Entry[]): Entry | undefined {
  const last = entries.findLast(({ payment, cancelledAt }) => payment === 'paid' || cancelledAt !== null);
  return last?.cancelledAt === null ? last : undefined;
}
